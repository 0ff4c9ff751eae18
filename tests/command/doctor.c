// SPDX-License-Identifier: GPL-2.0-or-later
/* mpiguard doctor. */
#include "command.h"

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
	add_table_test(tests, a_fault_is_named, faults);
}
