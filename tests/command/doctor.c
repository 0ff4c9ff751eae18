// SPDX-License-Identifier: GPL-2.0-or-later
/* mpiguard doctor. */
#include "command.h"

#include <unistd.h>

#define LISTED "echo optional $PLUGIN >etc/plugstack.conf\n"

START_TEST(a_healthy_installation_passes)
{
	run(0, LISTED "mpiguard doctor");
	says("ok: listed once");
	says("ok: srun loads it");
	never_says("mpiguard:");
}

START_TEST(a_plugin_that_is_not_listed_is_named_with_the_fix)
{
	run(1, ": >etc/plugstack.conf; mpiguard doctor");
	says("[plugin-not-listed]");
	says("fix: run mpiguard enable");
}

START_TEST(each_fault_in_plugstack_conf_has_its_fix)
{
	run(1, "mkdir etc/drop; echo 'half a line' >etc/drop/sedAb12Cd\n"
	       "printf 'optional %s chek=off\\ninclude %s/*\\n' $PLUGIN $PWD/etc/drop "
	       ">etc/plugstack.conf\n"
	       "mpiguard doctor");
	says("chek=off is not an argument");
	says("sedAb12Cd looks like a leftover");
	says("sedAb12Cd:1 is not a line");
	says_times(3, "fix: ");
}

static const struct refusal faults[] = {
	{ LISTED "echo optional $PLUGIN >>etc/plugstack.conf; mpiguard doctor", 1,
	  "[plugin-listed-twice]" },
	{ LISTED "mv etc/plugstack.conf etc/ours; printf 'include ours\\ninclude our*\\n' "
		 ">etc/plugstack.conf; mpiguard doctor",
	  1, "[plugin-listed-twice]" },
	{ LISTED "echo required other.so >>etc/plugstack.conf; mpiguard doctor", 1,
	  "requires other.so, which is missing" },
	{ LISTED "chmod 0 etc/plugstack.conf; mpiguard doctor", 1, "[plugstack-invalid]" },
	{ LISTED ": >spank_mpiguard.so; mpiguard doctor", 1, "[plugin-missing]" },
	{ LISTED "RELEASE=21.08 mpiguard doctor", 1, "[plugin-stale]" },
	{ LISTED "HELP='srun: error' mpiguard doctor", 1, "[plugin-not-loaded]" },
	{ LISTED "add-pmix; rm pmix/lib/*; mpiguard doctor", 1, "[pmix-missing]" },
	{ LISTED "mpiguard doctor --partition none", 2, "no nodes for partition none" },
};

START_TEST(a_fault_is_named)
{
	run(faults[_i].status, faults[_i].script);
	says(faults[_i].text);
}

START_TEST(a_plugin_without_a_path_is_sought_in_plugindir)
{
	run(0, "mv spank_mpiguard.so plugins; echo optional spank_mpiguard.so >etc/plugstack.conf; "
	       "mpiguard doctor");
}

START_TEST(the_settings_in_force_are_shown_with_their_source)
{
	run(0, "echo optional $PLUGIN mode=OBSERVE >etc/plugstack.conf; mpiguard doctor");
	says("setting: mode=observe (plugstack.conf)\n");
	says("setting: check=enforce (default)\n");
	run(1, ": >etc/plugstack.conf; mpiguard doctor");
	never_says("setting:");
}

START_TEST(json_is_one_line_with_settings_nodes_and_findings)
{
	run(1, "echo optional $PLUGIN mode=observe >etc/plugstack.conf\n"
	       "echo export RELEASE=21.08 >n2.profile; mpiguard doctor --json n1 n2");
	says_times(1, "\n");
	says("{\"ok\": false, ");
	says("\"mode\": {\"value\": \"observe\", \"source\": \"plugstack.conf\"}");
	says("\"n1: all checks pass\"]");
	says("\"name\": \"plugin-stale\"");
	run(0, "mpiguard doctor --json");
	says("{\"ok\": true, ");
	run(1, ": >etc/plugstack.conf; mpiguard doctor --json");
	says("\"plugin\": null, \"settings\": {}, ");
}

/* The status also depends on any slurmd that this machine runs. */
START_TEST(slurms_pmix_is_shown_with_its_version)
{
	run(0, LISTED "add-pmix; mpiguard doctor || true");
	says("/pmix/lib/libpmix.so.2 (PMIx 4.2.9)");
}

START_TEST(a_partitions_nodes_are_examined)
{
	run(0, LISTED "mpiguard doctor --partition all");
	says("ok: n[1-3]: all checks pass");
}

START_TEST(nodes_with_the_same_fault_share_a_message)
{
	run(1, LISTED
	    "echo export RELEASE=21.08 | tee n2.profile >n3.profile\n"
	    "echo 'echo \"error: execve(): $1: No such file or directory\"; exit 2' >n4.profile\n"
	    "echo 'echo Node is down; exit 1' >n5.profile; mpiguard doctor 'n[1-5]' n6");
	says("ok: n[1,6]: all checks pass");
	says("error: n[2-3]: ");
	says_times(1, "[plugin-stale]");
	says("/bin/mpiguard is missing [plugin-missing]");
	says("n5: not checked: Node is down [check-incomplete]");
}

START_TEST(a_node_that_never_answers_is_given_up)
{
	run(1, LISTED "echo exec sleep 100 >n1.profile; mpiguard doctor --timeout 0.3 n1");
	says("n1: not checked");
}

