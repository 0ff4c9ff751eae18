// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/launch.h"

struct mg_launch mg_launch_new(enum mg_origin origin, const struct mg_env *env)
{
	struct mg_list none = { .pool = env->pool };

	return (struct mg_launch){ .origin = origin,
				   .env = mg_env_copy(env),
				   .mpirun = { .hosts = none, .hostfiles = none, .shell = none },
				   .daemons = none };
}

const struct mg_program *mg_launch_program(const struct mg_launch *launch)
{
	return launch->programs.count > 0 && !launch->hidden ? launch->programs.items : NULL;
}

bool mg_launch_by_srun(const struct mg_launch *launch)
{
	return launch->origin == MG_SRUN_TASKS || launch->origin == MG_SRUN_DAEMONS;
}

const char *mg_type_family(const char *type)
{
	if (mg_starts(type, "pmix"))
		return "pmix";
	return !mg_is_set(type) || mg_equal(type, "openmpi") ? "none" : type;
}

bool mg_is_lone_task(const struct mg_launch *launch)
{
	return launch->origin == MG_SRUN_TASKS && !launch->several &&
	       !mg_starts(launch->type, "pmix");
}

bool mg_is_heterogeneous_step(const struct mg_launch *launch)
{
	return launch->srun.heterogeneous && mg_env_get(&launch->env, "SLURM_JOB_ID") &&
	       !mg_env_get(&launch->env, "SLURM_HET_SIZE");
}
