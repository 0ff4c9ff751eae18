// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

static const struct {
	const char *line;
	const char *env;
	const char *program;
	const char *traits;
} srun_lines[] = {
	{ "./a", "", "./a", "" },
	{ "-J orted ./a", "", "./a", "" },
	{ "echo prted", "", "echo", "" },
	{ "-lN2 ./a -n1", "", "./a", "several" },
	{ "-K -I --nice ./a", "", "./a", "" },
	{ "-n 1 -N 1 ./a", "SLURM_NTASKS=4", "./a", "" },
	{ "./a", "SLURM_NTASKS=4", "./a", "several" },
	{ "--ntasks-per-n 2 ./a", "", "./a", "several" },
	{ "-G4 --ntasks-per-gpu=1 ./a", "", "./a", "several" },
	{ "-w n[1-2] -- -a", "", "-a", "several" },
	{ "--mpi pmi2 --mpi-explain ./a", "", "./a", "" },
	{ "--image=x ./a", "", "./a", "foreignhidden" },
	{ "--novel x ./a", "", "./a", "foreign" },
	{ "--novel /bin/sh x", "", "/bin/sh", "foreign" },
	{ "--par debug -n2 ./a", "", "./a", "severalforeign" },
	{ "./a", "SLURM_HOSTFILE=h", "./a", "several" },
	{ "-c4 ./a", "SLURM_JOB_ID=1 SLURM_JOB_NUM_NODES=1", "./a", "several" },
	{ "-c4 ./a", "", "./a", "" },
	{ "--jobid=1 ./a", "", "./a", "several" },
	{ "--gpus=16 ./a", "", "./a", "several" },
	{ "-N1 ./a", "SLURM_JOB_NUM_NODES=2", "./a", "" },
	{ "--novel /bin/sh /bin/sh", "", NULL, "foreignunknown" },
	{ "./a", "SLURM_SPANK__SLURM_SPANK_OPTION_pyxis_image=x", "./a", "foreignhidden" },
	{ "./a", "SLURM_SPANK__SLURM_SPANK_OPTION_mpiguard_mpi_check=x", "./a", "" },
	{ "--container /b ./a", "", "./a", "hidden" },
	{ "./a", "SLURM_TASK_PROLOG=p", "./a", "" },
	{ "./a : ./b", "", "./a", "several" },
	{ "./a : -D x ./b", "", "./a", "severalprograms" },
	{ "--het-group=1 ./a", "SLURM_HET_SIZE=2 SLURM_NTASKS_HET_GROUP_1=2", "./a", "several" },
	{ "--het-group=1 ./a", "SLURM_HET_SIZE=2 SLURM_NTASKS=2 SLURM_NTASKS_HET_GROUP_1=1", "./a",
	  "" },
	{ "--het-group=0,1 -n1 -D x ./a", "", "./a", "several" },
	{ "./a", "SLURM_HET_SIZE=2 SLURM_JOB_NUM_NODES_HET_GROUP_0=2", "./a", "several" },
	{ "./a", "SLURM_HET_SIZE=2 SLURM_JOB_NUM_NODES_HET_GROUP_1=2", "./a", "" },
	{ "--container-image x --container-writable ./a", "", "./a", "" },
	{ "--container-name=x ./a", "", "./a", "foreignhidden" },
	{ "./a", "PYXIS_CONTAINER_NAME=x", "./a", "hidden" },
	{ "-n", "", NULL, "special" },
};

START_TEST(srun_command_line)
{
	struct mg_env env = env_of(srun_lines[_i].env);
	struct mg_settings settings = settings_of("");
	struct mg_launch launch = mg_read_srun(
		words(mg_format(&pool, "srun %s", srun_lines[_i].line)), &env, &settings);
	const char *const skips[MG_SKIP_COUNT] = {
		"", [MG_SKIP_UNKNOWN_OPTION] = "unknown", [MG_SKIP_SPECIAL_STEP] = "special",
		[MG_SKIP_SEVERAL_PROGRAMS] = "programs", [MG_SKIP_HIDDEN_PROGRAM] = "hidden"
	};

	ck_assert_pstr_eq(launch.srun.command ? launch.srun.command[0] : NULL,
			  srun_lines[_i].program);
	ck_assert_str_eq(mg_format(&pool, "%s%s%s%s", launch.multi_rank ? "several" : "",
				   launch.foreign_option ? "foreign" : "", skips[launch.skip],
				   skips[launch.hidden]),
			 srun_lines[_i].traits);
}

