// SPDX-License-Identifier: GPL-2.0-or-later
/* Puts the nodes' reports of a running job together. */
#include "mpiguard/running.h"

static void add_to_world(struct mg_pool *pool, struct mg_look *worlds, const struct mg_facts *facts)
{
	struct mg_world world = { facts->step };

	MG_EACH (known, worlds) {
		if (!mg_equal(known->survey.items->world, facts->world))
			continue;
		/* Open MPI's ranks on mpirun's own node are in no step. */
		known->name = mg_or(known->name, facts->step);
		MG_APPEND(pool, &known->survey, *facts);
		return;
	}
	MG_APPEND(pool, &world.survey, *facts);
	if (world.survey.count > 0)
		MG_APPEND(pool, worlds, world);
}

struct mg_list mg_ranks_doing(struct mg_pool *pool, const struct mg_facts *node,
			      enum mg_activity activity)
{
	struct mg_list ranks = mg_split(pool, node->ranks, " ");
	struct mg_list doing = mg_split(pool, node->doing, " ");
	struct mg_list found = { .pool = pool };

	for (size_t i = 0; i < ranks.count && i < doing.count; i++)
		if (mg_equal(doing.items[i], mg_activity_names[activity]))
			mg_list_add(&found, ranks.items[i]);
	return found;
}

static void count_ranks(struct mg_look *look, const struct mg_facts *node)
{
	look->ranks += mg_split(look->pool, node->ranks, " ").count;
	for (enum mg_activity activity = 0; activity < MG_ACTIVITY_COUNT; activity++)
		look->doing[activity] += mg_ranks_doing(look->pool, node, activity).count;
}

struct mg_look mg_look_at(struct mg_pool *pool, struct mg_survey nodes, const char *step)
{
	struct mg_look look = { pool, nodes, .complete = nodes.count > 0 };
	struct mg_look all = { 0 };

	MG_EACH (node, &nodes) {
		struct mg_facts found[MG_MOST_WORLDS] = { 0 };

		look.complete &= node->complete != 0;
		look.starting += (size_t)node->starting;
		mg_reports_read(pool, mg_or(node->worlds, ""), found, MG_MOST_WORLDS);
		for (size_t i = 0; i < MG_MOST_WORLDS && found[i].world; i++)
			add_to_world(pool, &all, &found[i]);
	}
	MG_EACH (world, &all) {
		if (step && !mg_equal(world->name, step))
			continue;
		MG_APPEND(pool, &look, *world);
		MG_EACH (node, &world->survey)
			count_ranks(&look, node);
	}
	return look;
}

/* Numbers fold as host names do. */
const char *mg_fold_ranks(const struct mg_list *ranks)
{
	const char *folded = mg_hostlist_fold(ranks->pool, ranks);

	return mg_format(ranks->pool, "rank%s %s", ranks->count > 1 ? "s" : "",
			 mg_before(ranks->pool, folded + (*folded == '['), "]"));
}

static const struct mg_launcher *launcher_speaking(const char *protocol)
{
	const struct mg_launcher *found = NULL;

	/* Of Hydra's relatives, MPICH's own comes last. */
	for (size_t i = 0; mg_launcher_at(i); i++)
		if (mg_equal(mg_launcher_at(i)->protocol, protocol))
			found = mg_launcher_at(i);
	return found;
}

bool mg_judge_libraries(struct mg_findings *findings, const struct mg_world *world)
{
	const struct mg_facts *first = world->survey.items;
	struct mg_env none = mg_env_from(findings->pool, NULL);
	struct mg_launch launch = mg_launch_new(MG_COMMAND_WHY, &none);
	struct mg_decision decision;
	bool separate = false;

	launch.launcher = launcher_speaking(first->offered);
	launch.type = launch.launcher ? NULL : first->offered;
	launch.multi_rank = first->size > 1;
	MG_EACH (node, &world->survey)
		node->slurm_types = node->speaks;
	decision = mg_decide(&launch, &world->survey, &(struct mg_policy){ 0 });
	for (size_t i = 0; i < decision.findings.count; i++) {
		struct mg_finding finding = decision.findings.items[i];

		if (finding.kind == MG_PMI_MISMATCH || finding.kind == MG_LAUNCHER_MISMATCH) {
			finding.details = (struct mg_list){ .pool = findings->pool };
			mg_list_add(&finding.details,
				    mg_format(findings->pool,
					      "they %s running as %d separate one-rank jobs",
					      first->calls_init ? "are" : "may be", first->size));
			separate = true;
		}
		mg_findings_add(findings, finding);
	}
	return !separate;
}
