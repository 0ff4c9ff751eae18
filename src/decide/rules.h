// SPDX-License-Identifier: GPL-2.0-or-later
/* A rule looks at one node. judge.c gathers the nodes that have the same cause into one finding. */
#pragma once

#include "mpiguard/decide.h"

struct mg_case {
	struct mg_pool *pool;
	const struct mg_launch *launch;
	const char *type; /* the step's, if it is ours to judge */
	const struct mg_facts *node;
	bool own_host; /* srun's, which need not be one of the step's */
	bool mpi_lost; /* some node cannot load the MPI library itself */
	const struct mg_policy *policy;
	const char *range; /* all the nodes with this cause, once they are known */
};

struct mg_fault {
	const char *cause; /* NULL if the node is healthy */
	bool certain;	   /* to fail, or to run wrong */
	const char *fix;
	const char *instead; /* what a healthy node has, if that is worth showing */
	bool escapable;	     /* the task's own environment may cure it */
};

struct mg_rule {
	enum mg_finding_kind kind;
	struct mg_fault (*find)(const struct mg_case *c);
	bool about_ranks;  /* does not matter on a node that runs only a daemon */
	bool outside_task; /* nothing that another plugin does to the task can cure it */
};

/* These end with a zeroed row. The first rule is about Slurm's PMIx. */
extern const struct mg_rule mg_rules[];
extern const struct mg_rule mg_no_report_rules[];

/*
 * mixed.c: the one rule that compares nodes with each other. Fills in all of the finding but its
 * verdict, or leaves its text NULL, and tells whether it is certain.
 */
bool mg_find_mixture(struct mg_finding *finding, const struct mg_launch *launch,
		     const struct mg_facts *nodes, size_t count);
