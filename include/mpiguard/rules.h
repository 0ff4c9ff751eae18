// SPDX-License-Identifier: GPL-2.0-or-later
/* From facts to decisions. Pure: no I/O and no Slurm. */
#ifndef MPIGUARD_RULES_H
#define MPIGUARD_RULES_H

#include "mpiguard/commands.h"
#include "mpiguard/facts.h"
#include "mpiguard/finding.h"

/* What is about to be launched. */
struct mg_launch {
	const char *program; /* as the user named it */
	bool several;	     /* more than one rank */
	bool by_hand;	     /* no job is being submitted, so --exclude is no fix */

	/* A launch by srun itself. */
	const char *type;	 /* NULL where no type is at stake */
	bool type_named;	 /* by the user */
	bool type_guessed;	 /* chosen for a program that may not use MPI at all */
	const char *pmi_library; /* the user's I_MPI_PMI_LIBRARY */

	/* A launch by mpirun. */
	const struct mg_launcher *launcher;
	const char *launcher_version;
	bool pmi_steered;     /* the user has told Intel MPI how to find its launcher */
	bool maybe_idle;      /* some of the nodes may get no rank */
	const char *callback; /* the name by which Hydra's proxies reach mpirun */
};

/* choose.c */

/* "pmix" for pmix_v5, "none" for NULL, and so on. */
const char *mg_type_family(const char *type);
/*
 * The type for a program with these facts: `current` if it speaks that, else the best that this
 * Slurm has and can load. NULL if there is none, or the program's MPI is not known.
 */
const char *mg_choose_type(struct mg_pool *pool, const struct mg_facts *facts, const char *current,
			   const char *pmi_library);
/* The type that an I_MPI_PMI_LIBRARY value belongs to, or NULL. */
const char *mg_type_of_pmi_library(const struct mg_facts *facts, const char *path);

/* judge.c */

/* Adds one finding for each cause, with its nodes as a range. Skips incomplete reports. */
void mg_judge(struct mg_findings *findings, const struct mg_launch *launch,
	      const struct mg_facts *nodes, size_t count);
/* Adds one warning for the nodes among `names` that sent no report. `names` may be empty. */
void mg_judge_silence(struct mg_findings *findings, const struct mg_list *names,
		      const struct mg_facts *nodes, size_t count, const char *why);
/* Warns of `srun -n N mpirun ...`. */
void mg_judge_nesting(struct mg_findings *findings, const char *const *command, unsigned tasks);

#endif
