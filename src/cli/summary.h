// SPDX-License-Identifier: GPL-2.0-or-later
/* The counts that `mpiguard report` makes of log lines. */
#pragma once

#include "log.h"

/* These bound the memory, whatever the logs hold. */
#define MOST_ENTRIES 20000
#define SLOTS 65521
#define RECENT 4093

/* The parts of a key: for launches, and for broken nodes. */
enum {
	USER,
	PROGRAM,
	ACTION,
	WHAT,
	PARTS
};
enum {
	FINDING,
	NODES,
	AT_FILE
};

struct entry {
	const char *key[PARTS];
	uint64_t hash;
	size_t count;
	size_t from_nodes;  /* kept apart, since these lines repeat those in `count` */
	time_t first, last; /* 0 if no line had a time */
	/* For a fault of nodes. The three texts are those of one launch that met it. */
	const char *file, *user, *program;
	bool broken; /* a launch showed that by itself, or those of several users met the fault */
};

struct table {
	struct entry items[MOST_ENTRIES];
	unsigned slots[SLOTS]; /* positions in `items`, plus one */
	size_t count;
	size_t key_bytes;
};

struct summary {
	struct mg_pool *pool;
	struct mg_pool scratch; /* for the work on one line, range or row */
	struct table ranges, nodes, refused, enforcing, relying;
	time_t now, since; /* `since` is 0 to take every line */
	size_t refusals[MG_FINDING_KINDS];
	size_t broken_count;	 /* of `nodes`, in which the broken come before the suspect */
	uint64_t recent[RECENT]; /* hashes of the faults that nodes have logged lately */
	size_t lines, doubtful, overlong, left_out, undated;
};

/* summary.c */

void summary_clear_scratch(struct summary *summary);
void summary_add(struct summary *summary, const struct log_line *line);
/* Adds the counts, the times and the evidence of `add` to `entry`. */
void summary_merge(struct entry *entry, const struct entry *add);
/* After the last line: fills `nodes` from `ranges`, and sorts the tables for printing. */
void summary_finish(struct summary *summary);

/* prometheus.c */

void summary_print_metrics(const struct summary *summary);

/* logfile.c */

/* Adds the plugin's lines in a file, or for "-" in standard input. Gives the reason if it fails. */
const char *summary_read(struct summary *summary, const char *path);
