// SPDX-License-Identifier: GPL-2.0-or-later
/* The stages of a launch in order: read its command, ask the nodes, decide, and record. */
#pragma once

#include "mpiguard/decide.h"
#include "mpiguard/read.h"
#include "mpiguard/report.h"

#define MG_GATES_PER_JOB 100

struct mg_pipeline;

/* What the caller knows of this host. Anything that it does not need may be absent. */
struct mg_context {
	const char *helper;
	const char *srun;
	const char *plugin_dir;
	const char *library_path; /* LD_LIBRARY_PATH of the process that loads Slurm's plugins */
	const char *default_type;
	const char *cache;
	const volatile sig_atomic_t *cancelled; /* set when the user gives up during the gate */
	void (*progress)(size_t ready, size_t count, double seconds_left);

	/* For srun. */
	const char *const *argv;
	const char *parent; /* the executable of srun's parent, or NULL */
	const char *const *parent_argv;
	const char *const *parent_env;
	struct mg_site site;
	/* Tells srun how long the next piece of work may take. May be NULL. */
	void (*busy)(double seconds);
	/* Is another plugin loaded that may change a task? May be NULL. */
	bool (*other_plugins)(struct mg_pool *pool);
	/* Asks the controller for a range, or gives NULL. "" means that the step has surely ended.
	 */
	const char *(*step_nodes)(const struct mg_pipeline *pipeline, const struct mg_step *step);
};

/* The nodes that a step of ours is to run on. */
struct mg_targets {
	const char *job;
	const char *nodes;     /* a range */
	struct mg_list groups; /* of a heterogeneous job, which `job` leads: their nodes, or "" */
	const int *programs;   /* each group's `only` for the request. May be NULL */
};

struct mg_pipeline {
	struct mg_context context;
	struct mg_policy policy;
	struct mg_launch launch;
	struct mg_survey survey;
	struct mg_decision decision;
	double deadline;
	struct mg_targets targets;
	bool parent_is_launcher; /* srun's parent is the launch's mpirun */
};

/* plan.c */

/* Looks at the launch on this host, if need be, and decides. */
void mg_plan(struct mg_pipeline *pipeline);
/* Tells srun, if there is one, to wait until then. */
void mg_announce_wait(const struct mg_pipeline *pipeline, double deadline);
/* What the helper is asked about the launch. */
struct mg_request mg_request_of(const struct mg_pipeline *pipeline);
/* A hash of all that an answer to the request depends on, apart from files. */
uint64_t mg_request_key(const struct mg_pipeline *pipeline, const struct mg_request *request);

/* gate.c */

/* Decides with these answers of the nodes. */
void mg_judge_answers(struct mg_pipeline *pipeline, struct mg_survey answers);
/* Decides with this host in place of the nodes. */
void mg_judge_here(struct mg_pipeline *pipeline, enum mg_skip why);
/* Asks the step's nodes and decides, unless earlier gates of the job have told enough. */
void mg_gate_step(struct mg_pipeline *pipeline);

/* Asks the nodes of a step that has started. None, if that is only this host or no step may be
 * added. */
struct mg_survey mg_look_at_step(struct mg_pipeline *pipeline, struct mg_request request);

/* ask_here.c, ask_step.c and ask_ssh.c: each node gives its facts, or its name and a failure. */

struct mg_facts mg_ask_here(const struct mg_pipeline *pipeline, struct mg_request request,
			    double deadline);
/* Reads a finished child's reports, one for each of the names. */
struct mg_survey mg_child_reports(const struct mg_child *child, const struct mg_list *names);
/* Adds srun's options for a step of ours on these nodes, beside whatever runs there. */
void mg_add_step_options(struct mg_list *argv, const struct mg_pipeline *pipeline,
			 const char *nodes);
/* One task on each of the targets, in a step that overlaps any other. */
struct mg_survey mg_ask_step(const struct mg_pipeline *pipeline, struct mg_request request);
/*
 * Tries again until the deadline while sshd is not up or the callback does not resolve. A local
 * host is left out, and gets an entry that is zeroed but for its name.
 */
struct mg_survey mg_ask_ssh(const struct mg_pipeline *pipeline, struct mg_request request,
			    const struct mg_hosts *hosts, double deadline);
/* Does ssh's configuration send this name elsewhere, so that it need not resolve? */
bool mg_ssh_redirects(const struct mg_launch *launch, const struct mg_host *host, double deadline);

/* heterogeneous.c */

/* Sets the targets from a range for each group. A node that two share is asked once. */
void mg_target_groups(struct mg_targets *targets, const struct mg_list *ranges);
/* Sets them to the step's own. They have no nodes if the controller did not give them all. */
void mg_target_components(struct mg_pipeline *pipeline);

/* ring.c: mg_ask_step(), in which each node also tries to connect to the next and to mpirun. */
struct mg_survey mg_ask_ring(struct mg_pipeline *pipeline);

/* cache.c: one private file for each user. Anything wrong with it means "not found". */

