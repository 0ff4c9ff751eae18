// SPDX-License-Identifier: GPL-2.0-or-later
/* An srun inside a step would wait for the CPUs that this step holds. */
#include "check.h"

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

/* Without --exclusive, the step is made to overlap its parent. */
static struct mg_fault step_blocked(const struct mg_case *c)
{
	if (c->launch->step.job || !c->launch->srun.exclusive || !mg_waits_for_parent(c->launch))
		return HEALTHY;
	return FAULT("this srun would wait for ever: it runs inside a step that holds all of the "
		     "job's CPUs",
		     true, "give the outer srun --overlap, or run its script without srun");
}

MG_CHECK(step_blocked, MG_STEP_BLOCKED, MG_ABOUT_LAUNCH);
