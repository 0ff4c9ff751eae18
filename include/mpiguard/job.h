// SPDX-License-Identifier: GPL-2.0-or-later
/* The settings, and the edits to a job's environment. The plugin and the helper share them. */
#pragma once

#include "mpiguard/base.h"

/* settings.c: flags, variables and plugstack.conf arguments, and which of those wins. */

/* The values are in the order of the choices in settings.c, the default first. */
enum mg_bootstrap {
	MG_BOOTSTRAP_AUTO,
	MG_BOOTSTRAP_SLURM,
	MG_BOOTSTRAP_SSH,
	MG_BOOTSTRAP_RSH,
	MG_BOOTSTRAP_FORK
};

enum mg_check {
	MG_CHECK_ENFORCE,
	MG_CHECK_WARN,
	MG_CHECK_OFF,
	MG_CHECK_LOCAL,
	MG_CHECK_STRICT
};

enum mg_pmi {
	MG_PMI_VERIFY,
	MG_PMI_AUTO,
	MG_PMI_GUESS,
	MG_PMI_OFF
};

struct mg_policy {
	bool disabled;
	bool observe;
	bool active; /* neither disabled nor only observing */
	bool explain;
	bool translate;
	bool intercept;
	bool recover;
	bool clean_inherited;
	bool must_see_program; /* check: an unknown one is a problem */
	enum mg_bootstrap bootstrap;
	const char *bootstrap_name;
	bool bootstrap_by_site;
	enum mg_check check;
	enum mg_pmi pmi;
	const char *library;	    /* --mpi-library, or NULL */
	const char *site_arguments; /* plugstack.conf's, between spaces */
	const char *notify;	    /* these two may be NULL */
	const char *help;
	double timeout;
};

#define MG_LONGEST_TIMEOUT 86400

/* A timeout as users write it, or a negative number. */
double mg_parse_seconds(const char *text);

enum mg_setting {
	MG_BOOTSTRAP,
	MG_CHECK,
	MG_LIBRARY,
	MG_EXPLAIN,
	MG_DISABLE,
	MG_PMI,
	MG_TRANSLATE,
	MG_INHERIT,
	MG_MODE,
	MG_TIMEOUT,
	MG_INTERCEPT,
	MG_RECOVER,
	/* Only the site gives these. */
	MG_NOTIFY,
	MG_PARTITIONS,
	MG_HELP,
	MG_LOCK,
	MG_SETTING_COUNT
};

/* Weakest first. */
enum mg_source {
	MG_FROM_DEFAULT,
	MG_FROM_SITE,
	MG_FROM_VARIABLE,
	MG_FROM_FLAG
};

enum mg_value_kind {
	MG_VALUE_CHOICE,
	MG_VALUE_SWITCH, /* "0" or "1" */
	MG_VALUE_PATH,
	MG_VALUE_SECONDS,
	MG_VALUE_PROGRAM,
	MG_VALUE_TEXT,
	MG_VALUE_SETTINGS /* their names, separated by commas */
};

struct mg_setting_info {
	const char *variable; /* NULL if users cannot set it */
	const char *site_key; /* NULL if plugstack.conf has no such argument */
	enum mg_value_kind kind;
	const char *initial;
	const char *values; /* as --help shows them */
	const char *flag;   /* NULL if there is none */
	const char *help;
};

extern const struct mg_setting_info mg_setting_table[MG_SETTING_COUNT];

struct mg_settings {
	struct mg_pool *pool;
	const char *value[MG_SETTING_COUNT];
	enum mg_source source[MG_SETTING_COUNT];
	struct mg_list site_arguments; /* those that were accepted */
	/* One sentence for each value that was not accepted, and so changed nothing. */
	struct mg_list site_errors;
	struct mg_list user_errors;
	struct mg_list overruled; /* by lock= */
	bool elsewhere;		  /* the job is not in one of partitions= */
};

/* The defaults, overridden by plugstack.conf's arguments. */
struct mg_settings mg_settings_of_site(struct mg_pool *pool, const char *const *args, size_t count);
/* Takes the value unless a stronger source has given one. A path is made absolute. */
void mg_settings_offer(struct mg_settings *settings, enum mg_setting which, enum mg_source source,
		       const char *text);
void mg_settings_read_variables(struct mg_settings *settings, const struct mg_env *env);
/* `partitions` are the job's, separated by commas, or NULL if they are not known. */
void mg_settings_place(struct mg_settings *settings, const char *partitions);
struct mg_policy mg_settings_policy(const struct mg_settings *settings);

/*
 * From a client to its tasks. mg_settings_send() puts the user's choices where every --export mode
 * keeps them. mg_settings_receive() turns those, flags included, into the MPIGUARD_ variables, so
 * that steps inherit the job's choice and a script can still override it.
 */
void mg_settings_send(const struct mg_settings *settings, struct mg_env *env);
void mg_settings_receive(struct mg_settings *settings, struct mg_env *env);

/* mpiguard's own variables. Any SLURM_ variable survives every --export mode. */

