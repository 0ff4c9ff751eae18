// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What one node knows about a launch. Each fact is declared once, below, and from that come its
 * member of struct mg_facts, its line in a report, and its field in JSON if it is SHOWN.
 */
#pragma once

#include "mpiguard/job.h"
#include "mpiguard/record.h"

#define MG_LINK_MARK "@"
/* Among the sources of a program's facts. */
#define MG_MOST_LIBRARIES 8

enum mg_program_kind {
	MG_PROGRAM_UNKNOWN, /* a script, an interpreter, a static or unreadable file */
	MG_PROGRAM_ABSENT,
	MG_PROGRAM_PLAIN, /* links no MPI */
	MG_PROGRAM_MPI
};

/* Why a node sent no report. From MG_FAILED_NO_SSH on, the launcher could not reach it either. */
#define MG_FAILURES(X)                                                                             \
	X(MG_NO_FAILURE, "none")                                                                   \
	X(MG_FAILED_CANCELLED, "cancelled")                                                        \
	X(MG_FAILED_LATE, "late")                                                                  \
	X(MG_FAILED_ERROR, "error")                                                                \
	X(MG_FAILED_NO_HELPER, "no-helper")                                                        \
	X(MG_FAILED_NO_SSH, "no-ssh")                                                              \
	X(MG_FAILED_NO_CONNECTION, "no-connection")                                                \
	X(MG_FAILED_NO_ADDRESS, "no-address")                                                      \
	X(MG_FAILED_NO_LOGIN, "no-login")

enum mg_failure {
	MG_FAILURES(MG_ENUMERATOR)
};

/* The report itself, and the node's Slurm. A fact that ends in _lacks holds library names. */
#define MG_SLURM_FACTS(X)                                                                          \
	X(node, TEXT, MG_SHOWN)                                                                    \
	X(has_plugin, BOOLEAN, MG_SHOWN) /* slurmstepd loads mpiguard, and so honours a refusal */ \
	X(failure, FAILURE)                                                                        \
	X(failure_text, TEXT)                                                                      \
	X(release, TEXT)		/* of the helper */                                        \
	X(slurm_types, WORDS, MG_SHOWN) /* Slurm's MPI plugins */                                  \
	X(pmix, STATE, MG_SHOWN)                                                                   \
	X(pmix_path, TEXT, MG_SHOWN)                                                               \
	X(pmix_version, TEXT, MG_SHOWN)                                                            \
	X(pmix_error, TEXT, MG_SHOWN | MG_MENDABLE)                                                \
	X(pmix_lacks, WORDS)                                                                       \
	X(pmix_absent, BOOLEAN)	 /* Slurm has no plugin of the step's type */                      \
	X(fence_chosen, BOOLEAN) /* by the site's mpi.conf */                                      \
	X(slurmd_stale, BOOLEAN) /* it started before its pmix plugin could load */                \
	X(default_type, TEXT)	 /* from slurm.conf, where srun could not tell */

/* What holds for this node alone. */
#define MG_NODE_FACTS(X)                                                                           \
	X(truncated, TEXT, MG_SHOWN | MG_MENDABLE) /* the path of a file that is */                \
	X(undefined, TEXT, MG_SHOWN | MG_MENDABLE) /* a symbol, and what needs it */               \
	X(cpu_error, TEXT, MG_SHOWN)                                                               \
	X(pmi_library_absent, BOOLEAN, MG_MENDABLE)                                                \
	X(slurm_dir_full, TEXT, MG_MENDABLE)                                                       \
	X(session_dir_full, TEXT, MG_MENDABLE)                                                     \
	X(shared_memory_full, TEXT, MG_MENDABLE)                                                   \
	X(dir_absent, TEXT, MG_MENDABLE)                                                           \
	X(settings, WORDS) /* NAME=VALUE for what the MPI's own files set */                       \
	X(transport_error, TEXT, MG_SHOWN)                                                         \
	X(addresses, WORDS, MG_SHOWN)  /* INTERFACE=ADDRESS for those that the MPI may use */      \
	X(tcp_port, NUMBER)	       /* one in the range of its ranks */                         \
	X(has_rdma, BOOLEAN)	       /* a device of any fabric */                                \
	X(rdma_matters, BOOLEAN)       /* the next five have been looked for */                    \
	X(rdma_ports, WORDS, MG_SHOWN) /* DEVICE:PORT for those that work */                       \
	X(rdma_down, WORDS, MG_SHOWN | MG_MENDABLE)                                                \
	X(rdma_undriven, WORDS, MG_SHOWN | MG_MENDABLE) /* up, but without a provider */           \
	X(memlock, TEXT, MG_SHOWN | MG_MENDABLE)	/* a task's limit, if it is low */         \
	X(memlock_can_rise, BOOLEAN)                                                               \
	X(peer, TEXT, MG_SHOWN) /* the next node of the ring */                                    \
	X(peer_reached, STATE, MG_SHOWN)                                                           \
	X(launcher_reached, STATE)                                                                 \
	X(daemon, STATE, MG_SHOWN)                                                                 \
	X(daemon_error, TEXT, MG_SHOWN)                                                            \
	X(daemon_lacks, WORDS)                                                                     \
	X(daemon_path, TEXT) /* or its name, if it was not found */                                \
	X(callback, STATE, MG_SHOWN)                                                               \
	X(callback_error, TEXT, MG_SHOWN)