START_TEST(export_list_keeps_only_what_it_names_and_slurms_own)
{
	struct mg_env env = env_of("A=1 B=2 SLURM_X=3");
	struct mg_env exported = mg_srun_exported(&env, "A,C=4");

	ck_assert_pstr_eq(mg_env_get(&exported, "A"), "1");
	ck_assert_pstr_eq(mg_env_get(&exported, "B"), NULL);
	ck_assert_pstr_eq(mg_env_get(&exported, "C"), "4");
	ck_assert_pstr_eq(mg_env_get(&exported, "SLURM_X"), "3");
}

static const struct {
	const char *daemon;
	const char *line;
	const char *program;
	long ranks;
	const char *env;
} mpirun_lines[] = {
	{ "prted", "--mca orte_fork_agent x ./a", NULL, 0 },
	{ "prted", "./a", NULL, 0, "OMPI_MCA_mca_base_env_list=PATH" },
	{ "prted", "--np=4 --mca btl self -x A --bind-to core ./a -n 9", "./a", 4 },
	{ "prted", "-n4 ./a", "./a", 4 },
	{ "hydra_pmi_proxy", "-outfile o ./a", "./a" },
	{ "prted", "-s ./a", NULL, 0 },
	{ "prted", "--mca btl", NULL, 0 },
	{ "hydra_pmi_proxy", "-genv A b -genv C=d -s all -n 2 ./a", "./a", 2 },
	{ "hydra_pmi_proxy", "-n 1 ./a : -n 2 ./b", "./a", 3 },
	{ "hydra_pmi_proxy", "-n 2 -novel x ./a", NULL, 2 },
};

static struct mg_launch mpirun_launch(const char *daemon, const char *line, const char *variables)
{
	struct mg_env env = env_of(mg_or(variables, ""));
	struct mg_launch launch = mg_launch_new(MG_COMMAND_RUN, &env);

	launch.launcher = mg_launcher_of_daemon(daemon);
	mg_read_mpirun(&launch, words(line), &env);
	return launch;
}

START_TEST(mpirun_command_line)
{
	struct mg_launch launch = mpirun_launch(
		mpirun_lines[_i].daemon, mg_format(&pool, "mpirun %s", mpirun_lines[_i].line),
		mpirun_lines[_i].env);
	const struct mg_program *program = mg_launch_program(&launch);

	ck_assert_pstr_eq(program ? program->words[0] : NULL, mpirun_lines[_i].program);
	ck_assert_int_eq(launch.mpirun.ranks, mpirun_lines[_i].ranks);
}

START_TEST(each_of_mpiruns_programs_has_its_own_words_ranks_and_dir)
{
	struct mg_launch launch = mpirun_launch("prted", "mpirun -n 1 a x : -n 2 -wdir d b", NULL);
	const struct mg_program *programs = launch.programs.items;

	ck_assert_uint_eq(launch.programs.count, 2);
	ck_assert(mg_equal(programs[0].words[1], "x") && !programs[0].words[2] && !programs[0].dir);
	ck_assert(programs[1].ranks == 2 && mg_equal(programs[1].dir, "d"));
}

static const char *const cut_lists[][2] = {
	{ "-hosts n1 n2 a n1", "-hosts n1,n2 a n1" },
	{ "-host n1 1 n2.site 2 -n 3 a", "-host n1:1,n2.site:2 -n 3 a" },
	{ "-hosts=n1 n2 a", "-hosts=n1,n2 a" },
	{ "-f n1 n2", "-f n1 n2" },
};

