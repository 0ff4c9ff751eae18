// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/admin.h"
#include "mpiguard/pipeline.h"
#include "mpiguard/probe.h"

#include <string.h>

#define CONFIGLESS_COPY "/run/slurm/conf/slurm.conf"
#define MOST_FILES 1000

/* Slurm's library is in its default PluginDir, and holds the default path of slurm.conf. */
static void read_defaults(struct mg_slurm *slurm, const struct mg_env *env)
{
	struct mg_pool *pool = env->pool;
	struct mg_loaded loaded = mg_loader_list(NULL, slurm->srun, env);
	const char *library = mg_loaded_find(&loaded, "libslurmfull.so*");
	MG_ELF_FILE elf = mg_elf_open(pool, mg_or(library, slurm->srun));
	struct mg_constants constants = mg_elf_constants(elf);

	for (const char *at = constants.start; at && at < constants.end; at += strlen(at) + 1) {
		if (at[0] == '/' && mg_ends(at, "/slurm.conf") && !mg_equal(at, CONFIGLESS_COPY))
			slurm->conf = mg_strdup(pool, at);
		if (at[0] == '/' && !library && mg_exists(mg_path_in(pool, at, "auth_munge.so")))
			slurm->plugin_dir = mg_strdup(pool, at);
	}
	if (library)
		slurm->plugin_dir = mg_dirname(pool, library);
}

static void read_setting(struct mg_slurm *slurm, struct mg_pool *pool, const char *word)
{
	const char *key = mg_lower(pool, mg_before(pool, word, "="));
	const char *value = mg_or(mg_after(word, "="), "");

	value = mg_before(pool, value + (*value == '"'), "\"");
	if (mg_equal(key, "plugindir"))
		slurm->plugin_dir = value;
	else if (mg_equal(key, "mpidefault"))
		slurm->default_type = value;
	else if (mg_equal(key, "slurmdspooldir"))
		slurm->spool = value;
	else if (mg_equal(key, "tmpfs"))
		slurm->tmp_fs = value;
	else if (mg_equal(key, "partitionname"))
		mg_list_add(&slurm->partitions, value);
	else if (mg_equal(key, "plugstackconfig"))
		slurm->plugstack = value;
	else if (mg_equal(key, "slurmctldparameters"))
		slurm->serves_configs =
			mg_after(mg_lower(pool, value), "enable_configless") != NULL;
}

/* Slurm allows spaces around the equals sign. */
static void read_line(struct mg_slurm *slurm, struct mg_list *files, const char *line)
{
	struct mg_pool *pool = files->pool;
	struct mg_list parts = mg_split(pool, mg_before(pool, line, "#"), "=");
	struct mg_list words;

	for (size_t i = 0; i < parts.count; i++)
		parts.items[i] = mg_trim(pool, parts.items[i]);
	words = mg_split(pool, mg_join(&parts, "="), " \t");
	if (words.count == 2 && mg_equal(mg_lower(pool, words.items[0]), "include"))
		mg_list_extend(files, mg_items(mg_glob(pool, mg_dirname(pool, slurm->conf),
						       words.items[1])));
	MG_EACH_TEXT (word, words)
		read_setting(slurm, pool, word);
}

static void read_configuration(struct mg_slurm *slurm, struct mg_pool *pool)
{
	struct mg_list files = { .pool = pool };

	mg_list_add(&files, slurm->conf);
	for (size_t f = 0; f < files.count && f < MOST_FILES; f++) {
		struct mg_list lines = mg_split(
			pool, mg_read_file(pool, files.items[f], MG_CONFIG_LIMIT, NULL), "\n");

		MG_EACH_TEXT (line, lines)
			read_line(slurm, &files, line);
	}
	slurm->plugstack = mg_path_in(pool, mg_dirname(pool, slurm->conf),
				      mg_or(slurm->plugstack, "plugstack.conf"));
}

struct mg_slurm mg_slurm_find(const struct mg_env *env)
{
	struct mg_pool *pool = env->pool;
	/* A health check has no PATH, and /usr/bin may hold another Slurm than the site's. */
	const char *search = mg_format(pool, "%s:%s:/usr/bin", mg_or(mg_env_get(env, "PATH"), ""),
				       MG_SLURM_BINDIR);
	struct mg_slurm slurm = { env, mg_which(pool, "srun", search), .partitions.pool = pool };

	if (!slurm.srun)
		return slurm;
	slurm.default_type = "none";
	slurm.tmp_fs = "/tmp";
	read_defaults(&slurm, env);
	slurm.conf = mg_or(mg_env_get(env, "SLURM_CONF"), slurm.conf);
	if (!slurm.conf || !mg_exists(slurm.conf))
		slurm.conf = mg_exists(CONFIGLESS_COPY) ? CONFIGLESS_COPY : NULL;
	if (!slurm.conf)
		return slurm;
	slurm.conf = mg_path_in(pool, mg_current_dir(pool), slurm.conf);
	slurm.conf_is_a_copy =
		mg_equal(slurm.conf, CONFIGLESS_COPY) || mg_after(slurm.conf, "/conf-cache/");
	read_configuration(&slurm, pool);
	return slurm;
}

const char *mg_slurm_plugin(const struct mg_slurm *slurm, const char *name)
{
	struct mg_pool *pool = slurm->env->pool;
	struct mg_list directories = mg_split(pool, slurm->plugin_dir, ":");

	MG_EACH_TEXT (directory, directories)
		if (mg_exists(mg_path_in(pool, directory, name)))
			return mg_path_in(pool, directory, name);
	/* Slurm does not look in the current directory. */
	return mg_path_in(pool, *mg_items(directories), name);
}

const char *mg_slurm_library_path(const struct mg_env *env)
{
	const char *process = mg_slurmd_process(env->pool);
	struct mg_list entries;
	struct mg_env slurmds;

	if (!process)
		return mg_or(mg_env_get(env, "LD_LIBRARY_PATH"), "");
	entries = mg_read_strings(env->pool, mg_path_in(env->pool, process, "environ"));
	slurmds = mg_env_from(env->pool, mg_items(entries));
	return entries.count > 0 ? mg_or(mg_env_get(&slurmds, "LD_LIBRARY_PATH"), "") : NULL;
}
