// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/base.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define STRINGS_LIMIT ((size_t)16 << 20)

const char *mg_basename(const char *path)
{
	const char *slash = path ? strrchr(path, '/') : NULL;

	return slash ? slash + 1 : path;
}

const char *mg_dirname(struct mg_pool *pool, const char *path)
{
	const char *slash = strrchr(path, '/');

	if (!slash)
		return ".";
	return slash == path ? "/" : mg_strndup(pool, path, (size_t)(slash - path));
}

const char *mg_path_in(struct mg_pool *pool, const char *folder, const char *path)
{
	if (!folder || path[0] == '/')
		return path;
	return mg_format(pool, "%s%s%s", folder, mg_ends(folder, "/") ? "" : "/",
			 mg_starts(path, "./") ? path + 2 : path);
}

const char *mg_realpath(struct mg_pool *pool, const char *path)
{
	char *real = realpath(path, NULL);
	const char *copy;

	if (!real)
		return NULL;
	copy = mg_strdup(pool, real);
	free(real);
	return copy;
}

const char *mg_own_path(struct mg_pool *pool)
{
	return mg_or(mg_realpath(pool, "/proc/self/exe"), "/proc/self/exe");
}

const char *mg_current_folder(struct mg_pool *pool)
{
	return mg_realpath(pool, ".");
}

static int read_into(struct mg_buffer *content, int fd, size_t limit)
{
	char chunk[16384];
	ssize_t got;

	while ((got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)))) > 0) {
		if (content->length + (size_t)got > limit)
			return EFBIG;
		mg_append_bytes(content, chunk, (size_t)got);
		if (mg_pool_failed(content->pool))
			return ENOMEM;
	}
	return got < 0 ? errno : 0;
}

const char *mg_read_file(struct mg_pool *pool, const char *path, size_t limit, size_t *length)
{
	struct mg_buffer content = { .pool = pool };
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	int error;

	if (fd < 0)
		return NULL;
	error = read_into(&content, fd, limit);
	close(fd);
	if (length)
		*length = content.length;
	errno = error;
	return error ? NULL : mg_buffer_text(&content);
}

bool mg_exists(const char *path)
{
	return access(path, F_OK) == 0;
}

bool mg_is_stream(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

struct mg_list mg_glob(struct mg_pool *pool, const char *folder, const char *pattern)
{
	struct mg_buffer full = { .pool = pool };
	struct mg_list paths = { .pool = pool };
	glob_t found;

	for (const char *c = mg_or(folder, ""); *c; c++)
		mg_append(&full, "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
	if (glob(mg_path_in(pool, full.data, pattern), 0, NULL, &found) == 0)
		for (size_t i = 0; i < found.gl_pathc; i++)
			mg_list_add(&paths, mg_strdup(pool, found.gl_pathv[i]));
	globfree(&found);
	return paths;
}

static bool can_run(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

const char *mg_which(struct mg_pool *pool, const char *name, const char *search_path)
{
	struct mg_list folders = mg_split(pool, search_path, ":");

	if (strchr(name, '/'))
		return can_run(name) ? name : NULL;
	for (size_t i = 0; i < folders.count; i++) {
		const char *path = mg_path_in(pool, folders.items[i], name);

		if (can_run(path))
			return path;
	}
	return NULL;
}

const char *mg_find_program(struct mg_pool *pool, const char *name, const char *search_path)
{
	const char *search = mg_format(pool, "%s:.", mg_or(search_path, ""));
	struct mg_list folders = mg_split(pool, name[0] == '.' ? "." : search, ":");

	for (size_t i = 0; i < folders.count; i++) {
		const char *path = mg_path_in(pool, folders.items[i], name);

		if (can_run(path))
			return mg_path_in(pool, mg_current_folder(pool), path);
	}
	return NULL;
}

struct mg_list mg_read_strings(struct mg_pool *pool, const char *path)
{
	struct mg_list words = { .pool = pool };
	size_t length = 0;
	const char *text = mg_read_file(pool, path, STRINGS_LIMIT, &length);

	for (size_t at = 0; text && at < length; at += strlen(text + at) + 1)
		mg_list_add(&words, text + at);
	return words;
}

bool mg_write_all(int fd, const char *text)
{
	for (size_t left = strlen(text); left > 0;) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, text, left));

		if (written < 0)
			return false;
		text += written;
		left -= (size_t)written;
	}
	return true;
}
