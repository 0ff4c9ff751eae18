// SPDX-License-Identifier: GPL-2.0-or-later
/* The supervisor: one process beside each srun, which reads, checks, decides and watches for it. */
#pragma once

#include "mpiguard/channel.h"
#include "mpiguard/pipeline.h"
#include "mpiguard/report.h"

struct supervisor {
	struct mg_pool *pool;
	struct mg_settings settings;
	struct mg_pipeline pipeline;
	pid_t srun;
	pid_t parent;	     /* srun's, which may be an mpirun */
	bool colour;	     /* srun's stderr shows it */
	const char *changes; /* to the launch, as the log names them */
	bool logged;
	bool stopped; /* the launch was refused or ended, or has failed as was foreseen */
	struct mg_findings causes; /* of that, as far as they are certain */
	bool marks_reach_all;	   /* a variable that is set after the gate reaches every task */
	int listener;		   /* for reports of failed tasks, or -1 */
	const char *token;
};

/* channel.c */

struct event {
	bool arrived; /* if not, srun is exiting */
	struct mg_env values;
	struct mg_env env;	  /* srun's */
	struct mg_list arguments; /* plugstack.conf's */
	struct mg_list words;	  /* of a command line */
};

/* Commands are held back until the supervisor next waits, or says how long it will be busy. */
void mg_command(enum mg_command command, const char *value);
void mg_command_busy(double seconds);
/* Sends each change in `env` whose variable is among `names`. */
void mg_command_edits(enum mg_command command, const struct mg_env *env, const char *names);
struct event mg_next_event(struct mg_pool *pool);
/* NULL if the answer is no, or empty. */
const char *mg_ask_plugin(struct mg_pool *pool, enum mg_command question, const char *value);
/* Waits until the deadline, or until `other` can be read. Tells whether srun is exiting. */
bool mg_srun_is_exiting(int other, double deadline);

/* parent.c: the mpirun that started this srun, if one did. */

/* Fills in the context's part about srun's parent. */
void mg_read_parent(struct supervisor *supervisor);
/* Is this srun's stderr discarded by its mpirun? */
bool mg_stderr_is_hidden(const struct supervisor *supervisor);
/* Prints where the user reads. */
void mg_say(const struct supervisor *supervisor, const char *text);
/* Tells the user, unless the site only observes. `ending` may be NULL. */
void mg_say_findings(const struct supervisor *supervisor, const struct mg_findings *findings,
		     const char *ending);
/* Sends findings to the job's output too, if the user may not have seen them. */
void mg_repeat_findings(const struct supervisor *supervisor, const struct mg_findings *findings);
/* Once its daemons have failed: ends an mpirun that would wait, or corrects one that misleads. */
void mg_dismiss_parent(const struct supervisor *supervisor);

/* task_reports.c */

/* Opens the port for reports of tasks that end, if need be, and names it to the tasks. */
void mg_watch_listen(struct supervisor *supervisor, enum mg_command setter);
/* Tells whether a connection was waiting. `death` has no node unless that brought a report. */
bool mg_read_task_report(const struct supervisor *supervisor, struct mg_death *death);

/* watch.c */

/* Returns when start-up is over or srun is exiting. Tells whether an mpirun has lost its daemons.
 */
bool mg_watch(struct supervisor *supervisor);
/* Unless a task has failed, and so has given srun its status, the kill gives it one. */
void mg_end_step(const struct supervisor *supervisor, double seconds, bool task_failed);
