// SPDX-License-Identifier: GPL-2.0-or-later
/* The plugin's log lines, read back. Anyone may have written them. */
#pragma once

#include "mpiguard/decision.h"

#define LOG_MOST_FINDINGS 64
#define LOG_MOST_NODES 20000

struct log_finding {
	const char *name;   /* one of mg_finding_names */
	const char *broken; /* plain node names or ranges, or NULL */
};

/* A value that is absent is "". */
struct log_line {
	const char *event, *action, *enforce, *job, *step, *user, *program, *change;
	struct log_finding findings[LOG_MOST_FINDINGS];
	size_t finding_count;
	bool doubtful; /* a finding or its nodes were not accepted */
};

/* Is `text`, without its newline, a line of the plugin? It is overwritten to hold the values. */
bool log_parse(char *text, struct log_line *line);

/* How many nodes `range` names. 0 if it is not plain, or names more than LOG_MOST_NODES. */
size_t log_count_nodes(const char *range);
