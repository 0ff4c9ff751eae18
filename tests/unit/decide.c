// SPDX-License-Identifier: GPL-2.0-or-later
/* Deciding alone, on recorded facts. pipeline.c has the launches by srun. */
#include "unit.h"

#define MANY 10000

static struct mg_decision decide(enum mg_origin origin, struct mg_facts *nodes, size_t count)
{
	struct mg_env env = env_of("");
	struct mg_launch launch = mg_launch_new(origin, &env);

	launch.multi_rank = true;
	return mg_decide(&launch, &(struct mg_survey){ .items = nodes, count, count },
			 &(struct mg_policy){ .active = true });
}

static const char *message(enum mg_origin origin, struct mg_facts *nodes, size_t count)
{
	struct mg_decision decision = decide(origin, nodes, count);

	return mg_findings_text(&decision.findings, false);
}

static const char *const choices[][3] = {
	{ "openmpi5", "none", "pmix" },	    { "openmpi5", "pmix_v4", "pmix_v4" },
	{ "no-libpmix", "none", NULL },	    { "intel", "pmix", "pmix" },
	{ "intel", "none", "pmi2" },	    { "intel-libpmix", "none", "pmix" },
	{ "no-pmix-plugin", "none", NULL }, { "mpich", "cray_shasta", "cray_shasta" },
	{ "mpich", "pmix", "pmi2" },	    { "plain", "none", NULL },
};

START_TEST(choosing_a_type)
{
	struct mg_facts facts = recorded(choices[_i][0], "n1");

	ck_assert_pstr_eq(mg_choose_type(&pool, &facts, choices[_i][1]), choices[_i][2]);
}

static const char *const versions[][4] = {
	{ "openmpi5", "4.1.6", "4.10.0", "error" },
	{ "openmpi5", "5.0.7", "5.0.10", "warning" },
	{ "openmpi5", "5.0.7", NULL, "warning" },
	{ "intel", "2021.16", "2021.17", "warning" },
};

START_TEST(versions_that_differ)
{
	struct mg_facts nodes[] = { recorded(versions[_i][0], "n1"),
				    recorded(versions[_i][0], "n2") };

	nodes[0].version = versions[_i][1];
	nodes[1].version = versions[_i][2];
	assert_has(message(MG_COMMAND_CHECK, nodes, 2), versions[_i][3]);
}

START_TEST(different_pmix_versions_are_no_finding)
{
	struct mg_facts nodes[] = { recorded("openmpi5", "n1"), recorded("openmpi5", "n2") };

	nodes[0].pmix_version = "4.2.9";
	ck_assert_str_eq(message(MG_COMMAND_CHECK, nodes, 2), "");
}

START_TEST(a_lost_library_is_named_once)
{
	struct mg_facts facts = recorded("no-libpmix", "n1");

	facts.incomplete = "a component cannot load it";
	facts.component_lacks = "libpmix";
	ck_assert_uint_eq(decide(MG_COMMAND_CHECK, &facts, 1).findings.count, 1);
	facts.missing = "libpmix.so.2,libx.so";
	facts.program_lacks = "libpmix libx";
	assert_has(message(MG_COMMAND_CHECK, &facts, 1), "cannot load libx.so [library-missing]");
	facts.pmix = MG_UNSURE;
	assert_has(message(MG_COMMAND_CHECK, &facts, 1), "libpmix.so.2, libx.so [library-missing]");
	assert_has(message(MG_COMMAND_CHECK, &facts, 1), "[component-missing]");
}

static const struct {
	enum mg_origin origin;
	const char *facts;
	const char *text;
} fixes[] = {
	{ MG_COMMAND_CHECK, "no-libpmix", "fix: ask your administrator to restore it\n" },
	{ MG_COMMAND_LOCAL, "no-libpmix", "fix: install it there" },
	{ MG_COMMAND_DOCTOR, "no-libpmix", "restart slurmd" },
	{ MG_COMMAND_LOCAL, "absent", "fix: correct the path" },
};

START_TEST(the_fix_suits_the_command)
{
	struct mg_facts facts = recorded(fixes[_i].facts, "n1");

	assert_has(message(fixes[_i].origin, &facts, 1), fixes[_i].text);
}

static const struct {
	enum mg_failure failure;
	const char *text;
} failures[] = {
	{ MG_FAILED_LATE, "warning: n1: not checked: why [check-incomplete]" },
	{ MG_FAILED_NO_HELPER, "warning: n1: not checked: why [check-incomplete]" },
	{ MG_FAILED_NO_SSH, "error: n1: cannot connect: why [host-unreachable]" },
	{ MG_FAILED_NO_CONNECTION, "error: n1: cannot connect: why [host-unreachable]" },
	{ MG_FAILED_NO_ADDRESS, "error: n1: does not resolve: why [host-unresolved]" },
};

START_TEST(a_node_without_a_report)
{
	struct mg_facts nodes[] = { { "n1", .failure = (int)failures[_i].failure, "why" },
				    recorded("mpich", "n2") };

	assert_has(message(MG_COMMAND_RUN, nodes, 2), failures[_i].text);
}

START_TEST(ten_thousand_nodes_give_one_message_for_each_cause)
{
	const struct mg_facts kinds[] = { recorded("openmpi5", ""), recorded("no-libpmix", ""),
					  recorded("absent", "") };
	struct mg_facts *nodes = mg_alloc(&pool, MANY, sizeof(*nodes));
	struct mg_findings findings;

	for (size_t i = 0; i < MANY; i++) {
		nodes[i] = kinds[i % 9000 == 7 ? 2 : i >= 10 && i < 5000];
		nodes[i].node = mg_format(&pool, "n%zu", i);
		nodes[i].family = NULL;
	}
	findings = decide(MG_COMMAND_CHECK, nodes, MANY).findings;
	ck_assert_uint_eq(findings.count, 2);
	ck_assert_str_eq(findings.items[0].nodes, "n[10-4999]");
	ck_assert_str_eq(findings.items[1].nodes, "n[7,9007]");
}

void add_decide_tests(TCase *tests)
{
	add_table_test(tests, choosing_a_type, choices);
	add_table_test(tests, versions_that_differ, versions);
	tcase_add_test(tests, different_pmix_versions_are_no_finding);
	tcase_add_test(tests, a_lost_library_is_named_once);
	add_table_test(tests, the_fix_suits_the_command, fixes);
	add_table_test(tests, a_node_without_a_report, failures);
	tcase_add_test(tests, ten_thousand_nodes_give_one_message_for_each_cause);
}
