// SPDX-License-Identifier: GPL-2.0-or-later
/* An import is at the top level if it is a statement of its own that starts in the first column. */
#include "mpiguard/resolve.h"

#include <string.h>

/* Returns the text after the string that starts here. */
static const char *skip_string(const char *text)
{
	size_t quotes = text[1] == text[0] && text[2] == text[0] ? 3 : 1;
	const char *at = text + quotes;

	while (*at && strncmp(at, text, quotes) != 0 && (quotes == 3 || *at != '\n'))
		at += at[0] == '\\' && at[1] ? 2 : 1;
	return *at && *at != '\n' ? at + quotes : at;
}

static void add_statement(struct mg_list *names, const char *statement)
{
	struct mg_list words = mg_split(names->pool, statement, " \t\n\f,()");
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

/* Reads one logical line, without its strings and comments. Returns the text after it. */
static const char *read_line(struct mg_buffer *line, const char *at)
{
	for (size_t depth = 0; *at && (*at != '\n' || depth > 0);) {
		if (*at == '"' || *at == '\'') {
			at = skip_string(at);
			mg_append_bytes(line, "'", 1);
		} else if (*at == '#') {
			at += strcspn(at, "\n");
		} else if (*at == '\\' && at[1]) {
			at += 2;
			mg_append_bytes(line, " ", 1);
		} else {
			depth += strchr("([{", *at) != NULL;
			depth -= depth > 0 && strchr(")]}", *at);
			mg_append_bytes(line, at++, 1);
		}
	}
	return at + (*at != '\0');
}

/* Python ends a line at CR, LF or both. */
static const char *with_newlines(struct mg_pool *pool, const char *source)
{
	struct mg_buffer text = { .pool = pool };

	for (const char *end; (end = strchr(source, '\r')); source = end + 1 + (end[1] == '\n')) {
		mg_append_bytes(&text, source, (size_t)(end - source));
		mg_append_bytes(&text, "\n", 1);
	}
	mg_append_bytes(&text, source, strlen(source));
	return mg_buffer_text(&text);
}

struct mg_list mg_python_imports(struct mg_pool *pool, const char *source, bool anywhere)
{
	struct mg_list names = { .pool = pool };
	struct mg_buffer line = { .pool = pool };

	for (source = with_newlines(pool, source + mg_bom_length(source)); *source;
	     line.length = 0) {
		bool indented = *source == ' ' || *source == '\t';
		struct mg_list statements;

		source = read_line(&line, source);
		if ((indented && !anywhere) || line.length == 0 || !strstr(line.data, "import"))
			continue;
		/* After a colon, as in "if x: import y", all is conditional. */
		statements = mg_split(pool, line.data, anywhere ? ";:" : ";");
		for (size_t i = 0; i < statements.count && !strchr(statements.items[i], ':'); i++)
			add_statement(&names, statements.items[i]);
	}
	return names;
}
