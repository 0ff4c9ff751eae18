// SPDX-License-Identifier: GPL-2.0-or-later
/* What is about to be launched, whoever launches it. */
#pragma once

#include "mpiguard/base.h"

enum mg_origin {
	MG_SRUN_TASKS,
	MG_SRUN_DAEMONS, /* the srun that an mpirun starts */
	MG_COMMAND_RUN,
	MG_COMMAND_CHECK, /* on all nodes of a job */
	MG_COMMAND_LOCAL, /* inspect, or check on this host alone */
	MG_COMMAND_DOCTOR,
	MG_COMMAND_WHY
};

/* Why something was not looked at. src/report/text.c has the words. */
enum mg_skip {
	MG_NOT_SKIPPED,
	MG_SKIP_SWITCHED_OFF,
	MG_SKIP_UNKNOWN_OPTION,
	MG_SKIP_MISREAD,
	MG_SKIP_SPECIAL_STEP,
	MG_SKIP_SEVERAL_PROGRAMS,
	MG_SKIP_OTHER_JOBS_GROUPS,
	MG_SKIP_HIDDEN_PROGRAM,
	MG_SKIP_COPIED_PROGRAM,
	MG_SKIP_FARM,
	MG_SKIP_UNCLEAR,
	MG_SKIP_UNKNOWN_PLACES,
	MG_SKIP_SEPARATE_RUNS,
	MG_SKIP_ONE_TASK,
	MG_SKIP_NO_MPI,
	MG_SKIP_ONLY_LINKS_MPI,
	MG_SKIP_UNKNOWN_PROGRAM,
	MG_SKIP_NO_ANSWER,
	MG_SKIP_PASSED,
	MG_SKIP_WARNED,
	MG_SKIP_PMIX_KNOWN,
	MG_SKIP_GATE_LIMIT,
	MG_SKIP_LOCAL_ONLY,
	MG_SKIP_NO_INTERNALS,
	MG_SKIP_COUNT
};

/* Where the step's --mpi type came from. From MG_TYPE_VARIABLE on, the user named it. */
enum mg_type_source {
	MG_TYPE_DEFAULT, /* the site's, or an enclosing step's */
	MG_TYPE_CHOSEN,
	MG_TYPE_VARIABLE,
	MG_TYPE_FLAG
};

#define MG_MOST_PROGRAMS 16

struct mg_program {
	const char *const *words;
	struct mg_list assignments; /* NAME=VALUE for its ranks, or NAME to pass mpirun's own on */
	const char *folder;
	long ranks;	    /* 0 if the launcher decides */
	const char *groups; /* of a heterogeneous job that srun starts it in, such as "0,2-3" */
};

/*
 * Why a chain was not followed to its end, or why its program may not be meant as one job.
 * src/report/text.c has the words.
 */
enum mg_stop {
	MG_FOLLOWED,
	MG_STOP_RANK,	    /* a farm: the rank reaches its arguments, input or directory */
	MG_STOP_LOOP,	    /* a farm */
	MG_STOP_COMMANDS,   /* the program runs more than once, or only in some tasks */
	MG_STOP_NO_COMMAND, /* none of a script's commands is seen to start MPI */
	MG_STOP_SYNTAX,
	MG_STOP_UNKNOWN_VALUE,
	MG_STOP_LIMIT,
	MG_STOP_OPTION,
	MG_STOP_IMAGE,
	MG_STOP_NOT_IN_IMAGE,
	MG_STOP_INTERPRETER,
	MG_STOP_OTHER_PROGRAM,
	MG_STOP_LINE_ENDS,
	MG_STOP_VARIABLE, /* an exported one carries the rank */
	MG_STOP_COUNT
};

/* How well an interpreter's source shows that it starts MPI. */
enum mg_evidence {
	MG_NO_EVIDENCE,
	MG_WEAK_EVIDENCE,
	MG_CERTAIN
};

