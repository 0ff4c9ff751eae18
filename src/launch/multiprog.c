// SPDX-License-Identifier: GPL-2.0-or-later
/* A line of srun's --multi-prog file is a list of ranks and a command. srun reports its errors. */
#include "mpiguard/read.h"

#include <string.h>

#define BLANKS " \t\r\v\f"

/* Quotes and backslashes keep a word together. %t and %o give each task its own words. */
static struct mg_list split(struct mg_pool *pool, const char *line, bool *by_rank)
{
	struct mg_list words = { .pool = pool };

	while (*(line += strspn(line, BLANKS))) {
		struct mg_buffer word = { .pool = pool };

		for (bool quoted = false; *line && (quoted || !strchr(BLANKS, *line)); line++) {
			*by_rank |= !quoted && *line == '%';
			if (*line == '\'')
				quoted = !quoted;
			else
				mg_append_bytes(&word, line += !quoted && *line == '\\' && line[1],
						1);
		}
		mg_list_add(&words, mg_buffer_text(&word));
	}
	return words;
}

static const char *join_lines(struct mg_pool *pool, const char *text)
{
	struct mg_buffer joined = { .pool = pool };

	for (const char *end; (end = strstr(text, "\\\n")); text = end + 2)
		mg_append_bytes(&joined, text, (size_t)(end - text));
	mg_append_bytes(&joined, text, strlen(text));
	return mg_buffer_text(&joined);
}

void mg_read_multi_prog_text(struct mg_launch *launch, const char *text)
{
	struct mg_pool *pool = launch->env.pool;
	struct mg_groups commands = { .pool = pool };
	bool by_rank = false;

	launch->programs.count = 0;
	MG_EACH_TEXT (line, mg_split(pool, join_lines(pool, text), "\n")) {
		bool is_comment = line[strspn(line, BLANKS)] == '#';
		struct mg_list words = split(pool, is_comment ? "" : line, &by_rank);
		size_t known = commands.count;

		if (words.count < 2)
			continue;
		words.items[0] = "";
		mg_groups_add(&commands, mg_join(&words, "\n"), "", NULL);
		if (commands.count == known)
			continue;
		/* srun adds the words that follow the file's name to each line. */
		if (launch->srun.command)
			mg_list_extend(&words, launch->srun.command + 1);
		MG_APPEND(pool, &launch->programs,
			  (struct mg_program){ words.items + 1, .dir = launch->srun.chdir });
	}
	if (by_rank)
		launch->hidden = MG_SKIP_FARM;
	else if (commands.count == 0)
		launch->hidden = MG_SKIP_HIDDEN_PROGRAM;
}

void mg_read_multi_prog(struct mg_launch *launch)
{
	const char *path = *launch->srun.command;
	const char *text = mg_is_stream(path) ? NULL
					      : mg_read_file(launch->env.pool, path,
							     MG_MULTI_PROG_LIMIT, NULL);

	mg_read_multi_prog_text(launch, mg_or(text, ""));
}
