// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/read.h"

#include <string.h>

bool mg_fills_job(const struct mg_mpirun *mpirun, const struct mg_env *env)
{
	struct mg_list counts = mg_task_counts(env->pool, mg_env_get(env, "SLURM_TASKS_PER_NODE"));
	long before_last = 0;
	long nodes = (long)mg_hostlist_expand(
			     env->pool, mg_env_first(env, "SLURM_JOB_NODELIST SLURM_NODELIST"))
			     .count;

	if (mpirun->placed || mpirun->placed_by_variable || mpirun->names_hosts)
		return false;
	if (mpirun->ranks == 0)
		return true;
	if (mpirun->ranks_per_host > 0)
		return nodes > 0 && mpirun->ranks > mpirun->ranks_per_host * (nodes - 1);
	for (size_t i = 0; i + 1 < counts.count; i++)
		before_last += mg_number(counts.items[i]);
	return counts.count > 0 && mpirun->ranks > before_last;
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
	return counted && mpirun->ranks >= hosts->slots;
}

/* Open MPI 4 cuts the domain off a name unless it is told to keep it. */
static bool may_shorten_names(const struct mg_launch *launch, const struct mg_hosts *hosts)
{
	if (!mg_equal(launch->launcher->protocol, "orte") ||
	    mg_among(mg_env_get(&launch->env, "OMPI_MCA_orte_keep_fqdn_hostnames"), "1 t* T* y*"))
		return false;
	for (size_t i = 0; i < hosts->count; i++) {
		const char *name = hosts->items[i].name;

		if (strchr(name, '.') && name[strspn(name, "0123456789.")])
			return true;
	}
	return false;
}

/* Hydra deals ranks to the entries in order, and starts no proxy on a host that gets none. */
static struct mg_reach hydra_reach(const struct mg_launch *launch, const struct mg_hosts *hosts)
{
	const struct mg_mpirun *mpirun = &launch->mpirun;
	bool in_job = mg_env_get(&launch->env, "SLURM_JOBID");
	bool jobs_hosts = in_job && !mpirun->names_hosts && mpirun->hostfiles.count == 0;
	long per_host = mpirun->ranks_per_host;
	struct mg_reach reach = { 0 };

	if (mpirun->ranks == 0 ||
	    (jobs_hosts && per_host <= 0 && mg_fills_job(mpirun, &launch->env)))
		return (struct mg_reach){ hosts->count, hosts->count };
	for (size_t i = 0; i < hosts->count; i++) {
		const struct mg_host *host = &hosts->items[i];
		/* The fewest and the most ranks that the hosts before it take. */
		double fewest = (double)i;
		double most = i == 0 ? 0 : (double)mpirun->ranks;

		/* Intel MPI places ranks by cores, counts, -ppn or the job, as its options say. */
		if (launch->launcher->one_slot && per_host > 0)
			fewest = most = (double)per_host * (double)host->runs_before;
		else if (launch->launcher->one_slot && !jobs_hosts)
			fewest = most = (double)host->slots_before;
		else if (per_host > 0 && !in_job)
			most = (double)per_host * (double)host->slots_before;
		reach.certain += most < (double)mpirun->ranks;
		reach.possible += fewest < (double)mpirun->ranks;
	}
	return reach;
}

struct mg_reach mg_hosts_reached(const struct mg_launch *launch, const struct mg_hosts *hosts)
{
	const struct mg_mpirun *mpirun = &launch->mpirun;
	size_t sources = mpirun->hosts.count + mpirun->hostfiles.count;
	struct mg_reach unsure = { 0, hosts->count };

	if (hosts->unsure || launch->hidden == MG_SKIP_UNKNOWN_OPTION)
		return unsure;
	if (!launch->launcher->daemon_everywhere)
		return launch->hidden || launch->programs.count > 1 || mpirun->placed || sources > 1
			       ? unsure
			       : hydra_reach(launch, hosts);
	/* Open MPI uses only those hosts of a hostfile that its other options name too. */
	if ((mpirun->hostfiles.count > 0 && sources > 1) || may_shorten_names(launch, hosts))
		return unsure;
	return (struct mg_reach){ hosts->count, hosts->count };
}
