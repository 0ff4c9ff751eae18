// SPDX-License-Identifier: GPL-2.0-or-later
/* From facts and a policy to the type, the edits and the findings. Pure: no I/O and no Slurm. */
#pragma once

#include "mpiguard/mpi.h"
#include "mpiguard/protocol.h"

/* decide.c */

/*
 * srun calls this twice: for the type, before the step exists, and for the verdict. With no nodes
 * in the survey, the result tells whether to ask them.
 */
struct mg_decision mg_decide(const struct mg_launch *launch, const struct mg_survey *survey,
			     const struct mg_policy *policy);
/* Why not even this host need look at the launch. */
enum mg_skip mg_skip_here(const struct mg_launch *launch, const struct mg_policy *policy);

/* What the supervisor is to look for in the real step, from enum mg_watch. */
unsigned mg_watch_of(const struct mg_launch *launch, const struct mg_facts *here,
		     const struct mg_policy *policy, const struct mg_decision *decision);

/* judge.c: adds one finding for each cause, with its nodes as a range. */
void mg_judge(struct mg_decision *decision, const struct mg_launch *launch,
	      const struct mg_survey *survey, const struct mg_policy *policy);

/* nested.c: launches inside launches. */

/* Sets or removes a variable while srun reads its options. The tasks get the user's value back. */
void mg_set_for_srun(struct mg_decision *decision, const char *name, const char *value,
		     const char *reason);
/* For an srun inside a step. */
void mg_edit_nested(struct mg_decision *decision, const struct mg_launch *launch,
		    const struct mg_policy *policy);
/* Hides from srun those of the parent job's values on which it would fail. */
void mg_inherit_hide(struct mg_decision *decision, const struct mg_launch *launch);
/* Will this step, once it is made, hold all of the job's CPUs? */
bool mg_holds_whole_job(const struct mg_launch *launch);
/* Would it wait for ever for the CPUs of the step that it is started from? */
bool mg_waits_for_parent(const struct mg_launch *launch);
/* Adds why a launcher's srun gave up before it had a step. */
void mg_judge_unmade_step(struct mg_findings *findings, const struct mg_launch *launch);

/* recover.c */

#define MG_MOST_REQUEUES 3

struct mg_requeue {
	const char *exclude; /* the job's new ExcNodeList, or NULL if it is not to be requeued */
	const char *broken;
	const char *why_not;
};

/* A value in what `scontrol show` prints of one job or step. "" for none. */
const char *mg_slurm_field(struct mg_pool *pool, const char *text, const char *key);
/* `job` is from scontrol. `nodes` has "NAME STATE KIND..." for each node of its partition. */
struct mg_requeue mg_plan_requeue(const struct mg_findings *findings, const char *job,
				  const char *nodes);

/* type.c */

/* Has nobody named a type, at a time when one can still be given? */
bool mg_may_choose_type(const struct mg_launch *launch, const struct mg_policy *policy);
/*
 * Does the policy take this launch for one MPI job, where its user has named no type? If it cannot
 * be one, pmi=verify refuses it, and the others give it a type.
 */
bool mg_counts_as_one_job(const struct mg_launch *launch, const struct mg_facts *here,
			  const struct mg_policy *policy);
/* Gives the step its type, and the settings without which that type would not work. */
void mg_edit_type(struct mg_decision *decision, const struct mg_launch *launch,
		  const struct mg_facts *here, const struct mg_policy *policy);
/* Once the step is made: the fence that makes a pmix type of our own choice work. */
void mg_edit_fence(struct mg_env *env, const struct mg_launch *launch, const struct mg_facts *here);
/*
 * The type for a program with these facts: `current` if that works, else the best that this Slurm
 * has and can load. NULL if there is none, or the program's MPI is not known.
 */
const char *mg_choose_type(struct mg_pool *pool, const struct mg_facts *facts, const char *current);
/* The type that the user's own PMI library belongs to, or NULL. */
const char *mg_type_of_pmi_library(const struct mg_facts *facts);

/* daemons.c: the edits for the srun by which an mpirun starts its daemons. */
void mg_edit_daemons(struct mg_decision *decision, const struct mg_launch *launch);
