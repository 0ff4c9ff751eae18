// SPDX-License-Identifier: GPL-2.0-or-later
/* A rule looks at one node. judge.c gathers the nodes that have the same cause into one finding. */
#ifndef MPIGUARD_RULE_H
#define MPIGUARD_RULE_H

#include "mpiguard/rules.h"

struct mg_case {
	struct mg_pool *pool;
	const struct mg_launch *launch;
	const struct mg_facts *node;
	const char *range; /* all the nodes with this cause; set only for `fix` */
};

struct mg_rule {
	enum mg_finding_kind kind;
	/* What is wrong with the node, or NULL. */
	const char *(*cause)(const struct mg_case *c);
	bool (*certain)(const struct mg_case *c);
	const char *(*fix)(const struct mg_case *c);
	/* What a healthy node has instead, or NULL. Optional. */
	const char *(*elsewhere)(const struct mg_case *c);
	bool about_ranks; /* does not matter on a node that runs only a daemon */
};

extern const struct mg_rule mg_rules[];
extern const size_t mg_rule_count;

/* mixed.c: the one rule that compares nodes with each other. */
void mg_judge_mixture(struct mg_findings *findings, const struct mg_launch *launch,
		      const struct mg_facts *nodes, size_t count);

/* Is the program certain to start this MPI? */
static inline bool mg_surely_mpi(const struct mg_facts *node)
{
	return node->calls_init && !node->guessed;
}

#endif
