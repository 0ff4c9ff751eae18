// SPDX-License-Identifier: GPL-2.0-or-later
#include "supervisor.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

/* How often children that were left to end by themselves are reaped. */
#define REAP_SECONDS 1.0

void mg_command(enum mg_command command, const char *value)
{
	(void)printf("%s%s%c", mg_command_words[command], mg_or(value, ""), '\0');
}

void mg_command_busy(double seconds)
{
	(void)printf("%s%.3f%c", mg_command_words[MG_DO_WAIT], seconds > 0 ? seconds : 0, '\0');
	(void)fflush(stdout);
}

void mg_command_edits(enum mg_command command, const struct mg_env *env, const char *names)
{
	MG_EACH (v, env)
		if (mg_variable_changed(v) && mg_among(v->name, names) && !env->pool->failed)
			mg_command(command,
				   v->value ? mg_format(env->pool, "%s=%s", v->name, v->value)
					    : v->name);
}

struct event mg_next_event(struct mg_pool *pool)
{
	struct event event = { .values = mg_env_from(pool, NULL),
			       .arguments.pool = pool,
			       .words.pool = pool };
	struct mg_list variables = { .pool = pool };
	char *word = NULL;
	size_t size = 0;

	(void)fflush(stdout);
	while (!event.arrived && getdelim(&word, &size, '\0', stdin) > 0) {
		const char *text = mg_strdup(pool, word);
		struct mg_list *list = mg_starts(text, "variable=")   ? &variables
				       : mg_starts(text, "argument=") ? &event.arguments
				       : mg_starts(text, "word=")     ? &event.words
								      : NULL;

		if (list)
			mg_list_add(list, mg_after(text, "="));
		else
			mg_env_put(&event.values, text);
		event.arrived = mg_equal(text, MG_END_OF_EVENT);
	}
	free(word);
	event.env = mg_env_from(pool, mg_items(variables));
	return event;
}

const char *mg_ask_plugin(struct mg_pool *pool, enum mg_command question, const char *value)
{
	struct event answer;

	mg_command(question, value);
	answer = mg_next_event(pool);
	return mg_env_first(&answer.values, "answer");
}

/* srun says nothing more after the step's event, so all that can be read is the end. */
bool mg_srun_is_exiting(int other, double deadline)
{
	struct pollfd files[] = { { STDIN_FILENO, POLLIN }, { other, POLLIN } };

	(void)fflush(stdout);
	do {
		double left = MAX(deadline - mg_now(), 0);

		mg_children_reap();
		if (poll(files, MG_COUNT(files), (int)(MIN(left, REAP_SECONDS) * 1000) + 1) > 0)
			break;
	} while (mg_now() < deadline);
	return files[0].revents;
}
