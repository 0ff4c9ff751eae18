// SPDX-License-Identifier: GPL-2.0-or-later
/* The first stage: from command lines, hostfiles and settings to a launch and a policy. */
#pragma once

#include "mpiguard/decision.h"
#include "mpiguard/facts.h"
#include "mpiguard/mpi.h"

/* srun_command.c */

/* `argv` starts with srun's name. mpiguard's own flags go to `settings`. */
struct mg_launch mg_read_srun(const char *const *argv, const struct mg_env *env,
			      struct mg_settings *settings);

/* export.c: the environment that an --export value gives the tasks. */
struct mg_env mg_srun_exported(const struct mg_env *env, const char *export);

/* multiprog.c: replaces the launch's program, which names the file, by those in it. */

/* srun's own limit. */
#define MG_MULTI_PROG_LIMIT 60000

void mg_read_multi_prog(struct mg_launch *launch);
void mg_read_multi_prog_text(struct mg_launch *launch, const char *text);

/* mpirun.c */

/*
 * Makes the launch that of its launcher with this command line, which starts with mpirun's name,
 * and this environment.
 */
void mg_read_mpirun(struct mg_launch *launch, const char *const *argv, const struct mg_env *env);
/*
 * Hydra cuts a host list in place, so /proc shows "-hosts a:2,b" as four words. This joins those
 * that are counts or among `nodes` again.
 */
const char *const *mg_rejoin_hosts(const struct mg_launcher *launcher, const char *const *argv,
				   const struct mg_list *nodes);
/* Notes the daemons in a launcher's srun command, and the host and port that they call. */
void mg_read_daemons(struct mg_launch *launch, const char *const *command);
/* Is this an mpirun that would start a whole job, on hosts that it does not name? */
bool mg_starts_whole_job(struct mg_pool *pool, const char *const *command);

/* hostfile.c */

#define MG_HOSTFILE_LIMIT ((size_t)16 << 20)

/* Distinct hosts, in order. Start one with mg_hosts_new(). */
struct mg_hosts {
	struct mg_host *items;
	size_t count;
	size_t capacity;
	struct mg_groups seen;
	struct mg_findings *findings; /* receives what is wrong with the input */
	/* It may understand input that we do not. With NULL, bad input is an error. */
	const struct mg_launcher *launcher;
	long slots;	    /* in all, counting 1 for an entry that gives none */
	bool slots_implied; /* some entry gave none */
	long runs;
	const char *last_name;
	bool unsure;	/* the launcher may make other hosts of the input than we do */
	bool own_ports; /* some entry names its sshd's port */
};

struct mg_hosts mg_hosts_new(struct mg_findings *findings, const struct mg_launcher *launcher);
/* Adds the hosts of a command-line list such as "a:2,b". */
void mg_hosts_add_list(struct mg_hosts *hosts, const char *list);
/* Adds the hosts of a hostfile's text. `name` is for messages. */
void mg_hosts_add_text(struct mg_hosts *hosts, const char *name, const char *text, size_t length);
void mg_hosts_add_file(struct mg_hosts *hosts, const char *path);
/* All the hosts that the launch's mpirun is given. */
struct mg_hosts mg_hosts_of_launch(const struct mg_launch *launch, struct mg_findings *findings);

/* slots.c: is mpirun certain to put a rank on each node of the job, or on each of these hosts? */
bool mg_fills_job(const struct mg_mpirun *mpirun, const struct mg_env *env);
bool mg_fills_hosts(const struct mg_mpirun *mpirun, const struct mg_hosts *hosts,
		    const struct mg_env *env);

/* mpirun contacts the first `certain` hosts, and none after the first `possible`. */
struct mg_reach {
	size_t certain;
	size_t possible;
};

struct mg_reach mg_hosts_reached(const struct mg_launch *launch, const struct mg_hosts *hosts);

/* translate_command.c: mg_translate(), where `launch` has been read from mpirun's `command`. */
void mg_translate_command(struct mg_env *env, const struct mg_launch *launch,
			  const char *const *command);

/* What a translation may have set, for mg_env_retract(). */
extern const char mg_translated_settings[];

/* installation.c */

/* Does this mpirun tell its daemons where it is installed? */
bool mg_sets_prefix(const struct mg_launch *launch, const char *bin);
/* Notes in the launch if mpirun cannot use Slurm to learn of the job, or to start its daemons. */
void mg_read_slurm_support(struct mg_launch *launch, const struct mg_policy *policy,
			   const char *bin);

/* ranks.c */

/* Variables that differ between the ranks of any launch. */
extern const char mg_set_for_each_rank[];

/* Counts such as "2(x3),1" as one for each node. None if they are not understood. */
struct mg_list mg_task_counts(struct mg_pool *pool, const char *text);

/* Fills in the rank, the world and its PMI from a running process's environment. */
void mg_read_rank(struct mg_facts *facts, const struct mg_env *env);
int mg_ranks_expected_here(const struct mg_facts *facts, const struct mg_env *env);
bool mg_is_daemon_process(const char *name);
/* Makes the ranks of this mpirun use its PMI, where its srun would offer them another. */
void mg_prefer_launchers_pmi(struct mg_env *ranks, const struct mg_launch *launch);
