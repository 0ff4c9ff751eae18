// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The stages in order: read, resolve, collect, decide. The caller applies and reports the decision.
 * The helper resolves and probes, so that no Slurm process reads a user's files.
 */
#pragma once

#include "mpiguard/collect.h"
#include "mpiguard/decide.h"
#include "mpiguard/read.h"
#include "mpiguard/report.h"

#define MG_GATES_PER_JOB 100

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
	/* Asks the controller for a range, or gives NULL. */
	const char *(*step_nodes)(struct mg_pool *pool, const struct mg_step *step);
};

struct mg_pipeline {
	struct mg_context context;
	struct mg_policy policy;
	struct mg_launch launch;
	struct mg_survey survey;
	struct mg_decision decision;
	double deadline;
	const char *nodes;	 /* those that were asked, as a range */
	bool parent_is_launcher; /* srun's parent is the launch's mpirun */
};

/* plan.c */

/* Looks at the launch on this host, if need be, and decides. */
void mg_plan(struct mg_pipeline *pipeline);
/* Tells srun, if there is one, to wait until then. */
void mg_announce_wait(const struct mg_pipeline *pipeline, double deadline);
/* What the helper is asked about the launch. */
struct mg_request mg_request_of(const struct mg_pipeline *pipeline);
/* A collector for this host, with what the others need too. */
struct mg_collector mg_collector_of(const struct mg_pipeline *pipeline);
/* A hash of all that an answer to the request depends on, apart from files. */
uint64_t mg_request_key(const struct mg_pipeline *pipeline, const struct mg_request *request);

/* gate.c */

/* Asks the collector's nodes, and decides. */
void mg_gate(struct mg_pipeline *pipeline, const struct mg_collector *collector);
/* Decides with this host in place of the nodes. */
void mg_judge_here(struct mg_pipeline *pipeline, enum mg_skip why);
/* mg_gate() for the launch's step, unless it has just been checked and its nodes' PMIx is known. */
void mg_gate_step(struct mg_pipeline *pipeline);

/*
 * components.c: tells the collector the step's nodes and program in each group of a heterogeneous
 * job. Returns all the nodes, or NULL if the controller did not give them.
 */
const char *mg_place_components(const struct mg_pipeline *pipeline, struct mg_collector *collector);

/* network.c */

struct mg_network {
	int ports[2]; /* sockets beside mpirun's, or -1 */
};

/* Adds the ring and the ports to a request for a step. */
struct mg_network mg_network_begin(const struct mg_pipeline *pipeline,
				   const struct mg_collector *collector,
				   struct mg_request *request);
/* Adds this host's own attempt to the survey, and lets go of the ports. */
void mg_network_finish(struct mg_network *network, struct mg_pipeline *pipeline,
		       struct mg_request request);

/* record.c: what outlasts a launch. */

/* The plan's changes, for the log. */
const char *mg_changes_of(const struct mg_pipeline *pipeline);
/*
 * Sends the launch's one line to syslog, if it has MPI and something to say, and returns its text.
 * `ended` is for a step that is ended after its start.
 */
const char *mg_log_launch(const struct mg_pipeline *pipeline, const struct mg_findings *findings,
			  const char *changes, bool ended);
/* Who launched what, and where. */
struct mg_log_entry mg_log_entry_of(const struct mg_pipeline *pipeline);

/* refusal.c */

/* How a job's comment starts, if it is ours. */
#define MG_COMMENT_MARK "mpiguard: "
/* The longest that mg_record_refusal() takes. */
#define MG_RECORD_SECONDS 30

/* Runs notify=, comments on the job, and requeues it if asked to. Returns what to tell the user. */
const char *mg_record_refusal(const struct mg_pipeline *pipeline,
			      const struct mg_findings *findings);
void mg_comment_on_job(const struct mg_pipeline *pipeline, const struct mg_findings *findings);
void mg_notify_site(const struct mg_pipeline *pipeline, const struct mg_findings *findings);
/* What to tell the user as a requeued job starts again, or NULL. */
const char *mg_recall_refusal(const struct mg_env *env, const char *srun);

/* scontrol.c */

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
 * mpirun.c: for a command that `mpiguard run` is about to become. Makes in `env` the changes that
 * the plugin would, and checks the launch. What is wrong with its hostfiles goes to `findings`.
 */
void mg_mpirun_check(struct mg_pipeline *pipeline, const char *const *command, struct mg_env *env,
		     struct mg_findings *findings);
/* programs.c: the facts of all of a launch's programs, as one. */
struct mg_facts mg_programs_facts(const struct mg_request *request, const struct mg_env *env);

/* answer.c: resolves and probes, for a task with this environment. */
struct mg_facts mg_answer(const struct mg_request *request, const struct mg_env *env);
