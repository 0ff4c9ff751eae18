// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#define ROUNDS 500
#define HYDRA_ARGUMENTS "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS HYDRA_LAUNCHER_EXTRA_ARGS"
#define OPENMPI_ARGUMENTS "OMPI_MCA_plm_slurm_args PRTE_MCA_plm_slurm_args"
#define HYDRA_BOOTSTRAPS "I_MPI_HYDRA_BOOTSTRAP HYDRA_BOOTSTRAP"
#define MAPPING "PRTE_MCA_rmaps_default_mapping_policy"

static const struct {
	const char *env;
	const char *name;
	const char *value;
} edits[] = {
	{ "HYDRA_LAUNCHER_EXTRA_ARGS=--external-launcher", "HYDRA_LAUNCHER_EXTRA_ARGS", NULL },
	{ "HYDRA_LAUNCHER_EXTRA_ARGS=--external-launcher~-a~~b", "HYDRA_LAUNCHER_EXTRA_ARGS",
	  "-a  b" },
	{ "HYDRA_LAUNCHER_EXTRA_ARGS=--external-launchers", "HYDRA_LAUNCHER_EXTRA_ARGS",
	  "--external-launchers" },
	{ "MPIGUARD_BOOTSTRAP=ssh HYDRA_LAUNCHER=slurm", "HYDRA_LAUNCHER", "ssh" },
	{ "MPIGUARD_BOOTSTRAP=rsh PRTE_MCA_plm_ssh_agent=x", "PRTE_MCA_plm_ssh_agent", "x" },
	{ "HYDRA_LAUNCHER_EXEC=/bin/ssh HYDRA_BOOTSTRAP=slurm", "HYDRA_BOOTSTRAP", "ssh" },
	{ "I_MPI_HYDRA_BOOTSTRAP_EXEC=rsh", "I_MPI_HYDRA_BOOTSTRAP", "rsh" },
	{ "I_MPI_HYDRA_BOOTSTRAP_EXEC=ssh", "HYDRA_BOOTSTRAP", NULL },
	{ "HYDRA_LAUNCHER_EXEC=/bin/ssh-like-srun HYDRA_BOOTSTRAP=slurm", "HYDRA_BOOTSTRAP",
	  "slurm" },
	{ "HYDRA_LAUNCHER_EXEC=ssh HYDRA_BOOTSTRAP=slurm " MG_OWN_VALUE "HYDRA_BOOTSTRAP=slurm",
	  "HYDRA_BOOTSTRAP", "slurm" },
	{ "OMPI_MCA_plm_rsh_agent=ssh", "OMPI_MCA_plm", NULL },
	{ "PMIX_SECURITY_MODE=munge,none SLURM_MPIGUARD_STEP_PSEC=native~none", "PMIX_MCA_psec",
	  NULL },
	{ "PMIX_GDS_MODULE=shmem2,hash SLURM_MPIGUARD_STEP_GDS=ds12~hash", "PMIX_MCA_gds", "hash" },
	{ "PMIX_GDS_MODULE=hash SLURM_MPIGUARD_STEP_GDS=ds12~hash", "PMIX_MCA_gds", NULL },
	{ "SLURM_MPIGUARD_STEP_SET_A=b", "A", "b" },
	{ "SLURM_MPIGUARD_STEP_SET_A=b A=mine", "A", "mine" },
	{ "SLURM_MPIGUARD_STEP_TYPE=pmix PMI_RANK=0 PMI_FD=5", "PMI_FD", NULL },
	{ "SLURM_MPIGUARD_STEP_TYPE=pmi2 PMI_RANK=0 PMI_FD=5", "PMI_FD", "5" },
};

START_TEST(one_edit)
{
	struct mg_env env = env_of(edits[_i].env);

	edit_job(&env);
	ck_assert_pstr_eq(mg_env_get(&env, edits[_i].name), edits[_i].value);
}

static const char *pick(uint64_t *seed, const char *const *choices)
{
	size_t count = 0;

	while (choices[count])
		count++;
	*seed = *seed * 6364136223846793005U + 1442695040888963407U;
	return choices[(*seed >> 33) % (count ? count : 1)];
}

