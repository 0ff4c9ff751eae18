// SPDX-License-Identifier: GPL-2.0-or-later
/* Launches inside launches. */
#include "replay.h"

#define IN_STEP "SLURM_JOB_ID=7 SLURM_STEP_ID=0 "

static const struct {
	const char *srun;
	const char *env;
	const char *name;
	const char *value;
} edits[] = {
	{ "app", IN_STEP MG_HOLDS_JOB "=7", "SLURM_OVERLAP", "1" },
	{ "app", IN_STEP MG_HOLDS_JOB "=6", "SLURM_OVERLAP" },
	{ "--jobid=8 app", IN_STEP MG_HOLDS_JOB "=7", "SLURM_OVERLAP" },
	{ "app", IN_STEP MG_HOLDS_JOB "=7 MPIGUARD_INHERIT=keep", "SLURM_OVERLAP" },
	{ "app", IN_STEP "SLURM_CPU_BIND=mask_cpu:0x1", "SLURM_CPU_BIND", "mask_cpu:0x1" },
	{ "app", "OMPI_MCA_ess=singleton OMPI_APP_CTX_NUM_PROCS=1", "OMPI_MCA_ess" },
	{ "app", "OMPI_MCA_ess=pmi", "OMPI_MCA_ess", "pmi" },
};

START_TEST(an_inner_srun_is_freed_of_what_would_stop_it)
{
	struct mg_pipeline pipeline =
		replay((struct replay){ edits[_i].srun, "plain", "plain", .env = edits[_i].env });

	ck_assert_pstr_eq(mg_env_get(&pipeline.decision.edits, edits[_i].name), edits[_i].value);
}

#define BATCH MG_SUBMITTED_BY_SBATCH "=1 "

static const struct {
	const char *parents; /* the one variable that the parent job has left */
	const char *env;
	bool hidden;
	const char *options;
} parents[] = {
	{ "SLURM_MEM_PER_NODE=9", "SLURM_MEM_PER_CPU=5", true },
	{ "SLURM_MEM_PER_NODE=9", "" },
	{ "SLURM_MEM_PER_NODE=9", "SLURM_MEM_PER_CPU=5 MPIGUARD_INHERIT=keep" },
	{ "SLURM_MEM_PER_NODE=9", "SLURM_MEM_PER_CPU=5 " MG_GIVEN "=none" },
	{ "SLURM_MEM_PER_NODE=9", "SLURM_MEM_PER_CPU=5", false, "--jobid=8" },
	{ "SLURM_CPUS_PER_TASK=4", "" },
	{ "SLURM_CPUS_PER_TASK=4", "SLURM_CPUS_PER_GPU=1", true },
	{ "SLURM_TRES_PER_TASK=cpu:2", "SLURM_CPUS_PER_TASK=1", true },
	{ "SLURM_TRES_PER_TASK=cpu=2", "SLURM_CPUS_PER_TASK=2" },
	{ "SLURM_TRES_PER_TASK=cpu=2", "SLURM_NTASKS_PER_GPU=1", true },
	{ "SLURM_TRES_PER_TASK=cpu=2,gres/gpu=1", BATCH, true },
	{ "SLURM_TRES_PER_TASK=gres/fpga=1", BATCH },
	{ "SLURM_CPUS_PER_GPU=1", "SLURM_TRES_PER_TASK=cpu=2", true },
	{ "SLURM_GPUS_PER_NODE=1", BATCH, true },
	{ "SLURM_GPUS_PER_NODE=1", BATCH "SLURM_JOB_GPUS=0,1" },
	{ "SLURM_GPUS_PER_NODE=1", BATCH "SLURM_HET_SIZE=2" },
	{ "SLURM_GPUS_PER_NODE=1", "" },
};

