// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/admin.h"

#include <errno.h>
#include <string.h>

#define FILE_LIMIT ((size_t)1 << 20)
#define MOST_FILES 1000

static struct mg_stack_line parse_line(struct mg_pool *pool, const char *text)
{
	const char *content = mg_before(pool, text, "#");
	struct mg_list words = mg_split(pool, content, " \t\r\n");
	struct mg_list slurms_words = mg_split(pool, content, " \t\n");
	struct mg_stack_line line = { .text = text, .args.pool = pool };

	for (size_t i = 0; i < slurms_words.count && i < 2; i++)
		line.spoilt_by_cr |= strchr(slurms_words.items[i], '\r') != NULL;
	if (words.count == 0)
		return line;
	line.kind = MG_LINE_INVALID;
	if (words.count < 2 || !mg_among(words.items[0], "include optional required"))
		return line;
	line.kind = mg_equal(words.items[0], "include") ? MG_LINE_INCLUDE : MG_LINE_PLUGIN;
	line.required = mg_equal(words.items[0], "required");
	line.path = words.items[1];
	mg_list_extend(&line.args, words.items + 2);
	return line;
}

struct mg_stack_file mg_stack_parse(struct mg_pool *pool, const char *path, const char *text)
{
	struct mg_stack_file file = { .path = path, .text = text, .times_read = 1 };
	size_t capacity = 0;

	while (mg_is_set(text)) {
		size_t length = strcspn(text, "\n");
		struct mg_stack_line *lines =
			mg_grow(pool, file.lines, &capacity, file.count + 1, sizeof(*lines));

		if (!lines)
			break;
		length += text[length] == '\n';
		file.lines = lines;
		lines[file.count++] = parse_line(pool, mg_strndup(pool, text, length));
		text += length;
	}
	return file;
}

bool mg_line_is_ours(const struct mg_stack_line *line)
{
	return line->kind == MG_LINE_PLUGIN && mg_equal(mg_basename(line->path), MG_PLUGIN_FILE);
}

const struct mg_stack_line *mg_stack_our_line(const struct mg_stack *stack)
{
	for (size_t f = 0; f < stack->count; f++)
		for (size_t i = 0; i < stack->files[f].count; i++)
			if (mg_line_is_ours(&stack->files[f].lines[i]))
				return &stack->files[f].lines[i];
	return NULL;
}

const char *mg_include_pattern(struct mg_pool *pool, const struct mg_stack_file *file,
			       const struct mg_stack_line *line)
{
	return mg_path_in(pool, mg_dirname(pool, file->path), line->path);
}

static void add_file(struct mg_stack *stack, struct mg_pool *pool, const char *path)
{
	const char *real = mg_realpath(pool, path);
	struct mg_stack_file *files;
	const char *text;
	size_t length = 0;

	for (size_t i = 0; real && i < stack->count; i++) {
		if (mg_equal(real, mg_realpath(pool, stack->files[i].path))) {
			stack->files[i].times_read++;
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
	files = mg_grow(pool, stack->files, &stack->capacity, stack->count + 1, sizeof(*files));
	if (!files) {
		stack->error = "out of memory";
		return;
	}
	stack->files = files;
	files[stack->count++] = mg_stack_parse(pool, path, text);
}

struct mg_stack mg_stack_read(struct mg_pool *pool, const char *path)
{
	struct mg_stack stack = { 0 };

	add_file(&stack, pool, path);
	for (size_t f = 0; f < stack.count && !stack.error; f++) {
		for (size_t i = 0; i < stack.files[f].count; i++) {
			const struct mg_stack_line *line = &stack.files[f].lines[i];
			struct mg_list found;

			if (line->kind != MG_LINE_INCLUDE)
				continue;
			found = mg_glob(pool, NULL,
					mg_include_pattern(pool, &stack.files[f], line));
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

	for (const struct mg_stack_file *file = stack->files; file < stack->files + stack->count;
	     file++) {
		bool marked = mg_bom_length(file->text) > 0;
		size_t at = 0;

		while (!marked && at < file->count && !file->lines[at].spoilt_by_cr)
			at++;
		if (at < file->count)
			mg_findings_add(
				findings,
				(struct mg_finding){
					MG_PLUGSTACK_INVALID, verdict,
					.text = mg_format(pool, "%s:%zu: Slurm misreads %s",
							  file->path, at + 1,
							  marked ? "a byte-order mark"
								 : "Windows line ends (CRLF)"),
					.fix = "convert the file with dos2unix" });
	}
}