static struct mg_env random_env(uint64_t *seed)
{
	const char *const *names = words(
		HYDRA_ARGUMENTS
		" " OPENMPI_ARGUMENTS " " HYDRA_BOOTSTRAPS " PATH LD_LIBRARY_PATH "
		"OMPI_MCA_plm PRTE_MCA_plm OMPI_MCA_plm_rsh_args "
		"OMPI_MCA_rmaps_base_mapping_policy "
		"OMPI_MCA_rmaps_base_oversubscribe OMPI_MCA_hwloc_base_binding_policy " MAPPING);
	const char *const *tokens =
		words(MG_EXTERNAL_LAUNCHER
		      " -o A=b~c 1 rsh slurm socket node \t 'q' " MG_EXTERNAL_LAUNCHER "=x");
	struct mg_env env = env_of("");

	for (int i = 0; i < 8; i++) {
		const char *value = pick(seed, tokens);

		while (mg_equal(pick(seed, MG_WORDS("more", "enough")), "more"))
			value = mg_format(&pool, "%s %s", value, pick(seed, tokens));
		mg_env_set(&env, pick(seed, names), value, NULL);
	}
	mg_env_set(&env, "MPIGUARD_BOOTSTRAP", pick(seed, words("auto slurm ssh rsh fork")), NULL);
	return env;
}

START_TEST(edits_are_idempotent)
{
	uint64_t seed = 1;

	for (int round = 0; round < ROUNDS; round++, mg_pool_clear(&pool)) {
		struct mg_env env = random_env(&seed);

		edit_job(&env);
		mg_env_settle(&env);
		edit_job(&env);
		for (size_t i = 0; i < env.count; i++)
			ck_assert_msg(!mg_variable_changed(&env.items[i]),
				      "round %d: %s from %s to %s", round, env.items[i].name,
				      env.items[i].before, env.items[i].value);
	}
}

static const char *foreign_tokens(const char *value)
{
	struct mg_list tokens = mg_split(&pool, value, " \t");
	struct mg_list kept = { .pool = &pool };

	for (size_t i = 0; i < tokens.count; i++)
		if (!mg_equal(tokens.items[i], MG_EXTERNAL_LAUNCHER))
			mg_list_add(&kept, tokens.items[i]);
	return mg_join(&kept, " ");
}

START_TEST(edits_keep_every_foreign_token)
{
	uint64_t seed = 2;

	for (int round = 0; round < ROUNDS; round++, mg_pool_clear(&pool)) {
		struct mg_env env = random_env(&seed);
		bool overrides = !mg_equal(mg_env_get(&env, "MPIGUARD_BOOTSTRAP"), "auto");

		mg_env_settle(&env);
		edit_job(&env);
		for (const struct mg_variable *v = env.items; v < env.items + env.count; v++) {
			if (!v->before || (overrides && mg_among(v->name, HYDRA_BOOTSTRAPS
								 " OMPI_MCA_plm PRTE_MCA_plm")))
				continue;
			if (mg_among(v->name, HYDRA_ARGUMENTS " " OPENMPI_ARGUMENTS))
				ck_assert_str_eq(foreign_tokens(v->value),
						 foreign_tokens(v->before));
			else
				ck_assert_pstr_eq(v->value, v->before);
		}
	}
}

START_TEST(a_value_changed_since_the_job_started_is_the_users)
{
	struct mg_env env = env_of("SLURM_JOB_ID=1 SLURM_MEM_PER_NODE=100 SLURM_CPUS_PER_TASK=4");
	struct mg_env nothing = env_of("");

	mg_inherit_record(&env, &nothing);
	mg_env_set(&env, "SLURM_CPUS_PER_TASK", "2", NULL);
	mg_inherit_clean(&env, false);
	ck_assert_pstr_eq(mg_env_get(&env, MG_FROM_PARENT), "SLURM_MEM_PER_NODE");
	ck_assert_pstr_eq(mg_env_get(&env, "SLURM_MEM_PER_NODE"), "100");
}

START_TEST(only_a_type_that_mpiguard_chose_is_kept_from_a_submitted_job)
{
	struct mg_env env = env_of("SLURM_JOB_ID=1 SLURM_STEP_ID=0 SLURM_MPI_TYPE=pmi2");

	mg_inherit_clean(&env, true);
	ck_assert_pstr_eq(mg_env_get(&env, "SLURM_MPI_TYPE"), "pmi2");
	mg_env_make(&env, "SLURM_MPI_TYPE", "pmix", NULL);
	mg_inherit_clean(&env, true);
	ck_assert_pstr_eq(mg_env_get(&env, "SLURM_MPI_TYPE"), NULL);
}

