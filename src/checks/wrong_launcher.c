// SPDX-License-Identifier: GPL-2.0-or-later
/* srun is used where mpirun is needed or already is, or mpirun cannot see the job. */
#include "check.h"

static struct mg_fault nested_launcher(const struct mg_case *c)
{
	if (!c->launch->nested || c->launch->skip || c->launch->step.tasks < 2)
		return HEALTHY;
	return FAULT(TEXT("srun starts %s %u times, and each starts a whole job", c->launch->nested,
			  c->launch->step.tasks),
		     false, "run either srun PROGRAM or mpirun PROGRAM");
}

/* A spawned process needs a step of its own, which waits for this one's CPUs. */
static struct mg_fault spawn_needs_mpirun(const struct mg_case *c)
{
	if (!c->node->spawns || c->launch->origin != MG_SRUN_TASKS || !c->launch->step.job ||
	    c->launch->skip || !mg_among(mg_type_family(c->launch->type), "pmi2 pmix"))
		return HEALTHY;
	return FAULT(TEXT("%s can call MPI_Comm_spawn, which hangs or fails under srun",
			  mg_case_name(c)),
		     false,
		     TEXT("if it does, start it with %s inside sbatch or salloc",
			  mg_or(c->node->mpirun, "mpirun")));
}

static struct mg_fault launcher_no_slurm(const struct mg_case *c)
{
	if (!c->launch->launcher_ignores_slurm)
		return HEALTHY;
	return FAULT(
		"this mpirun has no Slurm support, or has it switched off, so it sees only this "
		"node of the job",
		true,
		"start the program with srun, give mpirun a --hostfile, or unset its ras setting");
}

MG_CHECK(nested_launcher, MG_NESTED_LAUNCHER, MG_ABOUT_LAUNCH);
MG_CHECK(spawn_needs_mpirun, MG_SPAWN_NEEDS_MPIRUN, MG_ABOUT_LAUNCH);
MG_CHECK(launcher_no_slurm, MG_LAUNCHER_NO_SLURM, MG_ABOUT_LAUNCH);