START_TEST(a_parent_jobs_value_is_hidden_only_from_an_srun_that_would_fail_on_it)
{
	const char *name = mg_before(&pool, parents[_i].parents, "=");
	const char *value = mg_after(parents[_i].parents, "=");
	struct mg_pipeline pipeline = replay((struct replay){
		mg_format(&pool, "%s app", mg_or(parents[_i].options, "")), "plain", "plain",
		.env = mg_format(&pool, "SLURM_JOB_ID=7 " MG_FROM_PARENT "=%s %s %s", name,
				 parents[_i].parents, parents[_i].env) });

	ck_assert_pstr_eq(mg_env_get(&pipeline.decision.edits, name),
			  parents[_i].hidden ? NULL : value);
	ck_assert_pstr_eq(mg_env_get(&pipeline.decision.task_edits, name),
			  parents[_i].hidden ? value : NULL);
}

static const struct {
	struct replay launch;
	bool whole;
} holders[] = {
	{ { "app" }, true },
	{ { "-c2 app" } },
	{ { "app", .env = "SLURM_JOB_ID=7" }, true },
	{ { "-c2 app", .env = "SLURM_JOB_ID=7" } },
	{ { "--overlap app", .env = "SLURM_JOB_ID=7" } },
	{ { "app", .env = "SLURM_JOB_ID=7", .job_nodes = "n[1-2]" } },
};

START_TEST(only_a_step_that_is_sure_to_hold_all_cpus_says_so)
{
	struct replay launch = holders[_i].launch;
	struct mg_pipeline pipeline;

	launch.here = launch.nodes = "plain";
	pipeline = replay(launch);
	ck_assert(mg_holds_whole_job(&pipeline.launch) == holders[_i].whole);
}

#define HYDRA "-N2 hydra_pmi_proxy"
#define PRTE "--ntasks-per-node=1 --mpi=none prted"
#define GPU_PER_TASK "SLURM_TRES_PER_TASK=gres/gpu=1 "

static const struct {
	const char *srun, *env, *name, *for_srun, *for_ranks;
} daemon_edits[] = {
	{ PRTE, "SLURM_NTASKS_PER_GPU=1", "SLURM_NTASKS_PER_GPU", NULL, "1" },
	{ HYDRA, "SLURM_NTASKS_PER_GPU=1", "SLURM_NTASKS_PER_GPU", "1", "1" },
	{ HYDRA, "SLURM_NTASKS_PER_GPU=1 SLURM_TRES_PER_TASK=cpu=2", "SLURM_NTASKS_PER_GPU", NULL,
	  "1" },
	{ HYDRA, "SLURM_DISTRIBUTION=arbitrary SLURM_HOSTFILE=a", "SLURM_HOSTFILE", NULL, "a" },
	{ HYDRA, "SLURM_DISTRIBUTION=cyclic", "SLURM_DISTRIBUTION", "cyclic", "cyclic" },
	{ PRTE, "", "SLURM_OVERLAP", "1", NULL },
	{ PRTE, "SLURM_EXCLUSIVE=1", "SLURM_OVERLAP", NULL, NULL },
	{ PRTE, GPU_PER_TASK MG_FLAG_MOVED "=1", "SLURM_EXTERNAL_LAUNCHER", NULL, NULL },
	{ PRTE, GPU_PER_TASK "SLURM_GPUS=4", "SLURM_EXTERNAL_LAUNCHER", "1", NULL },
	{ HYDRA, GPU_PER_TASK "SLURM_EXTERNAL_LAUNCHER=1", "SLURM_OVERLAP", NULL, NULL },
	{ HYDRA, "SLURM_MPI_TYPE=pmix", "SLURM_MPI_TYPE", "pmix", "pmix" },
	{ HYDRA, "SLURM_MPI_TYPE=pmix", "MPIR_CVAR_PMI_VERSION", NULL, "1" },
	{ HYDRA, "SLURM_MPI_TYPE=pmix MPICH_PMI_VERSION=x", "MPIR_CVAR_PMI_VERSION", NULL, NULL },
	{ HYDRA, "SLURM_MPI_TYPE=pmi2", "MPIR_CVAR_PMI_VERSION", NULL, NULL },
	{ PRTE, "PMIX_NAMESPACE=a", "MPIR_CVAR_PMI_VERSION", NULL, NULL },
};

