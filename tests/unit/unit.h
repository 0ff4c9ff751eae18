// SPDX-License-Identifier: GPL-2.0-or-later
/* What the unit tests share. Check runs each test in a process of its own. */
#pragma once

#include "mpiguard/pipeline.h"
#include "mpiguard/report.h"
#include "mpiguard/resolve.h"

#include <check.h>

/* Cleared after each test. */
extern struct mg_pool pool;

/* A new directory, removed after the test. */
const char *scratch_dir(void);
const char *write_file(const char *dir, const char *name, const char *text);

/* From words between spaces, in which "~" stands for a space. */
const char *const *words(const char *text);
struct mg_env env_of(const char *text);

/* What a lab node reported, from facts/NAME, as if `node` had. */
struct mg_facts recorded(const char *name, const char *node);
/* The same, with further "KEY VALUE" pairs of its report between commas. */
struct mg_facts changed(const char *name, const char *node, const char *changes);
/* "refused NAME NODES" and so on, for each finding. */
const char *verdicts(const struct mg_decision *decision);
/* From plugstack.conf arguments between spaces. */
struct mg_settings settings_of(const char *text);
/* Follows a command line. A program whose name ends in "app" or "inside" counts as starting MPI. */
struct mg_chain resolve(const char *line, const struct mg_env *env, struct mg_setup setup);
size_t random_below(uint64_t *seed, size_t limit);
/* Edits the environment as a task of a job has it edited. */
void edit_job(struct mg_env *env);

#define assert_has(text, part) ck_assert_msg(mg_after(text, part), "no \"%s\" in: %s", part, text)

/* Adds a test that runs once for each row of a table, with the row's number in _i. */
#define add_table_test(tests, test, table) tcase_add_loop_test(tests, test, 0, MG_COUNT(table))

void add_admin_tests(TCase *tests);
void add_read_tests(TCase *tests);
void add_edits_tests(TCase *tests);
void add_translate_tests(TCase *tests);
void add_hosts_tests(TCase *tests);
void add_probe_tests(TCase *tests);
void add_collect_tests(TCase *tests);
void add_pipeline_tests(TCase *tests);
void add_resolve_tests(TCase *tests);
void add_script_tests(TCase *tests);
void add_chain_tests(TCase *tests);
void add_fleet_tests(TCase *tests);
void add_type_tests(TCase *tests);
void add_node_tests(TCase *tests);
void add_nested_tests(TCase *tests);
void add_heterogeneous_tests(TCase *tests);
void add_startup_tests(TCase *tests);
void add_running_tests(TCase *tests);
void add_canary_tests(TCase *tests);
void add_report_tests(TCase *tests);
void add_decide_tests(TCase *tests);
