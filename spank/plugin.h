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

/* messages.c */
void say(const char *text);
/* Prints a line under --mpi-explain. */
void explain(const char *format, ...) MG_PRINTF(1, 2);
/* Explains the pending changes in `env`; in observe mode, logs them as not made. */
void announce_changes(const struct mg_env *env, const char *context);
/* Tells the user and syslog; in observe mode, only syslog. `ending` may be NULL. */
void announce_findings(const struct mg_findings *findings, const char *context, const char *ending);

/* interrupts.c: between these calls, a signal that would end srun sets `interrupted` instead. */
extern volatile sig_atomic_t interrupted;
void interrupts_take(void);
void interrupts_return(void);

/* allocator.c: sbatch and salloc */
void allocator_after_options(void);

/* local.c: srun */
void local_init(void);
void local_after_options(void);
void local_before_launch(spank_t spank);
void local_exit(void);

/* remote.c: slurmstepd */
void remote_init(void);
void remote_task(spank_t spank);
