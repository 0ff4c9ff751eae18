// SPDX-License-Identifier: GPL-2.0-or-later
/* The tasks have started an MPI that does not know their launcher, so each is a job of one rank. */
#include "mpiguard/running.h"

static enum mg_split judge_world(struct mg_findings *findings, const struct mg_world *world,
				 enum mg_verdict verdict)
{
	struct mg_findings faults = { .pool = findings->pool };
	struct mg_list ways = { .pool = findings->pool };
	size_t ranks = 0;

	MG_EACH (node, &world->survey) {
		if (!node->calls_init || !node->may_call_init)
			return MG_SPLIT_UNKNOWN;
		ranks += mg_split(ways.pool, node->ranks, " ").count;
		MG_EACH_TEXT (way, mg_split(ways.pool, node->likeness, " "))
			mg_list_add_once(&ways, way);
	}
	if (ways.count > 1 || mg_judge_libraries(&faults, world))
		return MG_SPLIT_NONE;
	MG_EACH (fault, &faults) {
		fault->verdict = verdict;
		if (ranks > 1 &&
		    (fault->kind == MG_PMI_MISMATCH || fault->kind == MG_LAUNCHER_MISMATCH)) {
			mg_findings_add(findings, *fault);
			return MG_SPLIT_FOUND;
		}
	}
	return MG_SPLIT_POSSIBLE;
}

enum mg_split mg_judge_split(struct mg_findings *findings, const struct mg_look *look,
			     enum mg_verdict verdict)
{
	enum mg_split split = MG_SPLIT_UNKNOWN;

	MG_EACH (world, look)
		if (split != MG_SPLIT_FOUND &&
		    !mg_equal(world->survey.items->world, MG_NO_LAUNCHER))
			split = judge_world(findings, world, verdict);
	return split;
}
