// SPDX-License-Identifier: GPL-2.0-or-later
/* Faults of a node itself: its room, its files, its CPU and its fabric. */
#include "rules.h"

static struct mg_fault slurm_folder_full(const struct mg_case *c)
{
	if (!c->node->slurm_folder_full)
		return HEALTHY;
	return FAULT(TEXT("no room in %s, where Slurm's PMI keeps its files",
			  c->node->slurm_folder_full),
		     true, mg_or_exclude(c, "ask your administrator to free some"));
}

/* A setting that is not seen here may name another directory, or need none. */
static struct mg_fault session_folder_full(const struct mg_case *c)
{
	bool daemons = c->launch->launcher;

	if (!c->node->session_folder_full)
		return HEALTHY;
	return (struct mg_fault){
		TEXT("no room in %s, where %s keeps its files", c->node->session_folder_full,
		     daemons ? "mpirun's daemon" : "PMIx"),
		true,
		mg_or_exclude(c, TEXT("free some space, or name another directory in %s",
				      daemons ? "TMPDIR" : "SLURM_PMIX_TMPDIR")),
		.may_pass = true, .unseen = true
	};
}

static struct mg_fault shared_memory_full(const struct mg_case *c)
{
	if (!c->node->shared_memory_full || !c->launch->crowded)
		return HEALTHY;
	/* Under srun, the rank's failure ends the step. */
	return (struct mg_fault){ TEXT("no room in %s, through which the ranks of one node talk",
				       c->node->shared_memory_full),
				  true, mg_or_exclude(c, "remove what earlier jobs left there"),
				  .may_pass = true, .unseen = c->launch->launcher };
}

static struct mg_fault folder_missing(const struct mg_case *c)
{
	if (!c->node->folder_absent)
		return HEALTHY;
	return (struct mg_fault){
		TEXT("mpirun cannot enter its working folder %s", c->node->folder_absent), true,
		"start from a shared folder, or give mpirun -wdir with one that every node has",
		.escapable = true, .unseen = true
	};
}

static struct mg_fault file_truncated(const struct mg_case *c)
{
	if (!c->node->truncated)
		return HEALTHY;
	return ESCAPABLE(TEXT("%s is truncated", c->node->truncated), true,
			 mg_or_exclude(c, "copy or install it again"));
}

/* A function is looked for only when it is first called, which may be never. */
static struct mg_fault symbol_missing(const struct mg_case *c)
{
	if (!c->node->undefined)
		return HEALTHY;
	return (struct mg_fault){ TEXT("no library defines %s", c->node->undefined),
				  c->launch->origin < MG_COMMAND_CHECK,
				  mg_or_exclude(
					  c, "use the libraries that the program was built with"),
				  .escapable = true, .may_pass = true };
}

static struct mg_fault cpu_too_old(const struct mg_case *c)
{
	if (!c->node->cpu_error)
		return HEALTHY;
	return ESCAPABLE(c->node->cpu_error, true, mg_or_exclude(c, "build it for the older CPU"));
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

static struct mg_fault transport_missing(const struct mg_case *c)
{
	if (!c->node->transport_error)
		return HEALTHY;
	return (struct mg_fault){
		TEXT("%s, which this node lacks and others have", c->node->transport_error),
		true,
		mg_or_exclude(c, "unset that variable, or name a transport that every node has"),
		.may_pass = true,
		.unseen = true,
		.only_if_rare = true
	};
}

/* A firewall may admit mpirun's own port, and none beside it. */
static struct mg_fault launcher_unreached(const struct mg_case *c)
{
	if (c->node->launcher_reached != MG_BAD)
		return HEALTHY;
	return (struct mg_fault){
		TEXT("cannot connect to mpirun on %s, beside TCP port %ld",
		     mg_or(mg_env_get(&c->launch->env, "SLURMD_NODENAME"),
			   mg_or(c->launch->contact, "its host")),
		     c->launch->contact_port),
		true,
		"if the launch hangs, ask your administrator to open TCP between those nodes, or "
		"start the program with srun",
		.may_pass = true, .unseen = true
	};
}

const struct mg_rule mg_node_rules[] = {
	{ MG_NO_SPACE, slurm_folder_full, .outside_task = true },
	{ MG_NO_SPACE, session_folder_full, .outside_task = true },
	{ MG_NO_SPACE, shared_memory_full, true },
	{ MG_FOLDER_MISSING, folder_missing, true },
	{ MG_FILE_TRUNCATED, file_truncated, true },
	{ MG_SYMBOL_MISSING, symbol_missing, true },
	{ MG_CPU_TOO_OLD, cpu_too_old, true },
	{ MG_PMI_LIBRARY_MISSING, pmi_library_missing, true },
	{ MG_TRANSPORT_MISSING, transport_missing, true },
	{ MG_PORT_BLOCKED, launcher_unreached, .outside_task = true },
	{ 0 },
};