START_TEST(no_step_starts_on_a_node_that_is_not_up)
{
	run(0,
	    LISTED "for n in n{1..7}; do echo touch $n.visited >$n.profile; done\n"
		   "echo MIXED+CLOUD+DRAIN >n1.state; echo IDLE+CLOUD+POWERING_DOWN >n4.state\n"
		   "echo IDLE+CLOUD+POWERED_DOWN+NOT_RESPONDING | tee n2.state >n3.state\n"
		   "echo ALLOCATED+NOT_RESPONDING+POWERING_UP >n5.state; mpiguard doctor 'n[1-5]'");
	says("ok: n1: all checks pass");
	says("warning: n[2-3]: not checked: powered down [check-incomplete]");
	says("n4: not checked: powering down");
	says("n5: not checked: powering up");
	run(1, "echo DOWN+NOT_RESPONDING >n6.state; mpiguard doctor n6 n7");
	says("error: n6: not checked: not responding");
	says("error: n7: not checked: scontrol shows no such node");
	run(1, "printf '#!/bin/sh\\necho no controller; exit 1' >bin/scontrol\n"
	       "mpiguard doctor n2");
	says("n2: not checked: scontrol gives no node states: no controller");
	run(0, "echo *.visited");
	says_only("n1.visited\n");
}

START_TEST(windows_line_ends_are_named_only_where_slurm_trips)
{
	run(1,
	    "printf '# site\\r\\noptional %s\\r\\n' $PLUGIN >etc/plugstack.conf; mpiguard doctor");
	says("plugstack.conf:2: Slurm misreads Windows line ends (CRLF) [plugstack-invalid]");
	run(1,
	    "printf '\\xef\\xbb\\xbfoptional %s\\n' $PLUGIN >etc/plugstack.conf; mpiguard doctor");
	says("plugstack.conf:1: Slurm misreads a byte-order mark");
	run(0, "printf '# site\\r\\noptional %s # ours\\r\\noptional x.so a=b\\r\\n' $PLUGIN "
	       ">etc/plugstack.conf; mpiguard doctor");
	never_says("mpiguard:");
}

static const struct refusal closed_paths[] = {
	{ "chmod 750 spank_mpiguard.so", 1,
	  "spank_mpiguard.so, whose mode is 750 [plugin-not-loaded]" },
	{ "chmod 640 etc/plugstack.conf", 1,
	  "plugstack.conf, whose mode is 640 [plugstack-invalid]" },
	{ "chmod 750 etc", 1, "ordinary users cannot enter /tmp/" },
	{ "chmod 751 etc/drop", 1, "/etc/drop, whose mode is 751" },
	{ "mkdir -m 700 real; mv spank_mpiguard.so real; ln -s real/spank_mpiguard.so", 1,
	  "/real, whose mode is 700" },
	{ "chgrp 65534 etc; chmod 750 etc", 0, "warning: some users cannot enter " },
	{ "chmod 711 etc; chmod 444 spank_mpiguard.so", 0, "ok: srun loads it" },
};

START_TEST(root_is_told_what_other_users_cannot_open)
{
	const struct refusal *row = &closed_paths[_i];

	if (geteuid() != 0)
		return;
	run(0, LISTED "mkdir etc/drop; echo 'include drop/*' >>etc/plugstack.conf");
	run_as(AS_CALLER, 0, "chown -R 0:0 .; chmod 755 .");
	run_as(AS_CALLER, 0, row->script);
	run_as(AS_CALLER, row->status, "mpiguard doctor");
	says(row->text);
	run_as(AS_CALLER, row->status, "mpiguard enable --required");
	run_as(AS_CALLER, row->status, "grep -q required etc/plugstack.conf");
}

START_TEST(a_users_process_named_slurmd_is_not_believed)
{
	run(0, LISTED "add-pmix; cp $(type -P bash) slurmd; mkfifo ready\n"
		      "mpiguard doctor >before 2>&1\n"
		      "./slurmd -c 'echo >ready; read <ready' & read <ready\n"
		      "mpiguard doctor >after 2>&1; echo >ready; wait; diff before after");
}

void add_doctor_tests(TCase *tests)
{
	tcase_add_test(tests, a_healthy_installation_passes);
	tcase_add_test(tests, a_plugin_that_is_not_listed_is_named_with_the_fix);
	tcase_add_test(tests, each_fault_in_plugstack_conf_has_its_fix);
	tcase_add_test(tests, a_plugin_without_a_path_is_sought_in_plugindir);
	tcase_add_test(tests, slurms_pmix_is_shown_with_its_version);
	tcase_add_test(tests, a_partitions_nodes_are_examined);
	tcase_add_test(tests, nodes_with_the_same_fault_share_a_message);
	tcase_add_test(tests, a_node_that_never_answers_is_given_up);
	tcase_add_test(tests, no_step_starts_on_a_node_that_is_not_up);
	tcase_add_test(tests, windows_line_ends_are_named_only_where_slurm_trips);
	tcase_add_test(tests, a_users_process_named_slurmd_is_not_believed);
	tcase_add_test(tests, the_settings_in_force_are_shown_with_their_source);
	tcase_add_test(tests, json_is_one_line_with_settings_nodes_and_findings);
	add_table_test(tests, a_fault_is_named, faults);
	add_table_test(tests, root_is_told_what_other_users_cannot_open, closed_paths);
}
