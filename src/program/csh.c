// SPDX-License-Identifier: GPL-2.0-or-later
/* Rewrites a script for csh or tcsh, line by line, so that it can be read like one for sh. */
#include "mpiguard/resolve.h"

#include <regex.h>
#include <string.h>

#define START "^[ \t]*"

/* Each that matches is applied in turn. In a replacement, @1 and @2 stand for the groups. */
static const char *const rewrites[][2] = {
	{ "^(.*)\\$\\{?argv(\\[\\*]|\\[1-]|:q)*\\}?( .*|\".*)?$", "@1$@ @3" },
	{ "^(.*)\\$argv\\[([1-9])](.*)$", "@1$@2@3" },
	{ "^(.*\\$\\*):q(.*)$", "@1@2" },
	{ "^(.*)setenv +([A-Za-z_0-9]+) *(.*)$", "@1export @2=@3" },
	{ "^(.*)unsetenv (.*)$", "@1unset @2" },
	{ "^(|.*[ \t;])set +([A-Za-z_0-9]+) *= *(.*)$", "@1@2=@3" },
	{ START "@ +([A-Za-z_0-9]+) *[-+]?= *(.*)$", "@1=$((@2))" },
	{ START "else +if *\\((.*)\\) *then", "elif [[ @1 ]]; then" },
	{ START "if *\\((.*)\\) *then", "if [[ @1 ]]; then" },
	{ START "if *\\(([^)]*)\\)(.*)$", "[[ @1 ]] && @2" },
	{ START "foreach +([^ (]+) *\\((.*)\\)", "for @1 in @2; do" },
	{ START "while *\\((.*)\\)", "while [[ @1 ]]; do" },
	{ START "switch *\\( *(.*)\\)", "case @1 in" },
	{ START "(case .*|default):", ";; x)" },
	{ START "breaksw", ":" },
	{ START "endsw", "esac" },
	{ START "endif", "fi" },
	{ START "end[ \t]*$", "done" },
	/* A jump can make a loop, so its line is made unreadable. */
	{ "^[^#]*goto ", ")" },
};

static const char *rewritten(struct mg_pool *pool, const char *line, const regex_t *pattern,
			     const char *replacement)
{
	struct mg_buffer text = { .pool = pool };
	regmatch_t groups[4];

	if (regexec(pattern, line, MG_COUNT(groups), groups, 0) != 0)
		return line;
	for (const char *at = replacement; *at; at++) {
		const regmatch_t *group =
			*at == '@' && strspn(at + 1, "123") > 0 ? &groups[*++at - '0'] : NULL;

		if (!group)
			mg_append_bytes(&text, at, 1);
		else if (group->rm_so >= 0)
			mg_append_bytes(&text, line + group->rm_so,
					(size_t)(group->rm_eo - group->rm_so));
	}
	return mg_buffer_text(&text);
}

const char *mg_csh_as_sh(struct mg_pool *pool, const char *source)
{
	struct mg_list lines = { .pool = pool };
	regex_t pattern;

	for (const char *line = source; line; line = mg_after(line, "\n"))
		mg_list_add(&lines, mg_before(pool, line, "\n"));
	for (size_t i = 0; i < MG_COUNT(rewrites); i++) {
		if (regcomp(&pattern, rewrites[i][0], REG_EXTENDED) != 0)
			return NULL;
		for (size_t n = 0; n < lines.count; n++)
			lines.items[n] = rewritten(pool, lines.items[n], &pattern, rewrites[i][1]);
		regfree(&pattern);
	}
	return mg_join(&lines, "\n");
}
