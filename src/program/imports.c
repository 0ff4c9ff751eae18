// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Finds the packages that Python or R source loads. An import is at the top level if it is a
 * statement of its own, outside all brackets, on a line that is not indented.
 */
#include "mpiguard/resolve.h"

#include <string.h>

#define BLANKS " \t\r\n\f"
#define R_QUIET_CALLS "suppressMessages suppressPackageStartupMessages suppressWarnings invisible"

/* Both languages end a line at CR, LF or both, and a backslash can escape any of them. */
static size_t character_length(const char *at)
{
	return *at == '\\' && at[1] ? 2U + mg_starts(at + 1, "\r\n") : 1;
}

/* Returns the text after the string that starts here. */
static const char *skip_string(const char *text, bool spans_lines)
{
	size_t quotes = text[1] == text[0] && text[2] == text[0] ? 3 : 1;
	const char *line_ends = quotes == 3 || spans_lines ? "" : "\r\n";

	for (const char *at = text + quotes;; at += character_length(at)) {
		if (strchr(line_ends, *at))
			return at;
		if (strncmp(at, text, quotes) == 0)
			return at + quotes;
	}
}

/*
 * Reads one logical line, and returns the text after it. Comments are dropped, and a string is cut
 * to its first word, which in R may be a package's name.
 */
static const char *read_line(struct mg_buffer *line, const char *at, bool strings_span_lines)
{
	for (size_t depth = 0; *at && (depth > 0 || !strchr("\r\n", *at));) {
		if (strchr("\"'`", *at)) {
			mg_append_bytes(line, at, 1 + strcspn(at + 1, BLANKS "\"'`;:,()"));
			at = skip_string(at, strings_span_lines);
		} else if (*at == '#') {
			at += strcspn(at, "\r\n");
		} else if ((*at == '\\' && strchr("\r\n", at[1])) || (*at == ';' && depth > 0)) {
			at += character_length(at);
			mg_append_bytes(line, " ", 1);
		} else {
			depth += strchr("([{", *at) != NULL;
			depth -= depth > 0 && strchr(")]}", *at);
			mg_append_bytes(line, at++, 1);
		}
	}
	return at + (*at != '\0');
}

static void add_python_import(struct mg_list *names, const char *statement)
{
	struct mg_list words = mg_split(names->pool, statement, BLANKS ",()");
	bool from = words.count > 3 && mg_equal(words.items[0], "from") &&
		    mg_equal(words.items[2], "import");

	if (!from && (words.count < 2 || !mg_equal(words.items[0], "import")))
		return;
	if (from)
		mg_list_add(names, words.items[1]);
	/* What is imported from a package may be a module too. */
	for (size_t i = from ? 3 : 1; i < words.count; i++) {
		if (mg_equal(words.items[i], "as"))
			i++;
		else if (from)
			mg_list_add(names, mg_format(names->pool, "%s%s%s", words.items[1],
						     mg_ends(words.items[1], ".") ? "" : ".",
						     words.items[i]));
		else
			mg_list_add(names, words.items[i]);
	}
}

struct mg_list mg_python_imports(struct mg_pool *pool, const char *source, bool anywhere)
{
	struct mg_list names = { .pool = pool };
	struct mg_buffer line = { .pool = pool };

	for (source += mg_bom_length(source); *source; line.length = 0) {
		bool indented = *source == ' ' || *source == '\t';
		struct mg_list statements;

		source = read_line(&line, source, false);
		if ((indented && !anywhere) || line.length == 0 || !strstr(line.data, "import"))
			continue;
		/* Everything after a colon, as in "if x: import y", is conditional. */
		statements = mg_split(pool, line.data, anywhere ? ";:" : ";");
		for (size_t i = 0; i < statements.count && !strchr(statements.items[i], ':'); i++)
			add_python_import(&names, statements.items[i]);
	}
	return names;
}

static void add_r_package(struct mg_list *names, const char *statement)
{
	struct mg_list words = mg_split(names->pool, statement, BLANKS ",()\"'");
	const char *const *word = mg_items(words);

	while (mg_among(*word, R_QUIET_CALLS))
		word++;
	if (mg_among(*word, "library require") && word[1])
		mg_list_add(names, word[1]);
}

struct mg_list mg_r_packages(struct mg_pool *pool, const char *source)
{
	struct mg_list names = { .pool = pool };

	for (source += mg_bom_length(source); *source;) {
		/* An indented line's first statement may be the body of an if. */
		size_t first = *source == ' ' || *source == '\t';
		struct mg_buffer line = { .pool = pool };
		struct mg_list statements;

		source = read_line(&line, source, true);
		statements = mg_split(pool, line.data, ";");
		for (size_t i = first; i < statements.count; i++)
			add_r_package(&names, statements.items[i]);
	}
	return names;
}