/* The program and its MPI library. From `position` to `unsure`, they are as in struct mg_chain. */
#define MG_PROGRAM_FACTS(X)                                                                        \
	X(kind, KIND, MG_SHOWN)                                                                    \
	X(name, TEXT) /* as the user wrote it */                                                   \
	X(program, TEXT, MG_SHOWN)                                                                 \
	X(position, NUMBER)                                                                        \
	X(words_read, NUMBER)                                                                      \
	X(sources, LINES) /* MG_LINK_MARK is before a path that stands for the link itself */      \
	X(variables, WORDS)                                                                        \
	X(chain, LINES, MG_SHOWN)                                                                  \
	X(stop, STOP, MG_SHOWN)                                                                    \
	X(stop_place, TEXT, MG_SHOWN)                                                              \
	X(unsure, BOOLEAN)                                                                         \
	X(in_image, BOOLEAN)                                                                       \
	X(doubted, BOOLEAN) /* the program is known, and `stop` says why it may not be one job */  \
	X(cut_off, TEXT)    /* what keeps the launcher's PMI from it */                            \
	X(cut_off_by_option, BOOLEAN)                                                              \
	X(partial, BOOLEAN)	/* it may not run here, or may get its files in time */            \
	X(second_program, TEXT) /* what another program of the launch uses, if that differs */     \
	X(second_mpi, TEXT, MG_SHOWN) /* in the same process */                                    \
	X(mpi_build, TEXT)	      /* beside a program without MPI */                           \
	X(spawns, BOOLEAN)                                                                         \
	X(missing, COMMAS, MG_SHOWN | MG_MENDABLE) /* what the loader cannot find */               \
	X(program_lacks, WORDS)                                                                    \
	X(guessed, BOOLEAN, MG_SHOWN) /* the MPI would be loaded at run time, and may never be */  \
	X(calls_init, BOOLEAN, MG_SHOWN)                                                           \
	X(may_call_init, BOOLEAN) /* weaker evidence, such as a call in one of its libraries */    \
	X(build, TEXT, MG_SHOWN)  /* tells one build of the program from another */                \
	X(interfaces_chosen, BOOLEAN) /* by a setting, or perhaps by the program itself */         \
	X(tcp_only, BOOLEAN)	      /* by a setting */                                           \
	X(own_verbs, BOOLEAN)	      /* it does not use the system's libibverbs */                \
	X(family, TEXT, MG_SHOWN)                                                                  \
	X(version, TEXT, MG_SHOWN)                                                                 \
	X(library, TEXT, MG_SHOWN)                                                                 \
	X(mpirun, TEXT)		    /* the one that came with the library */                       \
	X(speaks, WORDS, MG_SHOWN)  /* the --mpi types that work, best first */                    \
	X(rejects, WORDS, MG_SHOWN) /* the types and launcher protocols that cannot work */        \
	X(needs_type, BOOLEAN)	    /* it aborts without one */                                    \
	X(incomplete, TEXT, MG_SHOWN | MG_MENDABLE)                                                \
	X(component_lacks, WORDS)                                                                  \
	X(pmi_library, TEXT, MG_SHOWN) /* that it must be given under pmi2 */                      \
	X(pmi2_settings, WORDS)	       /* NAME=VALUE for what it needs under that type */          \
	X(pmi2_fault, TEXT)	 /* how it can fail under that type, where nothing cures it */     \
	X(own_pmi_library, TEXT) /* the one that the user has named, if this MPI reads that */     \
	X(pmi_shim, BOOLEAN, MG_SHOWN) /* that library uses PMIx, whatever its name */             \
	X(client_path, TEXT, MG_SHOWN) /* its PMIx client */                                       \
	X(client_version, TEXT, MG_SHOWN)                                                          \
	X(client_psec, WORDS, MG_SHOWN)                                                            \
	X(client_gds, WORDS, MG_SHOWN)                                                             \
	X(libfabric, TEXT)                                                                         \
	X(libucp, TEXT)

