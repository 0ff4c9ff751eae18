// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * `check --deep` runs a canary: a small program that opens the job's own MPI library, starts it,
 * and passes messages round a ring of one rank on each node. Link N leads from rank N to the next.
 */
#pragma once

#include "mpiguard/protocol.h"

/* What a rank is doing. It has two links, and takes them in turn. */
#define MG_STAGES(X)                                                                               \
	X(MG_STAGE_UNHEARD, "start")                                                               \
	X(MG_STAGE_WRAPPER, "start")                                                               \
	X(MG_STAGE_LOAD, "load")                                                                   \
	X(MG_STAGE_INIT, "init")                                                                   \
	X(MG_STAGE_SMALL, "small-message")                                                         \
	X(MG_STAGE_SMALL_AGAIN, "small-message")                                                   \
	X(MG_STAGE_LARGE, "large-message")                                                         \
	X(MG_STAGE_LARGE_AGAIN, "large-message")                                                   \
	X(MG_STAGE_DONE, "done")

enum mg_stage {
	MG_STAGES(MG_ENUMERATOR)
};

/* A rank sends each of these as soon as it knows it, since a failing MPI may kill the step. */
#define MG_CANARY_RANK(X)                                                                          \
	X(node, TEXT)                                                                              \
	X(addresses, TEXT) /* INTERFACE=ADDRESS for all of the node's */                           \
	X(settings, TEXT)  /* NAME=VALUE on a line for each variable that chooses a network */     \
	X(stage, NUMBER)                                                                           \
	X(late, BOOLEAN) /* it gave up at the stage's deadline */                                  \
	X(error, TEXT)                                                                             \
	X(rate, NUMBER) /* of the link that leads to it, in kB/s */

struct mg_canary_rank {
	MG_CANARY_RANK(MG_MEMBER)
	const char *output; /* all else that it printed, or NULL */
};

struct mg_canary {
	struct mg_pool *pool;
	struct mg_canary_rank *items;
	size_t count;
	const char *complaint; /* srun's first, or NULL */
	bool in_container;
};

/* Where a run went wrong. */
struct mg_canary_fault {
	enum mg_stage stage; /* MG_STAGE_DONE if it passed */
	struct mg_list nodes;
	struct mg_list links;  /* as "from A to B" */
	struct mg_list quotes; /* of the MPI's own output */
	bool late;
};

/* A change with which the canary is run again. */
struct mg_cure {
	const char *advice;	/* as the user would make it */
	struct mg_list edits;	/* NAME=VALUE to set, or NAME to unset */
	struct mg_list without; /* nodes to leave out */
};

struct mg_cures {
	struct mg_cure *items;
	size_t count, capacity;
};

/* mpi/canary.c */

extern const struct mg_field mg_canary_fields[];

/* Sends the members that are set. */
void mg_canary_report(struct mg_pool *pool, int rank, struct mg_canary_rank news);
/* Runs one rank, and tells whether it passed. */
bool mg_canary_rank(const struct mg_request *request, struct mg_env *env);

/* mpi/cures.c */

extern const char mg_network_settings[];

/* The changes that may cure this fault, the likeliest first. */
struct mg_cures mg_likely_cures(const struct mg_canary *canary, const struct mg_canary_fault *fault,
				const struct mg_facts *program);

/* checks/mpi_failed.c */

extern const char *const mg_stage_names[];

/* From srun's output, in which each line of a task starts with its number. */
struct mg_canary mg_canary_read(struct mg_pool *pool, const char *output, size_t ranks);
struct mg_canary_fault mg_canary_fault(const struct mg_canary *canary);
/* `cure` is one with which the canary passed, or NULL. `in_vain` are those with which it did not.
 */
void mg_judge_canary(struct mg_findings *findings, const struct mg_canary *canary, const char *cure,
		     const struct mg_list *in_vain);

/* launch/canary_task.c: becomes the program's wrapper, or else the rank. It returns if it cannot.
 */
void mg_canary_task(struct mg_request *request, struct mg_env *env);
