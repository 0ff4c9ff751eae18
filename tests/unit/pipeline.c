// SPDX-License-Identifier: GPL-2.0-or-later
/* Launches by srun, from the command line to the verdict. */
#include "replay.h"

#include <sys/stat.h>

#define PROXY "-N2 hydra_pmi_proxy --control-port head:1"
#define HYDRA(options) .mpirun = "mpiexec.hydra " options

static const struct replay refusals[] = {
	{ "-N2 app", "openmpi5", "openmpi5 no-libpmix", "pmix, error pmix-missing n2" },
	{ "-N2 --mpi=pmix app", "no-libpmix", "openmpi5 openmpi5",
	  "pmix, error pmix-missing head" },
	{ "-N2 app", "no-libpmix", "openmpi5 openmpi5", "none, error pmix-missing head" },
	{ "-N2 app", "openmpi5", "openmpi5 stale-slurmd", "pmix, error slurmd-stale n2" },
	{ "-N2 --mpi=pmix app", "plain", "plain no-libpmix", "pmix, error pmix-missing n2" },
	{ "-N2 app", "mpich", "mpich absent", "pmi2, error program-missing n2" },
	{ "-N2 app", "mpich", "no-libmpi mpich", "pmi2, error library-missing n1" },
	{ "-N2 app", "openmpi4", "openmpi4 no-component", "pmix, error component-missing n2" },
	{ "-N2 --mpi=pmix app", "mpich", "mpich mpich", "pmix, error pmi-mismatch n[1-2]" },
	{ "-N2 app", "no-pmix-plugin", "no-pmix-plugin no-pmix-plugin",
	  "none, error pmi-unavailable n[1-2]" },
	{ "-N2 app", "no-slurm-support", "no-slurm-support no-slurm-support",
	  "none, error pmi-unavailable n[1-2]" },
	{ "-N2 --mpi=pmi2 app", "intel-libpmix", "intel-libpmix intel-libpmix",
	  "pmi2, error pmi-library-mismatch n[1-2]" },
	{ "-N2 app", "openmpi5", "openmpi5 openmpi4", "pmix, error mpi-mixed n[1-2]" },
	{ "-N2 orted", "openmpi4", "openmpi4 no-daemon", "none, error daemon-missing n2",
	  .mpirun = "orterun app" },
	{ PROXY, "mpich", "mpich no-callback", "none, error host-unresolved n2", HYDRA("app") },
	{ PROXY, "openmpi5", "openmpi5 openmpi5", "none, error launcher-mismatch n[1-2]",
	  HYDRA("-hosts n1 n2 app") },
	{ "-N1 orted", "no-component", "openmpi4", "none, error component-missing head",
	  .mpirun = "orterun app", .job_nodes = "head,n1" },
	{ "-N2 prted", "openmpi5", "openmpi5 absent", "none, error program-missing n2",
	  "SLURM_JOB_NODELIST=n[1-2]", "prterun -n 2 --map-by ppr:1:node app" },
	{ "-N2 app", "cut-off", "cut-off cut-off", "pmi2, error pmi-cut-off n[1-2]" },
	{ "--mpi=pmix -N1 a : -N1 b", "two-families", "-", "pmix, error mpi-mixed n1",
	  "SLURMD_NODENAME=n1" },
	{ "-N2 --bcast --mpi=pmix app", "mpich", "plain plain", "pmix, error pmi-mismatch head" },
	{ "--exclusive app", "plain", "-", "none, error step-blocked -",
	  "SLURM_JOB_ID=7 SLURM_MPIGUARD_HOLDS_JOB=7" },
	{ "-n2 --mpi=pmix app", "mpich", "-", "pmix, error pmi-mismatch n1", "SLURMD_NODENAME=n1",
	  .tasks = 2 },
};

START_TEST(a_certain_fault_is_refused_each_time)
{
	for (int i = 0; i < 2; i++) {
		struct mg_pipeline pipeline = replay(refusals[_i]);

		ck_assert_str_eq(result_of(&pipeline),
				 mg_format(&pool, "%s, refused", refusals[_i].result));
		ck_assert_ptr_nonnull(pipeline.decision.findings.items[0].fix);
	}
}

START_TEST(check_warn_makes_it_a_warning)
{
	struct replay launch = refusals[_i];
	struct mg_pipeline pipeline;

	launch.site = "check=warn";
	pipeline = replay(launch);
	assert_has(result_of(&pipeline),
		   mg_format(&pool, "warning %s", mg_after(launch.result, "error ")));
	ck_assert(!pipeline.decision.refuse && !pipeline.decision.remember);
}

