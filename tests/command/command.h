// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A test is a few shell scripts and what they must print. It runs in a scratch folder, which is
 * $HOME and holds:
 *   bin/                 first in PATH: mpiguard and the scripts of stand-ins/
 *   etc/slurm.conf       $SLURM_CONF, with no plugstack.conf beside it
 *   plugins/             Slurm's PluginDir, with pmi2 alone
 *   spank_mpiguard.so    the plugin, which the command there knows as $PLUGIN
 */
#ifndef COMMAND_TESTS_H
#define COMMAND_TESTS_H

#include <check.h>
#include <stdbool.h>
#include <sys/types.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof(*(array))))
#define add_table_test(tests, test, table) tcase_add_loop_test(tests, test, 0, COUNT(table))

/* Who runs the scripts when root runs the tests. */
#define NOBODY 65534

void scratch_create(void);
void scratch_remove(void);

/* Copies a file into the scratch folder. A relative `from` is in the build folder. */
void copy_in(const char *from, const char *to);

enum how {
	PLAINLY,
	ON_TERMINAL,
	AS_CALLER, /* root stays root */
};

/* Runs a bash script, which must end with `status`. Its stdout and stderr become the output. */
void run_as(enum how how, int status, const char *script);
#define run(status, script) run_as(PLAINLY, status, script)

/* Of the last script. */
const char *output(void);
int occurrences(const char *text);

#define assert_output(holds, what, text)                                                           \
	ck_assert_msg(holds, "%s \"%s\" in: %.3000s", what, text, output())
#define says(text) assert_output(occurrences(text) > 0, "no", text)
#define never_says(text) assert_output(occurrences(text) == 0, "unexpected", text)
#define says_times(count, text)                                                                    \
	assert_output(occurrences(text) == (count), "not " #count " of", text)
#define says_only(text) ck_assert_str_eq(output(), text)

/* A script that fails with this status and this text. */
struct refusal {
	const char *script;
	int status;
	const char *text;
};

void add_check_tests(TCase *tests);
void add_doctor_tests(TCase *tests);
void add_enable_tests(TCase *tests);
void add_inspect_tests(TCase *tests);
void add_installed_tests(TCase *tests);
void add_report_tests(TCase *tests);
void add_run_tests(TCase *tests);
void add_usage_tests(TCase *tests);
void add_wait_tests(TCase *tests);

#endif