/* A program, followed through its wrappers. */
struct mg_chain {
	const struct mg_setup *setup;
	const char *name; /* as it was written */
	const char *path; /* NULL if the program is not found */
	const char *const *arguments;
	size_t position;      /* of its name on the command line, or 0 if a script names it */
	size_t words_read;    /* how many words the result depends on; their end counts as one */
	struct mg_list links; /* the wrappers and scripts that were followed */
	enum mg_stop stop;
	const char *stop_place;
	enum mg_stop doubt; /* why this may not be one job, although the program is known */
	const char *doubt_place;
	const char *place;   /* the script's line that is being followed */
	size_t work;	     /* spent on scripts so far, which MG_WORK_LIMIT bounds */
	bool may_not_run;    /* a script runs it in one branch only */
	bool supplies_files; /* an earlier command may create a file that is absent now */
	bool runs_others;    /* a shell, interpreter or launcher: its own libraries tell nothing */
	bool unsure;	     /* something that was not read may change what it loads */
	struct mg_list modules;	      /* the MPI extension modules that it could import */
	enum mg_evidence imports_mpi; /* how certain it is that it imports one */
	const char *own_mpi;	      /* the library by which mpi4py will choose among them */
	struct mg_image *image;	      /* the container image that the program is in, or NULL */
	const char *folder;	      /* its working directory, in the image or on the host */
	const char *runscript;	      /* the image's script that gets the remaining words */
	const char *clean_option;     /* the runtime's option that drops the launcher's variables */
	const char *closes_files;     /* the wrapper that closes the launcher's socket */
	struct mg_list sources;	      /* other files and directories that the result depends on */
	struct mg_list variables; /* the variables that it depends on, as mg_among() reads them */
	struct mg_env env;	  /* with the wrappers' changes */
};

enum mg_host_state {
	MG_HOST_SILENT, /* no lookup has returned */
	MG_HOST_READY,
	MG_HOST_UNKNOWN,       /* the resolver says that there is no such name */
	MG_HOST_LOOKUP_FAILED, /* `error` is from getaddrinfo() */
	MG_HOST_CLOSED	       /* `error` is an errno from connecting */
};

/* A host outside Slurm. */
struct mg_host {
	const char *name;
	const char *user; /* NULL unless it was written user@host */
	enum mg_host_state state;
	int error;
	char address[16];  /* its first, if that is IPv4 */
	bool is_local;	   /* it resolves to an address of this machine */
	long slots_before; /* in the entries before its first, counting 1 for one that gives none */
	long runs_before;  /* those entries, counting neighbours of one name once */
};

/* srun's own options. */
struct mg_srun {
	const char *const *command; /* NULL if there is none, or an unknown option hides it */
	const char *chdir;
	const char *export;
	const char *node_options;  /* those that pick nodes, as one text */
	struct mg_list partitions; /* one for each component; "" if it names none */
	const char *task_prolog;
	const char *image; /* pyxis's */
	const char *mounts;
	bool other_job; /* --jobid names one that srun is not in */
	bool multi_prog;
	bool heterogeneous; /* it has several components: "a : b", or --het-group=0,1 */
	bool names_groups;
	bool own_export; /* by the option or SRUN_EXPORT_ENV, as against the job's */
	bool bcast;
	bool overlaps;	 /* or it names another job */
	bool takes_part; /* of its nodes' CPUs, perhaps */
	bool exclusive;
	bool counts_nodes;    /* it has --nodes */
	bool counts_per_node; /* it has --ntasks-per-node */
	bool task_epilog;     /* the user's own */
	bool keeps_going;     /* the user wants the other tasks to outlive one that fails */
};

