// SPDX-License-Identifier: GPL-2.0-or-later
/* A program's MPI does not fit the way in which it is launched. */
#include "rules.h"

static const char *uses(const struct mg_case *c)
{
	return TEXT("%s %s %s", mg_case_name(c), mg_facts_surely_mpi(c->node) ? "uses" : "may use",
		    mg_case_mpi(c));
}

static bool type_fails(const struct mg_case *c)
{
	return c->type && !c->node->incomplete && !c->node->second_program &&
	       !c->node->own_pmi_library && mg_among(mg_type_family(c->type), c->node->rejects);
}

/* Tasks that do not find each other may each run alone and exit with 0, so nothing would fail. */
static struct mg_fault split_job(const struct mg_case *c, const char *cause, const char *fix)
{
	return (struct mg_fault){ cause,
				  mg_facts_surely_mpi(c->node),
				  fix,
				  .may_pass = !c->node->family && c->policy->pmi != MG_PMI_VERIFY,
				  .unseen = c->launch->type_source != MG_TYPE_FLAG,
				  .with_any_mpi = mg_equal(mg_type_family(c->type), "none") };
}

static struct mg_fault pmi_mismatch(const struct mg_case *c)
{
	const char *working = type_fails(c) ? mg_working_type(c) : NULL;
	const char *fix;

	if (!working)
		return HEALTHY;
	fix = TEXT("use --mpi=%s for one MPI job, or --mpi=none for separate runs", working);
	if (c->launch->type_source == MG_TYPE_VARIABLE)
		fix = TEXT("%s; the type is from SLURM_MPI_TYPE, which a module may have set", fix);
	else if (c->launch->type_source != MG_TYPE_FLAG)
		fix = TEXT("%s; for a tool that runs srun itself, export SLURM_MPI_TYPE=%s or "
			   "SLURM_MPI_TYPE=none",
			   fix, working);
	if (mg_equal(working, "pmi2") && c->node->pmi2_fault)
		fix = TEXT("%s; %s", fix, c->node->pmi2_fault);
	if (c->launch->unsure)
		fix = TEXT("%s; if the script loads another MPI, use that one's type", fix);
	return split_job(
		c,
		mg_equal(mg_type_family(c->type), "none")
			? TEXT("%s, and without an --mpi type each task runs as a separate "
			       "one-rank job",
			       uses(c))
			: TEXT("%s, which needs --mpi=%s; under --mpi=%s its tasks cannot "
			       "form one job",
			       uses(c), working, c->type),
		fix);
}

/* A module may supply the library, and until then nothing shows which type it needs. */
static struct mg_fault type_not_known(const struct mg_case *c)
{
	if (!mg_equal(c->type, "none") || c->node->family || !c->node->missing ||
	    !c->launch->unsure)
		return HEALTHY;
	return split_job(
		c,
		TEXT("%s uses an MPI that only its script supplies, and without an --mpi "
		     "type each task runs as a separate one-rank job",
		     mg_case_name(c)),
		"give the --mpi type of that MPI for one job (srun --mpi=list shows them), "
		"or --mpi=none for separate runs");
}

/* Most such launches work, so only a user who has another network to choose is warned. */
static struct mg_fault pmi_unreliable(const struct mg_case *c)
{
	if (!c->node->pmi2_fault || !c->node->libfabric || !mg_equal(c->type, "pmi2") ||
	    c->launch->step.nodes < 2)
		return HEALTHY;
	return FAULT(TEXT("%s; %s", uses(c), c->node->pmi2_fault), false,
		     "export MPIR_CVAR_CH4_NETMOD=ofi, or =ucx to keep UCX without this warning");
}

static struct mg_fault pmi_unavailable(const struct mg_case *c)
{
	if (!type_fails(c) || mg_working_type(c))
		return HEALTHY;
	if (!c->node->speaks)
		return FAULT(TEXT("%s, which was built without Slurm support", uses(c)),
			     mg_facts_surely_mpi(c->node), "start it with mpirun and a --hostfile");
	if (mg_is_heterogeneous_step(c->launch) && mg_equal(c->node->speaks, "pmi2"))
		return FAULT(
			TEXT("%s, which needs --mpi=pmi2, and that often hangs in a step of "
			     "several components",
			     uses(c)),
			mg_facts_surely_mpi(c->node),
			"use srun --multi-prog or mpirun A : B, or --mpi=none for separate runs");
	return FAULT(TEXT("%s, which needs --mpi=%s, and this Slurm has no such plugin", uses(c),
			  mg_before(c->pool, mg_or(c->node->speaks, "?"), " ")),
		     mg_facts_surely_mpi(c->node),
		     "start it with mpirun inside sbatch or salloc, or use --mpi=none for separate "
		     "runs");
}

static struct mg_fault pmi_library_mismatch(const struct mg_case *c)
{
	const char *variable = mg_mpi_named(c->node->family)->pmi_variable;
	const char *needed = mg_type_of_pmi_library(c->node);

