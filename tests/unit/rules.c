// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#include "mpiguard/rules.h"

#include <string.h>

#define MANY 10000

static struct mg_facts open_mpi(const char *node, const char *version)
{
	return (struct mg_facts){ .node = node,
				  .complete = true,
				  .slurm_types = "pmi2 pmix",
				  .kind = MG_PROGRAM_MPI,
				  .calls_init = true,
				  .family = "Open MPI",
				  .version = version,
				  .speaks = "pmix",
				  .rejects = "none pmi2 hydra" };
}

static const char *verdict(struct mg_launch launch, const struct mg_facts *nodes, size_t count)
{
	struct mg_findings findings = { .pool = &pool };

	launch.several = true;
	mg_judge(&findings, &launch, nodes, count);
	return mg_findings_text(&findings, false);
}

START_TEST(choosing_a_type)
{
	struct mg_facts facts = open_mpi("n1", "5.0.7");

	ck_assert_pstr_eq(mg_choose_type(&pool, &facts, "none", NULL), "pmix");
	ck_assert_pstr_eq(mg_choose_type(&pool, &facts, "pmix_v4", NULL), "pmix_v4");
	facts.pmix = MG_BAD;
	ck_assert_pstr_eq(mg_choose_type(&pool, &facts, "none", NULL), NULL);
}

START_TEST(a_mismatch_is_an_error_only_when_certain)
{
	struct mg_facts facts = open_mpi("n1", "5.0.7");
	struct mg_launch launch = { .type = "pmi2" };

	assert_has(verdict(launch, &facts, 1), "error: n1: ");
	facts.calls_init = false;
	assert_has(verdict(launch, &facts, 1), "warning: n1: ");
	launch.type = "cray_shasta";
	ck_assert_str_eq(verdict(launch, &facts, 1), "");
}

static const char *const pairs[][3] = {
	{ "5.0.7", "4.1.6", "error" },
	{ "4.1.6", "4.10.0", "error" },
	{ "5.0.7", "5.0.10", "warning" },
	{ "5.0.7", NULL, "warning" },
};

START_TEST(versions_that_differ)
{
	struct mg_facts nodes[] = { open_mpi("n1", pairs[_i][0]), open_mpi("n2", pairs[_i][1]) };

	assert_has(verdict((struct mg_launch){ 0 }, nodes, 2), pairs[_i][2]);
}

START_TEST(different_pmix_versions_are_no_finding)
{
	struct mg_facts nodes[] = { open_mpi("n1", "5.0.7"), open_mpi("n2", "5.0.7") };

	nodes[0].pmix = nodes[1].pmix = MG_GOOD;
	nodes[0].pmix_version = "4.2.9";
	nodes[1].pmix_version = nodes[0].client_version = "5.0.6";
	ck_assert_str_eq(verdict((struct mg_launch){ .type = "pmix" }, nodes, 2), "");
}

START_TEST(a_lost_library_is_named_once)
{
	struct mg_facts facts = open_mpi("n1", "5.0.7");
	struct mg_launch launch = { .type = "pmix" };

	facts.pmix = MG_BAD;
	facts.pmix_error = "/opt/pmix/lib/libpmix.so";
	facts.missing = "libpmix.so.2";
	facts.incomplete = "/lib/mca_pmix_ext3x.so cannot load libpmix.so.2";
	assert_has(verdict(launch, &facts, 1), "[pmix-missing]");
	ck_assert_ptr_null(strstr(verdict(launch, &facts, 1), "[library-missing]"));
	ck_assert_ptr_null(strstr(verdict(launch, &facts, 1), "[component-missing]"));
	facts.missing = "libpmix.so.2,libx.so";
	assert_has(verdict(launch, &facts, 1), "cannot load libx.so [library-missing]");
	facts.pmix = MG_UNSURE;
	assert_has(verdict(launch, &facts, 1), "libpmix.so.2, libx.so [library-missing]");
	assert_has(verdict(launch, &facts, 1), "[component-missing]");
}

START_TEST(ten_thousand_nodes_give_one_message_for_each_cause)
{
	struct mg_facts *nodes = mg_alloc(&pool, MANY, sizeof(*nodes));
	struct mg_findings findings = { .pool = &pool };

	for (size_t i = 0; i < MANY; i++) {
		nodes[i] = open_mpi(mg_format(&pool, "n%zu", i), "5.0.7");
		nodes[i].pmix = i >= 10 && i < 5000 ? MG_BAD : MG_GOOD;
		nodes[i].missing = i % 9000 == 7 ? "libx.so" : NULL;
	}
	mg_judge(&findings, &(struct mg_launch){ .several = true }, nodes, MANY);
	ck_assert_uint_eq(findings.count, 2);
	ck_assert_str_eq(findings.items[0].nodes, "n[10-4999]");
	ck_assert_str_eq(findings.items[1].nodes, "n[7,9007]");
}

void add_rules_tests(TCase *tests)
{
	tcase_add_test(tests, choosing_a_type);
	tcase_add_test(tests, a_mismatch_is_an_error_only_when_certain);
	add_table_test(tests, versions_that_differ, pairs);
	tcase_add_test(tests, different_pmix_versions_are_no_finding);
	tcase_add_test(tests, a_lost_library_is_named_once);
	tcase_add_test(tests, ten_thousand_nodes_give_one_message_for_each_cause);
}
