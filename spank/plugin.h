// SPDX-License-Identifier: GPL-2.0-or-later
/* The Slurm adapter: one file for each SPANK context. */
#pragma once

#include "mpiguard/job.h"
#include "slurm_compat.h"

#include <sys/stat.h>

#define HELPER MG_BINDIR "/mpiguard"

/* What every context has. It lives as long as the process that loaded the plugin. */
struct plugin {
	struct mg_pool pool;
	struct mg_settings settings;
	struct mg_policy policy; /* from the settings, as far as they are known */
};

extern struct plugin plugin;

/* plugin.c */
/* Completes the policy with the flags, and reports bad values. Exits on a user's, if `strict`. */
void options_check(const struct mg_env *env, bool strict);
/* Not slurm_error(), which would put the host program's name before each line. */
void say(const char *text);

/* allocator.c: sbatch and salloc */
void allocator_after_options(void);

/* local.c: srun */
void local_init(void);
void local_after_options(void);
void local_before_launch(spank_t spank);

/* remote.c: slurmstepd */
void remote_init(spank_t spank);
void remote_task(spank_t spank);
void remote_task_exit(spank_t spank);

/* gate.c: slurmstepd, in the gate's step */

/* What root finds out about slurmd, before the task is forked. */
struct gate {
	const char *library_path; /* Slurm's pmix plugin searches this one, and not the job's */
	bool slurmd_stale;
	struct stat root; /* another plugin may move the task under another, as soperator does */
};

struct gate gate_init(spank_t spank);
_Noreturn void gate_task(spank_t spank, const struct gate *gate, struct mg_env *env);
