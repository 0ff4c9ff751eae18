// SPDX-License-Identifier: GPL-2.0-or-later
/* Files as the chain's next program will see them: on this host, or in its image. */
#include "mpiguard/resolve.h"

#include "mpiguard/facts.h"

#include <string.h>
#include <unistd.h>

static const char *seen_from_dir(const struct mg_chain *chain, const char *path)
{
	return chain->image && path ? mg_path_in(chain->env.pool, chain->dir, path) : path;
}

const char *mg_chain_realpath(const struct mg_chain *chain, const char *path)
{
	return mg_image_realpath(chain->image, chain->env.pool, seen_from_dir(chain, path));
}

bool mg_chain_has(const struct mg_chain *chain, const char *path)
{
	return chain->image ? mg_chain_realpath(chain, path) != NULL : mg_exists(path);
}

const char *mg_chain_read(const struct mg_chain *chain, const char *path, size_t limit)
{
	return mg_image_read(chain->image, chain->env.pool, seen_from_dir(chain, path), limit,
			     NULL);
}

void mg_chain_enter(struct mg_chain *chain, const char *dir)
{
	bool changes = !mg_equal(chain->dir, dir);

	chain->dir = dir;
	if (changes && !strpbrk(dir, MG_MARKS))
		mg_chain_add_links(chain, dir);
	/* The script may create it later. Relative paths must not resolve in the old directory. */
	if (!chain->image && chdir(dir) < 0)
		chain->supplies_files |= chdir("/") == 0;
}

/* A shell looks for a bare name in the current directory, and in PATH. */
const char *mg_chain_read_script(struct mg_chain *chain, const char *name)
{
	struct mg_list dirs = mg_split(chain->env.pool, mg_env_get(&chain->env, "PATH"), ":");
	const char *path = name;

	if (strpbrk(name, MG_MARKS))
		return NULL;
	mg_chain_add_file(chain, name);
	for (size_t i = 0; i < dirs.count && !strchr(name, '/') && !mg_chain_has(chain, path); i++)
		path = mg_path_in(dirs.pool, dirs.items[i], name);
	mg_chain_add_file(chain, path);
	return mg_chain_read(chain, path, MG_SCRIPT_LIMIT + 1);
}

struct mg_list mg_chain_glob(const struct mg_chain *chain, const char *dir, const char *pattern)
{
	return mg_image_glob(chain->image, chain->env.pool, seen_from_dir(chain, dir), pattern);
}

const char *mg_chain_find(const struct mg_chain *chain, const char *name)
{
	struct mg_pool *pool = chain->env.pool;
	const char *search = mg_env_get(&chain->env, "PATH");
	struct mg_list dirs = mg_split(pool, strchr(name, '/') ? chain->dir : search, ":");

	if (chain->image)
		return mg_image_find(chain->image, &dirs, name);
	/* If PATH is not set, a wrapper searches the C library's default path. */
	return mg_find_program(pool, name,
			       search || chain->links.count == 0 ? search : "/bin:/usr/bin");
}

void mg_chain_add_source(struct mg_chain *chain, const char *path)
{
	/* The path must be absolute, because srun checks it from another directory. */
	mg_list_add_once(&chain->sources,
			 mg_path_in(chain->env.pool, mg_current_dir(chain->env.pool), path));
}

void mg_chain_add_links(struct mg_chain *chain, const char *path)
{
	MG_EACH_TEXT (link, mg_image_links(chain->image, chain->env.pool, path))
		mg_list_add_once(&chain->sources,
				 mg_format(chain->env.pool, MG_LINK_MARK "%s", link));
}

void mg_chain_add_file(struct mg_chain *chain, const char *path)
{
	path = seen_from_dir(chain, path);
	if (path && chain->image)
		mg_chain_add_links(chain, path);
	/* A file inside a squashfs has no path on the host, and changes only if the image does. */
	if (path && (path = mg_image_host_path(chain->image, path)))
		mg_chain_add_source(chain, path);
}
