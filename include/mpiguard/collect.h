// SPDX-License-Identifier: GPL-2.0-or-later
/* Asking the helper for facts: on this host, in a step or over ssh. And the cache of answers. */
#pragma once

#include "mpiguard/protocol.h"

struct mg_collector {
	/* One entry for each node: its facts, or its name and a failure. */
	struct mg_survey (*collect)(const struct mg_collector *collector, struct mg_request request,
				    double deadline);
	const char *helper;
	struct mg_env env;
	const volatile sig_atomic_t *cancelled; /* may be NULL */

	/* For a step. */
	const char *srun;
	const char *job;
	const char *nodes; /* a range */
	struct mg_list
		groups; /* in a heterogeneous job, which `job` leads: each one's nodes, or "" */
	const int *programs; /* each group's `only` for the request. May be NULL */
	const char *export;  /* the gated step's own, or NULL */
	const char *chdir;
	bool slingshot; /* where a step takes NIC resources unless it says otherwise */
	bool few_ports; /* so wait until the gate's srun has given its own back */

	/* For ssh. A local host is left out, and gets an entry that is zeroed but for its name. */
	struct mg_list shell; /* with a full path first */
	const struct mg_host *hosts;
	size_t host_count;
};

/* local.c */

struct mg_survey mg_collect_here(const struct mg_collector *collector, struct mg_request request,
				 double deadline);
/* Reads a finished child's reports, one for each of the names. */
struct mg_survey mg_child_reports(const struct mg_child *child, const struct mg_list *names);
/* What Slurm calls this machine, as far as can be told. */
const char *mg_node_name(const struct mg_env *env);

/* step.c: one task on each node, in a step that overlaps any other. */

struct mg_survey mg_collect_step(const struct mg_collector *collector, struct mg_request request,
				 double deadline);
/* Sets `nodes` and `groups` from a range for each group. A node that two share is asked once. */
void mg_collector_set_groups(struct mg_collector *collector, const struct mg_list *ranges);
/* An environment in which Slurm's commands take no option from a variable. */
struct mg_env mg_env_without_slurm_options(const struct mg_env *env);

/* ssh.c */

/* Tries again until the deadline while sshd is not up or the callback does not resolve. */
struct mg_survey mg_collect_ssh(const struct mg_collector *collector, struct mg_request request,
				double deadline);
/* Does ssh's configuration send this name elsewhere, so that it need not resolve? */
bool mg_ssh_redirects(const struct mg_list *shell, const struct mg_host *host,
		      const struct mg_env *env, double deadline);

/* cache.c: one private file for each user. Anything wrong with it means "not found". */

#define MG_CACHE_SECONDS 300

/* The text stored under any of the keys in the last `max_age` seconds, or NULL. */
const char *mg_cache_find(struct mg_pool *pool, const char *path, const uint64_t *keys,
			  size_t count, int64_t now, int64_t max_age);
bool mg_cache_store(const char *path, uint64_t key, const char *text, int64_t now);
/*
 * Lets one of several processes work on a key at a time. If none does, this returns a descriptor,
 * to be closed when the result is stored. Otherwise it waits for that one, and returns -1.
 */
int mg_cache_take_turn(const char *path, uint64_t key, double deadline);
/* A hash that changes when a file or a variable behind these facts does. */
uint64_t mg_sources_stamp(const struct mg_env *env, const struct mg_facts *facts);
