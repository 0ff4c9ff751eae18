// SPDX-License-Identifier: GPL-2.0-or-later
/* What the unit tests share. Check runs each test in a process of its own. */
#ifndef MPIGUARD_UNIT_H
#define MPIGUARD_UNIT_H

#include "mpiguard/env.h"

#include <check.h>

/* Cleared after each test. */
extern struct mg_pool pool;

/* A new folder, removed after the test. */
const char *scratch_folder(void);
const char *write_file(const char *folder, const char *name, const char *text);

/* From words between spaces, in which "~" stands for a space. */
const char *const *words(const char *text);
struct mg_env env_of(const char *text);

#define assert_has(text, part) ck_assert_msg(mg_after(text, part), "no \"%s\" in: %s", part, text)

/* Adds a test that runs once for each row of a table, with the row's number in _i. */
#define add_table_test(tests, test, table) tcase_add_loop_test(tests, test, 0, MG_COUNT(table))

void add_admin_tests(TCase *tests);
void add_commands_tests(TCase *tests);
void add_edits_tests(TCase *tests);
void add_hosts_tests(TCase *tests);
void add_inspect_tests(TCase *tests);
void add_process_tests(TCase *tests);
void add_report_tests(TCase *tests);
void add_rules_tests(TCase *tests);

#endif