START_TEST(the_daemons_srun_is_freed_of_what_would_stop_it_and_the_ranks_are_not)
{
	const char *name = daemon_edits[_i].name;
	struct mg_decision decision =
		replay((struct replay){ daemon_edits[_i].srun, "mpich", "mpich mpich",
					.env = daemon_edits[_i].env })
			.decision;

	ck_assert_pstr_eq(mg_env_get(&decision.edits, name), daemon_edits[_i].for_srun);
	for (size_t i = 0; i < decision.task_edits.count; i++)
		mg_env_set(&decision.edits, decision.task_edits.items[i].name,
			   decision.task_edits.items[i].value, NULL);
	ck_assert_pstr_eq(mg_env_get(&decision.edits, name), daemon_edits[_i].for_ranks);
}

START_TEST(hydra_may_start_one_open_mpi_rank_for_each_node_of_a_pmix_step)
{
	struct replay launch = { HYDRA, "openmpi5", "openmpi5 openmpi5",
				 .env = "SLURM_MPI_TYPE=pmix",
				 .mpirun =
					 _i ? "mpiexec.hydra -n 4 app" : "mpiexec.hydra -n 2 app" };

	ck_assert(replay(launch).decision.refuse == (_i == 1));
}

static const char *const host_lists[][3] = {
	{ "n1,n2,n1", "n1", "separate places" },
	{ "n1,n3", "n3", "not in the job" },
	{ "n1,n2", NULL, "could not start" },
};

START_TEST(a_host_that_srun_cannot_take_is_named)
{
	struct mg_env env = env_of("SLURM_JOB_NODELIST=n[1-2]");
	struct mg_launch launch = mg_launch_new(MG_SRUN_DAEMONS, &env);
	struct mg_findings findings = { .pool = &pool };

	launch.srun.node_options = mg_format(&pool, "nodelist=%s ", host_lists[_i][0]);
	mg_judge_unmade_step(&findings, &launch);
	ck_assert_pstr_eq(findings.items->nodes, host_lists[_i][1]);
	assert_has(findings.items->text, host_lists[_i][2]);
}

START_TEST(intercept_keeps_a_users_own_function_and_can_be_turned_off)
{
	struct mg_settings settings = settings_of("intercept=mpirun check=warn");
	struct mg_policy policy = mg_settings_policy(&settings);
	struct mg_env env = env_of("BASH_FUNC_mpiexec%%=own");
	struct mg_env sent = env_of("");

	mg_job_edit(&env, &sent, &policy);
	assert_has(mg_env_get(&env, "BASH_FUNC_mpirun%%"),
		   "run --site 'check=warn intercept=mpirun' -- mpirun");
	policy.intercept = false;
	mg_job_edit(&env, &sent, &policy);
	ck_assert_ptr_null(mg_env_get(&env, "BASH_FUNC_mpirun%%"));
	ck_assert_pstr_eq(mg_env_get(&env, "BASH_FUNC_mpiexec%%"), "own");
}

void add_nested_tests(TCase *tests)
{
	add_table_test(tests, an_inner_srun_is_freed_of_what_would_stop_it, edits);
	add_table_test(tests, a_parent_jobs_value_is_hidden_only_from_an_srun_that_would_fail_on_it,
		       parents);
	add_table_test(tests, only_a_step_that_is_sure_to_hold_all_cpus_says_so, holders);
	add_table_test(tests, the_daemons_srun_is_freed_of_what_would_stop_it_and_the_ranks_are_not,
		       daemon_edits);
	tcase_add_loop_test(tests, hydra_may_start_one_open_mpi_rank_for_each_node_of_a_pmix_step,
			    0, 2);
	add_table_test(tests, a_host_that_srun_cannot_take_is_named, host_lists);
	tcase_add_test(tests, intercept_keeps_a_users_own_function_and_can_be_turned_off);
}