START_TEST(observing_finds_it_and_refuses_nothing)
{
	struct replay launch = refusals[_i];
	struct mg_pipeline pipeline;

	launch.site = "mode=observe";
	pipeline = replay(launch);
	ck_assert_str_eq(result_of(&pipeline), launch.result);
}

static const struct replay passes[] = {
	{ "-N2 app", "openmpi5", "openmpi5 openmpi5", "pmix" },
	{ "-N2 app", "mpich", "mpich mpich", "pmi2" },
	{ "-N2 app", "mpich5", "mpich5 mpich5", "pmi2, warning pmi-mismatch n[1-2]" },
	{ "-n2 app", "mpich5", "mpich5", "pmi2", .tasks = 2 },
	{ "-N2 app", "intel", "intel intel", "pmix", "SLURM_MPI_TYPE=pmix" },
	{ "-N2 app", "intel-libpmix", "intel-libpmix intel-libpmix", "pmix" },
	{ "-N2 app", "openmpi4", "openmpi4 openmpi4-patched",
	  "pmix, warning mpi-patch-level n[1-2]" },
	{ "-N2 --mpi=pmi2 app", "python-guessed", "python-guessed python-guessed",
	  "pmi2, warning pmi-mismatch n[1-2]" },
	{ "-N2 app", "mpich", "mpich -", "pmi2, warning check-incomplete n2" },
	{ "-N3 --mpi=pmix app", "mpich", "mpich - mpich",
	  "pmix, warning pmi-mismatch n[1,3], warning check-incomplete n2" },
	{ "-N2 app", "mpich", "no-libmpi no-libmpi", "pmi2, held library-missing n[1-2]" },
	{ "-N2 app", "mpich", "mpich no-libmpi", "pmi2, held library-missing n2",
	  .task_prolog = true },
	{ "-N2 app", "mpich", "mpich no-libmpi", "pmi2, held library-missing n2", "LD_AUDIT=x" },
	{ "-N2 --novel x app", "mpich", "mpich absent", "pmi2, held program-missing n2" },
	{ "-N2 --novel=x --mpi=pmix app", "mpich", "mpich mpich",
	  "pmix, held pmi-mismatch n[1-2]" },
	{ "-N2 app", "openmpi5", "openmpi5 openmpi5", "pmi2",
	  "SLURM_MPI_TYPE=pmi2 MPIGUARD_PMI=off" },
	{ "-N2 app", "python", "python no-libpmix", "none" },
	{ "-N2 app", "python-mpi", "python-mpi python-mpi", "pmix" },
	{ "-N2 app", "mpich", "mpich no-libmpi", "pmi2", .site = "check=local" },
	{ PROXY, "mpich", "mpich no-libmpi", "none, warning library-missing n2", HYDRA("app"),
	  .task_prolog = true },
	{ PROXY, "mpich", "no-libmpi no-libmpi", "none, held library-missing n[1-2]",
	  HYDRA("-genvnone app") },
	{ "-N2 orted", "openmpi4", "no-daemon no-daemon", "none, held daemon-missing n[1-2]",
	  .mpirun = "orterun app", .task_prolog = true },
	{ "-N2 app", "-", "mpich mpich", "none, warning check-incomplete head" },
	{ "-N2 --mpi=pmix app", "mpich", "mpich mpich!no-plugin",
	  "pmix, warning pmi-mismatch n[1-2]" },
	{ "-N2 mpiexec app", "script", "- -", "none, warning nested-launcher -" },
	{ "-N2 mpiexec -hosts a app", "script", "- -", "none" },
	{ "-N2 prted", "openmpi5", "openmpi5 absent", "none, held program-missing n2",
	  .mpirun = "prterun --map-by seq app" },
	{ "-N2 prted", "openmpi5", "openmpi5 absent", "none, held program-missing n2",
	  "SLURM_JOB_NODELIST=n[1-2]", "prterun -n 2 --map-by ppr:2:node app" },
	{ "-N1 a : -N1 b", "two-families", "two-families two-families",
	  "none, warning mpi-mixed n[1-2]" },
	{ "-n1 app", "openmpi4", "openmpi4", "pmix" },
	{ "-n1 app", "openmpi5", "openmpi5", "none" },
	{ "-N2 app", "farm", "farm farm", "none" },
	{ "-N2 a : -N1 b", "with-plain", "with-plain with-plain", "none" },
	{ "-N2 app", "two-mpis", "two-mpis two-mpis", "pmi2, held mpi-twice n[1-2]" },
	{ "-N2 app", "spawner", "spawner spawner", "pmi2, warning spawn-needs-mpirun -" },
	{ PROXY, "serial", "serial serial", "none, warning serial-build n[1-2]",
	  HYDRA("-n 2 gmx") },
	{ PROXY, "mpich", "mpich one-absent", "none, warning program-missing n2", HYDRA("a : b") },
	{ "-N2 --mpi=none app", "cut-off", "cut-off cut-off", "none" },
	{ "-N2 prted", "intel", "intel intel", "none", "I_MPI_PMI_LIBRARY=x", "prterun app" },
};

