// SPDX-License-Identifier: GPL-2.0-or-later
/* Judging a step that has started, from a look at its nodes' processes. Pure, like decide.h. */
#pragma once

#include "mpiguard/decide.h"

/* launch/worlds.c */

/* The ranks of one srun or mpirun, with facts for each MPI on each node. */
struct mg_world {
	const char *name; /* its step's number, or NULL */
	struct mg_survey survey;
};

struct mg_look {
	struct mg_pool *pool;
	struct mg_survey nodes;
	struct mg_world *items;
	size_t count, capacity;
	bool complete;	 /* every node has answered */
	size_t starting; /* tasks that have loaded no MPI */
	size_t ranks;
	size_t doing[MG_ACTIVITY_COUNT];
};

/* From the nodes' reports. With a `step`, it has only the worlds that have ranks in that. */
struct mg_look mg_look_at(struct mg_pool *pool, struct mg_survey nodes, const char *step);
/* The numbers of the ranks with that activity, on one node. */
struct mg_list mg_ranks_doing(struct mg_pool *pool, const struct mg_facts *node,
			      enum mg_activity activity);
/* "ranks 1-3,7". */
const char *mg_fold_ranks(const struct mg_list *ranks);
/* Applies a launch's rules to what the ranks have loaded. Tells whether they are one job. */
bool mg_judge_libraries(struct mg_findings *findings, const struct mg_world *world);

/* How sure a look makes us that ranks cannot go on. */
enum mg_stuck {
	MG_NOT_STUCK,
	MG_MAY_BE_STUCK,
	MG_STUCK
};

/* checks/rank_died.c */

enum mg_stuck mg_survivors_wait(const struct mg_look *look);
/* Is this a reason to look at the other ranks? */
bool mg_death_matters(const struct mg_decision *decision, const struct mg_death *death);
/* Could the held findings explain it? And is it a failure, which is enough to show them? */
bool mg_is_held_for(const struct mg_decision *decision, const struct mg_death *death);
bool mg_death_shows_held(const struct mg_decision *decision, const struct mg_death *death);
/* Adds the held findings of the task's own node that would make it end as it did. */
void mg_confirm_by_death(struct mg_findings *confirmed, const struct mg_decision *decision,
			 const struct mg_death *death);
/* Adds an error, by which the step is ended, or a warning, or nothing. */
void mg_judge_death(struct mg_findings *findings, const struct mg_decision *decision,
		    const struct mg_launch *launch, const struct mg_death *death,
		    enum mg_stuck evidence);

/* checks/confirmation.c */

bool mg_can_be_confirmed(const struct mg_finding *held);
/* Has what the finding predicted happened? `seen` receives a few words on what shows that. */
enum mg_stuck mg_confirm(const struct mg_finding *held, const struct mg_look *look,
			 const struct mg_launch *launch, const char **seen);
/* The same faults in a job that had no gate, for `why`. */
void mg_judge_connections(struct mg_findings *findings, const struct mg_look *look);

/* checks/split.c */

enum mg_split {
	MG_SPLIT_UNKNOWN,  /* no rank has started MPI yet */
	MG_SPLIT_POSSIBLE, /* one runs as a one-rank job, and no other has been seen */
	MG_SPLIT_NONE,	   /* they are one job, or a farm */
	MG_SPLIT_FOUND
};

/* Adds a finding if it has found one. */
enum mg_split mg_judge_split(struct mg_findings *findings, const struct mg_look *look,
			     enum mg_verdict verdict);

/* checks/placement.c: for `why`. */

/* `nodes` are those of its step, which may be NULL, and are where its missing ranks should be. */
void mg_judge_world(struct mg_findings *findings, const struct mg_world *world, const char *nodes);
/* How all of a job's launches use its nodes. */
void mg_judge_nodes(struct mg_findings *findings, const struct mg_look *look);
