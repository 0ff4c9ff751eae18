// SPDX-License-Identifier: GPL-2.0-or-later
/* Steps of several components, and steps in a heterogeneous job. */
#include "replay.h"

static const struct {
	struct replay launch;
	const char *gate; /* its words that pick groups, nodes and programs */
	size_t requests;
} gates[] = {
	{ { "a : b", "mpich", "mpich no-libmpi mpich", "pmi2, error library-missing n2, refused",
	    .groups = "n1 n[2-3]" },
	  "--het-group=0 --nodelist=n1 only=1 : --het-group=1 --nodelist=n[2-3] only=2",
	  2 },
	{ { "--het-group=0,2 a", "openmpi5", "openmpi5 no-libpmix",
	    "pmix, error pmix-missing n2, refused", .groups = "n1 - n2" },
	  "--het-group=0 --nodelist=n1 : --het-group=2 --nodelist=n2",
	  3 },
	{ { "--het-group=2 a : --het-group=0 : b", "mpich", "mpich mpich", "pmi2",
	    .groups = "n1 - n2" },
	  "--het-group=0 --nodelist=n1 only=2 : --het-group=2 --nodelist=n2",
	  3 },
	{ { "a : a", "mpich", "mpich mpich mpich", "pmi2", .groups = "n[1-2] n2" },
	  "--het-group=0 --nodelist=n[1-2] only=1",
	  2 },
	{ { "--het-group=1 -N2 a", "mpich", "mpich mpich", "pmi2", .groups = "n3 n[1-2]",
	    .group = 1 },
	  "--het-group=1 --nodelist=n[1-2]",
	  1 },
	/* These may be meant as separate runs. */
	{ { "a : b", "two-families", "two-families two-families", "none, warning mpi-mixed n[1-2]",
	    .groups = "n1 n2" },
	  "--het-group=0 --nodelist=n1 : --het-group=1 --nodelist=n2",
	  2 },
};

START_TEST(one_gate_asks_each_node_of_the_steps_groups_once)
{
	struct mg_pipeline pipeline = replay(gates[_i].launch);
	struct mg_list calls = calls_of("srun");
	struct mg_list places = { .pool = &pool };

	ck_assert_str_eq(result_of(&pipeline), gates[_i].launch.result);
	ck_assert_uint_eq(calls.count, 1);
	assert_has(*calls.items, "--jobid=7 ");
	for (const char *const *word = words(*calls.items); *word; word++)
		if (mg_among(*word, "--het-group=* --nodelist=* only=* :"))
			mg_list_add(&places, *word);
	ck_assert_str_eq(mg_join(&places, " "), gates[_i].gate);
	ck_assert_uint_eq(calls_of("controller").count, gates[_i].requests);
}

static const struct replay comparisons[] = {
	{ "a : b", "mpich", "mpich no-libmpi@b", "pmi2, held library-missing n2",
	  .groups = "n1 n2" },
	{ "a : b", "mpich", "mpich no-libmpi@b mpich@b", "pmi2, error library-missing n2, refused",
	  .groups = "n1 n[2-3]" },
	{ "a : b", "openmpi5", "openmpi5 no-libpmix@b", "pmix, error pmix-missing n2, refused",
	  .groups = "n1 n2" },
	{ "a : b", "openmpi4", "openmpi4 openmpi4-patched@b", "pmix", .groups = "n1 n2" },
	{ "a : b", "openmpi4", "openmpi4 openmpi4@b openmpi4-patched@b",
	  "pmix, warning mpi-patch-level n[1-3]", .groups = "n1 n[2-3]" },
	{ "a : b", "openmpi4", "openmpi4 openmpi5@b", "pmix, error mpi-mixed n[1-2], refused",
	  .groups = "n1 n2" },
};

START_TEST(a_node_is_compared_with_those_that_run_its_program)
{
	struct mg_pipeline pipeline = replay(comparisons[_i]);

	ck_assert_str_eq(result_of(&pipeline), comparisons[_i].result);
}

START_TEST(a_group_that_the_controller_does_not_give_is_no_pass)
{
	struct mg_pipeline pipeline =
		replay((struct replay){ "a : b", "mpich", "mpich mpich", .groups = "n1 -" });

	ck_assert_str_eq(result_of(&pipeline), "pmi2, warning check-incomplete head");
}

static const struct replay exports[] = {
	{ "a : b", "mpich", .result = MG_LATE_EXPORTS "ALL" },
	{ "a : b", "mpich", .result = MG_LATE_EXPORTS "NONE", "SLURM_EXPORT_ENV=NONE" },
	{ "a : b", "mpich", .result = "A", "SRUN_EXPORT_ENV=A" },
	{ "a : b", "mpich", .env = "SLURM_EXPORT_ENV_HET_GROUP_1=NONE" },
	{ "a : b", "mpich", .env = "SLURM_EXPORT_ENV=" },
	{ "--export=A a : b", "mpich" },
	{ "a : b", "plain" },
	{ "-N2 a", "mpich" },
};

START_TEST(the_gates_marks_are_exported_beside_what_the_job_exports)
{
	struct replay launch = exports[_i];
	struct mg_pipeline pipeline;
	struct mg_env task;

	launch.nodes = "mpich mpich";
	pipeline = replay(launch);
	task = pipeline.decision.edits;
	ck_assert_pstr_eq(mg_env_get(&task, "SRUN_EXPORT_ENV"), launch.result);
	ck_assert(!mg_after(mg_changes_of(&pipeline), "export"));
	mg_job_receive(&task);
	ck_assert_pstr_eq(mg_env_get(&task, "SRUN_EXPORT_ENV"),
			  mg_env_get(&pipeline.launch.env, "SRUN_EXPORT_ENV"));
}

START_TEST(groups_that_were_inherited_from_another_job_do_not_count)
{
	struct mg_env env =
		env_of("SLURM_HET_SIZE=2 SLURM_JOB_ID_HET_GROUP_0=7 SLURM_JOB_ID_PACK_GROUP_1=8");
	struct mg_list jobs = mg_group_values(&env, "SLURM_JOB_ID", "8");

	ck_assert_str_eq(mg_join(&jobs, " "), "7 8");
	ck_assert_uint_eq(mg_group_values(&env, "SLURM_JOB_ID", "9").count, 0);
}

void add_heterogeneous_tests(TCase *tests)
{
	add_table_test(tests, one_gate_asks_each_node_of_the_steps_groups_once, gates);
	add_table_test(tests, the_gates_marks_are_exported_beside_what_the_job_exports, exports);
	add_table_test(tests, a_node_is_compared_with_those_that_run_its_program, comparisons);
	tcase_add_test(tests, a_group_that_the_controller_does_not_give_is_no_pass);
	tcase_add_test(tests, groups_that_were_inherited_from_another_job_do_not_count);
}
