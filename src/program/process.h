// SPDX-License-Identifier: GPL-2.0-or-later
/* A job's processes. They are only read from /proc, by their owner: no signal and no ptrace. */
#pragma once

#include "mpiguard/probe.h"

struct process {
	const char *dir;
	struct mg_env env;
	struct mg_loaded loaded;
	struct mg_facts facts;
	bool is_rank; /* it has loaded MPI; the others are mpirun's daemons */
	bool listens;
	bool uses_rdma;
	bool has_pmix; /* a connection to its PMIx server */
	enum mg_activity activity;
};

struct processes {
	struct process *items;
	size_t count, capacity;
};

/* activity.c */

/* The rest of the line after `key` in the process's status. */
const char *mg_proc_status(const struct process *process, const char *key);
/* Watches them for a tenth of a second. Tells whether the node's connections kept failing. */
bool mg_find_activities(struct mg_pool *pool, struct processes *processes);

/* sockets.c: notes the processes' connections in them and in the node's facts. */
void mg_inspect_sockets(struct mg_facts *facts, struct processes *processes, const char *table,
			struct mg_pool *pool);
