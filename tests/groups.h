// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs Check's tests. Most of their time is spent waiting, so the groups run side by side. */
#pragma once

#include <check.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define TEST_SECONDS 120

struct group {
	const char *name; /* NULL ends a table */
	void (*add)(TCase *tests);
};

static inline bool run_group(const struct group *group, SFun before, SFun after)
{
	Suite *suite = suite_create(group->name);
	SRunner *runner = srunner_create(suite);
	TCase *tests = tcase_create(group->name);
	int failures;

	tcase_set_timeout(tests, TEST_SECONDS);
	tcase_add_checked_fixture(tests, before, after);
	group->add(tests);
	suite_add_tcase(suite, tests);
	/* A test may change its process's directory and environment. */
	srunner_set_fork_status(runner, CK_FORK);
	srunner_run_all(runner, CK_ENV);
	failures = srunner_ntests_failed(runner);
	srunner_free(runner);
	return failures == 0;
}

/* Returns an exit status. */
static inline int run_groups(const struct group *groups, SFun before, SFun after)
{
	bool failed = false;
	int status;

	for (; groups->name; groups++) {
		pid_t pid = fork();

		if (pid == 0)
			exit(!run_group(groups, before, after));
		failed |= pid < 0;
	}
	while (wait(&status) > 0)
		failed |= status != 0;
	return failed;
}
