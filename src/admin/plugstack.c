// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/admin.h"

#include <errno.h>
#include <string.h>

#define FILE_LIMIT ((size_t)1 << 20)
#define MOST_FILES 1000

/* Slurm takes a carriage return for part of a word, which spoils a keyword or a path. */
static bool is_spoilt_by_cr(struct mg_pool *pool, const char *text)
{
	struct mg_list words = mg_split(pool, mg_before(pool, text, "#"), " \t\n");

	return words.count > 0 &&
	       (mg_after(words.items[0], "\r") || mg_after(words.items[1], "\r"));
}

static struct mg_stack_line parse_line(struct mg_pool *pool, const char *path, const char *text)
{
	struct mg_list words = mg_split(pool, mg_before(pool, text, "#"), " \t\r\n");
	struct mg_stack_line line = { .text = text, .args.pool = pool };

	if (words.count == 0)
		return line;
	line.kind = MG_LINE_INVALID;
	if (words.count < 2 || !mg_among(words.items[0], "include optional required"))
		return line;
	line.kind = mg_equal(words.items[0], "include") ? MG_LINE_INCLUDE : MG_LINE_PLUGIN;
	line.required = mg_equal(words.items[0], "required");
	line.path = mg_path_in(pool, line.kind == MG_LINE_INCLUDE ? mg_dirname(pool, path) : NULL,
			       words.items[1]);
	mg_list_extend(&line.args, words.items + 2);
	return line;
}

struct mg_stack_file mg_stack_parse(struct mg_pool *pool, const char *path, const char *text)
{
	struct mg_stack_file file = { .path = path, .text = text, .times_read = 1 };

	for (size_t length; mg_is_set(text); text += length) {
		length = strcspn(text, "\n");
		length += text[length] == '\n';
		MG_APPEND(pool, &file, parse_line(pool, path, mg_strndup(pool, text, length)));
	}
	MG_EACH (line, &file)
		file.our_lines += mg_line_is_ours(line);
	return file;
}

bool mg_line_is_ours(const struct mg_stack_line *line)
{
	return line->kind == MG_LINE_PLUGIN && mg_equal(mg_basename(line->path), MG_PLUGIN_FILE);
}

static void add_file(struct mg_stack *stack, struct mg_pool *pool, const char *path)
{
	const char *real = mg_realpath(pool, path);
	const char *text;
	size_t length = 0;

	for (size_t i = 0; real && i < stack->count; i++) {
		if (mg_equal(real, mg_realpath(pool, stack->items[i].path))) {
			stack->items[i].times_read++;
			return;
		}
	}
	text = mg_read_file(pool, path, FILE_LIMIT, &length);
	if (!text && errno == EISDIR && stack->count > 0)
		return;
	if (!text && errno != ENOENT)
		stack->error = mg_format(pool, "cannot read %s: %s", path, strerror(errno));
	else if (text && strlen(text) != length)
		stack->error = mg_format(pool, "%s is not text: it holds a NUL byte", path);
	else if (stack->count == MOST_FILES)
		stack->error = mg_format(pool, "more than %d files are included", MOST_FILES);
	MG_APPEND(pool, stack, mg_stack_parse(pool, path, text));
	if (pool->failed)
		stack->error = "out of memory";
}

struct mg_stack mg_stack_read(struct mg_pool *pool, const char *path)
{
	struct mg_stack stack = { 0 };

	add_file(&stack, pool, path);
	for (size_t f = 0; f < stack.count; f++) {
		MG_EACH (line, &stack.items[f]) {
			struct mg_list found = { 0 };

			if (!stack.ours && mg_line_is_ours(line))
				stack.ours = line;
			if (line->kind == MG_LINE_INCLUDE && !stack.error)
				found = mg_glob(pool, NULL, line->path);
			for (size_t n = 0; n < found.count && !stack.error; n++)
				add_file(&stack, pool, found.items[n]);
		}
	}
	return stack;
}

void mg_check_encoding(struct mg_findings *findings, const struct mg_stack *stack,
		       enum mg_verdict verdict)
{
	struct mg_pool *pool = findings->pool;

	MG_EACH (file, stack) {
		bool marked = mg_bom_length(file->text) > 0;
		size_t at = 0;

		while (!marked && at < file->count && !is_spoilt_by_cr(pool, file->items[at].text))
			at++;
		if (at < file->count)
			MG_ADD_FINDING(findings, MG_PLUGSTACK_INVALID, verdict,
				       mg_format(pool, "%s:%zu: Slurm misreads %s", file->path,
						 at + 1,
						 marked ? "a byte-order mark"
							: "Windows line ends (CRLF)"),
				       "convert the file with dos2unix");
	}
}
