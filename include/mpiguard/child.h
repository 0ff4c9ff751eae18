// SPDX-License-Identifier: GPL-2.0-or-later
/* The one way to run other programs: no shell, no terminal, no input, and under a deadline. */
#ifndef MPIGUARD_CHILD_H
#define MPIGUARD_CHILD_H

#include "mpiguard/text.h"

#include <signal.h>
#include <sys/types.h>

/* A child that writes more than this is given up at once. */
#define MG_OUTPUT_LIMIT ((size_t)128 << 20)

enum mg_child_end {
	MG_CHILD_FAILED, /* it could not be started, or `status` says how it failed */
	MG_CHILD_OK,
	MG_CHILD_LATE,	  /* still running at the deadline */
	MG_CHILD_FLOODED, /* wrote more than MG_OUTPUT_LIMIT */
};

struct mg_child {
	const char *const *argv; /* argv[0] is a path */
	const char *const *envp;
	/*
	 * A late child is left alone unless this is set. Killing a step whose task is stuck on a
	 * file system would drain its node.
	 */
	bool kill_if_late;
	/* Once a signal handler sets this, it is as if the deadline had come. May be NULL. */
	const volatile sig_atomic_t *cancelled;
	/* Once this text has come `last_word_count` times, the child is left to end by itself. */
	const char *last_word;
	size_t last_word_count;

	enum mg_child_end end;
	int status;		 /* as from waitpid() */
	struct mg_buffer output; /* stdout and stderr together */

	pid_t pid;
	int fd;
	size_t searched; /* how much of the output has been searched for `last_word` */
};

/* Seconds on a clock that never steps. Deadlines are points on it. */
double mg_now(void);

/* Runs the children side by side, a few dozen at a time, until all have ended or the deadline. */
void mg_children_run(struct mg_pool *pool, struct mg_child *children, size_t count,
		     double deadline);
/* Runs one child, and tells whether it exited with 0. */
bool mg_child_run(struct mg_pool *pool, struct mg_child *child, double deadline);
/* A few words on why a child did not end well, for a message. */
const char *mg_child_failure(struct mg_pool *pool, const struct mg_child *child);

#endif
