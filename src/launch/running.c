// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/decide.h"

#include <string.h>

#define MOST_RANKS 16777216

static void add_to_world(struct mg_pool *pool, struct mg_worlds *worlds,
			 const struct mg_facts *facts)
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

struct mg_worlds mg_worlds_of(struct mg_pool *pool, const struct mg_survey *survey,
			      const char *step)
{
	struct mg_worlds all = { 0 };
	struct mg_worlds wanted = { 0 };

	MG_EACH (node, survey) {
		struct mg_facts found[MG_MOST_WORLDS] = { 0 };

		mg_reports_read(pool, mg_or(node->worlds, ""), found, MG_MOST_WORLDS);
		for (size_t i = 0; i < MG_MOST_WORLDS && found[i].world; i++)
			add_to_world(pool, &all, &found[i]);
	}
	MG_EACH (world, &all)
		if (!step || mg_equal(world->name, step))
			MG_APPEND(pool, &wanted, *world);
	return wanted;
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

/* Applies a launch's rules to what the ranks have loaded. Tells whether they are one job. */
static bool judge_libraries(struct mg_findings *findings, const struct mg_world *world)
{
	const struct mg_facts *first = world->survey.items;
	struct mg_env none = mg_env_from(findings->pool, NULL);
	struct mg_launch launch = mg_launch_new(MG_COMMAND_WHY, &none);
	struct mg_decision decision;
	bool separate = false;

	launch.launcher = launcher_speaking(first->offered);
	launch.type = launch.launcher ? NULL : first->offered;
	launch.multi_rank = first->size > 1;
	for (size_t i = 0; i < world->survey.count; i++)
		world->survey.items[i].slurm_types = world->survey.items[i].speaks;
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

/* "ranks 1-3,7", by way of host names. */
static const char *fold_ranks(const struct mg_list *ranks)
{
	const char *folded = mg_hostlist_fold(ranks->pool, ranks);

	return mg_format(ranks->pool, "rank%s %s", ranks->count > 1 ? "s" : "",
			 mg_before(ranks->pool, folded + (*folded == '['), "]"));
}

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
	bool *present =
		size <= MOST_RANKS ? mg_alloc(pool, (size_t)size + 1, sizeof(*present)) : NULL;
	struct mg_list missing = { .pool = pool };
	bool all_seen = world->name != NULL;

	for (size_t i = 0; present && i < world->survey.count; i++) {
		struct mg_list ranks = mg_split(pool, world->survey.items[i].ranks, " ");

		for (size_t n = 0; n < ranks.count; n++)
			if (mg_number(ranks.items[n]) >= 0 && mg_number(ranks.items[n]) < size)
				present[mg_number(ranks.items[n])] = true;
	}
	for (int rank = 0; present && rank < size; rank++)
		if (!present[rank])
			mg_list_add(&missing, mg_format(pool, "%d", rank));
	/* If some ranks cannot be seen, only a node that has too few ranks is evidence. */
	for (size_t i = 0; i < world->survey.count; i++)
		all_seen &= !world->survey.items[i].unsure;
	if (missing.count > 0 && (all_seen || short_nodes(pool, world, NULL)))
		mg_findings_add(findings, (struct mg_finding){
						  MG_RANKS_MISSING, MG_REFUSE,
						  short_nodes(pool, world, nodes),
						  mg_format(pool,
							    "%s of %d ended or never loaded MPI, "
							    "and the others may wait for ever",
							    fold_ranks(&missing), size),
						  .fix = "see the job's output for why; srun "
							 "--kill-on-bad-exit ends such a step" });
}

static void judge_processes(struct mg_findings *findings, const struct mg_world *world)
{
	struct mg_pool *pool = findings->pool;
	struct mg_list crowded = { .pool = pool };
	struct mg_list halted = { .pool = pool };
	struct mg_list stopped = { .pool = pool };

	MG_EACH (node, &world->survey) {
		mg_list_split(&crowded, node->one_core ? node->node : NULL, "");
		mg_list_split(&halted, node->stopped ? node->node : NULL, "");
		mg_list_split(&stopped, node->stopped, " ");
	}
	if (stopped.count > 0)
		mg_findings_add(
			findings,
			(struct mg_finding){
				MG_RANKS_MISSING, MG_REFUSE, mg_hostlist_fold(pool, &halted),
				mg_format(pool, "a signal has stopped %s", fold_ranks(&stopped)),
				.fix = "let them go on with scancel --signal=CONT" });
	if (crowded.count > 0)
		mg_findings_add(findings, (struct mg_finding){
						  MG_RANKS_ON_ONE_CORE, MG_REFUSE,
						  mg_hostlist_fold(pool, &crowded),
						  "all ranks there are bound to one core",
						  .fix = "ask for a CPU for each rank, and leave "
							 "the binding to srun or mpirun alone" });
}

void mg_judge_world(struct mg_findings *findings, const struct mg_world *world, const char *nodes)
{
	/* Separate runs end when each is done. */
	if (judge_libraries(findings, world) && world->survey.items->calls_init &&
	    !mg_equal(world->survey.items->offered, "none") &&
	    !mg_findings_have(findings, MG_CHECK_INCOMPLETE))
		judge_missing(findings, world, nodes);
	judge_processes(findings, world);
}

void mg_judge_connections(struct mg_findings *findings, const struct mg_survey *survey)
{
	struct mg_pool *pool = findings->pool;
	struct mg_groups owners = { .pool = pool };
	struct mg_list sources = { .pool = pool };
	struct mg_list targets = { .pool = pool };
	enum mg_verdict verdict = MG_WARN;
	const char *example = NULL;

	/* An address's group has its node as `first`, and then the nodes that call it. */
	MG_EACH (node, survey) {
		struct mg_list words = mg_split(pool, node->addresses, " =");

		for (size_t i = 1; i < words.count; i += 2)
			mg_groups_add(&owners, words.items[i], "", node->node);
	}
	MG_EACH (node, survey) {
		MG_EACH_TEXT (peer, mg_split(pool, node->unanswered, " ")) {
			const char *port = strrchr(peer, ':');

			mg_groups_add(&owners,
				      mg_strndup(pool, peer, port ? (size_t)(port - peer) : 0),
				      node->node, NULL);
			mg_list_add(&sources, node->node);
			example = peer;
		}
	}
	MG_EACH (owner, &owners)
		if (*owner->members.items[owner->members.count - 1]) {
			mg_list_add(&targets, owner->first ? owner->first : owner->key);
			/* The job may be able to do without an address outside it. */
			if (owner->first)
				verdict = MG_REFUSE;
		}
	if (example)
		mg_findings_add(
			findings,
			(struct mg_finding){
				MG_PORT_BLOCKED, verdict, mg_hostlist_fold(pool, &targets),
				mg_format(pool,
					  "does not answer connections from %s, such as one to %s",
					  mg_hostlist_fold(pool, &sources), example),
				.fix = "ask your administrator to open TCP between those nodes, or "
				       "choose another interface" });
}
