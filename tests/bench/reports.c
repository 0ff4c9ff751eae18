// SPDX-License-Identifier: GPL-2.0-or-later
/* bench-reports COUNT: srun's work on that many node reports, from their text to the message. */
#include "mpiguard/decide.h"
#include "mpiguard/report.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

static const struct mg_facts healthy = {
	.complete = true,
	.has_plugin = true,
	.slurm_types = "pmi2 pmix cray_shasta",
	.pmix = MG_GOOD,
	.pmix_path = "/opt/pmix/lib/libpmix.so.2",
	.pmix_version = "5.0.6",
	.kind = MG_PROGRAM_MPI,
	.program = "/home/user/project/build/solver",
	.calls_init = true,
	.family = "Open MPI",
	.version = "5.0.7",
	.library = "/opt/amazon/openmpi5/lib64/libmpi.so.40.40.7",
	.speaks = "pmix",
	.rejects = "none pmi2 hydra",
	.client_path = "/opt/amazon/pmix/lib64/libpmix.so.2.13.7",
	.client_version = "5.0.7",
	.client_psec = "none native munge",
	.client_gds = "hash shmem2",
};

/* Grown piece by piece, as the gate's output is. Three causes are scattered over the nodes. */
static const char *generate(struct mg_pool *pool, size_t count)
{
	struct mg_buffer text = { .pool = pool };

	for (size_t i = 0; i < count; i++) {
		struct mg_pool scratch = { 0 };
		struct mg_facts facts = healthy;
		const char *report;

		facts.node = mg_format(&scratch, "compute-%zu", i);
		facts.pmix = i % 7 == 1 ? MG_BAD : MG_GOOD;
		facts.missing = i % 11 == 2 ? "libhdf5.so.310" : NULL;
		facts.version = i % 13 == 3 ? "4.1.6" : facts.version;
		report = mg_record_write(&scratch, mg_facts_fields, &facts, i);
		mg_append_bytes(&text, report, strlen(report));
		mg_pool_clear(&scratch);
	}
	return mg_buffer_text(&text);
}

int main(int argc, char **argv)
{
	long count = argc == 2 ? mg_number(argv[1]) : -1;
	struct mg_pool pool = { 0 };
	struct mg_env env = mg_env_from(&pool, NULL);
	struct mg_launch launch = mg_launch_new(MG_SRUN_TASKS, &env);
	struct mg_findings findings;
	struct mg_facts *nodes;
	struct rusage usage;
	const char *text;
	double start;

	if (count < 1)
		return 2;
	text = generate(&pool, (size_t)count);
	start = mg_now();
	nodes = mg_alloc(&pool, (size_t)count, sizeof(*nodes));
	if (!nodes)
		return 1;
	mg_reports_read(&pool, text, nodes, (size_t)count);
	launch.multi_rank = true;
	launch.type = "pmix";
	findings = mg_decide(&launch, &(struct mg_survey){ healthy, nodes, (size_t)count },
			     &(struct mg_policy){ 0 })
			   .findings;
	mg_findings_text(&findings, false);
	getrusage(RUSAGE_SELF, &usage);
	printf("%6ld reports: %5.1f ms, %4.1f MB at peak, %zu messages\n", count,
	       (mg_now() - start) * 1000, (double)usage.ru_maxrss / 1024, findings.count);
	mg_pool_clear(&pool);
	return 0;
}