/* From a client to its tasks: the user's settings, and the user's own values of what Slurm sets. */
#define MG_SENT_FLAG "SLURM_MPIGUARD_FLAG_"
#define MG_SENT_VARIABLE "SLURM_MPIGUARD_VARIABLE_"
#define MG_OWN_VALUE "SLURM_MPIGUARD_OWN_"

/* In a job that another submitted: the names of the variables that Slurm had set for that one. */
#define MG_FROM_PARENT "SLURM_MPIGUARD_PARENT_VARIABLES"
#define MG_SUBMITTED_BY_SBATCH "SLURM_MPIGUARD_PARENT_SBATCH"
#define MG_PARENT_RECORDS "SLURM_MPIGUARD_PARENT_*"

/* Set in a job whose Hydra variables have lost the flag, so that its daemons always get it back. */
#define MG_FLAG_MOVED "SLURM_MPIGUARD_MOVED"
/* A hash of each value that Slurm gave the job. A value that differs later is the user's. */
#define MG_GIVEN "SLURM_MPIGUARD_GIVEN"

/* The job's id, in a step that holds all of that job's CPUs. */
#define MG_HOLDS_JOB "SLURM_MPIGUARD_HOLDS_JOB"

/* From srun to the tasks of one step. */
#define MG_STEP_MESSAGES "SLURM_MPIGUARD_STEP_*"
#define MG_STEP_ROLE "SLURM_MPIGUARD_STEP_ROLE"	      /* "gate", "daemon" or "task" */
#define MG_STEP_REFUSED "SLURM_MPIGUARD_STEP_REFUSED" /* JOB.STEP */
#define MG_STEP_LOG "SLURM_MPIGUARD_STEP_LOG"	      /* its line, for the broken nodes to repeat */
#define MG_STEP_PAUSE "SLURM_MPIGUARD_STEP_PAUSE"     /* it may have been cancelled */
#define MG_STEP_TYPE "SLURM_MPIGUARD_STEP_TYPE"	      /* the MPI type, if mpiguard chose it */
#define MG_STEP_SETTING "SLURM_MPIGUARD_STEP_SET_"    /* before a variable that the MPI needs */
#define MG_STEP_AVOID "SLURM_MPIGUARD_STEP_AVOID"     /* interfaces with a duplicate address */
#define MG_STEP_PSEC "SLURM_MPIGUARD_STEP_PSEC" /* the PMIx components of the program's client */
#define MG_STEP_GDS "SLURM_MPIGUARD_STEP_GDS"
#define MG_STEP_WATCH "SLURM_MPIGUARD_STEP_WATCH" /* PORT:TOKEN, for reports of tasks that end */

/*
 * These are set after the gate. By then srun has copied its environment for all components but one,
 * and reads again only the variables that its --export names.
 */
#define MG_LATE_EXPORTS                                                                            \
	MG_STEP_REFUSED "," MG_STEP_LOG "," MG_STEP_PAUSE "," MG_STEP_AVOID "," MG_STEP_WATCH ","

/* From the plugin in slurmstepd to the gate's task, about the daemon that started it. */
#define MG_NODE_PLUGIN_DIR "SLURM_MPIGUARD_NODE_PLUGIN_DIR"
#define MG_NODE_LIBRARY_PATH "SLURM_MPIGUARD_NODE_LIBRARY_PATH"
#define MG_NODE_STALE "SLURM_MPIGUARD_NODE_STALE"
#define MG_NODE_OTHER_ROOT "SLURM_MPIGUARD_NODE_OTHER_ROOT" /* a plugin has changed the task's */

/*
 * While it requeues a job, the helper listens on the abstract socket of this name and the job's
 * number. The batch step waits for that to close, for at most these seconds.
 */
#define MG_REQUEUE_SOCKET "mpiguard-requeues-%u"
#define MG_REQUEUE_SECONDS 15

/* A step's start-up lasts this long. */
#define MG_STARTUP_SECONDS 60

/* edit.c: the edits to a job's environment, in order. */

/* In a client: tells the tasks which values are the user's own. */
void mg_job_send(struct mg_env *env, const struct mg_policy *policy);
/* In a task: removes from `env` what mg_job_send() and srun sent. The result holds it. */
struct mg_env mg_job_receive(struct mg_env *env);
/* In a task, or for salloc's command: makes every change that the user can see. */
void mg_job_edit(struct mg_env *env, const struct mg_env *sent, const struct mg_policy *policy);
/* The part of that which makes the task's MPI work with its --mpi type. */
void mg_edit_pmi(struct mg_env *env, const struct mg_env *sent);
/* The value that the user had given a variable before Slurm touched it, or NULL. */
const char *mg_own_value(const struct mg_env *sent, const char *name);

/* The helper gets the job's environment under a prefix, so it loads no library of the job's. */
const char *const *mg_env_pack(const struct mg_env *env);
#define MG_PACKED "MPIGUARD_JOB_"

