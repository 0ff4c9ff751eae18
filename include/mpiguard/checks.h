// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A check is a file in src/checks/, with its probe, its rule and its message. The probe runs on a
 * node and fills in facts. The rule is pure, and turns facts into a fault.
 */
#pragma once

#include "mpiguard/decide.h"
#include "mpiguard/probe.h"

/* In the order of their probes and of their messages. */
#define MG_CHECKS(X)                                                                               \
	X(nested_launcher)                                                                         \
	X(spawn_needs_mpirun)                                                                      \
	X(step_blocked)                                                                            \
	X(variable_missing)                                                                        \
	X(pmix_missing)                                                                            \
	X(slurmd_stale)                                                                            \
	X(daemon_missing)                                                                          \
	X(callback_unresolved)                                                                     \
	X(program_missing)                                                                         \
	X(library_missing)                                                                         \
	X(component_missing)                                                                       \
	X(pmi_mismatch)                                                                            \
	X(type_not_known)                                                                          \
	X(pmi_unreliable)                                                                          \
	X(pmi_unavailable)                                                                         \
	X(pmi_library_mismatch)                                                                    \
	X(launcher_mismatch)                                                                       \
	X(programs_differ)                                                                         \
	X(mpi_twice)                                                                               \
	X(pmi_cut_off)                                                                             \
	X(serial_build)                                                                            \
	X(slurm_dir_full)                                                                          \
	X(session_dir_full)                                                                        \
	X(shared_memory_full)                                                                      \
	X(folder_missing)                                                                          \
	X(file_truncated)                                                                          \
	X(symbol_missing)                                                                          \
	X(cpu_too_old)                                                                             \
	X(pmi_library_missing)                                                                     \
	X(transport_missing)                                                                       \
	X(rdma_unusable)                                                                           \
	X(memlock_low)                                                                             \
	X(launcher_unreached)                                                                      \
	X(mpi_mixed)                                                                               \
	X(mpi_patch_level)                                                                         \
	X(builds_differ)                                                                           \
	X(settings_differ)                                                                         \
	X(peer_unreached)                                                                          \
	X(address_duplicate)                                                                       \
	X(launcher_no_slurm)                                                                       \
	X(host_unresolved)                                                                         \
	X(host_unreachable)                                                                        \
	X(login_refused)                                                                           \
	X(check_incomplete)

/* What a probe may look at. */
struct mg_scene {
	const struct mg_request *request;
	const struct mg_env *env; /* the program's */
	/* For the probe of a node. */
	const struct mg_env *step_env; /* Slurm's, and a daemon's */
	double seconds;		       /* that it may take, and still report in time */
	/* For the probe of a program. */
	const struct mg_chain *chain;
	const struct mg_loaded *loaded;
	const struct mg_env *settings; /* `env`, with what the MPI's files set beneath it */
};

/* What a rule may look at. */
struct mg_case {
	struct mg_pool *pool;
	const struct mg_launch *launch;
	const struct mg_policy *policy;
	const struct mg_survey *survey;
	struct mg_decision *decision; /* so far */
	const char *type;	      /* the step's, if it is ours to judge */
	bool mpi_lost;		      /* some node cannot load the MPI library itself */
	const struct mg_facts *node;  /* for a rule about the launch, this host */
	bool own_host;		      /* srun's, which need not be one of the step's */
	/* The rule is asked once more for each cause, when these are known. */
	const char *range;		/* all the nodes that have this cause */
	const struct mg_facts *healthy; /* a node that does not have it, or NULL */
	bool nodes_differ;		/* another node with the same program is healthy */
	bool others_will_do;		/* the job would be better off on other nodes */
};

enum mg_certainty {
	MG_DOUBTFUL,	   /* it may well be harmless */
	MG_POSSIBLE,	   /* it is probably harmless, and the running step can show if it is not */
	MG_SUSPECTED_HANG, /* it may stop the launch, and then no task would fail to show it */
	MG_SUSPECTED,	   /* it may stop the launch */
	MG_CERTAIN_FAULT   /* the launch will fail, or run wrong */
};

struct mg_fault {
	const char *cause; /* NULL if all is well */
	enum mg_certainty certainty;
	const char *fix;
	/* A rule about one node may give these. The judge weighs them against the launch. */
	const char *instead; /* what a healthy node has, if that is worth showing */
	const char *file;    /* as in a finding */
	bool task_may_cure;  /* by its own environment */
	bool hangs_silently;
	bool with_any_mpi;     /* a script that loads another MPI does not cure it */
	bool may_be_elsewhere; /* than on the nodes that show it */
	/* A rule about the launch may give these, as in a finding. */
	const char *nodes;
	struct mg_list details;
	bool some_nodes, few_nodes;
};

enum mg_subject {
	MG_ABOUT_LAUNCH, /* the rule is asked once; the others are asked for each node */
	MG_ABOUT_NODE,	 /* nothing that a script or another plugin does to a task can cure it */
	MG_ABOUT_TASK,
	MG_ABOUT_RANKS /* it does not matter on a node that runs only a daemon */
};

struct mg_checker {
	struct mg_fault (*rule)(const struct mg_case *c);
	enum mg_finding_kind kind;
	enum mg_subject subject;
	bool needs_no_report; /* the rule is about why a node sent none */
	void (*probe_program)(struct mg_facts *facts, const struct mg_scene *scene);
	void (*probe_node)(struct mg_facts *facts, const struct mg_scene *scene);
};

#define MG_DECLARE_CHECK(name) extern const struct mg_checker mg_check_##name;
MG_CHECKS(MG_DECLARE_CHECK)
/* Ends with NULL. */
extern const struct mg_checker *const mg_checks[];

/* A node of a heterogeneous job looks only at its component's program. Elsewhere this is "". */
const char *mg_own_program(const struct mg_launch *launch, const struct mg_facts *node);
