// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/admin.h"

#include <fnmatch.h>
#include <string.h>

#define DROP_IN "mpiguard.conf"

static void add(struct mg_rewrites *rewrites, const char *path, const char *before,
		const char *after)
{
	if (before != after && !mg_equal(before, after))
		MG_APPEND(rewrites->pool, rewrites, (struct mg_rewrite){ path, before, after });
}

/* A drop-in that holds nothing but our line is removed with it, unless the new line goes there. */
static bool is_removed(const struct mg_stack_file *file, const struct mg_stack_file *target)
{
	return file != target && file->count > 0 && file->our_lines == file->count &&
	       mg_equal(mg_basename(file->path), DROP_IN);
}

static bool includes_removed_file(const struct mg_stack *stack, const struct mg_stack_line *line,
				  const struct mg_stack_file *target)
{
	for (size_t i = 0; line->kind == MG_LINE_INCLUDE && i < stack->count; i++)
		if (is_removed(&stack->items[i], target) &&
		    mg_equal(stack->items[i].path, line->path))
			return true;
	return false;
}

/* The file's text without our lines. In the target, `line` takes the place of the first. */
static const char *rewritten(struct mg_pool *pool, const struct mg_stack *stack,
			     const struct mg_stack_file *file, const struct mg_stack_file *target,
			     const char *line)
{
	struct mg_buffer text = { .pool = pool };
	bool placed = file != target;

	if (!file->text || is_removed(file, target))
		return NULL;
	MG_EACH (old, file) {
		const char *comment = strchr(old->text, '#');

		if (mg_line_is_ours(old) && !placed)
			mg_append(&text, "%s%s%s", line, comment ? " " : "", mg_or(comment, "\n"));
		else if (mg_line_is_ours(old))
			mg_append(&text, "%s", mg_or(comment, ""));
		else if (!includes_removed_file(stack, old, target))
			mg_append(&text, "%s", old->text);
		placed |= mg_line_is_ours(old);
	}
	return mg_buffer_text(&text);
}

/* A path for our drop-in that exactly one include would read, or NULL. */
static const char *included_drop_in(struct mg_pool *pool, const struct mg_stack *stack)
{
	struct mg_list patterns = { .pool = pool };

	MG_EACH (file, stack)
		for (size_t i = 0; i < file->count * file->times_read; i++)
			if (file->items[i % file->count].kind == MG_LINE_INCLUDE)
				mg_list_add(&patterns, file->items[i % file->count].path);
	for (size_t i = 0; i < patterns.count; i++) {
		const char *path = mg_path_in(pool, mg_dirname(pool, patterns.items[i]), DROP_IN);
		size_t readers = 0;

		MG_EACH_TEXT (pattern, patterns)
			readers += fnmatch(pattern, path, FNM_PATHNAME) == 0;
		if (readers == 1 && !strpbrk(path, "*?["))
			return path;
		if (readers > 1)
			return stack->items[0].path;
	}
	return NULL;
}

/* The text that a file will have once the rewrites so far are made. */
static const char *text_of(const struct mg_rewrites *rewrites, const struct mg_stack *stack,
			   const char *path)
{
	for (size_t i = rewrites->count; i-- > 0;)
		if (mg_equal(rewrites->items[i].path, path))
			return rewrites->items[i].after;
	for (size_t i = 0; i < stack->count; i++)
		if (mg_equal(stack->items[i].path, path))
			return stack->items[i].text;
	return NULL;
}

static void append(struct mg_rewrites *rewrites, const struct mg_stack *stack, const char *path,
		   const char *line)
{
	const char *text = text_of(rewrites, stack, path);
	const char *line_end = !mg_is_set(text) || mg_ends(text, "\n") ? "" : "\n";

	add(rewrites, path, text,
	    mg_format(rewrites->pool, "%s%s%s\n", mg_or(text, ""), line_end, line));
}

/* A new include names our file alone: a glob could match files that nobody meant to load. */
static void add_new_line(struct mg_rewrites *rewrites, const struct mg_stack *stack,
			 const char *line, bool one_file)
{
	struct mg_pool *pool = rewrites->pool;
	const char *top = stack->items[0].path;
	const char *path =
		one_file || strpbrk(top, " \t#*?[") ? top : included_drop_in(pool, stack);

	if (path) {
		append(rewrites, stack, path, line);
		return;
	}
	path = mg_format(pool, "%s.d/" DROP_IN, top);
	append(rewrites, stack, path, line);
	append(rewrites, stack, top, mg_format(pool, "include %s", path));
}

struct mg_rewrites mg_stack_rewrite(struct mg_pool *pool, const struct mg_stack *stack,
				    const char *line, bool one_file)
{
	struct mg_rewrites rewrites = { .pool = pool };
	const struct mg_stack_file *target = NULL;

	for (size_t i = 0; line && !target && i < (one_file ? 1 : stack->count); i++)
		if (stack->items[i].our_lines > 0 && stack->items[i].times_read == 1)
			target = &stack->items[i];
	for (size_t i = 0; i < stack->count; i++)
		add(&rewrites, stack->items[i].path, stack->items[i].text,
		    rewritten(pool, stack, &stack->items[i], target, line));
	if (line && !target)
		add_new_line(&rewrites, stack, line, one_file);
	return rewrites;
}
