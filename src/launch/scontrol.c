// SPDX-License-Identifier: GPL-2.0-or-later
/* Asking Slurm's own commands about a job. They are steadier than libslurm. */
#include "mpiguard/pipeline.h"

#include <string.h>

#define SLURM_OPTIONS                                                                              \
	"SLURM_* SRUN_* SQUEUE_* SINFO_* SCONTROL_* SLURMD_DEBUG PYXIS_* _SLURM_SPANK_OPTION_*"
/* How to reach the controller. */
#define SLURM_CONTACT                                                                              \
	"SLURM_CONF SLURM_CONF_SERVER SLURM_JWT SLURM_SACK_* SLURM_WORKING_CLUSTER "               \
	"SLURM_CLUSTER_NAME"

struct mg_env mg_env_without_slurm_options(const struct mg_env *env)
{
	struct mg_env clean = mg_env_copy(env);

	MG_EACH_TEXT (name, mg_env_names(env, SLURM_OPTIONS))
		if (!mg_among(name, SLURM_CONTACT))
			mg_env_set(&clean, name, NULL, NULL);
	return clean;
}

struct mg_child mg_slurm_run(const struct mg_env *env, const char *srun, const char *const *words,
			     double deadline)
{
	struct mg_pool *pool = env->pool;
	struct mg_env clean = mg_env_without_slurm_options(env);
	struct mg_list argv = mg_split(pool, mg_path_in(pool, mg_dirname(pool, srun), *words), "");
	const char *cluster = mg_env_first(env, "SLURM_WORKING_CLUSTER");
	struct mg_child child;

	mg_env_drop(&clean, "SACCT_*", NULL);
	/*
	 * After salloc -M, only srun reads this variable. Before Slurm 23.11 a job on a node has it
	 * too, but there it names the local cluster, and -M would need slurmdbd.
	 */
	if (cluster && !mg_env_get(env, "SLURMD_NODENAME") && mg_equal(*words, "scontrol"))
		mg_env_set(&clean, "SLURM_CLUSTERS", mg_before(pool, cluster, ":"), NULL);
	mg_list_extend(&argv, words + 1);
	child = (struct mg_child){ mg_items(argv), mg_env_array(&clean), .kill_if_late = true };
	if (!mg_child_run(pool, &child, deadline) && child.output.length == 0)
		mg_append(&child.output, "%s", mg_child_failure(pool, &child));
	return child;
}

const char *mg_slurm_field(struct mg_pool *pool, const char *text, const char *key)
{
	const char *value =
		mg_after(mg_format(pool, " %s", mg_or(text, "")), mg_format(pool, " %s=", key));

	value = mg_before(pool, mg_or(value, ""), " \n");
	return mg_equal(value, "(null)") ? "" : value;
}

struct mg_list mg_show_jobs(const struct mg_env *env, const char *srun, const char *job,
			    double deadline)
{
	struct mg_child scontrol =
		mg_slurm_run(env, srun, MG_WORDS("scontrol", "show", "job", job), deadline);
	const char *text = mg_buffer_text(&scontrol.output);
	struct mg_list jobs = { .pool = env->pool };

	for (const char *end; (end = strstr(text, "\nJobId=")); text = end + 1)
		mg_list_add(&jobs, mg_strndup(env->pool, text, (size_t)(end - text)));
	mg_list_add(&jobs, text);
	return jobs;
}

const char *mg_show_job(const struct mg_env *env, const char *srun, const char *job,
			double deadline)
{
	struct mg_list jobs = mg_show_jobs(env, srun, job, deadline);

	MG_EACH_TEXT (record, jobs)
		if (mg_starts(record, mg_format(env->pool, "JobId=%s ", job)))
			return record;
	return mg_or(*mg_items(jobs), "");
}

const char *mg_job_comment(struct mg_pool *pool, const char *job)
{
	return mg_trim(pool, mg_before(pool, mg_or(mg_after(job, "\n   Comment="), ""), "\n"));
}

const char *mg_job_name(struct mg_pool *pool, const char *job)
{
	const char *task = mg_slurm_field(pool, job, "ArrayTaskId");

	/* The number of a heterogeneous job's leader stands for all components. */
	if (*mg_slurm_field(pool, job, "HetJobId"))
		return mg_format(pool, "%s+%s", mg_slurm_field(pool, job, "HetJobId"),
				 mg_slurm_field(pool, job, "HetJobOffset"));
	return *task ? mg_format(pool, "%s_%s", mg_slurm_field(pool, job, "ArrayJobId"), task)
		     : mg_slurm_field(pool, job, "JobId");
}
