// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#include <string.h>

static struct mg_facts sent_and_read(const char *program)
{
	struct mg_facts facts = { .node = "n1", .complete = true, .program = program };
	struct mg_facts nodes[2] = { 0 };

	mg_reports_read(&pool, mg_record_write(&pool, mg_facts_fields, &facts, 1), nodes, 2);
	return nodes[1];
}

START_TEST(any_bytes_survive_a_report_in_lines_that_slurm_keeps_whole)
{
	char program[2000] = "";
	struct mg_list lines;

	for (size_t i = 0; i < sizeof(program) - 1; i++)
		program[i] = (char)(i % 255 + 1);
	ck_assert_pstr_eq(sent_and_read(program).program, program);
	lines = mg_split(&pool,
			 mg_record_write(&pool, mg_facts_fields,
					 &(struct mg_facts){ .program = program }, 0),
			 "\n");
	for (size_t i = 0; i < lines.count; i++)
		ck_assert_uint_lt(strlen(lines.items[i]), 1000);
}

START_TEST(a_value_past_the_limit_spoils_the_report)
{
	ck_assert(sent_and_read(mg_format(&pool, "%*s", MG_VALUE_LIMIT, "")).complete);
	ck_assert(!sent_and_read(mg_format(&pool, "%*s", MG_VALUE_LIMIT + 1, "")).complete);
}

START_TEST(reports_may_be_interleaved_with_each_other_and_with_noise)
{
	struct mg_facts nodes[2] = { 0 };
	const char *stray = mg_reports_read(
		&pool,
		"mpiguard/1 1 node b\nmpiguard/1 0 node a\nwelcome\nmpiguard/1 2 node c\n"
		"mpiguard/1 0 pmix bad\nmpiguard/1 0 novel x\nmpiguard/1 0 complete "
		"true\nmpiguard/1 1 complete tr",
		nodes, 2);

	ck_assert_pstr_eq(stray, "welcome");
	ck_assert(nodes[0].complete && nodes[0].pmix == MG_BAD && !nodes[1].complete);
}

START_TEST(only_printable_characters_reach_a_terminal_or_json)
{
	ck_assert_str_eq(mg_printable(&pool, "\xc3\xa9\033\x7f\xc2\x9b\xff\xe2\x82"),
			 "\xc3\xa9\\x1b\\x7f\\xc2\\x9b\\xff\\xe2\\x82");
	ck_assert_str_eq(mg_json_string(&pool, "\"\\\n\xc3\xa9"), "\"\\\"\\\\\\u000a\xc3\xa9\"");
	ck_assert_str_eq(mg_shell_word(&pool, "it's"), "'it'\\''s'");
}

START_TEST(a_request_holds_nothing_that_a_shell_or_srun_could_misread)
{
	struct mg_request request = mg_request_new(&pool);
	struct mg_list written;

	request.library_path = "";
	mg_list_extend(&request.words, words("my~$(app) : 100%"));
	written = mg_request_write(&request);
	ck_assert_str_eq(mg_join(&written, " "),
			 "library_path= words=my%20%24%28app%29 words=%3a words=100%25");
	request = mg_request_read(&pool, written.items);
	ck_assert_str_eq(mg_join(&request.words, "|"), "my $(app)|:|100%");
	ck_assert_pstr_eq(request.library_path, "");
}

void add_report_tests(TCase *tests)
{
	tcase_add_test(tests, any_bytes_survive_a_report_in_lines_that_slurm_keeps_whole);
	tcase_add_test(tests, a_value_past_the_limit_spoils_the_report);
	tcase_add_test(tests, reports_may_be_interleaved_with_each_other_and_with_noise);
	tcase_add_test(tests, only_printable_characters_reach_a_terminal_or_json);
	tcase_add_test(tests, a_request_holds_nothing_that_a_shell_or_srun_could_misread);
}
