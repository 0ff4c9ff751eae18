// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/decide.h"
#include "mpiguard/read.h"

#define EXPORT_VARIABLES "SLURM_EXPORT_ENV SRUN_EXPORT_ENV"
#define TASKS_PER_GPU "SLURM_NTASKS_PER_GPU SLURM_NTASKS_PER_TRES"
/* srun rejects those beside any of these. */
#define OTHER_TASK_COUNTS                                                                          \
	"SLURM_NTASKS_PER_NODE SLURM_TRES_PER_TASK SLURM_GPUS_PER_TASK SLURM_GPUS_PER_SOCKET"

/*
 * The daemons must start beside a step that holds the CPUs. An external launcher's step has all of
 * the job's CPUs and GPUs, so it is used only where stock Slurm would use it, or would fail.
 */
static void share_resources(struct mg_decision *decision, const struct mg_launch *launch)
{
	const struct mg_env *env = &launch->env;
	const char *reason = "the MPI's daemons share the job's resources";
	/* An ordinary step on some of the nodes would ask for the job's total of GPUs. */
	bool conflicts = mg_env_get(env, "SLURM_GPUS");

	if (!launch->site.has_external_launcher || mg_env_get(env, "SLURM_EXTERNAL_LAUNCHER"))
		return;
	if (conflicts) {
		mg_set_for_srun(decision, "SLURM_EXTERNAL_LAUNCHER", "1", reason);
	} else if (!launch->srun.exclusive) {
		mg_set_for_srun(decision, "SLURM_OVERLAP", "1", reason);
		/* Slurm rejects an overlapping step that asks for another step's memory. */
		MG_EACH_TEXT (name, mg_env_names(env, "SLURM_MEM_PER_*"))
			mg_set_for_srun(decision, name, NULL, reason);
	}
}

/* srun rejects these beside the options by which a launcher asks for one daemon on each node. */
static void hide_rank_options(struct mg_decision *decision, const struct mg_launch *launch)
{
	const struct mg_env *env = &launch->env;
	bool counted = launch->srun.counts_per_node || mg_env_first(env, OTHER_TASK_COUNTS);
	struct mg_list names = mg_env_names(env, counted ? TASKS_PER_GPU : "");

	if (launch->site.has_external_launcher && launch->srun.counts_nodes &&
	    mg_starts(mg_env_get(env, "SLURM_DISTRIBUTION"), "arbitrary"))
		mg_list_extend(&names, MG_WORDS("SLURM_DISTRIBUTION", "SLURM_HOSTFILE"));
	MG_EACH_TEXT (name, names)
		mg_set_for_srun(decision, name, NULL, "it is for the ranks");
}

void mg_edit_daemons(struct mg_decision *decision, const struct mg_launch *launch)
{
	const struct mg_env *env = &launch->env;

	share_resources(decision, launch);
	MG_EACH_TEXT (name, mg_env_names(env, EXPORT_VARIABLES)) {
		const char *list = mg_or(mg_env_get(env, name), "ALL");
		const char *first = mg_lower(env->pool, mg_before(env->pool, list, ","));
		const char *all =
			mg_among(first, "none nil") ? "ALL" : mg_format(env->pool, "ALL,%s", list);

		if (!mg_equal(first, "all"))
			mg_set_for_srun(decision, name, all,
					"the MPI's daemons need mpirun's environment");
	}
	hide_rank_options(decision, launch);
	mg_prefer_launchers_pmi(&decision->task_edits, launch);
}
