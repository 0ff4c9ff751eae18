// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#include "mpiguard/read.h"

#include <unistd.h>

#define OVERSUBSCRIBE "OMPI_MCA_rmaps_base_oversubscribe=1 "
#define BY_NODE "OMPI_MCA_rmaps_base_mapping_policy=node "
#define RANKED "OMPI_MCA_rmaps_base_ranking_policy=node "
#define UNBOUND "OMPI_MCA_hwloc_base_binding_policy=none "
#define HOSTS "PATH=/bin OMPI_MCA_plm_rsh_agent=sh~-e OMPI_MCA_orte_default_hostfile=hosts "

#define MAPPING "PRTE_MCA_rmaps_default_mapping_policy"
#define RANKING "PRTE_MCA_rmaps_default_ranking_policy"
#define BINDING "PRTE_MCA_hwloc_default_binding_policy"
#define HOSTFILE "PRTE_MCA_prte_default_hostfile"

static const struct {
	const char *env;
	const char *name;
	const char *value;
} in_a_job[] = {
	{ RANKED, RANKING, "node" },
	{ RANKED "PRTE_MCA_rank_by=fill", RANKING, NULL },
	{ RANKED RANKING "=fill", RANKING, "fill" },
	{ RANKED "SLURM_MPIGUARD_STEP_ROLE=daemon", RANKING, NULL },
	{ RANKED "MPIGUARD_TRANSLATE=off", RANKING, NULL },
	{ OVERSUBSCRIBE BY_NODE, MAPPING, NULL },
	{ "OMPI_MCA_rmaps_base_ranking_policy=span", RANKING, NULL },
	{ "OMPI_MCA_orte_allowed_exit_without_sync=true", "PRTE_MCA_prte_allowed_exit_without_sync",
	  "1" },
	{ UNBOUND, BINDING, NULL },
	{ HOSTS, HOSTFILE, NULL },
	{ "OMPI_MCA_plm=rsh", "PRTE_MCA_plm", NULL },
	{ "OMPI_MCA_orte_tmpdir_base=/tmp", "PRTE_MCA_prte_tmpdir_base", NULL },
};

START_TEST(one_translation_in_a_job)
{
	struct mg_env env = env_of(in_a_job[_i].env);

	edit_job(&env);
	ck_assert_pstr_eq(mg_env_get(&env, in_a_job[_i].name), in_a_job[_i].value);
}

/* The file "hosts" has five slots that are certain. */
static const struct {
	const char *env;
	const char *command;
	const char *name;
	const char *value;
} with_a_command[] = {
	{ BY_NODE, "mpirun -n 2 -x A --mca btl self a", MAPPING, "node" },
	{ BY_NODE OVERSUBSCRIBE, "mpirun a", MAPPING, "node:oversubscribe" },
	{ "OMPI_MCA_rmaps_base_oversubscribe=Yes", "mpirun a", MAPPING, "slot:oversubscribe" },
	{ "OMPI_MCA_rmaps_base_oversubscribe=0", "mpirun a", MAPPING, NULL },
	{ OVERSUBSCRIBE "OMPI_MCA_rmaps_base_no_oversubscribe=1", "mpirun a", MAPPING, NULL },
	{ OVERSUBSCRIBE BINDING "=core", "mpirun a", MAPPING, NULL },
	{ OVERSUBSCRIBE, "mpirun --map-by core a", MAPPING, NULL },
	{ BY_NODE, "mpirun --oversubscribe a", MAPPING, NULL },
	{ BY_NODE, "mpirun -rank-by=fill a", MAPPING, NULL },
	{ BY_NODE, "mpirun --new-option a", MAPPING, NULL },
	{ BY_NODE, "mpirun --tune file a", MAPPING, NULL },
	{ BY_NODE RANKING "=fill", "mpirun a", MAPPING, NULL },
	{ "OMPI_MCA_rmaps_base_mapping_policy=ppr:1:node", "mpirun a", MAPPING, NULL },
	{ UNBOUND, "mpirun a", BINDING, "none" },
	{ UNBOUND, "mpirun --cpus-per-rank 2 a", BINDING, NULL },
	{ UNBOUND, "mpirun a : --map-by slot:PE=2 b", BINDING, NULL },
	{ "OMPI_MCA_hwloc_base_binding_policy=socket", "mpirun a", BINDING, NULL },
	{ HOSTS, "mpirun -n 5 -bind-to none -map-by slot a", HOSTFILE, "hosts" },
	{ HOSTS, "mpirun a", "PRTE_MCA_plm_ssh_agent", "sh -e" },
	{ HOSTS, "mpirun -n 3 a : -n 3 b", HOSTFILE, NULL },
	{ HOSTS, "mpirun --map-by=PPR:2:package a", HOSTFILE, NULL },
	{ HOSTS, "mpirun --map-by ppr:1:node a", HOSTFILE, "hosts" },
	{ HOSTS, "mpirun -N 2 a", HOSTFILE, NULL },
	{ HOSTS "OMPI_MCA_orte_set_default_slots=2", "mpirun -N 2 -n 4 a", HOSTFILE, "hosts" },
	{ HOSTS "OMPI_MCA_orte_set_default_slots=0", "mpirun a", HOSTFILE, NULL },
	{ HOSTS, "mpirun -H b a", "PRTE_MCA_plm_ssh_agent", NULL },
	{ HOSTS "SLURM_JOBID=1", "mpirun a", HOSTFILE, NULL },
	{ HOSTS HOSTFILE "=mine", "mpirun a", "PRTE_MCA_plm_ssh_agent", NULL },
	{ "OMPI_MCA_plm_rsh_agent=/gone OMPI_MCA_orte_default_hostfile=hosts", "mpirun a", HOSTFILE,
	  NULL },
	{ "OMPI_MCA_plm_rsh_agent=/bin/sh OMPI_MCA_orte_default_hostfile=gone", "mpirun a",
	  HOSTFILE, NULL },
};

START_TEST(one_translation_with_a_known_command)
{
	struct mg_env env = env_of(with_a_command[_i].env);
	struct mg_launch launch = mg_launch_new(MG_COMMAND_RUN, &env);
	const char *const *command = words(with_a_command[_i].command);
	const char *dir = scratch_dir();

	write_file(dir, "hosts", "# slots=9\na slots=4 max_slots=8\n\nb\n");
	ck_assert_int_eq(chdir(dir), 0);
	launch.launcher = mg_launcher_of_daemon("prted");
	mg_read_mpirun(&launch, command, &launch.env);
	mg_translate_command(&env, &launch, command);
	ck_assert_pstr_eq(mg_env_get(&env, with_a_command[_i].name), with_a_command[_i].value);
}

START_TEST(each_setting_that_is_left_alone_gets_one_remark)
{
	struct mg_env env = env_of(RANKED BY_NODE "OMPI_MCA_routed=direct OMPI_MCA_btl=self "
						  "OMPI_MCA_plm_slurm_args=-v");

	mg_translate(&env, (struct mg_translation){ 0 });
	ck_assert_uint_eq(env.remarks.count, 2);
	assert_has(env.remarks.items[0], "OMPI_MCA_rmaps_base_mapping_policy is not translated");
	assert_has(env.remarks.items[0], "mpirun --map-by");
	assert_has(env.remarks.items[1], "OMPI_MCA_routed is not translated");
}

void add_translate_tests(TCase *tests)
{
	add_table_test(tests, one_translation_in_a_job, in_a_job);
	add_table_test(tests, one_translation_with_a_known_command, with_a_command);
	tcase_add_test(tests, each_setting_that_is_left_alone_gets_one_remark);
}