	if (!needed || !variable || !mg_among(mg_type_family(c->type), "pmi2 pmix") ||
	    mg_equal(needed, mg_type_family(c->type)))
		return HEALTHY;
	return FAULT(TEXT("with %s=%s, %s needs --mpi=%s, but the step has --mpi=%s", variable,
			  mg_or(c->node->own_pmi_library, ""), mg_case_mpi(c), needed, c->type),
		     mg_facts_surely_mpi(c->node),
		     TEXT("use --mpi=%s, or unset %s", needed, variable));
}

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
		return "this build has only a PMIx client, so use Open MPI's mpirun";
	return TEXT("use an mpirun of %s, which %s is from", mg_case_mpi(c),
		    mg_or(c->node->library, "its library"));
}

/* The last to be loaded comes first in PATH. */
static const char *loaded_module(const struct mg_case *c)
{
	struct mg_list modules =
		mg_split(c->pool, mg_env_get(&c->launch->env, "LOADEDMODULES"), ":");

	for (size_t i = modules.count; i-- > 0;) {
		struct mg_list parts = mg_split(c->pool, mg_lower(c->pool, modules.items[i]), "/");

		for (size_t n = 0; n < parts.count; n++)
			if (mg_among(parts.items[n], c->launch->launcher->modules))
				return TEXT("; the other comes with a module: module unload %s",
					    modules.items[i]);
	}
	return "";
}

static struct mg_fault launcher_mismatch(const struct mg_case *c)
{
	const struct mg_launcher *launcher = c->launch->launcher;
	const char *version = c->launch->launcher_version;

	if (!launcher || !c->launch->several || !mg_among(launcher->protocol, c->node->rejects) ||
	    steered(c))
		return HEALTHY;
	/* With one rank for each daemon, the ranks can meet through the PMI of the daemons' step.
	 */
	if (!c->launch->crowded && mg_starts(c->launch->type, "pmix") &&
	    mg_among("pmix", c->node->speaks))
		return HEALTHY;
	return FAULT(TEXT("%s, which the mpirun of %s%s%s cannot launch", uses(c), launcher->name,
			  version ? " " : "", mg_or(version, "")),
		     mg_facts_surely_mpi(c->node),
		     TEXT("%s, or srun%s", own_mpirun(c), loaded_module(c)));
}

/* Under srun they may be meant as separate runs, unless the user names a type. */
static struct mg_fault programs_differ(const struct mg_case *c)
{
	if (!c->node->second_program)
		return HEALTHY;
	return FAULT(TEXT("%s, and %s", uses(c), c->node->second_program),
		     mg_facts_surely_mpi(c->node) && (c->launch->origin != MG_SRUN_TASKS ||
						      c->launch->type_source == MG_TYPE_FLAG),
		     "build all programs of one launch with the same MPI");
}

/* It works for as long as the second is never called. */
static struct mg_fault mpi_twice(const struct mg_case *c)
{
	if (!c->node->second_mpi)
		return HEALTHY;
	return ESCAPABLE(TEXT("%s loads two MPIs: %s (%s) and %s", mg_case_name(c), mg_case_mpi(c),
			      mg_or(c->node->library, "?"), c->node->second_mpi),
			 true,
			 "rebuild the program and its libraries with one of them; ldd shows which "
			 "library brings the other");
}

static struct mg_fault pmi_cut_off(const struct mg_case *c)
{
	const struct mg_facts *node = c->node;
	bool one_job = c->launch->launcher ? c->launch->several
					   : c->type || c->launch->origin >= MG_COMMAND_CHECK;

	if (!node->cut_off || !node->family || !one_job)
		return HEALTHY;
	if (node->cut_off_by_option)
		return FAULT(
			TEXT("%s, and %s drops the variables by which its ranks form one job",
			     uses(c), node->cut_off),
			mg_facts_surely_mpi(node),
			TEXT("leave out %s, or use --mpi=none for separate runs", node->cut_off));
	return FAULT(
		TEXT("%s, and %s closes the socket by which its ranks form one job", uses(c),
		     node->cut_off),
		mg_facts_surely_mpi(node),
		mg_ends(node->cut_off, "csh")
			? "write the script for bash"
			: TEXT("put %s before srun or mpirun, or activate the environment first",
			       node->cut_off));
}

static struct mg_fault serial_build(const struct mg_case *c)
{
	if (!c->node->mpi_build || !c->launch->launcher || !c->launch->several)
		return HEALTHY;
	return FAULT(TEXT("%s has no MPI, so mpirun starts separate copies of it", mg_case_name(c)),
		     false, TEXT("run %s", c->node->mpi_build));
}

const struct mg_rule mg_mismatch_rules[] = {
	{ MG_PMI_MISMATCH, pmi_mismatch, true },
	{ MG_PMI_MISMATCH, type_not_known, true },
	{ MG_PMI_MISMATCH, pmi_unreliable, true },
	{ MG_PMI_UNAVAILABLE, pmi_unavailable, true },
	{ MG_PMI_LIBRARY_MISMATCH, pmi_library_mismatch, true },
	{ MG_LAUNCHER_MISMATCH, launcher_mismatch, true },
	{ MG_MPI_MIXED, programs_differ, true },
	{ MG_MPI_TWICE, mpi_twice, true },
	{ MG_PMI_CUT_OFF, pmi_cut_off, true },
	{ MG_SERIAL_BUILD, serial_build, true },
	{ 0 },
};
