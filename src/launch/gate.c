// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/gate.h"

#include "mpiguard/edits.h"
#include "mpiguard/hostlist.h"

#define SLURM_OPTIONS                                                                              \
	"SLURM_* SRUN_* SQUEUE_* SINFO_* SCONTROL_* SLURMD_DEBUG _SLURM_SPANK_OPTION_*"
/* How to reach the controller. */
#define SLURM_CONTACT                                                                              \
	"SLURM_CONF SLURM_CONF_SERVER SLURM_JWT SLURM_SACK_* SLURM_WORKING_CLUSTER "               \
	"SLURM_CLUSTER_NAME"

const char *mg_node_name(const struct mg_env *env)
{
	return mg_or(mg_env_get(env, "SLURMD_NODENAME"), mg_short_host_name(env->pool));
}

struct mg_env mg_env_without_slurm_options(const struct mg_env *env)
{
	struct mg_env clean = mg_env_copy(env);
	struct mg_list names = mg_env_names(env, SLURM_OPTIONS);

	for (size_t i = 0; i < names.count; i++)
		if (!mg_among(names.items[i], SLURM_CONTACT))
			mg_env_set(&clean, names.items[i], NULL, NULL);
	return clean;
}

struct mg_child mg_gate_child(const struct mg_gate *gate, const struct mg_list *command,
			      const struct mg_env *env)
{
	struct mg_pool *pool = env->pool;
	struct mg_env clean = mg_env_without_slurm_options(env);
	struct mg_list argv = { .pool = pool };

	mg_env_set(&clean, MG_STEP_ROLE, "gate", NULL);
	mg_list_extend(&argv, MG_WORDS(gate->srun, "--job-name=mpiguard", "--mpi=none", "--overlap",
				       "--ntasks-per-node=1", "--cpu-bind=none", "--gres=none",
				       "--input=none", "--prolog=none", "--epilog=none", "--quiet",
				       "--kill-on-bad-exit=0", "--wait=0"));
	mg_list_add(&argv, mg_format(pool, "--jobid=%s", gate->job));
	mg_list_add(&argv, mg_format(pool, "--nodes=%zu", gate->count));
	mg_list_add(&argv, mg_format(pool, "--ntasks=%zu", gate->count));
	if (gate->nodes)
		mg_list_add(&argv, mg_format(pool, "--nodelist=%s", gate->nodes));
	if (gate->export)
		mg_list_add(&argv, mg_format(pool, "--export=%s", gate->export));
	if (gate->chdir)
		mg_list_add(&argv, mg_format(pool, "--chdir=%s", gate->chdir));
	mg_list_extend(&argv, mg_list_array(command));
	mg_list_add(&argv, "in-step=yes");
	/* Slurm takes a while to close a step, and the launch need not wait for that. */
	return (struct mg_child){ .argv = mg_list_array(&argv),
				  .envp = mg_env_array(&clean),
				  .last_word = MG_REPORT_END,
				  .last_word_count = gate->count };
}

const char *mg_child_reports(struct mg_pool *pool, const struct mg_child *child,
			     struct mg_facts *nodes, size_t count)
{
	const char *stray = mg_reports_read(pool, mg_buffer_text(&child->output), nodes, count);

	for (size_t i = 0; i < count; i++) {
		if (nodes[i].complete)
			continue;
		if (child->end == MG_CHILD_OK)
			return mg_or(stray, "the report is missing or damaged");
		return child->end == MG_CHILD_FAILED && stray ? stray
							      : mg_child_failure(pool, child);
	}
	return NULL;
}
