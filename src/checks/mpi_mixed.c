// SPDX-License-Identifier: GPL-2.0-or-later
/* The ranks of one job would load different MPIs, or one process would load two. */
#include "check.h"

#include <string.h>

/* Under srun they may be meant as separate runs, unless the user names a type. */
static struct mg_fault programs_differ(const struct mg_case *c)
{
	if (!c->node->second_program)
		return HEALTHY;
	return FAULT(TEXT("%s, and %s", mg_case_uses(c), c->node->second_program),
		     mg_facts_surely_mpi(c->node) && (c->launch->origin != MG_SRUN_TASKS ||
						      c->launch->type_source == MG_TYPE_FLAG),
		     "build all programs of one launch with the same MPI");
}

/* It works for as long as the second is never called. */
static struct mg_fault mpi_twice(const struct mg_case *c)
{
	if (!c->node->second_mpi)
		return HEALTHY;
	return CURABLE(TEXT("%s loads two MPIs: %s (%s) and %s", mg_case_name(c), mg_case_mpi(c),
			    mg_or(c->node->library, "?"), c->node->second_mpi),
		       true,
		       "rebuild the program and its libraries with one of them; ldd shows which "
		       "library brings the other",
		       NULL);
}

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

/* A difference in the patch level alone is only doubtful. */
static struct mg_fault compare_mpis(const struct mg_case *c, bool patch_level)
{
	const struct mg_launch *launch = c->launch;
	struct mg_fault fault = { .details.pool = c->pool,
				  .fix = "ask your administrator to install the same MPI on all of "
					 "them, or use only nodes that agree" };
	struct mg_groups builds = { .pool = c->pool };
	struct mg_list names = { .pool = c->pool };
	bool certain = !launch->maybe_idle;
	bool mixed = false;
	bool differ = false;

	MG_EACH (node, c->survey)
		if (node->complete && node->family)
			mg_groups_add(&builds,
				      TEXT("%s\n%s", mg_facts_mpi(c->pool, node),
					   mg_own_program(launch, node)),
				      node->node, node);
	if (builds.count < 2 || !launch->multi_rank)
		return HEALTHY;
	MG_EACH (build, &builds) {
		const struct mg_facts *node = build->first;
		const struct mg_facts *peer = first_like(launch, &builds, node);

		mixed |= !compatible(c->pool, peer, node) ||
			 !mg_facts_same_major(builds.items->first, node);
		differ |= peer != node;
		certain &= mg_facts_surely_mpi(node);
		mg_list_extend(&names, mg_items(build->members));
		mg_list_add(&fault.details,
			    TEXT("%s: %s (%s)", mg_hostlist_fold(c->pool, &build->members),
				 mg_facts_mpi(c->pool, node),
				 mg_or(node->library, "path unknown")));
	}
	if (patch_level ? mixed || !differ : !mixed)
		return HEALTHY;
	fault.nodes = mg_hostlist_fold(c->pool, &names);
	fault.cause =
		TEXT("%s would load different %s",
		     mg_or(((const struct mg_facts *)builds.items->first)->name, "the program"),
		     mixed ? "MPI libraries" : "patch levels of its MPI");
	if (certain && mixed)
		fault.certainty =
			launch->foreign_option || launch->unsure ? MG_SUSPECTED : MG_CERTAIN_FAULT;
	return fault;
}

static struct mg_fault mpi_mixed(const struct mg_case *c)
{
	return compare_mpis(c, false);
}

static struct mg_fault mpi_patch_level(const struct mg_case *c)
{
	return compare_mpis(c, true);
}

MG_CHECK(programs_differ, MG_MPI_MIXED, MG_ABOUT_RANKS);
MG_CHECK(mpi_twice, MG_MPI_TWICE, MG_ABOUT_RANKS);
MG_CHECK(mpi_mixed, MG_MPI_MIXED, MG_ABOUT_LAUNCH);
MG_CHECK(mpi_patch_level, MG_MPI_PATCH_LEVEL, MG_ABOUT_LAUNCH);
