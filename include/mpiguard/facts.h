// SPDX-License-Identifier: GPL-2.0-or-later
/* What one node knows about one program of a launch. Text that is absent is NULL. */
#pragma once

#include "mpiguard/job.h"

#define MG_LINK_MARK "@"

enum mg_program_kind {
	MG_PROGRAM_UNKNOWN, /* a script, an interpreter, a static or unreadable file */
	MG_PROGRAM_ABSENT,
	MG_PROGRAM_PLAIN, /* links no MPI */
	MG_PROGRAM_MPI
};

/* Why a node sent no report. From MG_FAILED_NO_SSH on, the launcher could not reach it either. */
enum mg_failure {
	MG_NO_FAILURE,
	MG_FAILED_CANCELLED,
	MG_FAILED_LATE,
	MG_FAILED_ERROR,
	MG_FAILED_NO_HELPER,
	MG_FAILED_NO_SSH,
	MG_FAILED_NO_CONNECTION,
	MG_FAILED_NO_ADDRESS,
	MG_FAILED_NO_LOGIN
};

/*
 * Enumerations and booleans are ints, so that one table can describe every field. A field that ends
 * in _lacks has the bare names, such as "libpmix", of the libraries that the text before it is
 * about.
 */
struct mg_facts {
	const char *node;
	int complete;	/* the whole report arrived */
	int has_plugin; /* the node's slurmstepd loads mpiguard, and so would honour a refusal */
	int failure;	/* enum mg_failure */
	const char *failure_text;
	const char *release; /* of the helper */

	/* Slurm's side. */
	const char *slurm_types; /* its MPI plugins, separated by spaces */
	int pmix;		 /* enum mg_state */
	const char *pmix_path;
	const char *pmix_version;
	const char *pmix_error;
	const char *pmix_lacks;
	int pmix_absent;	  /* Slurm has no plugin of the step's type */
	int fence_chosen;	  /* by the site's mpi.conf */
	int slurmd_stale;	  /* it started before its pmix plugin could load */
	const char *default_type; /* from slurm.conf, where srun could not tell */

	/* The program. */
	int kind;	  /* enum mg_program_kind */
	const char *name; /* as the user wrote it */
	const char *program;
	int position; /* from here to unsure, as in struct mg_chain */
	int words_read;
	const char *sources;   /* separated by newlines; MG_LINK_MARK is before a link itself */
	const char *variables; /* separated by spaces */
	const char *chain;     /* separated by newlines */
	int stop;	       /* enum mg_stop */
	const char *stop_place;
	int unsure;
	int doubted;	     /* the program is known, and `stop` says why it may not be one job */
	const char *cut_off; /* what keeps the launcher's PMI from it */
	int cut_off_by_option;
	int partial; /* its faults may not matter: it may not run here, or get its files in time */
	const char *second_program; /* what another program of the launch uses, if that differs */
	const char *second_mpi;	    /* in the same process */
	const char *mpi_build;	    /* beside a program without MPI */
	int spawns;
	const char *missing;	   /* what the loader cannot find, separated by commas */
	const char *program_lacks; /* one for each of those */
	int guessed;		   /* the MPI would be loaded at run time, and may never be */
	int calls_init;
	int may_call_init; /* weaker evidence, such as a call in one of its libraries */

	/* Its MPI library. */
	const char *family;
	const char *version;
	const char *library;
	const char *mpirun;  /* the one that came with it */
	const char *speaks;  /* --mpi types that work, best first, separated by spaces */
	const char *rejects; /* --mpi types and launcher protocols that are certain not to */
	int needs_type;
	const char *incomplete;
	const char *component_lacks;
	const char *pmi_library;   /* what I_MPI_PMI_LIBRARY must be for pmi2, where it is needed */
	const char *pmi2_settings; /* NAME=VALUE between spaces, which it needs under that type */
	const char *pmi2_fault;	   /* how it can fail under that type, where nothing cures it */
	const char *own_pmi_library; /* what the user has set it to, if this MPI reads it */
	int pmi_shim;		     /* that library uses PMIx, whatever its name */
	const char *client_path;     /* its PMIx client */
	const char *client_version;
	const char *client_psec;
	const char *client_gds;

	/* Its files. */
	const char *build;     /* tells one build of the program from another */
	const char *truncated; /* the path of one that is */
	const char *undefined; /* the first symbol that nothing defines, and what needs it */
	const char *cpu_error;
	int pmi_library_absent;

	/* Folders without room, or that are absent. */
	const char *slurm_folder_full;
	const char *session_folder_full;
	const char *shared_memory_full;
	const char *folder_absent;

	/* The network. */
	const char *settings; /* what the MPI's own files set, as NAME=VALUE between spaces */
	const char *libfabric;
	const char *libucp;
	const char *transport_error;
	const char *addresses; /* INTERFACE=ADDRESS between spaces, for those that MPI may use */
	int interfaces_chosen; /* by a setting, or perhaps by the program or an unread file */
	int tcp_port;	       /* one in the range of its ranks; 0 if the node has an RDMA device */
	const char *peer;      /* the next node of the ring */
	int peer_reached;      /* enum mg_state */
	int launcher_reached;  /* enum mg_state */

	/* A running job, for `mpiguard why`. */
	const char *worlds;	/* a record of facts for each launch that has ranks here */
	const char *unanswered; /* ADDRESS:PORT between spaces */
	const char *world;	/* the rest is for one of those */
	const char *step;
	const char *offered; /* its --mpi type, or its launcher's protocol */
	int size;
	const char *ranks;    /* those that have loaded MPI, separated by spaces */
	const char *stopped;  /* likewise */
	int expected;	      /* how many srun gave this node */
	const char *one_core; /* that all of them share */

	/* The launcher's needs. */
	int daemon; /* enum mg_state */
	const char *daemon_error;
	const char *daemon_lacks;
	int callback; /* enum mg_state */
	const char *callback_error;

	/* A real connection from the PMIx client to a server from Slurm's libpmix. */
	int handshake; /* enum mg_state */
	const char *handshake_error;
};

/* For one node, so that they fit in a report. */
#define MG_MOST_WORLDS 8

/* All the facts of one launch. */
struct mg_survey {
	struct mg_facts here; /* of the host where srun or the command runs */
	struct mg_facts *nodes;
	size_t count;
};

/* A task that failed, as its node tells srun. */
struct mg_death {
	const char *token; /* shows that it comes from this step */
	const char *node;
	int task;
	int status;  /* as from waitpid() */
	int seconds; /* since the step started there */
};

/* Does the rank pick this command's work, or does it run in a loop? */
bool mg_facts_is_farm(const struct mg_facts *facts);
/* Is there evidence that every task starts this MPI, once? */
bool mg_facts_starts_mpi(const struct mg_facts *facts);
/* Is the program certain to start its MPI? */
bool mg_facts_surely_mpi(const struct mg_facts *facts);
/* Without what holds only for the host where they were found. */
struct mg_facts mg_facts_of_program(const struct mg_facts *facts);
/* "Open MPI 5.0.7", or as much of it as is known. */
const char *mg_facts_mpi(struct mg_pool *pool, const struct mg_facts *facts);
/* Two programs of a step that load releases of one major version are left to try. */
bool mg_facts_same_major(const struct mg_facts *a, const struct mg_facts *b);
