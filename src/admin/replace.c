// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/admin.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Every user's srun reads these, whatever the admin's umask. */
#define NEW_FILE 0644
#define NEW_FOLDER 0755

static bool fill(int fd, const char *path, const char *text)
{
	struct stat old;
	bool exists = stat(path, &old) == 0;

	return mg_write_all(fd, text) && (!exists || fchown(fd, old.st_uid, old.st_gid) == 0) &&
	       fchmod(fd, exists ? old.st_mode & ALLPERMS : NEW_FILE) == 0 && fsync(fd) == 0;
}

static int stage_and_rename(struct mg_pool *pool, const char *path, const char *text,
			    const char *folder)
{
	char *staged = (char *)mg_path_in(pool, folder, ".mpiguard-XXXXXX");
	int fd = mg_pool_failed(pool) ? -1 : mkstemp(staged);
	int error = 0;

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

int mg_replace_file(struct mg_pool *pool, const char *path, const char *text, const char *staging)
{
	const char *folder;
	int error;

	if (!text)
		return unlink(path) == 0 || errno == ENOENT ? 0 : errno;
	/* A link stays a link. */
	path = mg_or(mg_realpath(pool, path), path);
	folder = mg_dirname(pool, path);
	if (!mg_exists(folder) && (mkdir(folder, NEW_FOLDER) < 0 || chmod(folder, NEW_FOLDER) < 0))
		return errno;
	error = stage_and_rename(pool, path, text, staging);
	/* On another file system only the hidden name keeps an include's glob from matching it. */
	return error == EXDEV ? stage_and_rename(pool, path, text, folder) : error;
}
