// SPDX-License-Identifier: GPL-2.0-or-later
/* What is decided about a launch. docs/findings.md describes each finding by its name. */
#pragma once

#include "mpiguard/launch.h"

enum mg_finding_kind {
	MG_PMIX_MISSING,
	MG_PROGRAM_MISSING,
	MG_LIBRARY_MISSING,
	MG_DAEMON_MISSING,
	MG_COMPONENT_MISSING,
	MG_PMI_MISMATCH,
	MG_PMI_UNAVAILABLE,
	MG_PMI_LIBRARY_MISMATCH,
	MG_LAUNCHER_MISMATCH,
	MG_MPI_MIXED,
	MG_MPI_PATCH_LEVEL,
	MG_NESTED_LAUNCHER,
	MG_RANK_DIED,
	MG_HOST_UNRESOLVED,
	MG_HOST_UNREACHABLE,
	MG_HOSTFILE_INVALID,
	MG_HOSTFILE_MISREAD,
	MG_PMIX_HANDSHAKE,
	MG_CHECK_INCOMPLETE,
	MG_SETTING_INVALID,
	MG_PLUGIN_MISSING,
	MG_PLUGIN_STALE,
	MG_PLUGIN_NOT_LISTED,
	MG_PLUGIN_LISTED_TWICE,
	MG_PLUGIN_NOT_LOADED,
	MG_PLUGSTACK_INVALID,
	MG_SLURMD_STALE,
	MG_MPI_TWICE,
	MG_PMI_CUT_OFF,
	MG_SERIAL_BUILD,
	MG_SPAWN_NEEDS_MPIRUN,
	MG_STEP_BLOCKED,
	MG_DAEMONS_NOT_STARTED,
	MG_NO_SPACE,
	MG_FOLDER_MISSING,
	MG_FILE_TRUNCATED,
	MG_SYMBOL_MISSING,
	MG_CPU_TOO_OLD,
	MG_PMI_LIBRARY_MISSING,
	MG_NODE_DIFFERS,
	MG_PORT_BLOCKED,
	MG_TRANSPORT_MISSING,
	MG_ADDRESS_DUPLICATE,
	MG_LOGIN_REFUSED,
	MG_LAUNCHER_NO_SLURM,
	MG_RANKS_MISSING,
	MG_RANKS_ON_ONE_CORE,
	MG_VARIABLE_MISSING,
	MG_FINDING_KINDS
};

enum mg_verdict {
	MG_WARN,
	MG_REFUSE, /* an error */
	MG_HOLD	   /* an error that the real task may escape: shown only if it fails at start-up */
};

/* Its verdict is given when it is made, and never changes. */
struct mg_finding {
	enum mg_finding_kind kind;
	enum mg_verdict verdict;
	const char *nodes; /* a range, or NULL if it is about no node */
	const char *text;
	struct mg_list details;
	const char *fix; /* may be NULL */
	int some_nodes;	 /* other nodes of the launch do not have it */
};

/* Start one as { .pool = pool }. */
struct mg_findings {
	struct mg_pool *pool;
	struct mg_finding *items;
	size_t count;
	size_t capacity;
};

/* What srun does when a task fails at start-up. */
enum mg_watch {
	MG_WATCH_NOTHING,
	MG_WATCH_REPORT, /* shows the held findings */
	MG_WATCH_WARN,	 /* and names the task, if the others go on */
	MG_WATCH_END	 /* and ends the step, since they are waiting for it */
};

struct mg_decision {
	const char *type;	  /* the --mpi type to launch with */
	struct mg_env edits;	  /* for srun, before it reads its options */
	struct mg_env task_edits; /* for srun afterwards, and so for its tasks */
	enum mg_skip skip;	  /* why the nodes are not asked */
	enum mg_skip hidden;	  /* why they are not asked about the program */
	struct mg_findings findings;
	struct mg_findings held;
	const char *avoid; /* interfaces that Open MPI is to leave out, separated by commas */
	bool refuse;
	bool cancelled; /* the gate was, and so the launch */
	enum mg_watch watch;
	enum mg_skip remember; /* why a repeat of the launch may be skipped, if it may */
};

/* Both end with NULL. */
extern const char *const mg_finding_names[MG_FINDING_KINDS + 1];
extern const char *const mg_severities[];

void mg_findings_add(struct mg_findings *findings, struct mg_finding finding);
/* Adds a finding that names no node and has no details. */
#define MG_ADD_FINDING(findings, kind, verdict, message, remedy)                                   \
	mg_findings_add(findings,                                                                  \
			(struct mg_finding){ kind, verdict, .text = (message), .fix = (remedy) })
void mg_findings_extend(struct mg_findings *findings, const struct mg_findings *more);
bool mg_findings_have(const struct mg_findings *findings, enum mg_finding_kind kind);
bool mg_findings_have_error(const struct mg_findings *findings);
