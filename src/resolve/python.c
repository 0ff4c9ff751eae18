// SPDX-License-Identifier: GPL-2.0-or-later
/* Follows Python's own search for packages closely enough for a guess, without running it. */
#include "mpiguard/resolve.h"

#include <string.h>

#define CONFIG_LIMIT 65536

static const char *const module_patterns[] = { "mpi4py/MPI*.so", "horovod/*/mpi_lib*.so",
					       "horovod/*/mpi_lib*/*.so" };

/* Below a prefix. The version follows each of the first words. */
static const struct {
	const char *before;
	const char *after;
} layouts[] = {
	{ "local/lib/python", "/*-packages" },
	{ "local/lib64/python", "/site-packages" },
	{ "lib/python", "/site-packages" },
	{ "lib64/python", "/site-packages" },
};

static void add_prefix(struct mg_list *folders, const char *prefix, const char *version)
{
	struct mg_pool *pool = folders->pool;

	for (size_t i = 0; i < MG_COUNT(layouts); i++) {
		struct mg_list found = mg_glob(
			pool, prefix,
			mg_format(pool, "%s%s%s", layouts[i].before, version, layouts[i].after));

		mg_list_extend(folders, mg_list_array(&found));
	}
}

/* A key's value in pyvenv.cfg, or "". */
static const char *setting(struct mg_pool *pool, const char *config, const char *key)
{
	struct mg_list lines = mg_split(pool, config, "\n");

	for (size_t i = 0; i < lines.count; i++)
		if (mg_equal(mg_trim(pool, mg_before(pool, lines.items[i], "=")), key))
			return mg_trim(pool, mg_or(mg_after(lines.items[i], "="), ""));
	return "";
}

static struct mg_list package_folders(const char *interpreter, const struct mg_env *env)
{
	struct mg_pool *pool = env->pool;
	const char *real = mg_or(mg_realpath(pool, interpreter), interpreter);
	const char *number = mg_or(mg_after(mg_basename(real), "python"), "");
	const char *version = strchr(number, '.') && !strpbrk(number, "*?[") ? number : "3*";
	const char *venv = mg_dirname(pool, mg_dirname(pool, interpreter));
	const char *config =
		mg_read_file(pool, mg_path_in(pool, venv, "pyvenv.cfg"), CONFIG_LIMIT, NULL);
	const char *home = mg_or(setting(pool, config, "home"), mg_dirname(pool, real));
	const char *base = mg_or(mg_env_get(env, "PYTHONHOME"), mg_dirname(pool, home));
	struct mg_list folders = mg_split(pool, mg_env_get(env, "PYTHONPATH"), ":");

	if (config)
		add_prefix(&folders, venv, version);
	if (config && !mg_equal(setting(pool, config, "include-system-site-packages"), "true"))
		return folders;
	add_prefix(&folders,
		   mg_or(mg_env_get(env, "PYTHONUSERBASE"),
			 mg_path_in(pool, mg_or(mg_env_get(env, "HOME"), "/"), ".local")),
		   version);
	add_prefix(&folders, base, version);
	mg_list_add(&folders, mg_path_in(pool, base, "lib/python3/dist-packages"));
	return folders;
}

void mg_resolve_python(struct mg_chain *chain, const char *interpreter)
{
	struct mg_list folders = package_folders(interpreter, &chain->env);

	mg_list_extend(&chain->sources, mg_list_array(&folders));
	for (size_t p = 0; p < MG_COUNT(module_patterns); p++)
		for (size_t f = 0; f < folders.count && chain->modules.count == 0; f++)
			chain->modules =
				mg_glob(folders.pool, folders.items[f], module_patterns[p]);
}
