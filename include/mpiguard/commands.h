// SPDX-License-Identifier: GPL-2.0-or-later
/* Pure readers of the command lines that lead to a program: srun's, mpirun's and wrappers'. */
#ifndef MPIGUARD_COMMANDS_H
#define MPIGUARD_COMMANDS_H

#include "mpiguard/settings.h"

/* srun.c */

struct mg_srun {
	const char *const *command; /* NULL if there is none, or an unknown option hides it */
	bool foreign; /* an unknown option, such as another plugin's, may change what tasks see */
	bool hidden;  /* the tasks' program or libraries are not what a check would find */
	bool special; /* not one ordinary step: heterogeneous, interactive, --test-only, ... */
	bool several; /* may have more than one task */
	const char *mpi;
	const char *chdir;
	const char *export;
	const char *flags[MG_SETTING_COUNT]; /* mpiguard's own */
};

/* `argv` starts with srun's name. `env` supplies the options that srun takes from variables. */
struct mg_srun mg_srun_read(struct mg_pool *pool, const char *const *argv,
			    const struct mg_env *env);
/* The environment that an --export value gives the tasks. */
struct mg_env mg_srun_exported(const struct mg_env *env, const char *export);

/* wrappers.c */

/*
 * The command that transparent wrappers such as env and numactl will run, with their changes made
 * in `env`. A wrapper with an option that is not known is returned as the command.
 */
const char *const *mg_unwrap(const char *const *command, struct mg_env *env);
/* Does a program of this name run others, so that its own libraries tell nothing? */
bool mg_runs_others(const char *name);

/* launcher.c */

enum mg_launcher_style {
	MG_OPEN_MPI = 1,
	MG_HYDRA = 2
};

struct mg_launcher {
	const char *name;
	const char *protocol; /* as it appears in mg_facts.rejects */
	enum mg_launcher_style style;
	const char *daemons;
	const char *executables;
	const char *misreads;  /* hostfile forms, by their names in hostfile.c */
	bool outlives_daemons; /* waits for ever when its daemons do not start */
};

/* These take a path or a name, and give NULL for anything else. */
const struct mg_launcher *mg_launcher_of_daemon(const char *path);
const struct mg_launcher *mg_launcher_of_executable(const char *path);
/* From what `mpirun --version` printed. Sets `version`, to NULL if there is none. */
const struct mg_launcher *mg_launcher_of_banner(struct mg_pool *pool, const char *banner,
						const char **version);
/* Is this what users type to start a launcher? */
bool mg_is_launcher_command(const char *path);
/* The host that a Hydra proxy with this command line will call back to, or NULL. */
const char *mg_callback_host(struct mg_pool *pool, const char *const *daemon);

/* mpirun.c */

struct mg_mpirun {
	/* NULL if an unknown option hides it, or the ranks do not all run the same one. */
	const char *const *command;
	struct mg_list assignments; /* NAME=VALUE for the ranks, or NAME to pass mpirun's own on */
	struct mg_list hosts;	    /* as written: "a:2,b" */
	struct mg_list hostfiles;
	long ranks;	     /* 0 if the launcher decides */
	bool per_node;	     /* so many ranks on each node */
	long ranks_per_host; /* Hydra's -ppn, or 0 */
	bool own_address;    /* the user says how proxies reach the launcher */
	bool placed;	     /* other options decide which nodes get ranks */
	const char *folder;
	const char *bootstrap;
	const char *agent; /* a remote shell named outright */
	const char *agent_args;
	const char *prefix;
};

/* `argv` starts with the launcher's name. `styles` is one or both of enum mg_launcher_style. */
struct mg_mpirun mg_mpirun_read(const char *const *argv, unsigned styles, const struct mg_env *env);
/*
 * Hydra cuts a host list in place, so /proc shows "-hosts a:2,b" as four words. This joins those
 * that are counts or among `nodes` again.
 */
const char *const *mg_mpirun_rejoin_hosts(const char *const *argv, const struct mg_list *nodes);
/* Has the user told Intel MPI how to find its launcher? */
bool mg_pmi_steered(const struct mg_mpirun *mpirun, const struct mg_env *env);
/* Is Open MPI, which starts a daemon on every node of the job, certain to put a rank on each? */
bool mg_mpirun_fills_job(const struct mg_mpirun *mpirun, const struct mg_env *env);

#endif
