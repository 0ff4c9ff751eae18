// SPDX-License-Identifier: GPL-2.0-or-later
/* Where a running job's ranks are: some are missing, or they use its nodes and CPUs badly. */
#include "mpiguard/running.h"

#define MOST_RANKS 16777216
#define ADD_FINDING(...) mg_findings_add(findings, (struct mg_finding){ __VA_ARGS__ })

/* Nodes that have fewer ranks than they were given, or none at all. */
static const char *short_nodes(struct mg_pool *pool, const struct mg_world *world,
			       const char *nodes)
{
	struct mg_list all = mg_hostlist_expand(pool, nodes);
	struct mg_groups found = { .pool = pool };
	struct mg_list names = { .pool = pool };

	MG_EACH (node, &world->survey)
		for (size_t left = mg_split(pool, node->ranks, " ").count; left > 0; left--)
			mg_groups_add(&found, node->node, "", node);
	MG_EACH (node, &found)
		if ((int)node->members.count < ((const struct mg_facts *)node->first)->expected)
			mg_list_add(&names, node->key);
	MG_EACH_TEXT (name, all)
		if (mg_groups_add(&found, name, "", NULL))
			mg_list_add(&names, name);
	return mg_or(mg_hostlist_fold(pool, &names), NULL);
}

static void judge_missing(struct mg_findings *findings, const struct mg_world *world,
			  const char *nodes)
{
	struct mg_pool *pool = findings->pool;
	int size = world->survey.items->size;
	struct mg_groups present = { .pool = pool };
	struct mg_list missing = { .pool = pool };
	bool all_seen = world->name != NULL;

	MG_EACH (node, &world->survey) {
		all_seen &= !node->unsure;
		MG_EACH_TEXT (rank, mg_split(pool, node->ranks, " "))
			mg_groups_add(&present, rank, "", NULL);
	}
	for (int rank = 0; size <= MOST_RANKS && rank < size; rank++)
		if (!mg_groups_find(&present, mg_format(pool, "%d", rank)))
			mg_list_add(&missing, mg_format(pool, "%d", rank));
	/* If some ranks cannot be seen, only a node that has too few ranks is evidence. */
	if (missing.count > 0 && (all_seen || short_nodes(pool, world, NULL)))
		ADD_FINDING(MG_RANKS_MISSING, MG_REFUSE, short_nodes(pool, world, nodes),
			    mg_format(pool,
				      "%s of %d ended or never loaded MPI, and the others may wait "
				      "for ever",
				      mg_fold_ranks(&missing), size),
			    .fix = "see the job's output for why; srun --kill-on-bad-exit ends "
				   "such a step");
}

static void judge_processes(struct mg_findings *findings, const struct mg_world *world)
{
	struct mg_pool *pool = findings->pool;
	struct mg_list crowded = { .pool = pool };
	struct mg_list halted = { .pool = pool };
	struct mg_list stopped = { .pool = pool };

	MG_EACH (node, &world->survey) {
		struct mg_list ranks = mg_ranks_doing(pool, node, MG_STOPPED);

		mg_list_split(&crowded, node->one_core ? node->node : NULL, "");
		mg_list_split(&halted, ranks.count > 0 ? node->node : NULL, "");
		mg_list_extend(&stopped, mg_items(ranks));
	}
	if (stopped.count > 0)
		ADD_FINDING(MG_RANKS_MISSING, MG_REFUSE, mg_hostlist_fold(pool, &halted),
			    mg_format(pool, "a signal has stopped %s", mg_fold_ranks(&stopped)),
			    .fix = "let them go on with scancel --signal=CONT");
	if (crowded.count > 0)
		ADD_FINDING(MG_RANKS_ON_ONE_CORE, MG_REFUSE, mg_hostlist_fold(pool, &crowded),
			    "all ranks there are bound to one core",
			    .fix = "ask for a CPU for each rank, and leave the binding to srun or "
				   "mpirun alone");
}

void mg_judge_world(struct mg_findings *findings, const struct mg_world *world, const char *nodes)
{
	const struct mg_facts *first = world->survey.items;

	if (mg_equal(first->world, MG_NO_LAUNCHER) && first->calls_init && first->expected > 1)
		ADD_FINDING(MG_LAUNCHER_MISSING, MG_WARN, first->node,
			    mg_format(findings->pool,
				      "%s was started with no launcher, so it is one rank in a job "
				      "of %d tasks",
				      mg_or(first->program, "an MPI program"), first->expected),
			    .fix = "start it with srun or mpirun");
	/* Separate runs end when each is done. */
	if (mg_judge_libraries(findings, world) && first->calls_init &&
	    !mg_equal(first->offered, "none") && !mg_findings_have(findings, MG_CHECK_INCOMPLETE))
		judge_missing(findings, world, nodes);
	judge_processes(findings, world);
}

void mg_judge_nodes(struct mg_findings *findings, const struct mg_look *look)
{
	struct mg_pool *pool = findings->pool;
	struct mg_list crowded = { .pool = pool };
	struct mg_list idle = { .pool = pool };
	const char *cpus = NULL;

	MG_EACH (node, &look->nodes) {
		mg_list_split(&crowded, node->crowded_core ? node->node : NULL, "");
		mg_list_split(&idle, node->complete && !mg_is_set(node->worlds) ? node->node : NULL,
			      "");
		cpus = mg_or(cpus, node->crowded_core);
	}
	if (crowded.count > 0)
		ADD_FINDING(
			MG_RANKS_ON_ONE_CORE, MG_REFUSE, mg_hostlist_fold(pool, &crowded),
			mg_format(pool, "ranks of different launches are bound to CPU %s", cpus),
			.fix = "start each with srun --exact, or give each mpirun --bind-to none "
			       "or CPUs of its own");
	if (idle.count > 0 && look->ranks > 0 && !mg_findings_have(findings, MG_RANKS_MISSING) &&
	    !mg_findings_have(findings, MG_LAUNCHER_MISSING))
		ADD_FINDING(MG_NODES_IDLE, MG_WARN, mg_hostlist_fold(pool, &idle),
			    "is in the job, and has no rank",
			    .fix = "ask for fewer nodes, or give the launcher more ranks or a "
				   "count for each node");
}