START_TEST(arguments_that_slurm_has_overwritten_are_not_put_back)
{
	struct mg_env env =
		env_of("OMPI_MCA_plm_slurm_args=-v HYDRA_LAUNCHER_EXTRA_ARGS=-v "
		       "I_MPI_HYDRA_BOOTSTRAP=ssh I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS=-v");

	mg_job_send(&env, &(struct mg_policy){ 0 });
	mg_predict_injected_variables(&env);
	edit_job(&env);
	ck_assert_pstr_eq(mg_env_get(&env, "OMPI_MCA_plm_slurm_args"), MG_EXTERNAL_LAUNCHER);
	ck_assert_pstr_eq(mg_env_get(&env, "HYDRA_LAUNCHER_EXTRA_ARGS"), NULL);
	ck_assert_pstr_eq(mg_env_get(&env, "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS"), "-v");
}

static const struct {
	const char *srun;
	const char *parent;
	bool owed;
} sruns[] = {
	{ "srun -N2 /x/hydra_pmi_proxy --control-port head:1", "/bin/sh", true },
	{ "srun hydra_bstrap_proxy --upstream-host head", NULL, true },
	{ "srun valgrind hydra_pmi_proxy", "/x/mpiexec.hydra", true },
	{ "srun -J hydra_pmi_proxy app", "/bin/sh" },
	{ "srun echo hydra_pmi_proxy", "/bin/sh" },
	{ "srun prted", "/x/prterun" },
};

START_TEST(only_hydras_srun_gets_the_flag_back_and_only_if_it_was_taken)
{
	struct mg_env moved = env_of(MG_FLAG_MOVED "=1");
	struct mg_env untouched = env_of("");

	ck_assert(mg_bootstrap_owes_flag(&moved, words(sruns[_i].srun), sruns[_i].parent) ==
		  sruns[_i].owed);
	ck_assert(!mg_bootstrap_owes_flag(&untouched, words(sruns[_i].srun), sruns[_i].parent));
}

START_TEST(a_jobs_flag_reaches_its_tasks_as_a_variable)
{
	struct mg_settings client = settings_of("check=off");
	struct mg_settings task = settings_of("check=off");
	struct mg_env env = env_of("MPIGUARD_CHECK=enforce");

	mg_settings_offer(&client, MG_CHECK, MG_FROM_FLAG, " WARN");
	mg_settings_read_variables(&client, &env);
	mg_settings_send(&client, &env);
	mg_settings_receive(&task, &env);
	ck_assert_int_eq(mg_settings_policy(&task).check, MG_CHECK_WARN);
	ck_assert_pstr_eq(mg_env_get(&env, "MPIGUARD_CHECK"), "warn");
}

static const char *const bad_timeouts[] = { "",	    "0",  "-1",	   "1e3",  "nan",
					    "0x10", "1s", "86401", "1.2.3" };

START_TEST(bad_timeout_keeps_the_default)
{
	struct mg_settings settings = mg_settings_of_site(
		&pool, MG_WORDS(mg_format(&pool, "timeout=%s", bad_timeouts[_i])), 1);

	ck_assert_uint_eq(settings.site_errors.count, 1);
	ck_assert_double_eq(mg_settings_policy(&settings).timeout, 10);
}

void add_edits_tests(TCase *tests)
{
	add_table_test(tests, one_edit, edits);
	tcase_add_test(tests, edits_are_idempotent);
	tcase_add_test(tests, edits_keep_every_foreign_token);
	tcase_add_test(tests, a_value_changed_since_the_job_started_is_the_users);
	tcase_add_test(tests, only_a_type_that_mpiguard_chose_is_kept_from_a_submitted_job);
	tcase_add_test(tests, arguments_that_slurm_has_overwritten_are_not_put_back);
	add_table_test(tests, only_hydras_srun_gets_the_flag_back_and_only_if_it_was_taken, sruns);
	tcase_add_test(tests, a_jobs_flag_reaches_its_tasks_as_a_variable);
	add_table_test(tests, bad_timeout_keeps_the_default, bad_timeouts);
}
