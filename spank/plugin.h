// SPDX-License-Identifier: GPL-2.0-or-later
/* The Slurm adapter: one file for each SPANK context. The decisions are all made in src/. */
#pragma once

#include "mpiguard/pipeline.h"
#include "mpiguard/report.h"
#include "slurm_compat.h"

#include <signal.h>

/* Lives as long as the process that loaded the plugin. */
struct plugin {
	struct mg_pool pool;
	struct mg_settings settings;
	struct mg_policy policy; /* from the settings, once they are complete */
	int message_fd;		 /* where the user reads */
};

extern struct plugin plugin;

/* options.c */
void options_register(spank_t spank);
/* Completes the policy with the user's variables, and reports bad values. Exits on a user's, if
 * `strict`. */
void options_check(const struct mg_env *env, bool strict);
/* For partitions=, in srun or salloc. The variables are that command's own for its partition. */
void options_place(const struct mg_env *env, const char *variables);
/* mg_job_receive(), with the user's settings and what the edits need to know of this node. */
struct mg_env options_receive(struct mg_env *env);

/* messages.c */
void say(const char *text);
/* Prints a line under --mpi-explain. */
void explain(const char *format, ...) MG_PRINTF(1, 2);
/* Explains the pending changes in `env`. */
void announce_changes(const struct mg_env *env);
/* Tells the user, unless the site only observes. `ending` may be NULL. */
void announce_findings(const struct mg_findings *findings, const char *ending);

/* interrupts.c: between these calls, a signal that would end srun sets `interrupted` instead. */
extern volatile sig_atomic_t interrupted;
void interrupts_take(void);
void interrupts_return(void);
/* Has a message come that srun will read only as it launches? It may be a cancellation. */
bool interrupts_unread(void);

/* allocator.c: sbatch and salloc */
void allocator_after_options(void);

/* local.c: srun */
void local_init(void);
void local_after_options(void);
void local_before_launch(spank_t spank);
void local_exit(void);

/* launcher.c: the mpirun that started this srun, if one did. */

/* Fills in the context's part about srun's parent. */
void launcher_read(struct mg_context *context);
void launcher_borrow_stderr(void);
/* Sends findings to the job's output too, if the user may not have seen them. */
void launcher_repeat(const struct mg_pipeline *pipeline, const struct mg_findings *findings);
void launcher_after_refusal(const struct mg_launcher *launcher);

/* watch.c: in srun, for a task that fails at start-up. */
/* Opens the port, and names it to the tasks. watch_start() does that too, if need be. */
void watch_listen(const struct mg_pipeline *pipeline);
void watch_start(const struct mg_pipeline *pipeline);
/* In place of watch_start(): kills the step until srun ends, at once or after a moment. */
void watch_end(const struct mg_pipeline *pipeline, bool later);
/* Tells whether held findings were shown. */
bool watch_finish(void);

/* remote.c: slurmstepd */
void remote_init(spank_t spank);
void remote_task(spank_t spank);
void remote_task_exit(spank_t spank);

/* gate.c: slurmstepd, in the gate's step */
void gate_init(spank_t spank);
_Noreturn void gate_task(spank_t spank, struct mg_env *env);