/* mpirun's own options and variables. */
struct mg_mpirun {
	struct mg_list hosts; /* as written: "a:2,b" */
	struct mg_list hostfiles;
	bool names_hosts;	 /* on its command line */
	long ranks;		 /* of all programs; 0 if the launcher decides */
	long ranks_per_host;	 /* dealt to each in turn, if above 0 */
	bool own_address;	 /* the user says how proxies reach the launcher */
	bool placed;		 /* other options decide which nodes get ranks */
	bool placed_by_variable; /* or a variable may */
	const char *bootstrap;	 /* "slurm", "ssh", "rsh", "fork" or something else */
	struct mg_list shell;	 /* the remote shell and the user's options for it */
	const char *prefix;
	bool by_path; /* it was called by its full path */
};

/* What srun knows of the cluster. All zero if it may not look. */
struct mg_site {
	bool known;
	bool has_external_launcher; /* this one goes by the release alone */
	bool task_prolog;
	bool private_tmp;
	unsigned most_steps;
	unsigned first_port, last_port; /* SrunPortRange */
	const char *spool;
	const char *tmp_fs;
	const char *slurm_conf; /* its path */
	bool slingshot;
};

/* The step as Slurm has made it. All zero until then. */
struct mg_step {
	const char *job;
	struct mg_list components; /* of a heterogeneous job: their job ids, by group */
	const char *job_nodes;	   /* a range */
	const char *type;	   /* may be NULL */
	unsigned id;
	unsigned nodes;
	unsigned tasks;
	const char *const *command;
};

struct mg_launch {
	enum mg_origin origin;
	struct mg_env env; /* the user's, before srun or mpirun changes it */
	struct {
		struct mg_program *items;
		size_t count, capacity;
	} programs;
	enum mg_skip skip;   /* why nothing about it can be checked */
	enum mg_skip hidden; /* why its programs cannot */
	bool several;	     /* may have more than one rank, and asks for more than --help */
	bool foreign_option; /* such as another plugin's: it may change all that the tasks see */
	bool unsure;	     /* a script may change the program's libraries unseen */
	bool may_change;     /* a hook or a configuration file may still change their environment */

	const char *type; /* NULL where no type is at stake */
	enum mg_type_source type_source;
	struct mg_srun srun;
	struct mg_step step;
	struct mg_site site;
	const char *nested; /* an mpirun that each task would start as a whole job */

	const struct mg_launcher *launcher;
	const char *launcher_version;
	struct mg_mpirun mpirun;
	struct mg_list daemons;
	const char *callback; /* the name by which Hydra's proxies reach mpirun */
	const char
		*contact; /* the addresses or name by which its daemons do, separated by commas */
	long contact_port;
	bool crowded;	 /* some node gets more than one rank */
	bool blind;	 /* mpirun does not see the job's nodes */
	bool maybe_idle; /* some of the nodes may get no rank */
	bool ranks_here; /* this host runs ranks too, without a daemon */
};

struct mg_launch mg_launch_new(enum mg_origin origin, const struct mg_env *env);
/* Takes the words of one program, and stops at the ":" before the next or at the end. */
struct mg_list mg_program_words(struct mg_pool *pool, const char *const **word);
/* The first program, or NULL if they cannot be checked. */
const struct mg_program *mg_launch_program(const struct mg_launch *launch);
/* Do all of its tasks run the same words? */
bool mg_has_one_command(const struct mg_launch *launch);
/* Does the command end in --help or --version? */
bool mg_asks_for_help(const char *const *words);
/* A step of one task that needs nothing of PMIx. Most are a farm's, so they get only a glance. */
bool mg_is_lone_task(const struct mg_launch *launch);
/* "a : b" in an ordinary job, as against a heterogeneous job. */
bool mg_is_heterogeneous_step(const struct mg_launch *launch);
/* The step's job, or the first component of a heterogeneous one. */
const char *mg_leading_job(const struct mg_step *step);
/*
 * A variable's value for each group of a heterogeneous job. None unless `job` is one of them, as a
 * job inherits the variables of the one that submitted it.
 */
struct mg_list mg_group_values(const struct mg_env *env, const char *name, const char *job);
bool mg_launch_by_srun(const struct mg_launch *launch);
/* "pmix" for pmix_v5, "none" for NULL, and so on. */
const char *mg_type_family(const char *type);
