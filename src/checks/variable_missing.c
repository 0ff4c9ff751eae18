// SPDX-License-Identifier: GPL-2.0-or-later
/* srun's --export keeps a variable that the program needs from its tasks. */
#include "check.h"

/* Slurm looks in the system's own directories for a program, if a task has no PATH. */
static const char *variable_left_behind(const struct mg_launch *launch, const struct mg_facts *here)
{
	const struct mg_mpi *mpi = mg_mpi_named(here->family);

	if (mg_leaves_behind(launch, "PATH") && here->name && !mg_after(here->name, "/") &&
	    !mg_among(here->program, "/bin/* /usr/bin/* /usr/local/bin/* /sbin/* /usr/sbin/*"))
		return "PATH";
	return mg_leaves_behind(launch, "HOME") && mg_among(here->version, mpi->needs_home) ? "HOME"
											    : NULL;
}

/* A TaskProlog may still set it. */
static struct mg_fault variable_missing(const struct mg_case *c)
{
	const struct mg_launch *launch = c->launch;
	const struct mg_facts *facts = launch->origin == MG_COMMAND_CHECK && c->survey->count > 0
					       ? c->survey->items
					       : c->node;
	const char *name = launch->launcher ? NULL : variable_left_behind(launch, facts);

	if (!name || (!launch->step.job && mg_launch_by_srun(launch)))
		return HEALTHY;
	return (struct mg_fault){
		TEXT("%s needs %s, which --export=%s keeps from srun's tasks", facts->name, name,
		     launch->srun.export),
		MG_SUSPECTED,
		"give srun --export=ALL, or put export SLURM_EXPORT_ENV=ALL in the job's script",
		.nodes = launch->step.job_nodes
	};
}

MG_CHECK(variable_missing, MG_VARIABLE_MISSING, MG_ABOUT_LAUNCH);
