// SPDX-License-Identifier: GPL-2.0-or-later
/* Asking Slurm's own commands about a job. They are steadier than libslurm. */
#include "mpiguard/pipeline.h"

#include <string.h>

struct mg_child mg_slurm_run(const struct mg_env *env, const char *srun, const char *const *words,
			     double deadline)
{
	struct mg_env clean = mg_env_without_slurm_options(env);
	struct mg_list argv =
		mg_split(env->pool, mg_path_in(env->pool, mg_dirname(env->pool, srun), *words), "");
	struct mg_child child = { .kill_if_late = true };

	mg_env_drop(&clean, "SACCT_*", NULL);
	mg_list_extend(&argv, words + 1);
	child.argv = mg_list_array(&argv);
	child.envp = mg_env_array(&clean);
	mg_child_run(env->pool, &child, deadline);
	return child;
}

struct mg_list mg_show_jobs(const struct mg_env *env, const char *srun, const char *job,
			    double deadline)
{
	struct mg_child scontrol =
		mg_slurm_run(env, srun, MG_WORDS("scontrol", "show", "job", job), deadline);
	const char *text =
		mg_or(mg_buffer_text(&scontrol.output), mg_child_failure(env->pool, &scontrol));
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

	for (size_t i = 0; i < jobs.count; i++)
		if (mg_starts(jobs.items[i], mg_format(env->pool, "JobId=%s ", job)))
			return jobs.items[i];
	return mg_or(*mg_list_array(&jobs), "");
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
