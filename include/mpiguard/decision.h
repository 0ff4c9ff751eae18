// SPDX-License-Identifier: GPL-2.0-or-later
/* What is decided about a launch. docs/findings.md describes each finding by its name. */
#pragma once

#include "mpiguard/launch.h"

/* Whose fault a finding is, for the log. */
enum mg_blame {
	MG_BLAMES_JOB,
	MG_BLAMES_NODE,	    /* if it names a file */
	MG_BLAMES_ODD_NODE, /* if other nodes of the launch do not have it */
	MG_BLAMES_BY_FILE   /* the same, but a user can cause it too, so it takes more evidence */
};

#define MG_FINDINGS(X)                                                                             \
	X(MG_PMIX_MISSING, "pmix-missing", MG_BLAMES_NODE)                                         \
	X(MG_PROGRAM_MISSING, "program-missing", MG_BLAMES_BY_FILE)                                \
	X(MG_LIBRARY_MISSING, "library-missing", MG_BLAMES_BY_FILE)                                \
	X(MG_DAEMON_MISSING, "daemon-missing", MG_BLAMES_BY_FILE)                                  \
	X(MG_COMPONENT_MISSING, "component-missing", MG_BLAMES_BY_FILE)                            \
	X(MG_PMI_MISMATCH, "pmi-mismatch", MG_BLAMES_JOB)                                          \
	X(MG_PMI_UNAVAILABLE, "pmi-unavailable", MG_BLAMES_JOB)                                    \
	X(MG_PMI_LIBRARY_MISMATCH, "pmi-library-mismatch", MG_BLAMES_JOB)                          \
	X(MG_LAUNCHER_MISMATCH, "launcher-mismatch", MG_BLAMES_JOB)                                \
	X(MG_MPI_MIXED, "mpi-mixed", MG_BLAMES_JOB)                                                \
	X(MG_MPI_PATCH_LEVEL, "mpi-patch-level", MG_BLAMES_JOB)                                    \
	X(MG_NESTED_LAUNCHER, "nested-launcher", MG_BLAMES_JOB)                                    \
	X(MG_RANK_DIED, "rank-died", MG_BLAMES_JOB)                                                \
	X(MG_HOST_UNRESOLVED, "host-unresolved", MG_BLAMES_BY_FILE)                                \
	X(MG_HOST_UNREACHABLE, "host-unreachable", MG_BLAMES_JOB)                                  \
	X(MG_HOSTFILE_INVALID, "hostfile-invalid", MG_BLAMES_JOB)                                  \
	X(MG_HOSTFILE_MISREAD, "hostfile-misread", MG_BLAMES_JOB)                                  \
	X(MG_MPI_FAILED, "mpi-failed", MG_BLAMES_JOB)                                              \
	X(MG_NODE_SLOW, "node-slow", MG_BLAMES_JOB)                                                \
	X(MG_CHECK_INCOMPLETE, "check-incomplete", MG_BLAMES_BY_FILE)                              \
	X(MG_SETTING_INVALID, "setting-invalid", MG_BLAMES_JOB)                                    \
	X(MG_PLUGIN_MISSING, "plugin-missing", MG_BLAMES_JOB)                                      \
	X(MG_PLUGIN_STALE, "plugin-stale", MG_BLAMES_JOB)                                          \
	X(MG_PLUGIN_NOT_LISTED, "plugin-not-listed", MG_BLAMES_JOB)                                \
	X(MG_PLUGIN_LISTED_TWICE, "plugin-listed-twice", MG_BLAMES_JOB)                            \
	X(MG_PLUGIN_NOT_LOADED, "plugin-not-loaded", MG_BLAMES_JOB)                                \
	X(MG_PLUGSTACK_INVALID, "plugstack-invalid", MG_BLAMES_JOB)                                \
	X(MG_SLURMD_STALE, "slurmd-stale", MG_BLAMES_NODE)                                         \
	X(MG_MPI_TWICE, "mpi-twice", MG_BLAMES_JOB)                                                \
	X(MG_PMI_CUT_OFF, "pmi-cut-off", MG_BLAMES_JOB)                                            \
	X(MG_SERIAL_BUILD, "serial-build", MG_BLAMES_JOB)                                          \
	X(MG_SPAWN_NEEDS_MPIRUN, "spawn-needs-mpirun", MG_BLAMES_JOB)                              \
	X(MG_STEP_BLOCKED, "step-blocked", MG_BLAMES_JOB)                                          \
	X(MG_DAEMONS_NOT_STARTED, "daemons-not-started", MG_BLAMES_JOB)                            \
	X(MG_NO_SPACE, "no-space", MG_BLAMES_ODD_NODE)                                             \
	X(MG_FOLDER_MISSING, "folder-missing", MG_BLAMES_BY_FILE)                                  \
	X(MG_FILE_TRUNCATED, "file-truncated", MG_BLAMES_BY_FILE)                                  \
	X(MG_SYMBOL_MISSING, "symbol-missing", MG_BLAMES_JOB)                                      \
	X(MG_CPU_TOO_OLD, "cpu-too-old", MG_BLAMES_JOB)                                            \
	X(MG_PMI_LIBRARY_MISSING, "pmi-library-missing", MG_BLAMES_JOB)                            \
	X(MG_NODE_DIFFERS, "node-differs", MG_BLAMES_JOB)                                          \
	X(MG_PORT_BLOCKED, "port-blocked", MG_BLAMES_ODD_NODE)                                     \
	X(MG_TRANSPORT_MISSING, "transport-missing", MG_BLAMES_BY_FILE)                            \
	X(MG_RDMA_UNUSABLE, "rdma-unusable", MG_BLAMES_ODD_NODE)                                   \
	X(MG_MEMLOCK_LOW, "memlock-low", MG_BLAMES_ODD_NODE)                                       \
	X(MG_ADDRESS_DUPLICATE, "address-duplicate", MG_BLAMES_JOB)                                \
	X(MG_LOGIN_REFUSED, "login-refused", MG_BLAMES_JOB)                                        \
	X(MG_LAUNCHER_NO_SLURM, "launcher-no-slurm", MG_BLAMES_JOB)                                \
	X(MG_RANKS_MISSING, "ranks-missing", MG_BLAMES_JOB)                                        \
	X(MG_RANKS_ON_ONE_CORE, "ranks-on-one-core", MG_BLAMES_JOB)                                \
	X(MG_NODES_IDLE, "nodes-idle", MG_BLAMES_JOB)                                              \
	X(MG_LAUNCHER_MISSING, "launcher-missing", MG_BLAMES_JOB)                                  \
	X(MG_VARIABLE_MISSING, "variable-missing", MG_BLAMES_JOB)

