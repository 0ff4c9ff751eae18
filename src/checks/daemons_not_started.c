// SPDX-License-Identifier: GPL-2.0-or-later
/* mpirun's srun gave up before it had a step, most often over a host that it cannot take. */
#include "check.h"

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

	MG_EACH_TEXT (node, job)
		mg_groups_add(&seen, node, "", NULL);
	for (size_t i = 0; i < hosts.count && job.count > 0; i++)
		mg_groups_add(&seen, hosts.items[i], "", NULL);
	if (seen.count > job.count) {
		finding.nodes = seen.items[job.count].key;
		finding.text = "mpirun was given this host, which is not in the job";
		finding.fix =
			mg_format(pool, "name only hosts of %s", mg_hostlist_fold(pool, &job));
	}
	for (size_t i = 0; i < seen.count && !finding.nodes; i++) {
		if (seen.items[i].members.count <= 2)
			continue;
		finding.nodes = seen.items[i].key;
		finding.text = "mpirun was given this host in separate places, and srun takes each "
			       "host once";
		finding.fix = "list each host once, as HOST:COUNT";
	}
	mg_findings_add(findings, finding);
}
