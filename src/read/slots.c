// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/read.h"

/* SLURM_TASKS_PER_NODE is like "2(x3),1". Gives the slots on all nodes but the last, or -1. */
static long slots_before_last(struct mg_pool *pool, const char *layout)
{
	struct mg_list runs = mg_split(pool, layout, ",");
	long total = 0;
	long slots = 1;

	for (size_t i = 0; i < runs.count; i++) {
		long nodes =
			mg_number(mg_before(pool, mg_or(mg_after(runs.items[i], "(x"), "1"), ")"));

		slots = mg_number(mg_before(pool, runs.items[i], "("));
		if (slots < 0 || nodes < 0 || total > INT32_MAX)
			return -1;
		total += slots * nodes;
	}
	return total - slots;
}

bool mg_fills_job(const struct mg_mpirun *mpirun, const struct mg_env *env)
{
	long before_last = slots_before_last(env->pool, mg_env_get(env, "SLURM_TASKS_PER_NODE"));

	if (mpirun->placed || mpirun->placed_by_variable || mpirun->names_hosts)
		return false;
	if (mpirun->ranks == 0)
		return true;
	return !mpirun->per_node && before_last >= 0 && mpirun->ranks > before_last;
}

bool mg_fills_hosts(const struct mg_mpirun *mpirun, const struct mg_hosts *hosts,
		    const struct mg_env *env)
{
	const struct mg_launcher *launcher = hosts->launcher;
	/* An entry without a count has one slot, or for some launchers one for each core. */
	bool counted = !hosts->slots_implied || launcher->one_slot ||
		       (launcher->slots_variables &&
			((mpirun->names_hosts && mpirun->hosts.count > 0) ||
			 mg_equal(mg_env_first(env, launcher->slots_variables), "1")));

	if (mpirun->placed)
		return false;
	if (mpirun->ranks == 0 || hosts->count == 1)
		return true;
	if (mpirun->ranks_per_host > 0)
		return mpirun->ranks > mpirun->ranks_per_host * ((long)hosts->count - 1);
	if (!mpirun->names_hosts && mg_env_get(env, "SLURM_JOBID"))
		return mg_fills_job(mpirun, env);
	return counted && !mpirun->per_node && mpirun->ranks >= hosts->slots;
}
