// SPDX-License-Identifier: GPL-2.0-or-later
/* What the helper is asked on each node. Its answer is a record of facts. */
#pragma once

#include "mpiguard/decision.h"
#include "mpiguard/facts.h"

/* Slurm's variables that may lead a script to its program, and that the gate's step would lack. */
#define MG_JOB_VARIABLES "SLURM_SUBMIT_DIR SLURM_ARRAY_*"

/* Anything may be absent. */
#define MG_REQUEST(X)                                                                              \
	X(type, TEXT)		/* the step's --mpi type */                                        \
	X(choosing, BOOLEAN)	/* the type may still change */                                    \
	X(guess, BOOLEAN)	/* take an installed mpi4py for evidence */                        \
	X(read_config, BOOLEAN) /* srun cannot tell PluginDir and the default type */              \
	X(planning, BOOLEAN)	/* a program without MPI needs no more than that answer */         \
	X(plugin_dir, TEXT)                                                                        \
	X(library_path, TEXT) /* LD_LIBRARY_PATH of the process that loads Slurm's plugins */      \
	X(library, TEXT)      /* --mpi-library */                                                  \
	X(dir, TEXT)                                                                               \
	X(brief, BOOLEAN)    /* one task: search for no library unless the program starts MPI */   \
	X(no_pmi2, BOOLEAN)  /* leave it out of Slurm's types */                                   \
	X(only, NUMBER)	     /* the program that this node gets, from 1; 0 if that is not known */ \
	X(multiple, BOOLEAN) /* ":" separates programs in the words */                             \
	X(task_prolog, TEXT)                                                                       \
	X(image, TEXT)                                                                             \
	X(mounts, TEXT)                                                                            \
	X(callback, TEXT)                                                                          \
	X(timeout, TEXT)                                                                           \
	X(prefix, TEXT)	    /* mpirun's, which goes before the search paths over ssh */            \
	X(avoid, TEXT)	    /* for the canary, as in a decision */                                 \
	X(node, TEXT)	    /* the name to report under */                                         \
	X(in_step, BOOLEAN) /* the helper is a task, and reports under its number */               \
	X(rank, NUMBER)	    /* of the canary, since a wrapper may clear its variables */           \
	X(size, NUMBER)                                                                            \
	X(symbols, BOOLEAN) /* also look for those that nothing defines */                         \
	X(health, BOOLEAN)  /* there is no program, and the node itself is to be checked */        \
	X(memlock, TEXT)    /* the limit that srun propagates, or "none" */                        \
	X(spool, TEXT)	    /* SlurmdSpoolDir */                                                   \
	X(tmp_fs, TEXT)                                                                            \
	X(slurm_conf, TEXT) /* its path */                                                         \
	X(needed_dir, TEXT)                                                                        \
	X(session_variables, WORDS) /* they name the launcher's temporary directory */             \
	X(ring, TEXT)	   /* a range of nodes, each of which tries to connect to the next */      \
	X(contact, COMMAS) /* mpirun's addresses or name */                                        \
	X(contact_ports, COMMAS) /* beside mpirun's own, and held by the supervisor */             \
	X(job, TEXT)		 /* in place of all else: look at this job's processes */          \
	X(step, TEXT)		 /* and only at those of this step */                              \
	X(glance, BOOLEAN)	 /* and take no time to see what they are doing */                 \
	X(daemons, LIST)                                                                           \
	X(assignments, LIST)                                                                       \
	X(cure, LIST) /* for the canary: NAME=VALUE to set, or NAME to unset */                    \
	X(words, LIST)

struct mg_request {
	MG_REQUEST(MG_MEMBER)
};

struct mg_request mg_request_new(struct mg_pool *pool);
/* As arguments for the helper. */
struct mg_list mg_request_write(const struct mg_request *request);
struct mg_request mg_request_read(struct mg_pool *pool, const char *const *words);

/* Undoes mg_env_pack(), and leaves an environment that was not packed as it is. */
struct mg_env mg_env_unpack(const struct mg_env *env);