START_TEST(anything_else_is_launched)
{
	struct mg_pipeline pipeline = replay(passes[_i]);

	ck_assert_str_eq(result_of(&pipeline), passes[_i].result);
}

static const struct {
	struct replay launch;
	enum mg_skip skip;
	size_t helper_calls;
} skips[] = {
	{ { "-N2 app", "plain" }, MG_SKIP_NO_MPI, 1 },
	{ { "-N2 app", "script" }, MG_SKIP_UNKNOWN_PROGRAM, 1 },
	{ { "-n1 app", "mpich", .tasks = 1 }, MG_SKIP_ONE_TASK, 1 },
	{ { "-N2 --mpi=none app", "mpich" }, MG_SKIP_SEPARATE_RUNS },
	{ { "-N2 --bcast app", "mpich" }, MG_SKIP_COPIED_PROGRAM, 1 },
	{ { "-N2 app", "farm" }, MG_SKIP_FARM, 1 },
	{ { "-N2 --novel /bin/sh /bin/sh", "mpich" }, MG_SKIP_UNKNOWN_OPTION },
	{ { "-N2 --container-name x app", "mpich" }, MG_SKIP_HIDDEN_PROGRAM },
	{ { "-N2 app", "mpich", .env = "PYXIS_CONTAINER_NAME=x" }, MG_SKIP_HIDDEN_PROGRAM },
	{ { "-N2 app", "only-linked" }, MG_SKIP_ONLY_LINKS_MPI, 1 },
	{ { "-N2 --mpi-check=local app", "mpich" }, MG_SKIP_LOCAL_ONLY, 1 },
	{ { "-N2 app", "mpich", .most_steps = 10 }, MG_SKIP_GATE_LIMIT, 1 },
	{ { "--jobid=9 a : b", "mpich" }, MG_SKIP_OTHER_JOBS_GROUPS, 1 },
	{ { "--jobid=9 --het-group=1 a", "mpich" }, MG_SKIP_OTHER_JOBS_GROUPS, 1 },
	{ { "-N2 --mpi-check=off app", "mpich" }, MG_SKIP_SWITCHED_OFF, 1 },
	{ { "-N2 app", "mpich", .env = "MPIGUARD_DISABLE=1" }, MG_SKIP_SWITCHED_OFF },
};

START_TEST(a_skipped_gate_has_a_reason)
{
	struct replay launch = skips[_i].launch;

	launch.nodes = "mpich mpich";
	ck_assert_int_eq(replay(launch).decision.skip, skips[_i].skip);
	ck_assert_uint_eq(calls_of("helper").count, skips[_i].helper_calls);
	ck_assert_uint_eq(calls_of("srun").count, 0);
}

static const char *work_so_far(void)
{
	return mg_format(&pool, "%zu helper, %zu controller, %zu gate", calls_of("helper").count,
			 calls_of("controller").count, calls_of("srun").count);
}

START_TEST(a_repeated_launch_asks_nobody_until_its_files_change)
{
	struct replay launch = { "-N2 app one", "mpich", "mpich mpich", .job_nodes = "n[1-3]" };

	replay(launch);
	launch.srun = "-N2 -o out app two";
	ck_assert_int_eq(replay(launch).decision.skip, MG_SKIP_PASSED);
	ck_assert_str_eq(work_so_far(), "1 helper, 1 controller, 1 gate");
	launch.srun = "-N2 -x n3 app";
	replay(launch);
	ck_assert_str_eq(work_so_far(), "1 helper, 2 controller, 2 gate");
	write_file(scratch_dir(), "program", "rebuilt");
	replay(launch);
	ck_assert_str_eq(work_so_far(), "2 helper, 3 controller, 3 gate");
}

