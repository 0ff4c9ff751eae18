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
	const char *range;   /* all the nodes with this cause, once they are known */
	bool others_will_do; /* and that the job would be better off on other nodes */
};

struct mg_fault {
	const char *cause; /* NULL if the node is healthy */
	bool certain;	   /* to fail, or to run wrong */
	const char *fix;
	const char *instead; /* what a healthy node has, if that is worth showing */
	bool escapable;	     /* the task's own environment may cure it */
	bool may_pass;	     /* the launch may work all the same, so it is never refused */
	bool unseen;	     /* it ends in no failed task, so that holding it would say nothing */
	bool with_any_mpi;   /* a script that loads another MPI does not cure it */
	bool only_if_rare;   /* it is no fault if all nodes have it */
};

struct mg_rule {
	enum mg_finding_kind kind;
	struct mg_fault (*find)(const struct mg_case *c);
	bool about_ranks;  /* does not matter on a node that runs only a daemon */
	bool outside_task; /* nothing that another plugin does to the task can cure it */
};

/* These end with a zeroed row. The first rule is about Slurm's PMIx. */
extern const struct mg_rule mg_rules[];
/* mismatch.c */
extern const struct mg_rule mg_mismatch_rules[];
/* unreported.c */
extern const struct mg_rule mg_no_report_rules[];
/* node.c: faults of the node itself. */
extern const struct mg_rule mg_node_rules[];

#define HEALTHY ((struct mg_fault){ 0 })
#define FAULT(cause, certain, fix) ((struct mg_fault){ cause, certain, fix })
#define ESCAPABLE(cause, certain, fix) ((struct mg_fault){ cause, certain, fix, .escapable = true })
#define TEXT(...) mg_format(c->pool, __VA_ARGS__)

/* The program, as the user wrote it. */
const char *mg_case_name(const struct mg_case *c);
const char *mg_case_mpi(const struct mg_case *c);
/* The --mpi type that the program needs, of those that this Slurm has. NULL if there is none. */
const char *mg_working_type(const struct mg_case *c);
/* No job is being submitted, so --exclude is no fix. */
bool mg_case_by_hand(const struct mg_case *c);
/* The fix, and in a job how to do without the nodes, if that would help. */
const char *mg_or_exclude(const struct mg_case *c, const char *fix);

/* Does srun's --export keep this variable from the tasks? */
bool mg_leaves_behind(const struct mg_launch *launch, const char *name);

/* These compare nodes with each other. A finding's text is NULL if all is well. */

struct mg_comparison {
	struct mg_finding finding; /* all but its verdict */
	bool certain;
	bool escapable;
	bool unseen; /* as in a fault */
};

/* mixed.c */
/* A node of a heterogeneous job looks only at its component's program. Elsewhere this is "". */
const char *mg_own_program(const struct mg_launch *launch, const struct mg_facts *node);
struct mg_comparison mg_compare_mpis(const struct mg_launch *launch,
				     const struct mg_survey *survey);
struct mg_comparison mg_compare_builds(const struct mg_launch *launch,
				       const struct mg_survey *survey);
struct mg_comparison mg_compare_settings(const struct mg_launch *launch,
					 const struct mg_survey *survey);
/* network.c */
struct mg_comparison mg_compare_ports(const struct mg_launch *launch,
				      const struct mg_survey *survey);
/* Where Open MPI can safely be told to leave the interfaces out, it sets `avoid` instead. */
struct mg_comparison mg_compare_addresses(const struct mg_launch *launch,
					  const struct mg_survey *survey, const char **avoid);
