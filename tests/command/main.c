// SPDX-License-Identifier: GPL-2.0-or-later
/* Run this in the build folder. */
#include "command.h"

#define PATIENCE 120

int main(void)
{
	static const struct {
		const char *name;
		void (*add)(TCase *tests);
	} groups[] = {
		{ "check", add_check_tests },	      { "doctor", add_doctor_tests },
		{ "enable", add_enable_tests },	      { "inspect", add_inspect_tests },
		{ "installed", add_installed_tests }, { "run", add_run_tests },
		{ "usage", add_usage_tests },	      { "wait", add_wait_tests },
	};
	Suite *suite = suite_create("command");
	SRunner *runner = srunner_create(suite);
	int failures;

	for (int i = 0; i < COUNT(groups); i++) {
		TCase *tests = tcase_create(groups[i].name);

		tcase_set_timeout(tests, PATIENCE);
		tcase_add_checked_fixture(tests, scratch_create, scratch_remove);
		groups[i].add(tests);
		suite_add_tcase(suite, tests);
	}
	/* Each test changes its process's folder and environment. */
	srunner_set_fork_status(runner, CK_FORK);
	srunner_run_all(runner, CK_ENV);
	failures = srunner_ntests_failed(runner);
	srunner_free(runner);
	return failures > 0;
}
