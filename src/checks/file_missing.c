// SPDX-License-Identifier: GPL-2.0-or-later
/* A node lacks the program, a library or a part of the MPI, or has only part of a file. */
#include "check.h"

static struct mg_fault program_missing(const struct mg_case *c)
{
	if (c->node->kind != MG_PROGRAM_ABSENT)
		return (struct mg_fault){ .instead = c->node->program };
	return CURABLE(TEXT("%s does not exist or cannot be run", mg_case_name(c)), true,
		       mg_case_by_hand(c)
			       ? "correct the path, or copy it there"
			       : mg_or_exclude(c, "put it on a shared file system, or send it with "
						  "sbcast or srun --bcast"),
		       c->healthy ? c->healthy->program : NULL);
}

static const char *library_fix(const struct mg_case *c)
{
	const struct mg_launch *launch = c->launch;
	const char *export = launch->srun.export;
	bool inherited = mg_equal(export, mg_env_get(&launch->env, "SLURM_EXPORT_ENV"));

	if (launch->origin == MG_SRUN_TASKS && mg_leaves_behind(launch, "LD_LIBRARY_PATH"))
		return TEXT(
			"give srun --export=ALL: LD_LIBRARY_PATH is left behind by --export=%s%s",
			export,
			inherited ? ", which comes from an enclosing job's SLURM_EXPORT_ENV" : "");
	return TEXT("load its module or correct LD_LIBRARY_PATH; failing that, %s",
		    mg_restore_it(c));
}

/* Where a healthy node has the library. Its sources leave out those of the system. */
static const char *library_elsewhere(const struct mg_case *c, const char *name)
{
	size_t libraries = 0;

	if (!name || !c->healthy || !c->healthy->sources || c->healthy->guessed)
		return NULL;
	MG_EACH_TEXT (path, mg_split(c->pool, c->healthy->sources, "\n")) {
		if (*path == '/' && mg_equal(mg_basename(path), mg_basename(name)))
			return path;
		libraries += mg_after(mg_basename(path), ".so") != NULL;
	}
	return libraries > 0 && libraries < MG_MOST_LIBRARIES ? name : NULL;
}

static struct mg_fault library_missing(const struct mg_case *c)
{
	const struct mg_facts *node = c->node;
	struct mg_list all = mg_split(c->pool, node->missing, ",");
	struct mg_list names = mg_split(c->pool, node->program_lacks, " ");
	struct mg_list missing = { .pool = c->pool };

	if (all.count == 0 && node->program && !c->mpi_lost)
		return (struct mg_fault){ .instead = TEXT("all that %s needs", node->program) };
	if (all.count == 0 && node->library)
		return (struct mg_fault){ .instead =
						  TEXT("%s (%s)", node->library, mg_case_mpi(c)) };
	for (size_t i = 0; i < all.count; i++)
		if (i >= names.count || !mg_already_named(c, names.items[i]))
			mg_list_add(&missing, all.items[i]);
	if (missing.count == 0)
		return HEALTHY;
	/* Without names it is --mpi-library that is wrong, and no environment cures that. */
	return (struct mg_fault){ TEXT("%s cannot load %s", mg_or(node->program, mg_case_name(c)),
				       mg_join(&missing, ", ")),
				  SURE(!node->guessed || c->launch->origin >= MG_COMMAND_CHECK),
				  library_fix(c),
				  .file = library_elsewhere(c, mg_absent_file(c, *missing.items)),
				  .task_may_cure = names.count > 0 };
}

static struct mg_fault component_missing(const struct mg_case *c)
{
	if (!c->node->incomplete || mg_already_named(c, c->node->component_lacks))
		return HEALTHY;
	return CURABLE(TEXT("%s is incomplete: %s", mg_case_mpi(c), c->node->incomplete),
		       mg_facts_surely_mpi(c->node), mg_restore_it(c), c->node->library);
}

static struct mg_fault file_truncated(const struct mg_case *c)
{
	if (!c->node->truncated)
		return HEALTHY;
	return CURABLE(TEXT("%s is truncated", c->node->truncated), true,
		       mg_or_exclude(c, "copy or install it again"), c->node->truncated);
}

MG_CHECK(program_missing, MG_PROGRAM_MISSING, MG_ABOUT_RANKS);
MG_CHECK(library_missing, MG_LIBRARY_MISSING, MG_ABOUT_RANKS);
MG_CHECK(component_missing, MG_COMPONENT_MISSING, MG_ABOUT_RANKS);
MG_CHECK(file_truncated, MG_FILE_TRUNCATED, MG_ABOUT_RANKS);
