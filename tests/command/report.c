// SPDX-License-Identifier: GPL-2.0-or-later
/* mpiguard report. */
#include "command.h"

#include <stdlib.h>

#define REFUSED "event=launch action=refused user=alice finding=pmix-missing "
#define BROKEN REFUSED "at=n2 broken=n2"
#define MIXED                                                                                      \
	"printf 'event=launch action=%s\\n' "                                                      \
	"'would-change user=al program=/a change=type:pmix' "                                      \
	"'would-change user=al program=/a change=type:pmix new=\"a b\"' "                          \
	"'would-refuse user=bo finding=pmix-missing at=n1 finding=library-missing broken=n2' "     \
	"'warned user=cy program=/c enforce=refuse finding=pmix-missing broken=n3' "               \
	"'warned user=di finding=pmix-missing' 'would-warn user=di' "                              \
	"'changed user=ed program=\"/e \\x22\\x1b\" change=export,translate' | mpiguard report"

static const char *const prefixes[] = {
	"",
	"<11>mpiguard[7]: ",
	"Dec  5 10:00:00 head mpiguard[7]: ",
	"2026-12-05T10:00:00.1+01:00 head mpiguard: ",
	"Dec  5 10:00:00 head user.err mpiguard[7]: ",
	"<11>1 2026-12-05T10:00:00Z head mpiguard 7 - - ",
	"<11>1 2026-12-05T10:00:00Z head mpiguard 7 - [a b=\"c d\"] \xef\xbb\xbf",
};

START_TEST(the_usual_prefixes_are_read)
{
	setenv("PREFIX", prefixes[_i], 1);
	run(1, "printf '%s" BROKEN "\\r\\n' \"$PREFIX\" | mpiguard report");
	says("scontrol update NodeName=n2 State=DRAIN Reason='mpiguard: pmix-missing'\n"
	     "  Any user can write to syslog");
}

static const char *const ignored[] = {
	"Dec  5 10:00:00 head sshd[7]: Invalid user mpiguard[7]: " BROKEN,
	"<11>1 2026-12-05T10:00:00Z head other 7 - - " BROKEN,
	REFUSED "at=n2 message=\"a broken=n2\"",
	REFUSED "finding=unheard-of broken=n2",
	REFUSED "broken=n1,all",
	REFUSED "broken=n1,-n2",
	REFUSED "broken=n1;id",
	REFUSED "broken=\"n1\\x00\"",
	REFUSED "broken=\"n1",
	REFUSED "broken=n[1-",
	REFUSED "broken=n[1-999]m[1-999]",
	REFUSED "broken=",
};

START_TEST(only_plain_nodes_of_known_findings_are_listed)
{
	setenv("LINE", ignored[_i], 1);
	run(0, "printf '%s\\n' \"$LINE\" | mpiguard report");
	says("Broken nodes: none");
}

START_TEST(a_launch_counts_once_for_each_node)
{
	run(1,
	    "printf 'event=%s action=%s job=%s finding=pmix-missing broken=%s\\n' "
	    "launch refused 1 'n[1-2]' node refused 1 'n[1-2]' node refused 1 'n[1-2]' "
	    "launch requeued 1 'n[1-2]' launch refused 2 n2 node refused 3 n3 | mpiguard report");
	says(" 2  n2\n        1  n[1,3]\n    scontrol update NodeName='n[1-3]' ");
}

START_TEST(launches_are_summed_by_user_and_program)
{
	run(1, MIXED);
	says("would change:\n"
	     "        2  al        /a  change type:pmix\n"
	     "        1  bo        -  refuse pmix-missing,library-missing\n"
	     "        1  cy        /c  refuse pmix-missing\n\n"
	     "Launches that rely on the plugin:\n"
	     "        1  ed        /e \"\\x1b  change export,translate\n");
	run(1, MIXED " --json");
	says("{\"finding\": \"library-missing\", \"nodes\": \"n2\", ");
	says("{\"user\": \"bo\", \"program\": null, \"action\": \"refuse\", ");
	says("\"program\": \"/e \\\"\\u001b\"");
}

START_TEST(damage_costs_only_the_damaged_lines)
{
	run(1,
	    "{ printf '%0200000d\\ncut' 0; head -c 200000 /dev/zero; "
	    "printf '" BROKEN "\\n" BROKEN "\\0\\n" BROKEN "'; } >log; mpiguard report log - <log");
	says(" 6  n2\n");
	says("too long: 2\n");
}

START_TEST(what_is_past_the_limit_is_counted)
{
	run(0, "seq -f 'event=launch action=changed change=export user=u%g' 20005 | "
	       "mpiguard report | sed -n 1,3p");
	says("distinct entries: 5;");
}

static const struct refusal unreadable[] = {
	{ "mpiguard report absent", 1, "cannot read absent: No such file" },
	{ "mpiguard report .", 1, "cannot read .: Is a directory" },
	{ "printf '\\37\\213\\10' >log.gz; mpiguard report log.gz", 1, "compressed with gzip" },
	{ "printf '\\3757zXZ' | mpiguard report", 1, "standard input: it is compressed with xz" },
	{ "printf 'event=node\\revent=node\\r' | mpiguard report", 1,
	  "its lines end with CR alone" },
};

START_TEST(an_unreadable_file_is_named)
{
	run(unreadable[_i].status, unreadable[_i].script);
	says(unreadable[_i].text);
}

void add_report_tests(TCase *tests)
{
	add_table_test(tests, the_usual_prefixes_are_read, prefixes);
	add_table_test(tests, only_plain_nodes_of_known_findings_are_listed, ignored);
	tcase_add_test(tests, a_launch_counts_once_for_each_node);
	tcase_add_test(tests, launches_are_summed_by_user_and_program);
	tcase_add_test(tests, damage_costs_only_the_damaged_lines);
	tcase_add_test(tests, what_is_past_the_limit_is_counted);
	add_table_test(tests, an_unreadable_file_is_named, unreadable);
}
