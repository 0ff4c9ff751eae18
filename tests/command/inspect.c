// SPDX-License-Identifier: GPL-2.0-or-later
/* mpiguard inspect, and whom it and check act as. */
#include "command.h"

#include <stdlib.h>
#include <unistd.h>

#define MPICH_APP "mpicc mpich app -Wl,-rpath,$PWD/mpich/lib\n"

START_TEST(the_mpi_library_protocols_and_command_line_are_shown)
{
	run(0, MPICH_APP "mpiguard inspect ./app");
	says("MPI      MPICH 4.2.1\n");
	says("/mpich/lib/libmpi.so.999\n");
	says("PMIx     none linked\n");
	says("speaks   pmi2\n");
	says("launch   srun --mpi=pmi2 -n N ./app\n");
}

START_TEST(the_librarys_own_mpirun_is_named_where_slurm_cannot_start_it)
{
	run(0, "mpicc openmpi 'my app' -Wl,-rpath,$PWD/openmpi/lib\n"
	       "mkdir openmpi/bin; cp bin/mpirun openmpi/bin; mpiguard inspect './my app' || true");
	says("MPI      Open MPI 5.0.7\n");
	says("/openmpi/bin/mpirun -n N './my app'\n");
	run(0, "add-pmix; mpiguard inspect './my app'");
	says("launch   srun --mpi=pmix -n N './my app'\n");
}

START_TEST(a_script_is_unknown_unless_a_variable_names_its_library)
{
	run(0, MPICH_APP
	    "echo 'int main(void) { return 0; }' | cc -o plain -xc -; mpiguard inspect ./plain");
	says("MPI      none\n");
	run(0, "mpiguard inspect bin/sinfo");
	says("MPI      unknown");
	run(0, "MPIGUARD_LIBRARY=$PWD/mpich/lib/libmpi.so.999 mpiguard inspect bin/sinfo");
	says("MPI      MPICH 4.2.1");
}

START_TEST(a_missing_program_or_library_exits_1)
{
	run(1, "mpiguard inspect ./absent");
	says("[program-missing]");
	run(1, "mpicc mpich app; mpiguard inspect ./app");
	says("cannot load libmpi.so.999");
	says("[library-missing]");
}

START_TEST(json_holds_the_facts_and_the_findings)
{
	run(0, MPICH_APP "mv app $'a \"b\"\\t\\xff'; mpiguard inspect --json ./a*");
	says("{\"facts\": {");
	says("\"family\": \"MPICH\"");
	says("\"speaks\": [\"pmi2\"]");
	says("\"calls_init\": true");
	says("a \\\"b\\\"\\");
	never_says("\t");
	never_says("\xff");
	says("\"findings\": []}\n");
	run(1, "mpiguard inspect --json ./gone");
	says("\"launch\": null");
	says("\"name\": \"program-missing\"");
	says_times(1, "\n");
}

static const char *const commands[] = { "check", "inspect" };

START_TEST(only_root_can_act_as_another_user)
{
	setenv("COMMAND", commands[_i], 1);
	run(2, "mpiguard $COMMAND --user root true");
	run(2, "mpiguard $COMMAND --user no-such-user true");
	says("there is no user");
}

START_TEST(root_looks_at_a_program_only_as_another_user)
{
	setenv("COMMAND", commands[_i], 1);
	run(0, MPICH_APP);
	run_as(AS_CALLER, 2, "mpiguard $COMMAND ./app");
	says("give --user");
	run_as(AS_CALLER, 2, "mpiguard $COMMAND --user root ./app");
	run_as(AS_CALLER, 0, "mpiguard $COMMAND --user nobody ./app");
	run_as(AS_CALLER, 1, "chmod 0 mpich/lib/*; mpiguard $COMMAND --user nobody ./app");
	says("[library-missing]");
}

void add_inspect_tests(TCase *tests)
{
	tcase_add_test(tests, the_mpi_library_protocols_and_command_line_are_shown);
	tcase_add_test(tests, the_librarys_own_mpirun_is_named_where_slurm_cannot_start_it);
	tcase_add_test(tests, a_script_is_unknown_unless_a_variable_names_its_library);
	tcase_add_test(tests, a_missing_program_or_library_exits_1);
	tcase_add_test(tests, json_holds_the_facts_and_the_findings);
	add_table_test(tests, only_root_can_act_as_another_user, commands);
	if (geteuid() == 0)
		add_table_test(tests, root_looks_at_a_program_only_as_another_user, commands);
}
