// SPDX-License-Identifier: GPL-2.0-or-later
/* mpiguard check. */
#include "command.h"

#include <stdlib.h>
#include <unistd.h>

/* Three nodes, and a program that each of them can load. */
static void allocate(void)
{
	run(0,
	    "mpicc mpich app; echo export LD_LIBRARY_PATH=$PWD/mpich/lib | tee n{1,2,3}.profile");
	setenv("SLURM_JOB_ID", "7", 1);
	setenv("SLURM_JOB_NODELIST", "n[1-3]", 1);
}

START_TEST(outside_an_allocation_this_node_is_checked)
{
	run(0, "add-pmix; mpiguard check");
	says("NODES");
	says(" 4.2.9 ");
	run(1, "rm pmix/lib/*; mpiguard check");
	says("cannot load");
	says("[pmix-missing]");
}

START_TEST(the_table_says_what_kind_of_program_it_is)
{
	run(0, "echo 'int main(void) { return 0; }' | cc -o plain -xc -; mpiguard check ./plain");
	says(" no MPI\n");
	run(1, "mpiguard check bin/sinfo");
	says(" unknown\n");
	run(1, "mpiguard check ./absent");
	says(" missing\n");
}

START_TEST(like_nodes_fold_into_ranges)
{
	allocate();
	run(0, "mpiguard check ./app");
	says("\nn[1-3] ");
	says(" MPICH 4.2.1\n");
	run(1, "rm n2.profile; mpiguard check ./app");
	says("\nn[1,3] ");
	says("error: n2: ");
	says("[library-missing]");
}

START_TEST(json_holds_each_node_and_finding)
{
	allocate();
	run(0, "mpiguard check --json ./app");
	says("{\"ok\": true, ");
	run(1, "rm n2.profile; mpiguard check --json ./app");
	says("{\"ok\": false, ");
	says_times(3, "\"node\": ");
	says("\"name\": \"library-missing\"");
	says("\"nodes\": \"n2\"");
}

START_TEST(a_node_that_gives_no_answer_makes_it_exit_1)
{
	allocate();
	run(1, "echo exit 1 >n3.profile; mpiguard check ./app");
	says("n3: not checked");
	says("[check-incomplete]");
}

START_TEST(local_and_a_prolog_start_no_step)
{
	allocate();
	run(0, "echo exit 1 >n3.profile; mpiguard check --local && "
	       "SLURM_SCRIPT_CONTEXT=prolog_slurmd mpiguard check");
	never_says("not checked");
}

START_TEST(a_task_checks_all_nodes_after_its_prolog_and_not_during_it)
{
	allocate();
	setenv("SLURM_SCRIPT_CONTEXT", "prolog_task", 1);
	run(0, "SLURM_TASK_PID=$$ mpiguard check ./app");
	says("\nn[1-3] ");
	run(0, "cp $(type -P bash) slurmstepd\n"
	       "./slurmstepd -c 'SLURM_TASK_PID=$$ mpiguard check; exit'");
	never_says("n[1-3]");
}

START_TEST(another_user_gets_few_of_roots_variables)
{
	if (geteuid() != 0)
		return;
	allocate();
	run(0, "echo 'env >seen' >>n1.profile; sed -i \"s,\\$HOME,$HOME,g\" bin/srun");
	run_as(AS_CALLER, 0,
	       "SLURM_JWT=secret API_KEY=secret mpiguard check --user 65534 "
	       "./app && cat seen");
	says("SLURM_CONF=");
	says("MPIGUARD_TIMEOUT=");
	never_says("secret");
}

START_TEST(a_listed_plugin_that_is_stale_or_gone_fails_this_node)
{
	run(0, "RELEASE=21.08 mpiguard check --local");
	run(0,
	    "rm bin/scontrol; echo optional $PLUGIN >etc/plugstack.conf; mpiguard check --local");
	run(1, "RELEASE=21.08 mpiguard check --local");
	says("[plugin-stale]");
	run(1, "echo optional spank_mpiguard.so >etc/plugstack.conf; mpiguard check --json");
	says("{\"ok\": false, ");
	says("\"name\": \"plugin-missing\"");
}

START_TEST(a_stale_plugin_that_stops_srun_is_still_found)
{
	run(1, "echo required $PLUGIN >etc/plugstack.conf\n"
	       "printf '#!/bin/sh\\necho Plug-in initialization failed; exit 1' >bin/srun\n"
	       "printf '#!/bin/sh\\necho slurm 21.08.1' >bin/sinfo; mpiguard check --local");
	says("[plugin-stale]");
}

START_TEST(the_health_script_drains_a_broken_node_and_keeps_another_reason)
{
	copy_in(MG_SOURCE_DIR "/contrib/health/mpiguard-health", "health");
	setenv("SLURMD_NODENAME", "n2", 1);
	run(0, "printf '#!/bin/sh\\ncase $1 in update) echo \"$*\";; *) cat state;; esac' "
	       ">bin/scontrol\n"
	       "echo ' State=IDLE ' >state; echo optional $PLUGIN >etc/plugstack.conf; ./health");
	says_only("");
	run(0, "RELEASE=21.08 ./health");
	says_only("update NodeName=n2 State=DRAIN Reason=mpiguard: plugin-stale\n");
	run(0, "echo ' State=IDLE+DRAIN ' >state; RELEASE=21.08 ./health");
	says_only("");
}

void add_check_tests(TCase *tests)
{
	tcase_add_test(tests, a_listed_plugin_that_is_stale_or_gone_fails_this_node);
	tcase_add_test(tests, a_stale_plugin_that_stops_srun_is_still_found);
	tcase_add_test(tests, the_health_script_drains_a_broken_node_and_keeps_another_reason);
	tcase_add_test(tests, outside_an_allocation_this_node_is_checked);
	tcase_add_test(tests, the_table_says_what_kind_of_program_it_is);
	tcase_add_test(tests, like_nodes_fold_into_ranges);
	tcase_add_test(tests, json_holds_each_node_and_finding);
	tcase_add_test(tests, a_node_that_gives_no_answer_makes_it_exit_1);
	tcase_add_test(tests, local_and_a_prolog_start_no_step);
	tcase_add_test(tests, a_task_checks_all_nodes_after_its_prolog_and_not_during_it);
	tcase_add_test(tests, another_user_gets_few_of_roots_variables);
}
