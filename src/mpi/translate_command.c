// SPDX-License-Identifier: GPL-2.0-or-later
/* Which of Open MPI 4's settings are safe to translate for one particular mpirun command. */
#include "mpiguard/read.h"

#include <string.h>

#define POLICY_OPTIONS                                                                             \
	"map-by mapby map_by rank-by rankby rank_by bind-to* bindto bind_to byslot bycore "        \
	"oversubscribe nooversubscribe hwloc_*"
#define LARGEST_HOSTFILE (16 << 20)

const char mg_translated_settings[] = "PRTE_MCA_*";

/* A word of the program's own that looks like such an option only costs the translation. */
static bool has_word(struct mg_pool *pool, const char *const *command, const char *patterns)
{
	for (; *command; command++) {
		const char *word = mg_lower(pool, *command + strspn(*command, "-"));

		if (mg_among(mg_before(pool, word, "="), patterns) ||
		    mg_among(mg_after(word, "="), patterns))
			return true;
	}
	return false;
}

/* A host without a count has a slot for each core, so it is certain to have only one. */
static bool has_room(const struct mg_launch *launch, const char *hostfile)
{
	struct mg_pool *pool = launch->env.pool;
	struct mg_list lines = mg_split(pool, hostfile, "\n");
	const char *usual = mg_env_first(&launch->env, launch->launcher->slots_variables);
	long total = 0;

	for (size_t i = 0; i < lines.count; i++) {
		const char *line = mg_trim(pool, mg_before(pool, lines.items[i], "#"));
		const char *count = mg_or(mg_after(line, "slots="), mg_or(usual, "1"));
		long slots = mg_number(mg_before(pool, count, " \t"));

		if (*line && (slots < 1 || slots < launch->mpirun.ranks_per_host))
			return false;
		total += *line ? slots : 0;
	}
	return total > 0 && total >= launch->mpirun.ranks;
}

/* mpirun reads its default hostfile only if neither a job nor an option names the hosts. */
static bool can_use_hostfile(const struct mg_launch *launch)
{
	const struct mg_env *env = &launch->env;
	const char *path = mg_env_first(env, "OMPI_MCA_orte_default_hostfile");
	const char *agent = mg_or(mg_env_get(env, "OMPI_MCA_plm_rsh_agent"), "ssh");

	return path && !mg_env_get(env, "SLURM_JOBID") && launch->mpirun.hosts.count == 0 &&
	       launch->mpirun.hostfiles.count == 0 &&
	       mg_which(env->pool, mg_before(env->pool, agent, " :"), mg_env_get(env, "PATH")) &&
	       !mg_is_stream(path) &&
	       has_room(launch, mg_read_file(env->pool, path, LARGEST_HOSTFILE, NULL));
}

void mg_translate_command(struct mg_env *env, const struct mg_launch *launch,
			  const char *const *command)
{
	struct mg_translation known = { 0 };

	if (launch->launcher && launch->launcher->ignores_old_settings && !launch->hidden &&
	    !launch->mpirun.placed) {
		bool per_host = launch->mpirun.ranks_per_host > 0;

		known.given = &launch->env;
		known.without_policy_options = !launch->may_change && !per_host &&
					       !has_word(env->pool, command, POLICY_OPTIONS);
		known.with_hostfile = can_use_hostfile(launch) &&
				      (per_host || !has_word(env->pool, command, "ppr:*"));
	}
	mg_translate(env, known);
}