enum mg_finding_kind {
	MG_FINDINGS(MG_ENUMERATOR) MG_FINDING_KINDS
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
	int few_nodes;	 /* and those are at least half */
	/* The one at fault, or NULL. A bare name stands for a file in the system's directories. */
	const char *file;
};

/* Start one as { .pool = pool }. */
struct mg_findings {
	struct mg_pool *pool;
	struct mg_finding *items;
	size_t count;
	size_t capacity;
};

/* What the supervisor looks for while the step starts. Any of these may be combined. */
enum mg_watch {
	MG_WATCH_HELD = 1,    /* whether a held finding comes true */
	MG_WATCH_FAILURE = 2, /* whether the others wait for a task that has failed */
	MG_WATCH_EXIT = 4,    /* or for one that has exited with 0 */
	MG_WATCH_SPLIT = 8,   /* whether the tasks are identical one-rank jobs */
	MG_WATCH_ENDS = 16    /* it may end a step that is stuck */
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
	bool cancelled;	       /* the gate was, and so the launch */
	unsigned watch;	       /* from enum mg_watch */
	enum mg_skip remember; /* why a repeat of the launch may be skipped, if it may */
};

/* Both end with NULL. */
extern const char *const mg_finding_names[MG_FINDING_KINDS + 1];
extern const char *const mg_severities[];
extern const struct mg_field mg_finding_fields[];
extern const enum mg_blame mg_finding_blames[MG_FINDING_KINDS];

/* The build makes this table from docs/findings.md. */
extern const struct mg_explanation {
	const char *cause;
	const char *fix;
} mg_explanations[MG_FINDING_KINDS];

void mg_findings_add(struct mg_findings *findings, struct mg_finding finding);
/* Adds a finding that names no node and has no details. */
#define MG_ADD_FINDING(findings, kind, verdict, message, remedy)                                   \
	mg_findings_add(findings,                                                                  \
			(struct mg_finding){ kind, verdict, .text = (message), .fix = (remedy) })
void mg_findings_extend(struct mg_findings *findings, const struct mg_findings *more);
bool mg_findings_have(const struct mg_findings *findings, enum mg_finding_kind kind);
bool mg_findings_have_error(const struct mg_findings *findings);
