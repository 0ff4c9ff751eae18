// SPDX-License-Identifier: GPL-2.0-or-later
/* What is about to be launched, whoever launches it. */
#pragma once

#include "mpiguard/job.h"
#include "mpiguard/record.h"

enum mg_origin {
	MG_SRUN_TASKS,
	MG_SRUN_DAEMONS, /* the srun that an mpirun starts */
	MG_COMMAND_RUN,
	MG_COMMAND_CHECK, /* on all nodes of a job */
	MG_COMMAND_LOCAL, /* inspect, or check on this host alone */
	MG_COMMAND_DOCTOR,
	MG_COMMAND_WHY
};

/* Why something was not looked at. */
#define MG_SKIPS(X)                                                                                \
	X(MG_NOT_SKIPPED, NULL)                                                                    \
	X(MG_SKIP_SWITCHED_OFF, "checks are switched off")                                         \
	X(MG_SKIP_UNKNOWN_OPTION, "the command line has an option that mpiguard does not know")    \
	X(MG_SKIP_MISREAD, "mpiguard may have misread the command line")                           \
	X(MG_SKIP_SPECIAL_STEP, "this is not one ordinary step")                                   \
	X(MG_SKIP_SEVERAL_PROGRAMS, "the launch has too many programs, or options for only some")  \
	X(MG_SKIP_OTHER_JOBS_GROUPS, "the components of another job are not known")                \
	X(MG_SKIP_HIDDEN_PROGRAM, "an option or a container changes what the tasks will run")      \
	X(MG_SKIP_COPIED_PROGRAM, "--bcast sends them this host's copy of the program")            \
	X(MG_SKIP_FARM, "the step is a task farm")                                                 \
	X(MG_SKIP_UNCLEAR, "it is unclear whether the tasks are meant to be one MPI job")          \
	X(MG_SKIP_UNKNOWN_PLACES, "it is not known which nodes get ranks")                         \
	X(MG_SKIP_SEPARATE_RUNS, "the MPI type is none, so the tasks run separately")              \
	X(MG_SKIP_ONE_TASK, "the step has one task")                                               \
	X(MG_SKIP_NO_MPI, "the program uses no MPI")                                               \
	X(MG_SKIP_ONLY_LINKS_MPI, "the program links MPI, but nothing in it calls MPI_Init")       \
	X(MG_SKIP_UNKNOWN_PROGRAM, "nothing shows whether the program uses MPI")                   \
	X(MG_SKIP_NO_ANSWER, "the helper on this host gave no answer")                             \
	X(MG_SKIP_PASSED, "the same launch passed this check a moment ago")                        \
	X(MG_SKIP_WARNED, "the same launch was warned about a moment ago")                         \
	X(MG_SKIP_PMIX_KNOWN,                                                                      \
	  "their PMIx has been checked in this job, and the program is not judged")                \
	X(MG_SKIP_GATE_LIMIT, "this job has used up its checks, which MaxStepCount also limits")   \
	X(MG_SKIP_LOCAL_ONLY, "check=local allows no extra step")                                  \
	X(MG_SKIP_NO_INTERNALS, "this build uses none of Slurm's internals, which the gate needs")

enum mg_skip {
	MG_SKIPS(MG_ENUMERATOR) MG_SKIP_COUNT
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
	const char *dir;
	long ranks;	    /* 0 if the launcher decides */
	const char *groups; /* of a heterogeneous job that srun starts it in, such as "0,2-3" */
};

/* Why a chain was not followed to its end, or why its program may not be meant as one job. */
#define MG_STOPS(X)                                                                                \
	X(MG_FOLLOWED, "none", NULL)                                                               \
	X(MG_STOP_RANK, "rank",                                                                    \
	  "it uses the rank to choose the program's work, as a task farm does")                    \
	X(MG_STOP_LOOP, "loop", "it runs the program in a loop, as a task farm does")              \
	X(MG_STOP_COMMANDS, "commands",                                                            \
	  "it may run an MPI program more than once, or only in some tasks")                       \
	X(MG_STOP_NO_COMMAND, "no-command", "none of its commands is seen to start MPI")           \
	X(MG_STOP_SYNTAX, "syntax", "mpiguard does not read that form")                            \
	X(MG_STOP_UNKNOWN_VALUE, "unknown-value",                                                  \
	  "its command or its input is known only when it runs")                                   \
	X(MG_STOP_LIMIT, "limit", "it is too long, or nested too deeply")                          \
	X(MG_STOP_OPTION, "option", "mpiguard does not follow that option or use")                 \
	X(MG_STOP_IMAGE, "image", "it is not a local image that this build can read")              \
	X(MG_STOP_NOT_IN_IMAGE, "not-in-image", "it is not in the image or its mounts")            \
	X(MG_STOP_INTERPRETER, "interpreter", "mpiguard does not follow what it runs")             \
	X(MG_STOP_OTHER_PROGRAM, "other-program",                                                  \
	  "it is not seen to start MPI, as the other programs do")                                 \
	X(MG_STOP_LINE_ENDS, "line-ends",                                                          \
	  "it has CRLF line ends, and the shell takes the CR for text")                            \
	X(MG_STOP_VARIABLE, "variable", "the program's environment differs from task to task")

enum mg_stop {
	MG_STOPS(MG_ENUMERATOR)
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
	const char *dir;	      /* its working directory, in the image or on the host */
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
	bool sets_wait;	      /* the user says how long they may outlive one that ends */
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
	const char *memlock;	   /* as in a request */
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
	bool multi_rank;     /* may have more than one rank, and asks for more than --help */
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
	const char *contact;  /* mpirun's addresses or name, separated by commas */
	long contact_port;
	bool ranks_share_node;
	bool launcher_ignores_slurm;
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
/* What Slurm calls this machine, as far as can be told. */
const char *mg_node_name(const struct mg_env *env);
