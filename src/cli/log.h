// SPDX-License-Identifier: GPL-2.0-or-later
/* The plugin's log lines, read back. Anyone may have written them. */
#pragma once

#include "mpiguard/decision.h"

#include <time.h>

#define LOG_MOST_FINDINGS 64
#define LOG_MOST_NODES 20000

struct log_finding {
	enum mg_finding_kind kind;
	const char *nodes; /* that are broken or suspect, as plain names or ranges, or NULL */
	bool broken;
	const char *file; /* may be "" */
};

/* A value that is absent is "". */
struct log_line {
	const char *stamp; /* from where syslog's time would be */
	const char *event, *action, *enforce, *job, *step, *user, *program, *change;
	struct log_finding findings[LOG_MOST_FINDINGS];
	size_t finding_count;
	bool doubtful; /* a finding or its nodes were not accepted */
};

/* Is `text`, without its newline, a line of the plugin? It is overwritten to hold the values. */
bool log_parse(char *text, struct log_line *line);

/* How many nodes `range` names. 0 if it is not plain, or names more than LOG_MOST_NODES. */
size_t log_count_nodes(const char *range);

/* log_time.c: both give 0 for a text that they do not understand. */

/* The time at the start of a text, in ISO 8601's form or syslog's traditional one. */
time_t log_time(const char *text, time_t now);
/* A date, a date and a time, or an age such as 7d. */
time_t log_since(const char *text, time_t now);
