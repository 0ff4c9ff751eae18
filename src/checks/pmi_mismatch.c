// SPDX-License-Identifier: GPL-2.0-or-later
/* The step's --mpi type is not one by which the program's MPI can form a job. */
#include "check.h"

static bool type_fails(const struct mg_case *c)
{
	return c->type && !c->node->incomplete && !c->node->second_program &&
	       !c->node->own_pmi_library && mg_among(mg_type_family(c->type), c->node->rejects);
}

/* Tasks that do not find each other may each run alone and exit with 0, so nothing would fail. */
static struct mg_fault split_job(const struct mg_case *c, const char *cause, const char *fix)
{
	bool may_get_its_mpi = !c->node->family && c->policy->pmi != MG_PMI_VERIFY;

	return (struct mg_fault){ cause,
				  !mg_facts_surely_mpi(c->node) ? MG_DOUBTFUL
				  : may_get_its_mpi		? MG_SUSPECTED
								: MG_CERTAIN_FAULT,
				  fix, .hangs_silently = c->launch->type_source != MG_TYPE_FLAG,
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
			       mg_case_uses(c))
			: TEXT("%s, which needs --mpi=%s; under --mpi=%s its tasks cannot "
			       "form one job",
			       mg_case_uses(c), working, c->type),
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
	return FAULT(TEXT("%s; %s", mg_case_uses(c), c->node->pmi2_fault), false,
		     mg_pmi2_fault_fix);
}

static struct mg_fault pmi_unavailable(const struct mg_case *c)
{
	if (!type_fails(c) || mg_working_type(c))
		return HEALTHY;
	if (!c->node->speaks)
		return FAULT(TEXT("%s, which was built without Slurm support", mg_case_uses(c)),
			     mg_facts_surely_mpi(c->node), "start it with mpirun and a --hostfile");
	if (mg_is_heterogeneous_step(c->launch) && mg_equal(c->node->speaks, "pmi2"))
		return FAULT(
			TEXT("%s, which needs --mpi=pmi2, and that often hangs in a step of "
			     "several components",
			     mg_case_uses(c)),
			mg_facts_surely_mpi(c->node),
			"use srun --multi-prog or mpirun A : B, or --mpi=none for separate runs");
	return FAULT(TEXT("%s, which needs --mpi=%s, and this Slurm has no such plugin",
			  mg_case_uses(c), mg_before(c->pool, mg_or(c->node->speaks, "?"), " ")),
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

/* Under pmi2, and under its own mpirun, the MPI falls back on the client that is built into it. */
static struct mg_fault pmi_library_missing(const struct mg_case *c)
{
	const char *variable = mg_mpi_named(c->node->family)->pmi_variable;

	if (!c->node->pmi_library_absent || !c->type || mg_equal(c->type, "pmi2"))
		return HEALTHY;
	return FAULT(TEXT("%s names %s, which does not exist", mg_or(variable, "the job"),
			  mg_or(c->node->own_pmi_library, "a file")),
		     mg_facts_surely_mpi(c->node) && !c->launch->may_change,
		     TEXT("unset %s, or use --mpi=pmi2", mg_or(variable, "it")));
}

MG_CHECK(pmi_mismatch, MG_PMI_MISMATCH, MG_ABOUT_RANKS);
MG_CHECK(type_not_known, MG_PMI_MISMATCH, MG_ABOUT_RANKS);
MG_CHECK(pmi_unreliable, MG_PMI_MISMATCH, MG_ABOUT_RANKS);
MG_CHECK(pmi_unavailable, MG_PMI_UNAVAILABLE, MG_ABOUT_RANKS);
MG_CHECK(pmi_library_mismatch, MG_PMI_LIBRARY_MISMATCH, MG_ABOUT_RANKS);
MG_CHECK(pmi_library_missing, MG_PMI_LIBRARY_MISSING, MG_ABOUT_RANKS);
