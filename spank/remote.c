// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * slurmstepd. As root it only notes one variable of its own. The rest runs in each task, as the
 * user, just before exec, and does nothing but edit the environment or end a refused task.
 */
#include "plugin.h"

#include <stdlib.h>
#include <unistd.h>

/* Slurm's pmix plugin searches this, not the job's. */
static const char *daemon_library_path;

void remote_init(void)
{
	daemon_library_path = mg_strdup(&plugin.pool, mg_or(getenv("LD_LIBRARY_PATH"), ""));
}

static void apply(spank_t spank, struct mg_env *env)
{
	for (size_t i = 0; i < env->count && !mg_pool_failed(&plugin.pool); i++) {
		const struct mg_variable *variable = &env->items[i];

		if (!mg_variable_changed(variable))
			continue;
		if (variable->value)
			spank_setenv(spank, variable->name, variable->value, 1);
		else
			spank_unsetenv(spank, variable->name);
	}
	mg_env_settle(env);
}

static void edit_job(spank_t spank, struct mg_env *env, const struct mg_env *sent,
		     const char *context)
{
	uint32_t task = 0;

	mg_job_edit(env, sent, &plugin.policy);
	mg_inherit_record(env, sent);
	spank_get_item(spank, S_TASK_GLOBAL_ID, &task);
	if (task == 0)
		announce_changes(env, context);
	if (plugin.policy.active)
		apply(spank, env);
}

void remote_task(spank_t spank)
{
	char **entries = NULL;
	uint32_t job = 0;
	uint32_t step = 0;
	struct mg_env env;
	struct mg_env sent;

	if (spank_get_item(spank, S_JOB_ENV, &entries) != ESPANK_SUCCESS ||
	    spank_get_item(spank, S_JOB_ID, &job) != ESPANK_SUCCESS ||
	    spank_get_item(spank, S_JOB_STEPID, &step) != ESPANK_SUCCESS ||
	    step == SLURM_EXTERN_CONT)
		return;
	env = mg_env_from(&plugin.pool, (const char *const *)entries);
	sent = mg_job_receive(&env);
	mg_settings_receive(&plugin.settings, &env);
	plugin.policy = mg_settings_policy(&plugin.settings);
	/* srun has said why. Every task of the step ends here, so none is left waiting. */
	if (mg_equal(mg_env_get(&sent, MG_STEP_REFUSED),
		     mg_format(&plugin.pool, "%u.%u", job, step)))
		_exit(1);
	if (mg_equal(mg_env_get(&sent, MG_STEP_ROLE), "gate")) {
		mg_env_set(&env, MG_NODE_PLUGIN_DIR, mg_or(slurm_plugin_dir(), ""), NULL);
		mg_env_set(&env, MG_NODE_LIBRARY_PATH, daemon_library_path, NULL);
		apply(spank, &env);
		return;
	}
	apply(spank, &env);
	if (!plugin.policy.disabled)
		edit_job(spank, &env, &sent, mg_format(&plugin.pool, "job %u", job));
}
