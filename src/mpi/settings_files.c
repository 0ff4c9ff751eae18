// SPDX-License-Identifier: GPL-2.0-or-later
/* An MPI's and UCX's own files of settings: lines of NAME = VALUE. */
#include "mpiguard/probe.h"

#include <string.h>

#define FILE_LIMIT 65536
#define SHOWN_LIMIT 2000

static void read_settings(struct mg_env *settings, const char *path, const char *prefix)
{
	struct mg_pool *pool = settings->pool;
	const char *text = mg_image_read(NULL, pool, path, FILE_LIMIT, NULL);
	struct mg_list lines = mg_split(pool, text ? text + mg_bom_length(text) : NULL, "\n");

	for (size_t i = 0; i < lines.count; i++) {
		const char *line = mg_before(pool, lines.items[i], "#");
		const char *value = mg_trim(pool, mg_or(mg_after(line, "="), ""));

		if (*value)
			mg_env_set(settings,
				   mg_format(pool, "%s%s", prefix,
					     mg_trim(pool, mg_before(pool, line, "="))),
				   mg_before(pool, value + (*value == '"'), "\""), NULL);
	}
}

static const char *prefix_of(struct mg_pool *pool, const char *library)
{
	return mg_dirname(pool, mg_dirname(pool, library));
}

static void read_mpis_files(struct mg_env *settings, struct mg_facts *facts,
			    const struct mg_env *env)
{
	const struct mg_mpi *mpi = mg_mpi_named(facts->family);
	struct mg_pool *pool = env->pool;
	struct mg_list files = mg_glob(
		pool, mg_or(mg_env_get(env, "OPAL_PREFIX"), prefix_of(pool, facts->library)),
		mpi->settings_files[0]);

	if (files.count == 0 && mg_starts(facts->library, "/usr/lib"))
		files = mg_glob(pool, NULL, mpi->settings_files[1]);
	/* The site's file may be anywhere then, and set anything. */
	facts->interfaces_chosen |=
		files.count == 0 || mg_env_names(env, "OMPI_MCA_mca_base_param_*").count > 0;
	mg_list_add(&files, mg_path_in(pool, mg_env_get(env, "HOME"), mpi->settings_files[2]));
	MG_EACH_TEXT (file, files)
		read_settings(settings, file, mpi->settings_prefix);
	facts->sources =
		mg_format(pool, "%s\n%s", mg_or(facts->sources, ""), mg_join(&files, "\n"));
}

struct mg_env mg_mpi_settings(struct mg_facts *facts, const struct mg_env *env)
{
	struct mg_pool *pool = env->pool;
	struct mg_env settings = mg_env_from(pool, NULL);
	struct mg_list shown = { .pool = pool };

	if (mg_mpi_named(facts->family)->settings_prefix)
		read_mpis_files(&settings, facts, env);
	if (facts->libucp) {
		read_settings(&settings, "/etc/ucx/ucx.conf", "");
		read_settings(&settings,
			      mg_path_in(pool, prefix_of(pool, facts->libucp), "etc/ucx/ucx.conf"),
			      "");
		read_settings(&settings, mg_path_in(pool, mg_env_get(env, "HOME"), "ucx.conf"), "");
		read_settings(&settings, "ucx.conf", "");
	}
	mg_list_extend(&shown, mg_env_array(&settings));
	facts->settings = mg_strndup(pool, mg_or(mg_join(&shown, " "), "none"), SHOWN_LIMIT);
	for (const char *const *entry = mg_env_array(env); *entry; entry++)
		mg_env_put(&settings, *entry);
	return settings;
}
