// SPDX-License-Identifier: GPL-2.0-or-later
/* What one node knows about a launch, and how that travels to srun. Text that is absent is NULL. */
#ifndef MPIGUARD_FACTS_H
#define MPIGUARD_FACTS_H

#include "mpiguard/text.h"

enum mg_state {
	MG_UNCHECKED,
	MG_GOOD,
	MG_BAD,	  /* certain to fail */
	MG_UNSURE /* looks wrong, but the check cannot see all that matters */
};

enum mg_program_kind {
	MG_PROGRAM_UNKNOWN, /* a script, an interpreter, a static or unreadable file */
	MG_PROGRAM_ABSENT,
	MG_PROGRAM_PLAIN, /* links no MPI */
	MG_PROGRAM_MPI
};

/* The one family that the rules ask for by name. */
#define MG_INTEL_MPI "Intel MPI"

/* Enumerations and booleans are ints, so that one table can describe every field. */
struct mg_facts {
	const char *node;
	int complete;	/* the whole report arrived */
	int has_plugin; /* the node's slurmstepd loads mpiguard, and so would honour a refusal */

	/* Slurm's side. */
	const char *slurm_types; /* its MPI plugins, separated by spaces */
	int pmix;		 /* enum mg_state */
	const char *pmix_path;
	const char *pmix_version;
	const char *pmix_error;

	/* The program. */
	int kind; /* enum mg_program_kind */
	const char *program;
	const char *missing; /* what the loader cannot find, separated by commas */
	int guessed;	     /* the MPI would be loaded at run time, and may never be */
	int calls_init;

	/* Its MPI library. */
	const char *family;
	const char *version;
	const char *library;
	const char *speaks;  /* --mpi types that work, best first, separated by spaces */
	const char *rejects; /* --mpi types and launcher protocols that are certain not to */
	const char *incomplete;
	const char *pmi_library; /* what I_MPI_PMI_LIBRARY must be for pmi2, where it is needed */
	int pmi_shim;		 /* the user's I_MPI_PMI_LIBRARY speaks PMIx, whatever its name */
	const char *client_path; /* its PMIx client */
	const char *client_version;
	const char *client_psec;
	const char *client_gds;

	/* The launcher's needs. */
	int daemon; /* enum mg_state */
	const char *daemon_error;
	int callback; /* enum mg_state */
	const char *callback_error;

	/* A real connection from the PMIx client to a server from Slurm's libpmix. */
	int handshake; /* enum mg_state */
	const char *handshake_error;
};

/* How a report ends. */
#define MG_REPORT_END " complete true\n"

/* A report with a longer value counts as damaged. */
#define MG_REPORT_VALUE_LIMIT 16000

/* The report of the node at `position` in its step, in lines that Slurm keeps whole. */
const char *mg_report_write(struct mg_pool *pool, const struct mg_facts *facts, size_t position);

/*
 * Reads the interleaved reports in `text` into `count` zeroed entries. Keys of other versions are
 * skipped. Returns the first line that belongs to no report, which is often an error, or NULL.
 */
const char *mg_reports_read(struct mg_pool *pool, const char *text, struct mg_facts *nodes,
			    size_t count);

/* One JSON object. */
const char *mg_facts_json(struct mg_pool *pool, const struct mg_facts *facts);
/* "Open MPI 5.0.7", or as much of it as is known. */
const char *mg_facts_mpi(struct mg_pool *pool, const struct mg_facts *facts);

#endif
