// SPDX-License-Identifier: GPL-2.0-or-later
/* Asking Slurm's own commands about a job. Their output changes less than libslurm does. */
#include "cli.h"

#include <string.h>

struct mg_list cli_show_jobs(const struct cli *cli, const char *srun, const char *job,
			     double deadline)
{
	struct mg_child scontrol =
		cli_slurm(cli, srun, MG_WORDS("scontrol", "show", "job", job), deadline);
	const char *text = mg_buffer_text(&scontrol.output);
	struct mg_list jobs = { .pool = cli->pool };

	for (const char *end; (end = strstr(text, "\nJobId=")); text = end + 1)
		mg_list_add(&jobs, mg_strndup(cli->pool, text, (size_t)(end - text)));
	mg_list_add(&jobs, text);
	return jobs;
}

const char *cli_show_job(const struct cli *cli, const char *srun, const char *job, double deadline)
{
	struct mg_list jobs = cli_show_jobs(cli, srun, job, deadline);

	for (size_t i = 0; i < jobs.count; i++)
		if (mg_starts(jobs.items[i], mg_format(cli->pool, "JobId=%s ", job)))
			return jobs.items[i];
	return mg_or(*mg_list_array(&jobs), "");
}

const char *cli_job_comment(struct mg_pool *pool, const char *job)
{
	return mg_trim(pool, mg_before(pool, mg_or(mg_after(job, "\n   Comment="), ""), "\n"));
}

const char *cli_job_name(struct mg_pool *pool, const char *job)
{
	const char *task = mg_slurm_field(pool, job, "ArrayTaskId");

	/* The number of a heterogeneous job's leader stands for all components. */
	if (*mg_slurm_field(pool, job, "HetJobId"))
		return mg_format(pool, "%s+%s", mg_slurm_field(pool, job, "HetJobId"),
				 mg_slurm_field(pool, job, "HetJobOffset"));
	return *task ? mg_format(pool, "%s_%s", mg_slurm_field(pool, job, "ArrayJobId"), task)
		     : mg_slurm_field(pool, job, "JobId");
}
