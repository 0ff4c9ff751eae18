// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#include "mpiguard/admin.h"

#include <sys/stat.h>
#include <unistd.h>

#define LINE "optional /l/spank_mpiguard.so"

/* A NULL text is a file that is not there. */
static const struct {
	const char *top;
	const char *drop_in;
	const char *line;
	const char *new_top;
	const char *new_drop_in;
} changes[] = {
	{ "include d/*", NULL, LINE, "include d/*", LINE "\n" },
	{ "include d/*\n", LINE "\n", NULL, "include d/*\n", NULL },
	{ "include d/*\n", "# mine\n" LINE "\n", NULL, "include d/*\n", "# mine\n" },
	{ "a\ninclude d/mpiguard.conf\nb", LINE "\n", NULL, "a\nb", NULL },
	{ "required spank_mpiguard.so x # why\r\ninclude d/*\n", LINE, LINE,
	  LINE " # why\r\ninclude d/*\n", NULL },
	{ "include d/*\ninclude d/*.conf\n", LINE "\n", LINE,
	  "include d/*\ninclude d/*.conf\n" LINE "\n", NULL },
	{ "#" LINE "\ninclude d/*\ninclude top\n", NULL, NULL,
	  "#" LINE "\ninclude d/*\ninclude top\n", NULL },
};

START_TEST(rewriting_plugstack)
{
	const char *top = write_file(scratch_dir(), "top", changes[_i].top);
	const char *drop_in = write_file(scratch_dir(), "d/mpiguard.conf", changes[_i].drop_in);
	struct mg_stack stack = mg_stack_read(&pool, top);
	struct mg_rewrites rewrites = mg_stack_rewrite(&pool, &stack, changes[_i].line, false);

	for (size_t i = 0; i < rewrites.count; i++)
		write_file(NULL, rewrites.items[i].path, rewrites.items[i].after);
	ck_assert_pstr_eq(mg_read_file(&pool, top, 999, NULL), changes[_i].new_top);
	ck_assert_pstr_eq(mg_read_file(&pool, drop_in, 999, NULL), changes[_i].new_drop_in);
	stack = mg_stack_read(&pool, top);
	ck_assert_uint_eq(mg_stack_rewrite(&pool, &stack, changes[_i].line, false).count, 0);
}

START_TEST(replacing_a_file_keeps_its_link_and_mode)
{
	const char *target = write_file(scratch_dir(), "target", "old");
	const char *link = mg_path_in(&pool, scratch_dir(), "link");
	struct stat status;

	ck_assert(symlink(target, link) == 0 && chmod(target, 0640) == 0);
	write_file(NULL, link, "new");
	ck_assert_pstr_eq(mg_read_file(&pool, target, 999, NULL), "new");
	ck_assert(stat(target, &status) == 0 && (status.st_mode & ALLPERMS) == 0640);
	ck_assert_uint_eq(mg_glob(&pool, scratch_dir(), ".mpiguard*").count, 0);
}

void add_admin_tests(TCase *tests)
{
	add_table_test(tests, rewriting_plugstack, changes);
	tcase_add_test(tests, replacing_a_file_keeps_its_link_and_mode);
}
