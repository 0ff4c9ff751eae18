// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#include "mpiguard/commands.h"
#include "mpiguard/gate.h"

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
	{ "--image=x ./a", "", "./a", "foreign" },
	{ "--image x ./a", "", NULL, "foreign" },
	{ "--no ./a", "", NULL, "foreign" },
	{ "./a", "SLURM_SPANK__SLURM_SPANK_OPTION_pyxis_image=x", "./a", "foreign" },
	{ "./a", "SLURM_SPANK__SLURM_SPANK_OPTION_mpiguard_mpi_check=x", "./a", "" },
	{ "--container /b ./a", "", "./a", "hidden" },
	{ "./a", "SLURM_TASK_PROLOG=p", "./a", "hidden" },
	{ "./a : ./b", "", "./a", "special" },
	{ "-n", "", NULL, "" },
};

START_TEST(srun_command_line)
{
	struct mg_env env = env_of(srun_lines[_i].env);
	struct mg_srun srun =
		mg_srun_read(&pool, words(mg_format(&pool, "srun %s", srun_lines[_i].line)), &env);

	ck_assert_pstr_eq(srun.command ? srun.command[0] : NULL, srun_lines[_i].program);
	ck_assert_str_eq(mg_format(&pool, "%s%s%s%s", srun.several ? "several" : "",
				   srun.foreign ? "foreign" : "", srun.hidden ? "hidden" : "",
				   srun.special ? "special" : ""),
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

static const char *const wrapped[][2] = {
	{ "env -u A B=1 nice -5 numactl -N0 --membind 1 ./a", "./a" },
	{ "taskset -c 0 timeout -k 1 5 /usr/bin/time -f %e ./a", "./a" },
	{ "env -i ./a", "env" },
	{ "./time ./a", "./time" },
	{ "nice -n", "nice" },
};

START_TEST(wrappers)
{
	struct mg_env env = env_of("");

	ck_assert_str_eq(*mg_unwrap(words(wrapped[_i][0]), &env), wrapped[_i][1]);
}

static const struct {
	unsigned style;
	const char *line;
	const char *program;
	long ranks;
	const char *env;
} mpirun_lines[] = {
	{ MG_OPEN_MPI, "--mca orte_fork_agent x ./a", NULL, 0 },
	{ MG_OPEN_MPI, "./a", NULL, 0, "OMPI_MCA_mca_base_env_list=PATH" },
	{ MG_OPEN_MPI, "--np=4 --mca btl self -x A --bind-to core ./a -n 9", "./a", 4 },
	{ MG_OPEN_MPI, "-s ./a", NULL, 0 },
	{ MG_OPEN_MPI, "--mca btl", NULL, 0 },
	{ MG_HYDRA, "-genv A b -genv C=d -s all -n 2 ./a", "./a", 2 },
	{ MG_HYDRA, "-n 1 ./a : -n 2 ./b", NULL, 3 },
	{ MG_HYDRA, "-n 2 -novel x ./a", NULL, 2 },
};

START_TEST(mpirun_command_line)
{
	struct mg_env env = env_of(mg_or(mpirun_lines[_i].env, ""));
	struct mg_mpirun mpirun =
		mg_mpirun_read(words(mg_format(&pool, "mpirun %s", mpirun_lines[_i].line)),
			       mpirun_lines[_i].style, &env);

	ck_assert_pstr_eq(mpirun.command ? mpirun.command[0] : NULL, mpirun_lines[_i].program);
	ck_assert_int_eq(mpirun.ranks, mpirun_lines[_i].ranks);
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
	struct mg_env env = env_of("SLURM_TASKS_PER_NODE=2(x2),1");
	struct mg_mpirun mpirun = mg_mpirun_read(words(fillings[_i].line), MG_OPEN_MPI, &env);

	ck_assert(mg_mpirun_fills_job(&mpirun, &env) == fillings[_i].fills);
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

START_TEST(request_survives_both_encodings_without_the_programs_arguments)
{
	struct mg_request request = mg_request_new(&pool);
	struct mg_list assignments = mg_split(&pool, "TOKEN=secret LD_LIBRARY_PATH=/x", " ");
	struct mg_list plain;

	mg_request_set_command(&request, words("nice my~$(app) --password"), &assignments);
	plain = mg_request_command(&request, "helper");
	request = mg_request_read(&pool, plain.items + 2);
	request = mg_request_read(&pool, MG_WORDS(mg_request_word(&request)));
	ck_assert_str_eq(mg_join(&request.command, "|"), "nice|my $(app)");
	ck_assert_str_eq(mg_join(&request.assignments, "|"), "LD_LIBRARY_PATH=/x");
}

void add_commands_tests(TCase *tests)
{
	add_table_test(tests, srun_command_line, srun_lines);
	tcase_add_test(tests, export_list_keeps_only_what_it_names_and_slurms_own);
	add_table_test(tests, wrappers, wrapped);
	add_table_test(tests, mpirun_command_line, mpirun_lines);
	add_table_test(tests, open_mpi_fills_the_job, fillings);
	tcase_add_test(tests, banner_tells_open_mpi_4_from_5);
	tcase_add_test(tests, request_survives_both_encodings_without_the_programs_arguments);
}
