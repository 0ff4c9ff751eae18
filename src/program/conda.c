// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/resolve.h"

#include <string.h>

#define FLAGS "--no-capture-output --live-stream -v --verbose"

static const char *named_prefix(struct mg_chain *chain, const char *name)
{
	struct mg_pool *pool = chain->env.pool;
	const char *home = mg_or(mg_chain_variable(chain, "HOME"), "/");
	const char *own = mg_dirname(pool, mg_dirname(pool, mg_or(chain->path, "/")));
	const char *root = mg_or(mg_chain_variable(chain, "MAMBA_ROOT_PREFIX"), own);
	struct mg_list dirs = mg_split(pool, mg_chain_variable(chain, "CONDA_ENVS_PATH"), ":");

	if (mg_equal(name, "base"))
		return root;
	mg_list_split(&dirs, mg_chain_variable(chain, "CONDA_ENVS_DIRS"), ":");
	mg_list_extend(&dirs, MG_WORDS(mg_path_in(pool, root, "envs"),
				       mg_path_in(pool, home, ".conda/envs"),
				       mg_path_in(pool, home, "micromamba/envs"),
				       mg_path_in(pool, home, ".local/share/mamba/envs")));
	MG_EACH_TEXT (dir, dirs)
		if (mg_exists(mg_path_in(pool, dir, name)))
			return mg_path_in(pool, dir, name);
	return NULL;
}

/* A package's activation script may set the loader's variables. */
static bool activation_sets_paths(struct mg_pool *pool, const char *prefix)
{
	MG_EACH_TEXT (script, mg_glob(pool, prefix, "etc/conda/activate.d/*.sh")) {
		const char *text = mg_image_read(NULL, pool, script, MG_SCRIPT_LIMIT, NULL);

		if (mg_after(text, "LD_LIBRARY_PATH") || mg_after(text, "LD_PRELOAD"))
			return true;
	}
	return false;
}

const char *const *mg_follow_conda(struct mg_chain *chain, const char *const *command)
{
	struct mg_pool *pool = chain->env.pool;
	const char *prefix = mg_chain_variable(chain, "CONDA_PREFIX");
	const char *const *word = command + 2;

	if (!mg_equal(command[1], "run") || chain->image)
		return mg_chain_stop(chain, MG_STOP_OPTION, *command);
	for (; mg_starts(*word, "-") && !mg_equal(*word, "--"); word++) {
		const char *option = mg_before(pool, *word, "=");
		const char *value = mg_after(*word, "=");

		if (mg_among(option, FLAGS))
			continue;
		if (!mg_among(option, "-n --name -p --prefix") || (!value && !(value = *++word)))
			return mg_chain_stop(chain, MG_STOP_OPTION, option);
		prefix = mg_among(option, "-n --name") ? named_prefix(chain, value) : value;
	}
	word += mg_equal(*word, "--");
	mg_chain_add_links(chain, mg_or(prefix, "."));
	if (!*word || !prefix || !(prefix = mg_realpath(pool, prefix)) ||
	    !mg_exists(mg_path_in(pool, prefix, "conda-meta")))
		return mg_chain_stop(chain, MG_STOP_UNKNOWN_VALUE, *command);
	mg_env_set(&chain->env, "PATH",
		   mg_format(pool, "%s/bin:%s", prefix, mg_or(mg_env_get(&chain->env, "PATH"), "")),
		   NULL);
	mg_env_set(&chain->env, "CONDA_PREFIX", prefix, NULL);
	mg_chain_add_source(chain, mg_path_in(pool, prefix, "conda-meta"));
	chain->unsure |= activation_sets_paths(pool, prefix);
	chain->closes_files = mg_format(pool, "%s run", mg_basename(*command));
	return word;
}
