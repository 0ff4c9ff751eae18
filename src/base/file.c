// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/base.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define PROC_LIMIT ((size_t)64 << 20)

const char *mg_basename(const char *path)
{
	const char *slash = path ? strrchr(path, '/') : NULL;

	return slash ? slash + 1 : path;
}

const char *mg_path_in(struct mg_pool *pool, const char *dir, const char *path)
{
	if (!dir || path[0] == '/')
		return path;
	return mg_format(pool, "%s%s%s", dir, mg_ends(dir, "/") ? "" : "/",
			 mg_starts(path, "./") ? path + 2 : path);
}

const char *mg_current_dir(struct mg_pool *pool)
{
	char path[PATH_MAX];

	return getcwd(path, sizeof(path)) ? mg_strdup(pool, path) : NULL;
}

const char *mg_read_link(struct mg_pool *pool, const char *path)
{
	char target[PATH_MAX];
	ssize_t length = readlink(path, target, sizeof(target));

	return length > 0 ? mg_strndup(pool, target, (size_t)length) : NULL;
}

const char *mg_read_file(struct mg_pool *pool, const char *path, size_t limit, size_t *length)
{
	struct mg_buffer content = { .pool = pool };
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	char chunk[16384];
	ssize_t got = 0;
	int error;

	if (fd < 0)
		return NULL;
	while (!pool->failed && content.length <= limit &&
	       (got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)))) > 0)
		mg_append_bytes(&content, chunk, (size_t)got);
	error = got < 0 ? errno : content.length > limit ? EFBIG : pool->failed ? ENOMEM : 0;
	close(fd);
	if (length)
		*length = content.length;
	errno = error;
	return error ? NULL : mg_buffer_text(&content);
}

const char *mg_proc_file(struct mg_pool *pool, const char *dir, const char *name)
{
	return mg_or(mg_read_file(pool, mg_path_in(pool, dir, name), PROC_LIMIT, NULL), "");
}

struct mg_list mg_read_strings(struct mg_pool *pool, const char *path)
{
	struct mg_list words = { .pool = pool };
	size_t length = 0;
	const char *text = mg_read_file(pool, path, PROC_LIMIT, &length);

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
