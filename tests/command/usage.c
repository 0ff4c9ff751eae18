// SPDX-License-Identifier: GPL-2.0-or-later
/* What all commands share. */
#include "command.h"

#include <stdlib.h>

static const char *const commands[] = { "check",  "inspect", "run",    "wait",	 "why",
					"report", "doctor",  "enable", "disable" };

START_TEST(every_command_has_help)
{
	setenv("COMMAND", commands[_i], 1);
	run(0, "mpiguard $COMMAND --help >help && grep \"^Usage: mpiguard $COMMAND\" help");
	run(0, "mpiguard $COMMAND -h | cmp - help");
	run(0, "mpiguard --help >help && grep \"  $COMMAND \" help");
	run(2, "mpiguard $COMMAND --nonsense");
	says("--nonsense");
}

static const char *const wrong_usages[] = {
	"",
	"bogus",
	"inspect",
	"run",
	"wait",
	"wait --timeout",
	"wait --timeout=0 127.0.0.1",
	"wait --port 70000 127.0.0.1",
	"check --json=1",
	"disable x",
	"wait -- -oProxyCommand=x",
	"run --timeout soon -- true",
	"doctor --timeout -1",
	"check --timeout 86401",
	"doctor n[1-",
};

START_TEST(wrong_usage_exits_2)
{
	setenv("WORDS", wrong_usages[_i], 1);
	run(2, "set -f; mpiguard $WORDS 2>&1 >out");
	says("mpiguard");
	run(0, "test ! -s out");
}

START_TEST(version_names_the_slurm_release)
{
	run(0, "mpiguard --version | grep -Ex 'mpiguard [0-9.]+, built for Slurm "
	       "[0-9]{2}\\.[0-9]{2}'");
}

START_TEST(output_that_cannot_be_written_is_a_failure)
{
	run(1, "mpiguard --version >/dev/full");
	says("cannot write");
}

START_TEST(colour_appears_only_on_a_terminal_and_never_under_no_color)
{
	run_as(ON_TERMINAL, 1, "TERM=xterm mpiguard inspect ./absent");
	says("\033[1;31merror");
	run_as(ON_TERMINAL, 1, "TERM=xterm NO_COLOR=1 mpiguard inspect ./absent");
	says("mpiguard: error");
	run(1, "TERM=xterm mpiguard inspect ./absent");
	says("mpiguard: error");
}

void add_usage_tests(TCase *tests)
{
	add_table_test(tests, every_command_has_help, commands);
	add_table_test(tests, wrong_usage_exits_2, wrong_usages);
	tcase_add_test(tests, version_names_the_slurm_release);
	tcase_add_test(tests, output_that_cannot_be_written_is_a_failure);
	tcase_add_test(tests, colour_appears_only_on_a_terminal_and_never_under_no_color);
}
