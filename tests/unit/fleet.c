// SPDX-License-Identifier: GPL-2.0-or-later
/* The site's own settings, the log line, and when a job is requeued. */
#include "unit.h"

START_TEST(a_locked_setting_keeps_the_sites_value)
{
	struct mg_settings settings = settings_of("check=warn LOCK=Check,disable");
	struct mg_env env = env_of("MPIGUARD_CHECK=off MPIGUARD_DISABLE=1 MPIGUARD_PMI=off");
	struct mg_policy policy;

	mg_settings_read_variables(&settings, &env);
	policy = mg_settings_policy(&settings);
	ck_assert(policy.check == MG_CHECK_WARN && policy.active && policy.pmi == MG_PMI_OFF);
	ck_assert_uint_eq(settings.overruled.count, 2);
	ck_assert_uint_eq(settings_of("lock=chek notify=relative help=a#b").site_errors.count, 3);
}

static const struct {
	const char *site;
	const char *job;
	bool active;
} places[] = {
	{ "", NULL, true },
	{ "partitions=a,B\r", "B", true },
	{ "partitions=a,B", "B,a", true },
	{ "partitions=a,B", "b" },
	{ "partitions=a", "a,c" },
	{ "partitions=a", NULL },
};

START_TEST(it_acts_only_where_the_job_is_sure_to_be_in_a_listed_partition)
{
	struct mg_settings settings = settings_of(places[_i].site);

	mg_settings_place(&settings, places[_i].job);
	ck_assert(mg_settings_policy(&settings).active == places[_i].active);
}

START_TEST(a_log_line_quotes_the_users_text_and_blames_only_a_nodes_own_fault)
{
	struct mg_findings findings = { .pool = &pool };
	const char *text;

	mg_findings_add(&findings, (struct mg_finding){ MG_CPU_TOO_OLD, MG_REFUSE, "n1", "old",
							.some_nodes = true });
	mg_findings_add(&findings, (struct mg_finding){ MG_LIBRARY_MISSING, MG_REFUSE, "n[2-3]",
							"x", .some_nodes = true });
	text = mg_log_text(&(struct mg_log_entry){ "refused", .job = "7", .program = "a \"b\n" },
			   &findings);
	ck_assert_str_eq(text,
			 "action=refused job=7 program=\"a \\x22b\\x0a\" finding=cpu-too-old at=n1 "
			 "finding=library-missing at=n[2-3] suspect=n[2-3] message=old");
}

/* The healthy nodes' sources name where they have the library that the others lack. */
static const struct {
	const char *sources;
	size_t lacking; /* of three nodes */
	const char *logged;
} blames[] = {
	{ "/usr/lib/libextra.so", 1, "at=n3 broken=n3 file=/usr/lib/libextra.so " },
	{ "/opt/mpi/libmpich.so.12", 1, "at=n3 broken=n3 file=libextra.so " },
	{ "/usr/lib/libextra.so", 2, "at=n[2-3] suspect=n[2-3] file=" },
	{ "/home/al/libextra.so", 1, "at=n3 suspect=n3 file=/home/al/libextra.so " },
	{ "/tmp/libextra.so", 1, "at=n3 file=/tmp/libextra.so " },
	{ "/a.so\n/b.so\n/c.so\n/d.so\n/e.so\n/f.so\n/g.so\n/h.so", 1,
	  "at=n3 suspect=n3 message=" },
	{ "/usr/lib/libextra.so", 3, "at=n[1-3] message=" },
};

START_TEST(only_a_system_file_that_few_nodes_lack_makes_them_broken)
{
	struct mg_env env = env_of("");
	struct mg_launch launch = mg_launch_new(MG_COMMAND_CHECK, &env);
	struct mg_facts nodes[3];
	struct mg_decision decision;

	for (size_t i = 0; i < MG_COUNT(nodes); i++) {
		nodes[i] = recorded("mpich", mg_format(&pool, "n%zu", i + 1));
		nodes[i].sources = blames[_i].sources;
		nodes[i].missing = i + blames[_i].lacking >= MG_COUNT(nodes) ? "libextra.so" : NULL;
	}
	decision = mg_decide(&launch, &(struct mg_survey){ *nodes, nodes, MG_COUNT(nodes) },
			     &(struct mg_policy){ .active = true });
	assert_has(mg_log_text(&(struct mg_log_entry){ "refused" }, &decision.findings),
		   blames[_i].logged);
}

#define JOB                                                                                        \
	"JobId=7 BatchFlag=1 Requeue=1 Restarts=0 ReqNodeList=(null) ExcNodeList=(null)\n   "      \
	"NodeList=n[1-2] Contiguous=0"
#define NODES "n1 allocated x\nn2 allocated x\n"

static const char *const requeues[][3] = {
	{ "", "n3 idle~ x", "n2" },
	{ "ExcNodeList=n9", "n3 mixed x", "n[2,9]" },
	{ "ExcNodeList=n3", "n3 idle x", "no other node" },
	{ "", "n3 drained x\nn4 idle* x\nn5 idle gpu", "no other node" },
	{ "Restarts=3", "n3 idle x", "three times" },
	{ "Requeue=0", "n3 idle x", "off" },
	{ "BatchFlag=0", "n3 idle x", "not a batch job" },
	{ "ReqNodeList=n[2-3]", "n3 idle x", "by name" },
	{ "Reservation=r", "n3 idle x", "has needs" },
};

START_TEST(a_job_is_requeued_only_where_it_can_start_again)
{
	struct mg_findings findings = { .pool = &pool };
	const char *job = mg_format(&pool, "%s " JOB, requeues[_i][0]);
	const char *nodes = mg_format(&pool, NODES "%s", requeues[_i][1]);
	struct mg_requeue plan;

	mg_findings_add(&findings, (struct mg_finding){ MG_PMIX_MISSING, MG_REFUSE, "n2",
							.some_nodes = true });
	plan = mg_plan_requeue(&findings, job, nodes);
	assert_has(mg_or(plan.exclude, plan.why_not), requeues[_i][2]);
	findings.items->some_nodes = false;
	ck_assert_ptr_null(mg_plan_requeue(&findings, job, nodes).exclude);
}

void add_fleet_tests(TCase *tests)
{
	tcase_add_test(tests, a_locked_setting_keeps_the_sites_value);
	add_table_test(tests, it_acts_only_where_the_job_is_sure_to_be_in_a_listed_partition,
		       places);
	tcase_add_test(tests, a_log_line_quotes_the_users_text_and_blames_only_a_nodes_own_fault);
	add_table_test(tests, only_a_system_file_that_few_nodes_lack_makes_them_broken, blames);
	add_table_test(tests, a_job_is_requeued_only_where_it_can_start_again, requeues);
}
