// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules.h"

#include <string.h>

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

bool mg_find_mixture(struct mg_finding *finding, const struct mg_launch *launch,
		     const struct mg_facts *nodes, size_t count)
{
	struct mg_pool *pool = launch->env.pool;
	struct mg_groups builds = { .pool = pool };
	struct mg_list names = { .pool = pool };
	const struct mg_facts *first;
	bool certain = !launch->maybe_idle;

	*finding = (struct mg_finding){ .kind = MG_MPI_PATCH_LEVEL, .details.pool = pool };
	for (size_t i = 0; i < count; i++)
		if (nodes[i].complete && nodes[i].family)
			mg_groups_add(&builds, mg_facts_mpi(pool, &nodes[i]), nodes[i].node,
				      &nodes[i]);
	if (builds.count < 2 || !launch->several)
		return false;
	first = builds.items[0].first;
	for (size_t i = 0; i < builds.count; i++) {
		const struct mg_facts *node = builds.items[i].first;

		if (!compatible(pool, first, node))
			finding->kind = MG_MPI_MIXED;
		certain &= mg_facts_surely_mpi(node);
		mg_list_extend(&names, mg_list_array(&builds.items[i].members));
		mg_list_add(&finding->details,
			    mg_format(pool, "%s: %s (%s)",
				      mg_hostlist_fold(pool, &builds.items[i].members),
				      builds.items[i].key, mg_or(node->library, "path unknown")));
	}
	finding->nodes = mg_hostlist_fold(pool, &names);
	finding->text = mg_format(
		pool, "%s would load different %s", mg_or(first->name, "the program"),
		finding->kind == MG_MPI_MIXED ? "MPI libraries" : "patch levels of its MPI");
	finding->fix = "ask your administrator to install the same MPI on all of them, or use only "
		       "nodes that agree";
	return certain && finding->kind == MG_MPI_MIXED;
}
