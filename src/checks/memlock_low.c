// SPDX-License-Identifier: GPL-2.0-or-later
/* A task may lock too little memory for the buffers that RDMA needs. */
#include "check.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

/* The distributions' defaults are 64 kB, 8 MB and this. UCX asks for 40 MB in one piece. */
#define LOW_LIMIT ((rlim_t)64 << 20)

/* Slurm puts a U before a limit that --propagate has named. */
static rlim_t limit_in(const char *text, rlim_t otherwise)
{
	char *end = NULL;
	rlim_t limit = text ? strtoull(text + (*text == 'U'), &end, 10) : 0;

	return end && end > text ? limit : otherwise;
}

/* A task inherits slurmd's limits. A health check may have others, and a login node has no slurmd.
 */
static struct rlimit slurmds_limit(struct mg_pool *pool)
{
	const char *process = mg_slurmd_process(pool);
	const char *limits = process ? mg_proc_file(pool, process, "limits") : NULL;
	struct mg_list words = mg_split(pool, mg_after(limits, "Max locked memory"), " ");

	if (words.count < 2)
		return (struct rlimit){ RLIM_INFINITY, RLIM_INFINITY };
	return (struct rlimit){ limit_in(words.items[0], RLIM_INFINITY),
				limit_in(words.items[1], RLIM_INFINITY) };
}

/* The gate runs before Slurm has set a task's limit to srun's, as far as the hard limit allows. */
static void probe(struct mg_facts *facts, const struct mg_scene *scene)
{
	const struct mg_request *request = scene->request;
	const char *sruns = mg_or(request->memlock, mg_env_get(scene->env, "SLURM_RLIMIT_MEMLOCK"));
	struct rlimit limit;
	rlim_t task;

	if (!facts->rdma_ports || getrlimit(RLIMIT_MEMLOCK, &limit) < 0)
		return;
	if (request->health && !request->in_step)
		limit = slurmds_limit(scene->env->pool);
	task = MIN(limit_in(sruns, limit.rlim_cur), limit.rlim_max);
	facts->memlock = task <= LOW_LIMIT
				 ? mg_format(scene->env->pool, "%u kB", (unsigned)(task >> 10))
				 : NULL;
	facts->memlock_can_rise = facts->memlock && limit.rlim_max > LOW_LIMIT;
}

static const char *fix_for(const struct mg_case *c)
{
	if (c->launch->origin == MG_COMMAND_RUN ||
	    (c->launch->origin == MG_COMMAND_LOCAL && c->node->program))
		return "raise it with ulimit -l, in /etc/security/limits.conf, or in the container";
	if (!c->node->memlock_can_rise || mg_case_by_hand(c))
		return mg_or_exclude(c,
				     "have LimitMEMLOCK=infinity set in slurmd's unit, and slurmd "
				     "restarted");
	return TEXT("Slurm has propagated it from where the job was submitted; %s, or ask your "
		    "administrator to set PropagateResourceLimitsExcept=MEMLOCK",
		    c->launch->launcher ? "put ulimit -l unlimited before mpirun"
					: "give srun --propagate=NONE");
}

static struct mg_fault memlock_low(const struct mg_case *c)
{
	if (!c->node->memlock)
		return HEALTHY;
	return (struct mg_fault){
		TEXT("a task may lock only %s of memory, which is too little for RDMA",
		     c->node->memlock),
		MG_SUSPECTED, fix_for(c)
	};
}

MG_CHECK(memlock_low, MG_MEMLOCK_LOW, MG_ABOUT_RANKS, .probe_node = probe);
