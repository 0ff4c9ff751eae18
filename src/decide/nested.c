// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/decide.h"

#include "mpiguard/protocol.h"

bool mg_holds_whole_job(const struct mg_launch *launch)
{
	const struct mg_srun *srun = &launch->srun;

	if (launch->origin != MG_SRUN_TASKS || launch->skip || srun->overlaps ||
	    srun->heterogeneous || launch->step.components.count > 0)
		return false;
	/* A job that srun makes for its step has no other nodes. */
	if (!mg_env_get(&launch->env, "SLURM_JOB_ID"))
		return !srun->takes_part;
	return !srun->takes_part &&
	       mg_hostlist_expand(launch->env.pool, launch->step.job_nodes).count ==
		       launch->step.nodes;
}

bool mg_waits_for_parent(const struct mg_launch *launch)
{
	return launch->origin == MG_SRUN_TASKS && !launch->skip && !launch->srun.overlaps &&
	       mg_equal(mg_env_get(&launch->env, MG_HOLDS_JOB),
			mg_env_get(&launch->env, "SLURM_JOB_ID"));
}

/* Each CPU mask is for one task of the enclosing step, and need not fit any node of this one. */
static void drop_parents_binding(struct mg_env *env)
{
	if (mg_env_get(env, "SLURM_STEP_ID") && mg_is_inherited(env, "SLURM_CPU_BIND") &&
	    mg_after(mg_env_get(env, "SLURM_CPU_BIND"), "mask_cpu"))
		mg_env_drop(env, "SLURM_CPU_BIND*", "it holds the CPU masks of the enclosing step");
}

void mg_edit_nested(struct mg_decision *decision, const struct mg_launch *launch,
		    const struct mg_facts *here, const struct mg_policy *policy)
{
	const struct mg_env *env = &launch->env;
	struct mg_env *tasks = &decision->task_edits;

	if (!policy->clean_inherited)
		return;
	drop_parents_binding(&decision->edits);
	mg_drop_rank_variables(&decision->edits);
	if (mg_waits_for_parent(launch) && !launch->srun.exclusive) {
		mg_env_set(&decision->edits, "SLURM_OVERLAP", "1",
			   "the enclosing step holds all of the job's CPUs");
		/* It is for srun alone. */
		MG_APPEND(env->pool, tasks, (struct mg_variable){ "SLURM_OVERLAP", .before = "1" });
	}
	/*
	 * mpirun takes the job's list of nodes, and would find the step's counts beside it. In a
	 * heterogeneous job, the list is the step's too.
	 */
	if (here->runs_mpirun && !launch->several && !mg_env_get(env, "SLURM_STEP_ID") &&
	    !mg_env_get(env, "SLURM_HET_SIZE")) {
		mg_env_set(tasks, MG_STEP_JOB_NODES, mg_env_get(env, "SLURM_NNODES"), NULL);
		mg_env_set(tasks, MG_STEP_JOB_TASKS, mg_env_get(env, "SLURM_TASKS_PER_NODE"), NULL);
	}
}

void mg_judge_unmade_step(struct mg_findings *findings, const struct mg_launch *launch)
{
	struct mg_pool *pool = findings->pool;
	const char *list =
		mg_before(pool, mg_or(mg_after(launch->srun.node_options, "nodelist="), ""), " ");
	struct mg_list hosts = mg_split(pool, list, ",");
	struct mg_list job =
		mg_hostlist_expand(pool, mg_env_get(&launch->env, "SLURM_JOB_NODELIST"));
	struct mg_groups seen = { .pool = pool };
	struct mg_finding finding = { MG_DAEMONS_NOT_STARTED, MG_REFUSE,
				      .text = "srun could not start mpirun's daemons",
				      .fix = "correct what srun names above" };

	for (size_t i = 0; i < job.count; i++)
		mg_groups_add(&seen, job.items[i], "", NULL);
	for (size_t i = 0; i < hosts.count && job.count > 0 && !finding.nodes; i++) {
		mg_groups_add(&seen, hosts.items[i], "", NULL);
		if (seen.count > job.count)
			finding = (struct mg_finding){
				finding.kind, MG_REFUSE, hosts.items[i],
				"mpirun was given this host, which is not in the job",
				.fix = mg_format(pool, "name only hosts of %s",
						 mg_hostlist_fold(pool, &job))
			};
	}
	for (size_t i = 0; i < job.count && i < seen.count && !finding.nodes; i++)
		if (seen.items[i].members.count > 2)
			finding =
				(struct mg_finding){ finding.kind, MG_REFUSE, seen.items[i].key,
						     "mpirun was given this host in separate "
						     "places, and srun takes each host once",
						     .fix = "list each host once, as HOST:COUNT" };
	mg_findings_add(findings, finding);
}
