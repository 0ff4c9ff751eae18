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

struct mg_list mg_program_words(struct mg_pool *pool, const char *const **word)
{
	struct mg_list words = { .pool = pool };

	for (; *word && **word && !mg_equal(**word, ":"); ++*word)
		mg_list_add(&words, **word);
	return words;
}

const struct mg_program *mg_launch_program(const struct mg_launch *launch)
{
	return launch->programs.count > 0 && !launch->hidden ? launch->programs.items : NULL;
}

bool mg_has_one_command(const struct mg_launch *launch)
{
	const struct mg_program *programs = launch->programs.items;

	for (size_t i = 1; i < launch->programs.count; i++)
		for (size_t n = 0; programs[0].words[n] || programs[i].words[n]; n++)
			if (!mg_equal(programs[0].words[n], programs[i].words[n]))
				return false;
	return true;
}

bool mg_asks_for_help(const char *const *words)
{
	while (words[0] && words[1])
		words++;
	return mg_among(*words, "--help --version") || mg_ends(*words, " --help") ||
	       mg_ends(*words, " --version");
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
	return launch->origin == MG_SRUN_TASKS && !launch->multi_rank &&
	       !mg_starts(launch->type, "pmix");
}

bool mg_is_heterogeneous_step(const struct mg_launch *launch)
{
	return launch->srun.heterogeneous && mg_env_get(&launch->env, "SLURM_JOB_ID") &&
	       !mg_env_get(&launch->env, "SLURM_HET_SIZE");
}

const char *mg_leading_job(const struct mg_step *step)
{
	return step->components.count > 0 ? step->components.items[0] : step->job;
}

/* A bare srun sets only the older name. */
static const char *group_value(const struct mg_env *env, const char *name, long group)
{
	return mg_env_first(env, mg_format(env->pool, "%s_HET_GROUP_%ld %s_PACK_GROUP_%ld", name,
					   group, name, group));
}

struct mg_list mg_group_values(const struct mg_env *env, const char *name, const char *job)
{
	long count = mg_number(mg_env_get(env, "SLURM_HET_SIZE"));
	struct mg_list values = { .pool = env->pool };
	bool has_job = false;

	for (long i = 0; i < count; i++) {
		const char *value = group_value(env, name, i);

		if (!value)
			break;
		mg_list_add(&values, value);
		has_job |= mg_equal(group_value(env, "SLURM_JOB_ID", i), job);
	}
	return has_job ? values : (struct mg_list){ .pool = env->pool };
}

const char *mg_node_name(const struct mg_env *env)
{
	return mg_or(mg_env_get(env, "SLURMD_NODENAME"), mg_short_host_name(env->pool));
}
