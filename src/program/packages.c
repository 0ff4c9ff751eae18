// SPDX-License-Identifier: GPL-2.0-or-later
/* Follows Python's own search for packages closely enough, without running it. */
#include "mpiguard/resolve.h"

#include <string.h>

#define CONFIG_LIMIT 65536
#define METADATA_LIMIT ((size_t)1 << 20)
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_.-"

/* The package directories below a prefix. Python's version goes between the two parts. */
static const struct {
	const char *before;
	const char *after;
} layouts[] = {
	{ "local/lib/python", "/*-packages" },
	{ "local/lib64/python", "/site-packages" },
	{ "lib/python", "/site-packages" },
	{ "lib64/python", "/site-packages" },
};

static void add_prefix(const struct mg_chain *chain, struct mg_list *dirs, const char *prefix,
		       const char *version)
{
	struct mg_pool *pool = dirs->pool;

	for (size_t i = 0; i < MG_COUNT(layouts); i++)
		mg_list_extend(dirs,
			       mg_items(mg_chain_glob(chain, prefix,
						      mg_format(pool, "%s%s%s", layouts[i].before,
								version, layouts[i].after))));
}

/* A key's value in pyvenv.cfg, or "". */
static const char *setting(struct mg_pool *pool, const char *config, const char *key)
{
	MG_EACH_TEXT (line, mg_split(pool, config, "\n"))
		if (mg_equal(mg_trim(pool, mg_before(pool, line, "=")), key))
			return mg_trim(pool, mg_or(mg_after(line, "="), ""));
	return "";
}

struct mg_list mg_package_dirs(const struct mg_chain *chain, const char *interpreter,
			       bool with_users)
{
	const struct mg_env *env = &chain->env;
	struct mg_pool *pool = env->pool;
	const char *real = mg_or(mg_chain_realpath(chain, interpreter), interpreter);
	const char *number = mg_or(mg_after(mg_basename(real), "python"), "");
	const char *version = strchr(number, '.') && !strpbrk(number, "*?[") ? number : "3*";
	const char *venv = mg_dirname(pool, mg_dirname(pool, interpreter));
	const char *config =
		mg_chain_read(chain, mg_path_in(pool, venv, "pyvenv.cfg"), CONFIG_LIMIT);
	const char *home = mg_or(setting(pool, config, "home"), mg_dirname(pool, real));
	const char *base = mg_or(mg_env_get(env, "PYTHONHOME"), mg_dirname(pool, home));
	struct mg_list dirs = { .pool = pool };

	if (config)
		add_prefix(chain, &dirs, venv, version);
	if (config && !mg_equal(setting(pool, config, "include-system-site-packages"), "true"))
		return dirs;
	if (with_users)
		add_prefix(chain, &dirs,
			   mg_or(mg_env_get(env, "PYTHONUSERBASE"),
				 mg_path_in(pool, mg_or(mg_env_get(env, "HOME"), "/"), ".local")),
			   version);
	add_prefix(chain, &dirs, base, version);
	mg_list_add(&dirs, mg_path_in(pool, base, "lib/python3/dist-packages"));
	return dirs;
}

/* A marker after ";", or a section in requires.txt, makes a requirement conditional. */
static bool lists_mpi4py(const struct mg_chain *chain, const char *dir)
{
	struct mg_pool *pool = chain->env.pool;
	bool is_wheel = mg_ends(dir, ".dist-info");
	const char *start = is_wheel ? "requires-dist: mpi4py" : "mpi4py";
	const char *text =
		mg_chain_read(chain, mg_path_in(pool, dir, is_wheel ? "METADATA" : "requires.txt"),
			      METADATA_LIMIT);
	struct mg_list lines = mg_split(pool, mg_lower(pool, mg_or(text, "")), "\r\n");

	for (size_t i = 0; i < lines.count && (is_wheel || *lines.items[i] != '['); i++)
		if (mg_starts(lines.items[i], start) && !strchr(lines.items[i], ';') &&
		    strspn(lines.items[i] + strlen(start), NAME_CHARACTERS) == 0)
			return true;
	return false;
}

bool mg_requires_mpi4py(const struct mg_chain *chain, const struct mg_list *metadata,
			const char *name)
{
	size_t length = strlen(name);

	MG_EACH_TEXT (info, *metadata) {
		const char *package = mg_basename(info);

		if (strncasecmp(package, name, length) == 0 && strchr("-.", package[length]))
			return lists_mpi4py(chain, info);
	}
	return false;
}
