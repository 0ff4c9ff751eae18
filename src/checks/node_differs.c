// SPDX-License-Identifier: GPL-2.0-or-later
/* Some nodes have another build of the program, or other settings, than the rest. */
#include "check.h"

#define MOST_DETAILS 3

/* Different MPIs account for these differences too, and have their own finding. */
static bool has_different_mpis(const struct mg_decision *decision)
{
	return mg_findings_have(&decision->findings, MG_MPI_PATCH_LEVEL) ||
	       mg_findings_have(&decision->findings, MG_MPI_MIXED) ||
	       mg_findings_have(&decision->held, MG_MPI_MIXED);
}

/* Names the nodes outside the largest group. Sites make nodes differ on purpose too. */
static struct mg_fault outliers(const struct mg_case *c, const struct mg_groups *groups,
				const char *what, const char *fix)
{
	/* A command has no later moment for which it could hold the finding. */
	struct mg_fault fault = { NULL,
				  c->launch->origin >= MG_COMMAND_CHECK ? MG_DOUBTFUL
									: MG_SUSPECTED,
				  fix, .details.pool = c->pool };
	const struct mg_group *largest = groups->items;
	struct mg_list names = { .pool = c->pool };

	if (groups->count < 2 || !c->launch->multi_rank || has_different_mpis(c->decision))
		return HEALTHY;
	MG_EACH (group, groups)
		largest = group->members.count > largest->members.count ? group : largest;
	MG_EACH (group, groups) {
		if (group != largest)
			mg_list_extend(&names, mg_items(group->members));
		if (group == largest || fault.details.count < MOST_DETAILS)
			mg_list_add(&fault.details,
				    TEXT("%s: %s", mg_hostlist_fold(c->pool, &group->members),
					 group->key));
	}
	fault.nodes = mg_hostlist_fold(c->pool, &names);
	fault.cause = TEXT("has %s than %s", what, mg_hostlist_fold(c->pool, &largest->members));
	return fault;
}

/* The groups of a heterogeneous job each have their own program. */
static struct mg_fault builds_differ(const struct mg_case *c)
{
	struct mg_list programs = { .pool = c->pool };
	struct mg_fault fault = HEALTHY;

	MG_EACH (node, c->survey)
		if (node->build && !c->launch->srun.bcast && programs.count < MG_MOST_PROGRAMS)
			mg_list_add_once(&programs, mg_or(node->name, ""));
	for (size_t i = 0; i < programs.count && !fault.cause; i++) {
		struct mg_groups builds = { .pool = c->pool };

		MG_EACH (node, c->survey)
			if (node->build && mg_equal(mg_or(node->name, ""), programs.items[i]))
				mg_groups_add(&builds, TEXT("build %s", node->build), node->node,
					      NULL);
		fault = outliers(
			c, &builds, "another build of the program",
			"copy the same build to all of them, or run it from a shared directory");
	}
	return fault;
}

static struct mg_fault settings_differ(const struct mg_case *c)
{
	struct mg_groups settings = { .pool = c->pool };

	MG_EACH (node, c->survey)
		if (node->settings)
			mg_groups_add(&settings, node->settings, node->node, NULL);
	return outliers(
		c, &settings, "other settings in its MPI's files",
		"ask your administrator to make the files agree, or override them with variables");
}

MG_CHECK(builds_differ, MG_NODE_DIFFERS, MG_ABOUT_LAUNCH);
MG_CHECK(settings_differ, MG_NODE_DIFFERS, MG_ABOUT_LAUNCH);
