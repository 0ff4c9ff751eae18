// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * srun's side of a step. srun takes its MPI type and --external-launcher from the environment
 * before it tells a plugin anything, so a step is first planned from the bare command line, and
 * later gated, once it has nodes.
 */
#ifndef MPIGUARD_STEP_H
#define MPIGUARD_STEP_H

#include "mpiguard/gate.h"
#include "mpiguard/rules.h"

/* What the adapter knows of the process that it is loaded in. */
struct mg_context {
	const char *helper;
	const char *srun;
	const char *plugin_dir;
	const char *default_type;
	const char *const *argv;
	const char *parent; /* the executable of srun's parent, or NULL */
	const char *const *parent_argv;
	const char *const *parent_env;
	const char *memory;			/* the file that remembers passes */
	const volatile sig_atomic_t *cancelled; /* set when the user gives up during the gate */
	bool has_external_launcher;
};

struct mg_step {
	struct mg_context context;
	struct mg_settings settings;
	struct mg_env env; /* the user's, before srun changes it */
	struct mg_srun srun;
	const struct mg_launcher *launcher; /* set for an MPI daemon step */
	bool parent_is_launcher;

	const char *type;	 /* in effect */
	const char *pmi_library; /* the user's I_MPI_PMI_LIBRARY, as the program will see it */
	bool type_named;
	bool type_chosen;
	struct mg_facts here; /* srun's own host; incomplete if it was not looked at */
	struct mg_findings findings;
};

/* plan.c */

/*
 * Reads the command line and, if need be, the program. Fills in `step`, and makes in `steering` the
 * changes that srun must see when it reads its options.
 */
void mg_step_plan(struct mg_step *step, const struct mg_context *context,
		  const struct mg_settings *settings, struct mg_env *steering);
/* Undoes the steering that tasks must not inherit, and adds what they need to be told. */
void mg_step_send(const struct mg_step *step, struct mg_env *env);
/* A child that answers `request` on this host, in the environment that the tasks will have. */
struct mg_child mg_step_local_probe(const struct mg_step *step, struct mg_request request);

/* verdict.c */

/* The step as Slurm has made it. */
struct mg_placement {
	const char *job;
	const char *job_nodes; /* a range, or NULL */
	unsigned step;
	unsigned nodes;
	unsigned tasks;
	const char *const *command;
};

/* srun loads the pmix plugin too, and gives up before the gate if it cannot. This says why. */
void mg_step_judge_own_host(const struct mg_step *step, struct mg_findings *findings);
/* Runs the gate if need be, and adds to the step's findings. Returns a line to explain. */
const char *mg_step_gate(struct mg_step *step, const struct mg_placement *placement);

#endif