START_TEST(a_gate_that_nobody_answered_is_not_a_pass)
{
	struct replay launch = { "-N2 app", "mpich", "- -" };

	replay(launch);
	ck_assert_int_eq(replay(launch).decision.skip, MG_SKIP_WARNED);
}

START_TEST(a_step_on_sruns_own_host_needs_no_gate)
{
	replay((struct replay){ "-n2 app", "mpich", "-", .env = "SLURMD_NODENAME=n1", .tasks = 2 });
	ck_assert_str_eq(work_so_far(), "1 helper, 0 controller, 0 gate");
	assert_has(*calls_of("helper").items, "words=app");
}

START_TEST(a_jobs_gates_are_capped)
{
	struct replay launch = { "-N2 app", "mpich", "mpich mpich" };

	for (int i = 0; i <= MG_GATES_PER_JOB; i++) {
		launch.env = mg_format(&pool, "LD_N=%d", i);
		ck_assert_int_eq(replay(launch).decision.skip,
				 i < MG_GATES_PER_JOB ? MG_NOT_SKIPPED : MG_SKIP_GATE_LIMIT);
	}
}

START_TEST(a_late_step_is_gated_unless_the_gates_cannot_be_counted)
{
	struct replay launch = { "-N2 app", "mpich", "mpich mpich", .step = 2 * MG_GATES_PER_JOB };
	const char *cache = write_file(scratch_dir(), "cache", "");

	ck_assert_int_eq(chmod(cache, 0600), 0);
	ck_assert_int_eq(replay(launch).decision.skip, MG_NOT_SKIPPED);
	ck_assert_int_eq(chmod(cache, 0666), 0);
	ck_assert_int_eq(replay(launch).decision.skip, MG_SKIP_GATE_LIMIT);
}

START_TEST(the_nodes_are_told_no_argument_and_no_unrelated_variable)
{
	replay((struct replay){ PROXY, "mpich", "mpich mpich",
				HYDRA("-genv TOKEN secret -genv LD_X y app secret") });
	assert_has(*calls_of("srun").items, "assignments=LD_X%3dy words=app");
	ck_assert(!mg_after(*calls_of("srun").items, "secret"));
}

static const struct {
	struct replay launch;
	bool needed;
} dirs[] = {
	{ { PROXY, "mpich", "mpich mpich", HYDRA("app") }, true },
	{ { "-N2 prted", "openmpi5", "openmpi5 openmpi5", .mpirun = "prterun app" }, false },
	{ { "-N2 prted", "openmpi5", "openmpi5 openmpi5", .mpirun = "prterun -wdir /x app" },
	  true },
	{ { "-N2 orted", "openmpi4", "openmpi4 openmpi4", .mpirun = "orterun -wd x app" }, true },
	{ { "-N2 hydra_bstrap_proxy", "intel", "intel intel", HYDRA("-wdir /x app") }, false },
	{ { "-N2 -D /x app", "mpich", "mpich mpich" }, false },
};

START_TEST(the_nodes_look_for_a_dir_only_if_the_launcher_needs_it)
{
	replay(dirs[_i].launch);
	ck_assert((mg_after(*calls_of("srun").items, "needed_dir=") != NULL) == dirs[_i].needed);
}

START_TEST(a_bare_word_after_a_cut_host_list_is_not_taken_for_the_program)
{
	struct replay launch = { PROXY, "absent", "plain plain", HYDRA("-hosts n1 alias app") };

	ck_assert_int_eq(replay(launch).decision.hidden, MG_SKIP_MISREAD);
	ck_assert(!mg_after(*calls_of("srun").items, "words="));
}

START_TEST(daemons_get_the_flag_and_the_environment_and_ranks_do_not)
{
	struct mg_decision decision =
		replay((struct replay){ PROXY, "mpich", "mpich mpich",
					.env = "SLURM_EXPORT_ENV=A SLURM_GPUS=1", HYDRA("app") })
			.decision;

	ck_assert_pstr_eq(mg_env_get(&decision.edits, "SLURM_EXTERNAL_LAUNCHER"), "1");
	ck_assert_pstr_eq(mg_env_get(&decision.edits, "SLURM_EXPORT_ENV"), "ALL,A");
	ck_assert_pstr_eq(mg_env_get(&decision.task_edits, "SLURM_EXTERNAL_LAUNCHER"), NULL);
	ck_assert_pstr_eq(mg_env_get(&decision.task_edits, "SLURM_EXPORT_ENV"), "A");
}

