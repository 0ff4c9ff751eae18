// SPDX-License-Identifier: GPL-2.0-or-later
/* Asking nodes for their facts: the request, the step that carries it, and the memory of a pass. */
#ifndef MPIGUARD_GATE_H
#define MPIGUARD_GATE_H

#include "mpiguard/child.h"
#include "mpiguard/env.h"
#include "mpiguard/facts.h"

/* What the plugin in slurmstepd tells the gate's task about the daemon that started it. */
#define MG_NODE_PLUGIN_DIR "SLURM_MPIGUARD_NODE_PLUGIN_DIR"
#define MG_NODE_LIBRARY_PATH "SLURM_MPIGUARD_NODE_LIBRARY_PATH"

/* The variables that decide which program and libraries load. */
#define MG_LOADING_VARIABLES                                                                       \
	"PATH LD_* PYTHONPATH PYTHONHOME PYTHONUSERBASE OPAL_* OMPI_MCA_mca_* PMIX_INSTALL_PREFIX"

/* request.c: what `mpiguard probe` is to look at. Anything may be absent. */

struct mg_request {
	const char *type;	/* the step's --mpi type */
	const char *choosing;	/* while planning: "yes" if the type may still change, else "no" */
	const char *plugin_dir; /* Slurm's PluginDir */
	const char *library_path; /* LD_LIBRARY_PATH of the process that loads Slurm's plugins */
	const char *library;	  /* --mpi-library */
	const char *folder;
	const char *callback;
	const char *timeout;
	const char *prefix;  /* Open MPI's, which goes before the search paths over ssh */
	const char *deep;    /* set to ask for a PMIx handshake */
	const char *node;    /* the name to report under */
	const char *in_step; /* set if the helper is a task, and reports under its number */
	struct mg_list daemons;
	struct mg_list assignments;
	struct mg_list command;
};

struct mg_request mg_request_new(struct mg_pool *pool);
/* Takes the program and the wrappers' changes to loading, and none of the program's arguments. */
void mg_request_set_command(struct mg_request *request, const char *const *command,
			    const struct mg_list *assignments);
/* The helper's command line. Each word is KEY=VALUE, so srun takes none for an option or a ":". */
struct mg_list mg_request_command(const struct mg_request *request, const char *helper);
/* The same request as one word of letters and digits, which a remote shell cannot misread. */
const char *mg_request_word(const struct mg_request *request);
/* The reverse of either, from the words after "probe". Keys of other versions are skipped. */
struct mg_request mg_request_read(struct mg_pool *pool, const char *const *words);

/* gate.c */

struct mg_gate {
	const char *srun;
	const char *job;
	const char *nodes; /* a range, or NULL for all of the job's */
	size_t count;
	const char *export; /* the gated step's own, or NULL */
	const char *chdir;
};

/* A child that runs a helper's `command` once on each node, as a step that overlaps any other. */
struct mg_child mg_gate_child(const struct mg_gate *gate, const struct mg_list *command,
			      const struct mg_env *env);
/* What Slurm calls this machine, as far as can be told. */
const char *mg_node_name(const struct mg_env *env);
/* An environment in which Slurm's commands take no option from a variable. */
struct mg_env mg_env_without_slurm_options(const struct mg_env *env);
/* Reads a finished child's `count` reports. Returns why any is missing, or NULL. */
const char *mg_child_reports(struct mg_pool *pool, const struct mg_child *child,
			     struct mg_facts *nodes, size_t count);

/* memory.c: one small private file for each user. Anything wrong with it means "not seen". */

#define MG_MEMORY_SECONDS 300
#define MG_GATES_PER_JOB 100

struct mg_recollection {
	bool usable;
	bool seen;
	unsigned gates; /* how many this job has run */
};

struct mg_recollection mg_memory_recall(const char *path, uint64_t job, uint64_t launch,
					int64_t now);
/* Counts a gate against the job. Remembers `launch` as passed, unless that is 0. */
void mg_memory_record(const char *path, uint64_t job, uint64_t launch, int64_t now);

#endif
