// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules.h"

#include <string.h>

#define MOST_DETAILS 3

/* Releases within one series work together. */
static const char *series(struct mg_pool *pool, const struct mg_facts *node)
{
	size_t length = strspn(node->version, "0123456789");

	if (!mg_mpi_named(node->family)->yearly && node->version[length] == '.')
		length += 1 + strspn(node->version + length + 1, "0123456789");
	return mg_strndup(pool, node->version, length);
}

static bool compatible(struct mg_pool *pool, const struct mg_facts *a, const struct mg_facts *b)
{
	return mg_equal(a->family, b->family) &&
	       (!a->version || !b->version || mg_equal(series(pool, a), series(pool, b)));
}

const char *mg_own_program(const struct mg_launch *launch, const struct mg_facts *node)
{
	return launch->step.components.count > 0 && launch->programs.count > 1
		       ? mg_or(node->name, "")
		       : "";
}

/* The first of these builds that is for the same program. */
static const struct mg_facts *first_like(const struct mg_launch *launch,
					 const struct mg_groups *builds,
					 const struct mg_facts *node)
{
	const struct mg_group *build = builds->items;

	while (!mg_equal(mg_own_program(launch, build->first), mg_own_program(launch, node)))
		build++;
	return build->first;
}

struct mg_comparison mg_compare_mpis(const struct mg_launch *launch, const struct mg_survey *survey)
{
	const struct mg_facts *nodes = survey->nodes;
	struct mg_comparison result = { .escapable = launch->foreign_option || launch->unsure };
	struct mg_finding *finding = &result.finding;
	struct mg_pool *pool = launch->env.pool;
	struct mg_groups builds = { .pool = pool };
	struct mg_list names = { .pool = pool };
	const struct mg_facts *first;
	bool certain = !launch->maybe_idle;
	bool differ = false;

	*finding = (struct mg_finding){ .kind = MG_MPI_PATCH_LEVEL, .details.pool = pool };
	for (size_t i = 0; i < survey->count; i++)
		if (nodes[i].complete && nodes[i].family)
			mg_groups_add(&builds,
				      mg_format(pool, "%s\n%s", mg_facts_mpi(pool, &nodes[i]),
						mg_own_program(launch, &nodes[i])),
				      nodes[i].node, &nodes[i]);
	if (builds.count < 2 || !launch->several)
		return result;
	first = builds.items[0].first;
	for (size_t i = 0; i < builds.count; i++) {
		const struct mg_facts *node = builds.items[i].first;
		const struct mg_facts *peer = first_like(launch, &builds, node);

		if (!compatible(pool, peer, node) || !mg_facts_same_major(first, node))
			finding->kind = MG_MPI_MIXED;
		differ |= peer != node || finding->kind == MG_MPI_MIXED;
		certain &= mg_facts_surely_mpi(node);
		mg_list_extend(&names, mg_list_array(&builds.items[i].members));
		mg_list_add(&finding->details,
			    mg_format(pool, "%s: %s (%s)",
				      mg_hostlist_fold(pool, &builds.items[i].members),
				      mg_facts_mpi(pool, node),
				      mg_or(node->library, "path unknown")));
	}
	if (!differ)
		return result;
	finding->nodes = mg_hostlist_fold(pool, &names);
	finding->text = mg_format(
		pool, "%s would load different %s", mg_or(first->name, "the program"),
		finding->kind == MG_MPI_MIXED ? "MPI libraries" : "patch levels of its MPI");
	finding->fix = "ask your administrator to install the same MPI on all of them, or use only "
		       "nodes that agree";
	result.certain = certain && finding->kind == MG_MPI_MIXED;
	return result;
}

/*
 * Names the nodes that differ from the largest group. Sites do that on purpose too, so it is held.
 * `groups` has the nodes by what they have.
 */
static struct mg_comparison outliers(const struct mg_groups *groups, const char *what,
				     const char *fix)
{
	struct mg_pool *pool = groups->pool;
	struct mg_comparison result = { { MG_NODE_DIFFERS, .details.pool = pool }, true, true };
	struct mg_list names = { .pool = pool };
	size_t most = 0;

	for (size_t i = 0; i < groups->count; i++)
		most = groups->items[i].members.count > groups->items[most].members.count ? i
											  : most;
	for (size_t i = 0; groups->count > 1 && i < groups->count; i++) {
		if (i != most)
			mg_list_extend(&names, mg_list_array(&groups->items[i].members));
		if (i == most || result.finding.details.count < MOST_DETAILS)
			mg_list_add(&result.finding.details,
				    mg_format(pool, "%s: %s",
					      mg_hostlist_fold(pool, &groups->items[i].members),
					      groups->items[i].key));
	}
	if (names.count > 0) {
		result.finding.nodes = mg_hostlist_fold(pool, &names);
		result.finding.text =
			mg_format(pool, "has %s than %s", what,
				  mg_hostlist_fold(pool, &groups->items[most].members));
		result.finding.fix = fix;
	}
	return result;
}

static struct mg_comparison compare_builds_of(struct mg_pool *pool, const char *name,
					      const struct mg_survey *survey)
{
	struct mg_groups builds = { .pool = pool };

	for (const struct mg_facts *node = survey->nodes; node < survey->nodes + survey->count;
	     node++)
		if (node->build && mg_equal(mg_or(node->name, ""), name))
			mg_groups_add(&builds, mg_format(pool, "build %s", node->build), node->node,
				      NULL);
	return outliers(&builds, "another build of the program",
			"copy the same build to all of them, or run it from a shared folder");
}

struct mg_comparison mg_compare_builds(const struct mg_launch *launch,
				       const struct mg_survey *survey)
{
	struct mg_groups programs = { .pool = launch->env.pool };
	struct mg_comparison result = { 0 };

	/* The groups of a heterogeneous job each have their own. */
	for (size_t i = 0; i < survey->count && !launch->srun.bcast; i++)
		mg_groups_add(&programs, mg_or(survey->nodes[i].name, ""), "", NULL);
	for (size_t i = 0; i < programs.count && i < MG_MOST_PROGRAMS && !result.finding.text; i++)
		result = compare_builds_of(programs.pool, programs.items[i].key, survey);
	return result;
}

struct mg_comparison mg_compare_settings(const struct mg_launch *launch,
					 const struct mg_survey *survey)
{
	struct mg_groups settings = { .pool = launch->env.pool };

	for (const struct mg_facts *node = survey->nodes;
	     node && node < survey->nodes + survey->count; node++)
		if (node->settings)
			mg_groups_add(&settings, node->settings, node->node, NULL);
	return outliers(
		&settings, "other settings in its MPI's files",
		"ask your administrator to make the files agree, or override them with variables");
}