START_TEST(a_host_list_that_hydra_cut_is_joined_again)
{
	struct mg_list nodes = mg_split(&pool, "n1 n2", " ");
	struct mg_list joined = { .pool = &pool };

	mg_list_extend(&joined, mg_rejoin_hosts(mg_launcher_of_daemon("pmi_proxy"),
						words(cut_lists[_i][0]), &nodes));
	ck_assert_str_eq(mg_join(&joined, " "), cut_lists[_i][1]);
}

static const struct {
	const char *daemon;
	const char *line;
	const char *env;
	const char *route;
} routes[] = {
	{ "prted", "mpirun a", "PRTE_MCA_prte_default_hostfile=f", "ssh|ssh||f" },
	{ "prted", "mpirun a",
	  "PRTE_MCA_prte_default_hostfile=f SLURM_JOBID=1 SLURM_JOB_NODELIST=n", "slurm|slurm|n|" },
	{ "orted", "mpirun --mca plm rsh -H b a",
	  "SLURM_JOBID=1 OMPI_MCA_plm_rsh_agent=ssh~-4~:~rsh", "ssh|ssh -4|b|" },
	{ "hydra_pmi_proxy", "mpiexec a",
	  "HYDRA_BOOTSTRAP=slurm HYDRA_LAUNCHER=ssh HYDRA_HOST_FILE=a~b", "ssh|ssh||a b" },
	{ "hydra_pmi_proxy", "mpiexec -machine a,b c", "", "ssh|ssh|a,b|" },
	{ "pmi_proxy", "mpirun -machine f c", "", "ssh|ssh||f" },
	{ "pmi_proxy", "mpirun -rsh=ssh -f g a",
	  "I_MPI_HYDRA_BOOTSTRAP=slurm I_MPI_HYDRA_HOST_FILE=f", "ssh|ssh||g" },
};

START_TEST(route)
{
	struct mg_mpirun found =
		mpirun_launch(routes[_i].daemon, routes[_i].line, routes[_i].env).mpirun;

	ck_assert_str_eq(mg_format(&pool, "%s|%s|%s|%s", found.bootstrap,
				   mg_join(&found.shell, " "), mg_join(&found.hosts, ","),
				   mg_join(&found.hostfiles, ",")),
			 routes[_i].route);
}

static const struct {
	const char *line;
	bool fills;
} fillings[] = {
	{ "mpirun a", true },	     { "mpirun -n 5 a", true },
	{ "mpirun -n 4 a", false },  { "mpirun -n 5 --map-by ppr:5:node a", false },
	{ "mpirun -H n1 a", false },
};

START_TEST(open_mpi_fills_the_job)
{
	struct mg_launch launch =
		mpirun_launch("prted", fillings[_i].line, "SLURM_TASKS_PER_NODE=2(x2),1");

	ck_assert(mg_fills_job(&launch.mpirun, &launch.env) == fillings[_i].fills);
}

START_TEST(banner_tells_open_mpi_4_from_5)
{
	const char *version;

	ck_assert_str_eq(
		mg_launcher_of_banner(&pool, "mpirun (Open MPI) 4.1.6\n", &version)->protocol,
		"orte");
	ck_assert_str_eq(version, "4.1.6");
	ck_assert_str_eq(
		mg_launcher_of_banner(&pool, "mpirun (Open MPI) 6.0.0\n", &version)->protocol,
		"prte");
	ck_assert_ptr_null(mg_launcher_of_banner(&pool, "usage", &version));
}

void add_read_tests(TCase *tests)
{
	add_table_test(tests, srun_command_line, srun_lines);
	tcase_add_test(tests, export_list_keeps_only_what_it_names_and_slurms_own);
	add_table_test(tests, mpirun_command_line, mpirun_lines);
	add_table_test(tests, open_mpi_fills_the_job, fillings);
	tcase_add_test(tests, banner_tells_open_mpi_4_from_5);
	tcase_add_test(tests, each_of_mpiruns_programs_has_its_own_words_ranks_and_dir);
	add_table_test(tests, a_host_list_that_hydra_cut_is_joined_again, cut_lists);
	add_table_test(tests, route, routes);
}
