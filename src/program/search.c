// SPDX-License-Identifier: GPL-2.0-or-later
/* Searches an image as the loader would: RPATH, LD_LIBRARY_PATH, RUNPATH, cache, system paths. */
#include "mpiguard/probe.h"

#include <string.h>

#define MOST_LIBRARIES 512
#define CACHE_LIMIT ((size_t)4 << 20)
#define SYSTEM_DIRS "/lib64:/usr/lib64:/lib:/usr/lib"

struct search {
	const struct mg_env *env;
	struct mg_loaded loaded;
	struct mg_list names;  /* those that have been looked for */
	struct mg_list cached; /* the paths in ld.so.cache */
	struct mg_list system;
	const char *inherited; /* the RPATHs so far */
};

/* ld.so.cache is a binary table, followed by the libraries' paths as strings. */
static struct mg_list read_cache(const struct mg_image *image, struct mg_pool *pool)
{
	struct mg_list paths = { .pool = pool };
	size_t length = 0;
	const char *text = mg_image_read(image, pool, "/etc/ld.so.cache", CACHE_LIMIT, &length);

	for (size_t at = 0; text && at < length; at += strlen(text + at) + 1)
		if (text[at] == '/' && strstr(text + at, ".so"))
			mg_list_add(&paths, text + at);
	return paths;
}

static const char *with_origin(struct mg_pool *pool, const char *path, const char *origin)
{
	struct mg_list dirs = mg_split(pool, path, ":");

	for (size_t i = 0; i < dirs.count; i++)
		if (mg_starts(dirs.items[i], "$ORIGIN") || mg_starts(dirs.items[i], "${ORIGIN}"))
			dirs.items[i] =
				mg_format(pool, "%s%s", origin, strchrnul(dirs.items[i], '/'));
	return mg_join(&dirs, ":");
}

static const char *find(const struct search *search, const struct mg_list *dirs, const char *name)
{
	const char *path = mg_image_find(search->loaded.image, dirs, name);

	for (size_t i = 0; !path && i < search->cached.count; i++)
		if (mg_equal(mg_basename(search->cached.items[i]), name))
			path = search->cached.items[i];
	return path ? path : mg_image_find(search->loaded.image, &search->system, name);
}

static void add_needed(struct search *search, const char *path)
{
	struct mg_pool *pool = search->env->pool;
	MG_ELF_FILE elf = mg_elf_open_in(search->loaded.image, pool, path);
	struct mg_list needed = mg_elf_needed(elf);
	bool inherited;
	const char *own =
		with_origin(pool, mg_elf_search_path(elf, &inherited), mg_dirname(pool, path));
	struct mg_list dirs;

	if (inherited && *own)
		search->inherited = mg_format(pool, "%s:%s", search->inherited, own);
	dirs = mg_split(pool, inherited ? search->inherited : NULL, ":");
	mg_list_split(&dirs, mg_env_get(search->env, "LD_LIBRARY_PATH"), ":");
	mg_list_split(&dirs, inherited ? NULL : own, ":");
	for (size_t i = 0; i < needed.count && search->names.count < MOST_LIBRARIES; i++) {
		if (mg_list_has(&search->names, needed.items[i]))
			continue;
		mg_list_add(&search->names, needed.items[i]);
		path = find(search, &dirs, needed.items[i]);
		if (path)
			mg_list_add(&search->loaded.paths, path);
		/* A library that is not found is not missing: the site's runtime may mount it. */
		search->loaded.listed &= path != NULL;
	}
}

struct mg_loaded mg_search_libraries(const struct mg_image *image, const char *path,
				     const struct mg_env *env)
{
	struct mg_pool *pool = env->pool;
	struct search search = { env,
				 mg_loader_parse(pool, ""),
				 { pool },
				 read_cache(image, pool),
				 mg_image_glob(image, pool, "/usr/lib", "*-linux-gnu"),
				 "" };
	struct mg_list debians = mg_image_glob(image, pool, "/lib", "*-linux-gnu");

	mg_list_extend(&search.system, mg_items(debians));
	mg_list_split(&search.system, SYSTEM_DIRS, ":");
	search.loaded.image = image;
	search.loaded.listed = true;
	add_needed(&search, path);
	for (size_t i = 0; i < search.loaded.paths.count; i++)
		add_needed(&search, search.loaded.paths.items[i]);
	return search.loaded;
}
