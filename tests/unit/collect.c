// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define LONG_ENOUGH 100

static struct mg_child shell(const char *script)
{
	struct mg_list argv = { .pool = &pool };

	mg_list_extend(&argv, MG_WORDS("/bin/sh", "-c", script));
	return (struct mg_child){ .argv = argv.items, .envp = words("PATH=/usr/bin:/bin") };
}

START_TEST(more_children_than_run_at_once_all_report)
{
	struct mg_child children[150];

	for (size_t i = 0; i < MG_COUNT(children); i++)
		children[i] = shell(mg_format(&pool, "echo %zu >&2; exit %zu", i, i % 2));
	mg_children_run(&pool, children, MG_COUNT(children), mg_now() + LONG_ENOUGH);
	for (size_t i = 0; i < MG_COUNT(children); i++) {
		ck_assert_str_eq(mg_buffer_text(&children[i].output), mg_format(&pool, "%zu\n", i));
		ck_assert_int_eq(children[i].end, i % 2 ? MG_CHILD_FAILED : MG_CHILD_OK);
	}
}

START_TEST(a_late_child_is_abandoned_and_not_signalled)
{
	struct mg_child child = shell("exec sleep 1000");

	mg_child_run(&pool, &child, mg_now() + 0.5);
	ck_assert_int_eq(child.end, MG_CHILD_LATE);
	ck_assert_int_eq(waitpid(child.pid, NULL, WNOHANG), 0);
	kill(child.pid, SIGKILL);
}

START_TEST(an_abandoned_child_can_write_more_than_a_pipe_holds)
{
	const char *go = mg_path_in(&pool, scratch_dir(), "go");
	struct mg_child child = shell(mg_format(
		&pool, "until [ -e %s ]; do sleep 0.05; done; exec head -c 1000000 /dev/zero", go));
	int status = -1;

	mg_child_run(&pool, &child, mg_now() + 0.5);
	write_file(NULL, go, "");
	ck_assert(waitpid(child.pid, &status, 0) > 0 && status == 0);
}

START_TEST(a_child_that_floods_is_given_up)
{
	struct mg_child child = shell("exec cat /dev/zero");

	child.kill_if_late = true;
	mg_child_run(&pool, &child, mg_now() + LONG_ENOUGH);
	ck_assert_int_eq(child.end, MG_CHILD_FLOODED);
}

static const char *find(const char *path, uint64_t key, int64_t now)
{
	return mg_cache_find(&pool, path, &key, 1, now, MG_CACHE_SECONDS);
}

START_TEST(an_entry_is_kept_for_a_few_minutes)
{
	const char *path = mg_path_in(&pool, scratch_dir(), "cache");

	ck_assert(mg_cache_store(path, 11, "a longer text", 1000));
	ck_assert(mg_cache_store(path, 11, "text", 1000));
	ck_assert_pstr_eq(find(path, 11, 1001), "text");
	ck_assert(!find(path, 13, 1001) && !find(path, 11, 998));
	ck_assert(!find(path, 11, 1000 + MG_CACHE_SECONDS));
}

START_TEST(a_full_cache_drops_its_oldest_entry)
{
	const char *path = mg_path_in(&pool, scratch_dir(), "cache");

	for (int i = 1; i <= 200; i++)
		mg_cache_store(path, (uint64_t)i, "text", 1000 + i);
	ck_assert(!find(path, 1, 1200) && find(path, 100, 1200) && find(path, 200, 1200));
}

START_TEST(a_cache_that_is_linked_shared_or_cut_short_is_not_believed)
{
	const char *path = mg_path_in(&pool, scratch_dir(), "cache");
	const char *link = mg_path_in(&pool, scratch_dir(), "link");

	mg_cache_store(path, 11, "text", 1000);
	ck_assert(symlink(path, link) == 0 && !find(link, 11, 1000));
	ck_assert(chmod(path, 0660) == 0 && !find(path, 11, 1000));
	ck_assert(chmod(path, 0600) == 0 && find(path, 11, 1000));
	ck_assert(truncate(path, 100) == 0 && !find(path, 11, 1000));
}

START_TEST(a_limit_on_file_size_only_turns_the_cache_off)
{
	const char *path = mg_path_in(&pool, scratch_dir(), "cache");
	struct rlimit before;
	bool stored;

	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 0, before.rlim_max });
	stored = mg_cache_store(path, 11, "text", 1000);
	setrlimit(RLIMIT_FSIZE, &before);
	ck_assert(!stored);
}

START_TEST(the_gate_inherits_no_option_of_the_outer_step)
{
	struct mg_env env = env_of("SLURM_CONF=c SLURM_LABELIO=1 SRUN_OUTPUT=o LD_LIBRARY_PATH=l "
				   "SLURM_SPANK__SLURM_SPANK_OPTION_x=1");
	struct mg_env clean = mg_env_without_slurm_options(&env);
	struct mg_list entries = { .pool = &pool };

	mg_list_extend(&entries, mg_env_array(&clean));
	ck_assert_str_eq(mg_join(&entries, " "), "SLURM_CONF=c LD_LIBRARY_PATH=l");
}

void add_collect_tests(TCase *tests)
{
	tcase_add_test(tests, more_children_than_run_at_once_all_report);
	tcase_add_test(tests, a_late_child_is_abandoned_and_not_signalled);
	tcase_add_test(tests, an_abandoned_child_can_write_more_than_a_pipe_holds);
	tcase_add_test(tests, a_child_that_floods_is_given_up);
	tcase_add_test(tests, an_entry_is_kept_for_a_few_minutes);
	tcase_add_test(tests, a_full_cache_drops_its_oldest_entry);
	tcase_add_test(tests, a_limit_on_file_size_only_turns_the_cache_off);
	tcase_add_test(tests, a_cache_that_is_linked_shared_or_cut_short_is_not_believed);
	tcase_add_test(tests, the_gate_inherits_no_option_of_the_outer_step);
}