static const struct replay strict[] = {
	{ "-N2 app", "mpich", "no-libmpi no-libmpi",
	  "pmi2, error library-missing n[1-2], refused" },
	{ "-N2 app", "mpich", "mpich no-helper", "pmi2, error check-incomplete n2, refused" },
	{ "-N2 app", "mpich", "mpich mpich", "pmi2" },
};

START_TEST(check_strict_also_refuses_what_would_be_held)
{
	struct replay launch = strict[_i];
	struct mg_pipeline pipeline;

	launch.site = "check=strict";
	pipeline = replay(launch);
	ck_assert_str_eq(result_of(&pipeline), launch.result);
}

START_TEST(a_repeated_launch_holds_the_same_finding_without_a_gate)
{
	struct replay launch = { "-N2 app", "mpich", "no-libmpi no-libmpi" };
	struct mg_pipeline pipeline;

	replay(launch);
	pipeline = replay(launch);
	ck_assert_str_eq(result_of(&pipeline), "pmi2, held library-missing n[1-2]");
	ck_assert(!mg_findings_have_error(&pipeline.decision.held));
	ck_assert_uint_eq(calls_of("srun").count, 1);
}

START_TEST(a_cancelled_gate_cancels_the_launch)
{
	struct mg_decision decision =
		replay((struct replay){ "-N2 app", "mpich", "mpich cancelled" }).decision;

	ck_assert(decision.cancelled && !decision.remember && decision.findings.count == 0);
}

static const struct {
	struct replay launch;
	const char *fix;
} fixes[] = {
	{ { "-N2 app", "mpich", "mpich mpich", .env = "SLURM_MPI_TYPE=pmix" },
	  "is from SLURM_MPI_TYPE" },
	{ { PROXY, "openmpi5", "openmpi5 openmpi5", HYDRA("app") }, "use /usr/bin/mpirun.openmpi" },
	{ { "-N2 app", "mpich", "mpich no-libmpi",
	    .env = "SLURM_EXPORT_ENV=NONE LD_LIBRARY_PATH=/x" },
	  "enclosing job" },
};

START_TEST(the_fix_names_what_to_change)
{
	struct mg_findings findings = replay(fixes[_i].launch).decision.findings;

	assert_has(mg_findings_text(&findings, false), fixes[_i].fix);
}

static const struct {
	const char *line;
	bool is_gate;
} marked[] = {
	{ "srun -N2 mpiguard probe", true },
	{ "srun --task-epi=mine mpiguard probe", false },
	{ "srun mpiguard probe : --task-epilog=mine app", false },
};

START_TEST(a_step_with_a_task_epilog_is_no_gate)
{
	struct mg_env env = env_of(MG_STEP_ROLE "=gate");

	ck_assert(mg_srun_is_gate(words(marked[_i].line), &env) == marked[_i].is_gate);
}

void add_pipeline_tests(TCase *tests)
{
	add_table_test(tests, a_certain_fault_is_refused_each_time, refusals);
	add_table_test(tests, check_warn_makes_it_a_warning, refusals);
	add_table_test(tests, observing_finds_it_and_refuses_nothing, refusals);
	add_table_test(tests, anything_else_is_launched, passes);
	add_table_test(tests, a_skipped_gate_has_a_reason, skips);
	tcase_add_test(tests, a_repeated_launch_asks_nobody_until_its_files_change);
	add_table_test(tests, check_strict_also_refuses_what_would_be_held, strict);
	add_table_test(tests, the_nodes_look_for_a_dir_only_if_the_launcher_needs_it, dirs);
	add_table_test(tests, the_fix_names_what_to_change, fixes);
	add_table_test(tests, a_step_with_a_task_epilog_is_no_gate, marked);
	tcase_add_test(tests, a_repeated_launch_holds_the_same_finding_without_a_gate);
	tcase_add_test(tests, a_cancelled_gate_cancels_the_launch);
	tcase_add_test(tests, a_gate_that_nobody_answered_is_not_a_pass);
	tcase_add_test(tests, a_step_on_sruns_own_host_needs_no_gate);
	tcase_add_test(tests, a_jobs_gates_are_capped);
	tcase_add_test(tests, a_late_step_is_gated_unless_the_gates_cannot_be_counted);
	tcase_add_test(tests, the_nodes_are_told_no_argument_and_no_unrelated_variable);
	tcase_add_test(tests, a_bare_word_after_a_cut_host_list_is_not_taken_for_the_program);
	tcase_add_test(tests, daemons_get_the_flag_and_the_environment_and_ranks_do_not);
}
