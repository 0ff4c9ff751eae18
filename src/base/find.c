// SPDX-License-Identifier: GPL-2.0-or-later
/* The files of users, which the plugin never opens. */
#include "mpiguard/base.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *mg_dirname(struct mg_pool *pool, const char *path)
{
	const char *slash = strrchr(path, '/');

	if (!slash)
		return ".";
	return slash == path ? "/" : mg_strndup(pool, path, (size_t)(slash - path));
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

bool mg_exists(const char *path)
{
	return access(path, F_OK) == 0;
}

bool mg_is_stream(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

struct mg_list mg_glob(struct mg_pool *pool, const char *dir, const char *pattern)
{
	struct mg_buffer full = { .pool = pool };
	struct mg_list paths = { .pool = pool };
	glob_t found;

	for (const char *c = mg_or(dir, ""); *c; c++)
		mg_append(&full, "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
	if (glob(mg_path_in(pool, full.data, pattern), 0, NULL, &found) == 0)
		for (size_t i = 0; i < found.gl_pathc; i++)
			mg_list_add(&paths, mg_strdup(pool, found.gl_pathv[i]));
	globfree(&found);
	return paths;
}

static const char *first_that_runs(struct mg_pool *pool, const char *name, const char *dirs)
{
	MG_EACH_TEXT (dir, mg_split(pool, dirs, ":")) {
		const char *path = mg_path_in(pool, dir, name);
		struct stat status;

		if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
			return path;
	}
	return NULL;
}

const char *mg_which(struct mg_pool *pool, const char *name, const char *search_path)
{
	return first_that_runs(pool, name, strchr(name, '/') ? "." : search_path);
}

const char *mg_find_program(struct mg_pool *pool, const char *name, const char *search_path)
{
	const char *search = name[0] == '.' ? "." : mg_format(pool, "%s:.", mg_or(search_path, ""));
	const char *path = first_that_runs(pool, name, search);

	return path ? mg_path_in(pool, mg_current_dir(pool), path) : NULL;
}

size_t mg_bom_length(const char *text)
{
	return mg_starts(text, MG_BOM) ? strlen(MG_BOM) : 0;
}
