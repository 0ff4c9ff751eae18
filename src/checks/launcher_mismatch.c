// SPDX-License-Identifier: GPL-2.0-or-later
/* The program is started by the mpirun of another MPI than its own. */
#include "check.h"

/* Has the user told this MPI how to find its launcher? */
static bool steered(const struct mg_case *c)
{
	const char *variables = mg_mpi_named(c->node->family)->steering_variables;
	const struct mg_program *program = mg_launch_program(c->launch);

	for (size_t i = 0; program && i < program->assignments.count; i++)
		if (mg_among(program->assignments.items[i], variables))
			return true;
	return variables && mg_env_names(&c->launch->env, variables).count > 0;
}

static const char *own_mpirun(const struct mg_case *c)
{
	if (c->node->mpirun)
		return TEXT("use %s", c->node->mpirun);
	if (mg_among(mg_mpi_named(c->node->family)->own_protocol, c->node->rejects))
		return mg_pmix_only_fix;
	return TEXT("use an mpirun of %s, which %s is from", mg_case_mpi(c),
		    mg_or(c->node->library, "its library"));
}

/* The last to be loaded comes first in PATH. */
static const char *loaded_module(const struct mg_case *c)
{
	struct mg_list modules =
		mg_split(c->pool, mg_env_get(&c->launch->env, "LOADEDMODULES"), ":");

	for (size_t i = modules.count; i-- > 0;) {
		MG_EACH_TEXT (part, mg_split(c->pool, mg_lower(c->pool, modules.items[i]), "/"))
			if (mg_among(part, c->launch->launcher->modules))
				return TEXT("; the other comes with a module: module unload %s",
					    modules.items[i]);
	}
	return "";
}

static struct mg_fault launcher_mismatch(const struct mg_case *c)
{
	const struct mg_launcher *launcher = c->launch->launcher;
	const char *version = c->launch->launcher_version;

	if (!launcher || !c->launch->multi_rank ||
	    !mg_among(launcher->protocol, c->node->rejects) || steered(c))
		return HEALTHY;
	/* With one rank on each node, the ranks can use the PMI of the daemons' step. */
	if (!c->launch->ranks_share_node && mg_starts(c->launch->type, "pmix") &&
	    mg_among("pmix", c->node->speaks))
		return HEALTHY;
	return FAULT(TEXT("%s, which the mpirun of %s%s%s cannot launch", mg_case_uses(c),
			  launcher->name, version ? " " : "", mg_or(version, "")),
		     mg_facts_surely_mpi(c->node),
		     TEXT("%s, or srun%s", own_mpirun(c), loaded_module(c)));
}

MG_CHECK(launcher_mismatch, MG_LAUNCHER_MISMATCH, MG_ABOUT_RANKS);
