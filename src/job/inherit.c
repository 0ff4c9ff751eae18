// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/job.h"

#include <inttypes.h>

static const char *value_hash(const struct mg_env *env, const char *name)
{
	return mg_format(env->pool, "%08" PRIx32,
			 (uint32_t)(mg_hash(mg_hash(0, name), mg_env_get(env, name)) >> 32));
}

void mg_inherit_record(struct mg_env *env, const struct mg_env *sent)
{
	struct mg_list given = { .pool = env->pool };

	MG_EACH_TEXT (name, mg_env_names(env, MG_GIVEN_VARIABLES))
		if (!mg_equal(mg_own_value(sent, name), mg_env_get(env, name)))
			mg_list_add(&given, value_hash(env, name));
	mg_env_set(env, MG_GIVEN, mg_or(mg_join(&given, ","), "none"), NULL);
}

bool mg_is_inherited(const struct mg_env *env, const char *name)
{
	const char *given = mg_env_get(env, MG_GIVEN);

	if (!mg_env_get(env, "SLURM_JOB_ID") || !mg_env_get(env, name))
		return false;
	/* salloc's shell has no record, nor has a job that started before mpiguard was enabled. */
	if (!given)
		return mg_among(name, MG_RESOURCE_VARIABLES) || mg_env_get(env, "SLURM_STEP_ID");
	return mg_after(given, value_hash(env, name)) != NULL;
}

void mg_inherit_clean(struct mg_env *env, bool batch)
{
	struct mg_list inherited = { .pool = env->pool };

	MG_EACH_TEXT (name, mg_env_names(env, MG_RESOURCE_VARIABLES))
		if (mg_is_inherited(env, name))
			mg_list_add(&inherited, name);
	mg_env_set(env, MG_FROM_PARENT, mg_or(mg_join(&inherited, " "), NULL), NULL);
	mg_env_set(env, MG_SUBMITTED_BY_SBATCH, batch && inherited.count > 0 ? "1" : NULL, NULL);
	mg_drop_rank_variables(env);
	if (!mg_env_get(env, "SLURM_JOB_ID"))
		return;
	mg_drop_stale_contacts(env, NULL);
	mg_env_retract(env, "*");
	mg_env_drop(env, MG_FLAG_MOVED " " MG_HOLDS_JOB, NULL);
}
