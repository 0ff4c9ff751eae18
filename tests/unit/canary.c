// SPDX-License-Identifier: GPL-2.0-or-later
/* What the canary's output says, and which cures follow from it. */
#include "unit.h"

#include "mpiguard/canary.h"

/* Each rank is "KEY VALUE" pairs between commas. "says TEXT" is a line of the MPI's own. */
static struct mg_canary run_of(const char *const *ranks)
{
	struct mg_buffer output = { .pool = &pool };
	size_t count = 0;

	for (; ranks[count]; count++)
		MG_EACH_TEXT (pair,
			      mg_split(&pool,
				       mg_format(&pool, "node n%zu,%s", count + 1, ranks[count]),
				       ","))
			mg_append(&output, " %zu: %s\n", count,
				  mg_starts(pair, "says ")
					  ? mg_after(pair, " ")
					  : mg_format(&pool, MG_REPORT_TAG "%zu %s", count, pair));
	mg_append(&output, "srun: error: n1: task 0: Killed\n");
	return mg_canary_read(&pool, output.data, count);
}

#define DONE(rate) "stage 8,rate " #rate
#define LATE(stage) "late true,stage " #stage
#define BRIDGED(n) LATE(4) ",addresses eth0=" #n " docker0=9"

static const struct {
	const char *ranks[5];
	const char *message;
	const char *cures;
} runs[] = {
	{ { DONE(900000), DONE(200000), DONE(800000) }, "", "" },
	{ { DONE(900000), DONE(5000), DONE(5000) }, "warning: n2: both of its links", "" },
	{ { DONE(5000), DONE(5000), DONE(5000) }, "", "" },
	{ { "stage 1", "stage 2,error no libx.so", "stage 3" },
	  "error: n2: loading the MPI library failed [mpi-failed]\nmpiguard:   | no libx.so",
	  "submit with --exclude=n2" },
	{ { LATE(3), LATE(2), LATE(3) },
	  "n2: loading the MPI library did not finish",
	  "submit with --exclude=n2" },
	{ { "stage 3", "stage 3,says ----,says Some banner,says Error: bad,says Error: bad" },
	  "n2: MPI_Init failed [mpi-failed]\nmpiguard:   | Error: bad\nmpiguard:   fix",
	  "" },
	{ { "stage 3,settings FI_PROVIDER=tcp%0aUCX_NET_DEVICES=mlx5_0,says no mlx5_0",
	    "stage 3,says no mlx5_0" },
	  "n[1-2]: MPI_Init failed",
	  "unset UCX_NET_DEVICES; unset FI_PROVIDER" },
	{ { LATE(6), LATE(6), LATE(6) },
	  "n[1-2]: a large message from n1 to n2 did not finish",
	  "submit with --exclude=n2; submit with --exclude=n1" },
	{ { LATE(6), LATE(5), LATE(5), LATE(6) },
	  "n[2-3]: a small message from n2 to n3 did",
	  "submit with --exclude=n3; submit with --exclude=n2" },
	{ { BRIDGED(1), BRIDGED(2) }, "a small message from n1 to n2", "export FI_TCP_IFACE=eth0" },
	{ { "", "" }, "did not start [mpi-failed]\nmpiguard:   | srun: error", "" },
};

START_TEST(the_stage_the_nodes_and_the_cures_are_named)
{
	struct mg_canary run = run_of(runs[_i].ranks);
	struct mg_canary_fault fault = mg_canary_fault(&run);
	struct mg_cures cures =
		mg_likely_cures(&run, &fault, &(struct mg_facts){ .family = "Intel MPI" });
	struct mg_findings findings = { .pool = &pool };
	struct mg_list advice = { .pool = &pool };

	MG_EACH (cure, &cures)
		mg_list_add(&advice, cure->advice);
	mg_judge_canary(&findings, &run, NULL, &advice);
	assert_has(mg_findings_text(&findings, false), runs[_i].message);
	ck_assert_uint_eq(findings.count, *runs[_i].message != '\0');
	ck_assert_str_eq(mg_join(&advice, "; "), runs[_i].cures);
	ck_assert_ptr_null(mg_after(mg_findings_text(&findings, false), "tried"));
}

void add_canary_tests(TCase *tests)
{
	add_table_test(tests, the_stage_the_nodes_and_the_cures_are_named, runs);
}
