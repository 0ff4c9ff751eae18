// SPDX-License-Identifier: GPL-2.0-or-later
/* What srun's --export leaves of the environment. */
#include "mpiguard/read.h"

#include <string.h>

struct mg_env mg_srun_exported(const struct mg_env *env, const char *export)
{
	struct mg_env exported = mg_env_from(env->pool, NULL);
	bool all = false;

	MG_EACH_TEXT (item, mg_split(env->pool, mg_or(export, "ALL"), ",")) {
		all |= mg_equal(mg_lower(env->pool, item), "all");
		if (strchr(item, '='))
			mg_env_put(&exported, item);
		else
			mg_env_set(&exported, item, mg_env_get(env, item), NULL);
	}
	if (all && exported.count == 0)
		return mg_env_copy(env);
	/* With ALL, srun's own environment wins over a value in the list. */
	for (size_t i = 0; i < env->count; i++)
		if (env->items[i].value && (all || mg_starts(env->items[i].name, "SLURM_")))
			mg_env_set(&exported, env->items[i].name, env->items[i].value, NULL);
	return exported;
}
