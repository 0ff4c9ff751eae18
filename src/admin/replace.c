// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/admin.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Every user's srun reads these, whatever the admin's umask. */
#define NEW_FILE 0644
#define NEW_DIRECTORY 0755

static bool fill(int fd, const char *path, const char *text)
{
	struct stat old;
	bool exists = stat(path, &old) == 0;

	return mg_write_all(fd, text) && (!exists || fchown(fd, old.st_uid, old.st_gid) == 0) &&
	       fchmod(fd, exists ? old.st_mode & ALLPERMS : NEW_FILE) == 0 && fsync(fd) == 0;
}

int mg_replace_file(struct mg_pool *pool, const char *path, const char *text)
{
	const char *directory;
	char *staged;
	int error = 0;
	int fd;

	if (!text)
		return unlink(path) == 0 || errno == ENOENT ? 0 : errno;
	/* A link stays a link. */
	path = mg_or(mg_realpath(pool, path), path);
	directory = mg_dirname(pool, path);
	if (!mg_exists(directory) &&
	    (mkdir(directory, NEW_DIRECTORY) < 0 || chmod(directory, NEW_DIRECTORY) < 0))
		return errno;
	staged = (char *)mg_path_in(pool, directory, ".mpiguard-XXXXXX");
	fd = pool->failed ? -1 : mkstemp(staged);
	if (fd < 0)
		return errno;
	if (!fill(fd, path, text))
		error = errno;
	if (close(fd) < 0 && !error)
		error = errno;
	if (!error && rename(staged, path) < 0)
		error = errno;
	if (error)
		unlink(staged);
	return error;
}