#define MG_CACHE_SECONDS 300

/* The text stored under any of the keys in the last `max_age` seconds, or NULL. */
const char *mg_cache_find(struct mg_pool *pool, const char *path, const uint64_t *keys,
			  size_t count, int64_t now, int64_t max_age);
bool mg_cache_store(const char *path, uint64_t key, const char *text, int64_t now);
/*
 * Lets one of several processes work on a key at a time. If none does, this returns a descriptor,
 * to be closed when the result is stored. Otherwise it waits for that one, and returns -1.
 */
int mg_cache_take_turn(const char *path, uint64_t key, double deadline);
/* A hash that changes when a file or a variable behind these facts does. */
uint64_t mg_sources_stamp(const struct mg_env *env, const struct mg_facts *facts);

/* record.c: what outlasts a launch. */

/* The plan's changes, for the log. */
const char *mg_changes_of(const struct mg_pipeline *pipeline);
/*
 * Sends the launch's one line to syslog, if it has MPI and something to say, and returns its text.
 * `outcome` is "ended" or "failed" for a step that had started, and otherwise NULL.
 */
const char *mg_log_launch(const struct mg_pipeline *pipeline, const struct mg_findings *findings,
			  const char *changes, const char *outcome);
/* Who launched what, and where. */
struct mg_log_entry mg_log_entry_of(const struct mg_pipeline *pipeline);

/* refusal.c */

/* How a job's comment starts, if it is ours. */
#define MG_COMMENT_MARK "mpiguard: "
/* And how it ends, if the launch went on. */
#define MG_ONLY_WARNED "; only a warning"
/* The longest that one of the next three takes. */
#define MG_RECORD_SECONDS 30

/*
 * If recover=requeue asks for it, requeues the job without the nodes of the errors. Returns what to
 * tell the user. `before` is called once the requeue is decided, and may be NULL.
 */
const char *mg_requeue_job(const struct mg_pipeline *pipeline, const struct mg_findings *findings,
			   void (*before)(void));
void mg_comment_on_job(const struct mg_pipeline *pipeline, const struct mg_findings *findings);
void mg_notify_site(const struct mg_pipeline *pipeline, const struct mg_findings *findings);
/* What to tell the user as a requeued job starts again, or NULL. */
const char *mg_recall_refusal(const struct mg_env *env, const char *srun);

/* scontrol.c */

/* An environment in which Slurm's commands take no option from a variable. */
struct mg_env mg_env_without_slurm_options(const struct mg_env *env);
/* Runs the command of Slurm's that the first word names, from beside srun. */
struct mg_child mg_slurm_run(const struct mg_env *env, const char *srun, const char *const *words,
			     double deadline);
/* The records that scontrol shows for a number: an array or a heterogeneous job has several. */
struct mg_list mg_show_jobs(const struct mg_env *env, const char *srun, const char *job,
			    double deadline);
/* What scontrol shows of that one job, which starts with "JobId=", or else its complaint. */
const char *mg_show_job(const struct mg_env *env, const char *srun, const char *job,
			double deadline);
/* The name for that job alone. An array's last task has the number of the whole array. */
const char *mg_job_name(struct mg_pool *pool, const char *job);
const char *mg_job_comment(struct mg_pool *pool, const char *job);

/* supervisor.c: serves one srun, on standard input and output. `helper` is this program's path. */
void mg_supervise(struct mg_pool *pool, const char *helper);

/* script_watch.c: for a batch script, which is this process's parent. It returns twice, as fork().
 */
void mg_watch_script(const struct mg_env *env);

/* srun.c: srun takes its type from the environment before it tells a plugin anything. */

/* Reads the bare command line, and decides what needs no facts. Our flags go to `settings`. */
void mg_srun_read(struct mg_pipeline *pipeline, struct mg_settings *settings,
		  const struct mg_env *env);
/* Can the program's facts change how srun reads its options? */
bool mg_srun_must_look_first(const struct mg_pipeline *pipeline);
/* Looks at the program on this host, and decides again. */
void mg_srun_look(struct mg_pipeline *pipeline);
/* Is this the gate's own srun, which is left exactly as it is? */
bool mg_srun_is_gate(const char *const *argv, const struct mg_env *env);
/* Once the step has been made. */
void mg_srun_gate(struct mg_pipeline *pipeline, const struct mg_step *step);

/*
 * run.c: for a command that `mpiguard run` is about to become. Makes in `env` the changes that
 * the plugin would, and checks the launch. What is wrong with its hostfiles goes to `findings`.
 */
void mg_mpirun_check(struct mg_pipeline *pipeline, const char *const *command, struct mg_env *env,
		     struct mg_findings *findings);
/* programs.c: the facts of all of a launch's programs, as one. */
struct mg_facts mg_programs_facts(const struct mg_request *request, const struct mg_env *env);

/* answer.c: resolves and probes, for a task with this environment. */
struct mg_facts mg_answer(const struct mg_request *request, const struct mg_env *env);