/* What a process that has loaded MPI is doing. */
#define MG_ACTIVITIES(X)                                                                           \
	X(MG_RUNNING, "running", "computing, or spinning in an MPI call")                          \
	X(MG_OUTSIDE, "outside", "computing, with no MPI connection open")                         \
	X(MG_SLEEPING, "sleeping", "asleep, and not seen to wait for other ranks")                 \
	X(MG_IN_KERNEL, "disk", "waiting for a file system or a device")                           \
	X(MG_STOPPED, "stopped", "stopped by a signal")                                            \
	X(MG_ASKING, "asking", "waiting for PMI to bring word of other ranks")                     \
	X(MG_POLLING, "polling", "waiting for other ranks in MPI_Init or MPI_Finalize")

enum mg_activity {
	MG_ACTIVITIES(MG_ENUMERATOR) MG_ACTIVITY_COUNT
};

/* A running job, as /proc shows it. A world is the ranks of one srun or mpirun. */
#define MG_JOB_FACTS(X)                                                                            \
	X(worlds, TEXT)	     /* a record of facts for each world that has ranks here */            \
	X(starting, NUMBER)  /* how many tasks or ranks have loaded no MPI */                      \
	X(ports, WORDS)	     /* on which ranks and daemons listen */                               \
	X(unanswered, WORDS) /* ADDRESS:PORT for each connection that gets no answer */            \
	X(linked, BOOLEAN)   /* a rank has a TCP connection with another host */                   \
	X(uses_rdma, BOOLEAN)                                                                      \
	X(calls_itself, BOOLEAN) /* a rank's connections come back to this node, and fail */       \
	X(crowded_core, TEXT)	 /* to which ranks of different launches are bound */              \
	X(world, TEXT)		 /* the rest are in such a record */                               \
	X(step, TEXT)                                                                              \
	X(offered, TEXT) /* its --mpi type, or its launcher's protocol */                          \
	X(size, NUMBER)                                                                            \
	X(ranks, WORDS)	    /* those that have loaded MPI */                                       \
	X(doing, WORDS)	    /* an activity for each of them */                                     \
	X(likeness, WORDS)  /* a hash for each way in which they were started */                   \
	X(expected, NUMBER) /* how many ranks this node was given */                               \
	X(one_core, TEXT)   /* that all of them share */

/* The world of an MPI program that a job's script runs by itself. */
#define MG_NO_LAUNCHER "no launcher"

struct mg_node_facts {
	MG_NODE_FACTS(MG_MEMBER)
};

struct mg_facts {
	MG_SLURM_FACTS(MG_MEMBER)
	union {
		struct mg_node_facts of_node;
		struct {
			MG_NODE_FACTS(MG_MEMBER)
		};
	};
	MG_PROGRAM_FACTS(MG_MEMBER)
	MG_JOB_FACTS(MG_MEMBER)
	int complete; /* the whole report arrived */
};

/* For one node, so that they fit in a report. */
#define MG_MOST_WORLDS 8

/* All the facts of one launch. */
struct mg_survey {
	struct mg_facts here;	/* of the host where srun or the command runs */
	struct mg_facts *items; /* one for each node */
	size_t count;
	size_t capacity;
};

/* A task that has ended, as its node tells the supervisor. */
struct mg_death {
	const char *node;
	int task;
	int status;   /* as from waitpid() */
	bool is_last; /* of its node */
};

/* How a node's report ends. */
#define MG_REPORT_END " complete true\n"

extern const char *const mg_activity_names[];
extern const struct mg_field mg_facts_fields[];

/* mg_records_read() for nodes' reports. One that did not arrive whole is zeroed. */
const char *mg_reports_read(struct mg_pool *pool, const char *text, struct mg_facts *nodes,
			    size_t count);
/* Does it show a fault that the user may mend at any moment? */
bool mg_facts_may_be_mended(const struct mg_facts *facts);
/* Does the rank pick this command's work, or does it run in a loop? */
bool mg_facts_is_farm(const struct mg_facts *facts);
/* Is there evidence that every task starts this MPI, once? */
bool mg_facts_starts_mpi(const struct mg_facts *facts);
/* Is the program certain to start its MPI? */
bool mg_facts_surely_mpi(const struct mg_facts *facts);
/* "Open MPI 5.0.7", or as much of it as is known. */
const char *mg_facts_mpi(struct mg_pool *pool, const struct mg_facts *facts);
/* Two programs of a step that load releases of one major version are left to try. */
bool mg_facts_same_major(const struct mg_facts *a, const struct mg_facts *b);