/* inherit.c: what a job or step takes over from the one that it is started in. */

/* The variables that Slurm sets to describe a job or step, but that users also set on purpose. */
#define MG_RESOURCE_VARIABLES                                                                      \
	"SLURM_MEM_PER_* SLURM_CPUS_PER_TASK SLURM_TRES_PER_TASK SLURM_CPUS_PER_GPU SLURM_GPUS "   \
	"SLURM_GPUS_PER_* SLURM_NTASKS_PER_GPU SLURM_NTASKS_PER_TRES"
#define MG_GIVEN_VARIABLES MG_RESOURCE_VARIABLES " SLURM_MPI_TYPE"

/* Records which of those came from Slurm. */
void mg_inherit_record(struct mg_env *env, const struct mg_env *sent);
/* Does the variable still hold what Slurm gave the enclosing job or step? */
bool mg_is_inherited(const struct mg_env *env, const char *name);
/* For a job submitted from inside another: drops our own edits, and notes what Slurm had set. */
void mg_inherit_clean(struct mg_env *env, bool batch);

/* messages.c */

/* Follows each error, before the name of its finding. */
#define MG_SEE_ALSO "  more: mpiguard explain "

/* One line of a message: "mpiguard: ", the text made safe for a terminal, and a newline. */
const char *mg_line(struct mg_pool *pool, const char *text);
const char *mg_lines(const struct mg_list *texts);
/* One line, with "error: " or "warning: " before the text. */
const char *mg_problem_line(struct mg_pool *pool, bool is_error, const char *text, bool colour);
/* Is `fd` a terminal, and NO_COLOR unset? */
bool mg_wants_colour(int fd);
/* The lines that --mpi-explain prints for the pending changes in `env`, or "" without it. */
const char *mg_explain_changes(const struct mg_env *env, const struct mg_policy *policy);
/* The lines about values that were not accepted. The user's are errors if `strict`. */
const char *mg_settings_complaints(const struct mg_settings *settings, const struct mg_env *env,
				   bool strict, bool colour);
/* Never blocks, and leaves the process's own syslog settings alone. */
void mg_syslog(struct mg_pool *pool, int priority, const char *text);

/* slurmd.c */

enum mg_state {
	MG_UNCHECKED,
	MG_GOOD,
	MG_BAD,	  /* certain to fail */
	MG_UNSURE /* looks wrong, but the check cannot see all that matters */
};

/* The directory in /proc of the slurmd that runs as root, or NULL. */
const char *mg_slurmd_process(struct mg_pool *pool);
/* slurmd loads its MPI plugins once. Has it loaded pmix? Only root can tell. */
enum mg_state mg_slurmd_pmix(struct mg_pool *pool, const char *process);

/* The rest names the variables of particular MPIs, and so is in src/mpi/. */

/* bootstrap.c */

#define MG_EXTERNAL_LAUNCHER "--external-launcher"

/* The variables by which Slurm 23.11 and later select the slurm bootstrap. */
extern const char mg_injected_bootstraps[];

/* Writes Slurm's variables for the launchers, as salloc is about to. */
void mg_predict_injected_variables(struct mg_env *env);
/* Takes the flag out of Hydra's arguments. */
void mg_bootstrap_move_flag(struct mg_env *env);
/* Would this srun have had that flag? `parent` is the executable of its parent, or NULL. */
bool mg_bootstrap_owes_flag(const struct mg_env *env, const char *const *argv, const char *parent);
/* Points launchers at the chosen bootstrap. A site's default yields to a user's variables. */
void mg_bootstrap_choose(struct mg_env *env, const struct mg_env *sent,
			 const struct mg_policy *policy);

/* translate.c */

/* What is known of mpirun's command. The more is known, the more settings are safe to pass on. */
struct mg_translation {
	const struct mg_env *given; /* mpirun's environment, or NULL for the one being edited */
	bool without_policy_options;
	bool with_hostfile;
};

/* Gives Open MPI 4's launch settings their Open MPI 5 equivalents, where that is safe. */
void mg_translate(struct mg_env *env, struct mg_translation known);

/* variables.c */

/* For mg_env_retract(): what mpiguard may have set for one step, and for any MPI. */
extern const char mg_made_for_one_step[];
extern const char mg_made_for_mpis[];
/* The variable that shows a running MPI program to have set others for itself. */
extern const char mg_rank_marker[];

/* Drops what a running MPI program has set for itself, in a job or outside one. */
void mg_drop_rank_variables(struct mg_env *env);
/* Drops the addresses of an enclosing step's PMI servers, except those that `type` has renewed. */
void mg_drop_stale_contacts(struct mg_env *env, const char *type);
/* Makes Open MPI leave out these interfaces, which may be NULL. */
void mg_avoid_interfaces(struct mg_env *env, const char *interfaces);
/* Narrows PMIX_MCA_psec and _gds to what the server in `env` offers and the client has. */
void mg_narrow_pmix(struct mg_env *env, const char *client_psec, const char *client_gds);
