// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/decide.h"

void mg_set_for_srun(struct mg_decision *decision, const char *name, const char *value,
		     const char *reason)
{
	MG_APPEND(decision->edits.pool, &decision->task_edits,
		  (struct mg_variable){ name, .value = mg_env_get(&decision->edits, name),
					.before = value });
	mg_env_set(&decision->edits, name, value, reason);
}

void mg_edit_nested(struct mg_decision *decision, const struct mg_launch *launch,
		    const struct mg_policy *policy)
{
	if (!policy->clean_inherited)
		return;
	mg_drop_rank_variables(&decision->edits);
	if (mg_waits_for_parent(launch) && !launch->srun.exclusive)
		mg_set_for_srun(decision, "SLURM_OVERLAP", "1",
				"the enclosing step holds all of the job's CPUs");
}

/* Is srun certain to fail on this variable, unless one of its options overrides it anyway? */
static bool stops_srun(const struct mg_env *env, const char *name)
{
	const char *tres = mg_env_get(env, "SLURM_TRES_PER_TASK");
	/* It is "cpu=2", or "cpu:2" in Slurm 23.11. */
	long tres_cpus = mg_number(mg_or(mg_after(tres, "cpu="), mg_after(tres, "cpu:")));
	long cpus = mg_number(mg_env_get(env, "SLURM_CPUS_PER_TASK"));
	bool per_gpu = mg_env_get(env, "SLURM_CPUS_PER_GPU");
	/* Slurm tells a batch script of its job's GPUs, and does not tell salloc's command. */
	bool no_gpus = mg_env_get(env, MG_SUBMITTED_BY_SBATCH) &&
		       !mg_env_first(env, "SLURM_JOB_GPUS SLURM_GPUS_ON_NODE");

	if (mg_among(name, "SLURM_MEM_PER_*"))
		return mg_env_names(env, "SLURM_MEM_PER_*").count > 1;
	if (mg_equal(name, "SLURM_CPUS_PER_TASK"))
		return per_gpu;
	if (!mg_equal(name, "SLURM_TRES_PER_TASK"))
		return no_gpus || (mg_equal(name, "SLURM_CPUS_PER_GPU") && tres_cpus > 0);
	if (mg_after(tres, "gres/"))
		return no_gpus && mg_after(tres, "gres/gpu");
	return tres_cpus > 0 &&
	       (per_gpu || mg_env_get(env, "SLURM_NTASKS_PER_GPU") ||
		(cpus != tres_cpus && mg_is_inherited(env, "SLURM_CPUS_PER_TASK")));
}

void mg_inherit_hide(struct mg_decision *decision, const struct mg_launch *launch)
{
	const struct mg_env *env = &launch->env;

	/* There the variables need not describe the job that the step is in. */
	if (launch->srun.other_job || mg_env_get(env, "SLURM_HET_SIZE"))
		return;
	MG_EACH_TEXT (name, mg_env_names(env, mg_env_get(env, MG_FROM_PARENT)))
		if (mg_is_inherited(env, name) && stops_srun(env, name))
			mg_set_for_srun(decision, name, NULL,
					"srun would fail on this value of the parent job");
}
