// SPDX-License-Identifier: GPL-2.0-or-later
/* Something that a launch needs is missing on a node. */
#include "rules.h"

const char *mg_case_name(const struct mg_case *c)
{
	return mg_or(c->node->name, mg_or(c->node->program, "the program"));
}

const char *mg_case_mpi(const struct mg_case *c)
{
	return mg_facts_mpi(c->pool, c->node);
}

bool mg_case_by_hand(const struct mg_case *c)
{
	return c->launch->origin == MG_COMMAND_RUN || c->launch->origin >= MG_COMMAND_LOCAL;
}

const char *mg_or_exclude(const struct mg_case *c, const char *fix)
{
	return mg_case_by_hand(c) || !c->others_will_do
		       ? fix
		       : TEXT("%s, or submit with --exclude=%s", fix, c->range);
}

bool mg_leaves_behind(const struct mg_launch *launch, const char *name)
{
	struct mg_list items = mg_split(launch->env.pool, launch->srun.export, ",");

	for (size_t i = 0; i < items.count; i++)
		if (mg_equal(mg_lower(items.pool, items.items[i]), "all") ||
		    mg_equal(mg_before(items.pool, items.items[i], "="), name))
			return false;
	return items.count > 0 && mg_env_first(&launch->env, name);
}

static const char *restore(const struct mg_case *c)
{
	return mg_or_exclude(c, mg_case_by_hand(c) ? "install it there"
						   : "ask your administrator to restore it");
}

const char *mg_working_type(const struct mg_case *c)
{
	struct mg_facts repaired = *c->node;

	repaired.pmix = MG_UNCHECKED;
	return mg_choose_type(c->pool, &repaired, "none");
}

/* srun's own host tells which plugins this Slurm was built with. */
static struct mg_fault type_unknown(const struct mg_case *c)
{
	const char *type = mg_among("pmix", c->node->slurm_types) ? "pmix" : mg_working_type(c);

	return FAULT(TEXT("this Slurm has no plugin for --mpi=%s", c->launch->type), true,
		     type ? TEXT("use --mpi=%s", type)
			  : "use a type that srun --mpi=list shows, or start an MPI program with "
			    "mpirun inside sbatch or salloc");
}

static struct mg_fault pmix_missing(const struct mg_case *c)
{
	const struct mg_facts *node = c->node;
	bool needed = !c->own_host || !c->launch->step.job || mg_facts_surely_mpi(node);
	struct mg_fault fault = HEALTHY;

	if (node->pmix == MG_GOOD && node->pmix_path)
		fault.instead = TEXT("%s (PMIx %s)", node->pmix_path,
				     mg_or(node->pmix_version, "of unknown version"));
	if (node->pmix < MG_BAD)
		return fault;
	if (c->own_host && node->pmix_absent)
		return type_unknown(c);
	fault = FAULT(TEXT("Slurm's pmix plugin %s load %s",
			   node->pmix == MG_BAD ? "cannot" : "may not be able to",
			   mg_or(node->pmix_error, "libpmix.so.2")),
		      node->pmix == MG_BAD && needed, restore(c));
	if (c->launch->origin == MG_COMMAND_DOCTOR)
		fault.fix = "restore it, and then restart slurmd";
	else if (c->own_host)
		fault.fix =
			"ask your administrator to restore it; srun needs it on its own host too";
	else if (c->launch->type_source == MG_TYPE_CHOSEN && !mg_facts_surely_mpi(node))
		fault.fix = TEXT("%s; if the program uses no MPI, give --mpi=none", fault.fix);
	return fault;
}

static struct mg_fault slurmd_stale(const struct mg_case *c)
{
	if (!c->node->slurmd_stale || c->node->pmix != MG_GOOD)
		return HEALTHY;
	return FAULT("the running slurmd started before its pmix plugin could load", true,
		     mg_case_by_hand(c)
			     ? "restart slurmd"
			     : mg_or_exclude(c, "ask your administrator to restart slurmd there"));
}

static struct mg_fault pmix_handshake(const struct mg_case *c)
{
	const struct mg_facts *node = c->node;

	if (node->handshake < MG_BAD)
		return HEALTHY;
	return FAULT(TEXT("no PMIx connection from %s to Slurm's %s: %s",
			  mg_or(node->client_path, "a client"), mg_or(node->pmix_path, "libpmix"),
			  mg_or(node->handshake_error, "it failed")),
		     node->handshake == MG_BAD,
		     TEXT("unset PMIX_MCA_psec and PMIX_MCA_gds, or use a PMIx that shares a "
			  "security mode and a data store with Slurm's (this one has: %s; %s)",
			  mg_or(node->client_psec, "unknown"), mg_or(node->client_gds, "unknown")));
}

static struct mg_fault daemon_missing(const struct mg_case *c)
{
	if (c->node->daemon != MG_BAD || !c->launch->launcher)
		return HEALTHY;
	return FAULT(TEXT("%s is incomplete: %s", c->launch->launcher->name,
			  mg_or(c->node->daemon_error, "its daemon cannot start")),
		     true,
		     c->launch->origin == MG_COMMAND_RUN && c->launch->launcher->has_prefix &&
				     !c->launch->mpirun.prefix
			     ? "call mpirun by its full path, which ssh's PATH then need not have; "
			       "failing that, install it there"
			     : restore(c));
}

static struct mg_fault callback_unresolved(const struct mg_case *c)
{
	const char *host = mg_or(c->launch->callback, "the launcher's host");

	if (c->node->callback < MG_BAD)
		return HEALTHY;
	return FAULT(TEXT("cannot resolve %s, where mpirun waits for its proxies: %s", host,
			  mg_or(c->node->callback_error, "no such name")),
		     c->node->callback == MG_BAD,
		     TEXT("ask your administrator to add %s to DNS or /etc/hosts there, or give "
			  "mpirun -iface INTERFACE",
			  host));
}

static struct mg_fault program_missing(const struct mg_case *c)
{
	if (c->node->kind != MG_PROGRAM_ABSENT)
		return (struct mg_fault){ .instead = c->node->program };
	return ESCAPABLE(TEXT("%s does not exist or cannot be run", mg_case_name(c)), true,
			 mg_case_by_hand(c)
				 ? "correct the path, or copy it there"
				 : mg_or_exclude(c,
						 "put it on a shared file system, or send it with "
						 "sbcast or srun --bcast"));
}

/* A library that Slurm's plugin or the daemon lacks too has been named in their error. */
static bool already_named(const struct mg_case *c, const char *library)
{
	return (c->node->pmix == MG_BAD && mg_among(library, c->node->pmix_lacks)) ||
	       (c->launch->launcher && mg_among(library, c->node->daemon_lacks));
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
	return TEXT("load its module or correct LD_LIBRARY_PATH; failing that, %s", restore(c));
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
		if (i >= names.count || !already_named(c, names.items[i]))
			mg_list_add(&missing, all.items[i]);
	if (missing.count == 0)
		return HEALTHY;
	/* Without names it is --mpi-library that is wrong, and no environment cures that. */
	return (struct mg_fault){ TEXT("%s cannot load %s", mg_or(node->program, mg_case_name(c)),
				       mg_join(&missing, ", ")),
				  !node->guessed || c->launch->origin >= MG_COMMAND_CHECK,
				  library_fix(c), .escapable = names.count > 0 };
}

static struct mg_fault component_missing(const struct mg_case *c)
{
	if (!c->node->incomplete || already_named(c, c->node->component_lacks))
		return HEALTHY;
	return ESCAPABLE(TEXT("%s is incomplete: %s", mg_case_mpi(c), c->node->incomplete),
			 mg_facts_surely_mpi(c->node), restore(c));
}

const struct mg_rule mg_rules[] = {
	{ MG_PMIX_MISSING, pmix_missing, .outside_task = true },
	{ MG_SLURMD_STALE, slurmd_stale, .outside_task = true },
	{ MG_PMIX_HANDSHAKE, pmix_handshake },
	{ MG_DAEMON_MISSING, daemon_missing, .outside_task = true },
	{ MG_HOST_UNRESOLVED, callback_unresolved, .outside_task = true },
	{ MG_PROGRAM_MISSING, program_missing, true },
	{ MG_LIBRARY_MISSING, library_missing, true },
	{ MG_COMPONENT_MISSING, component_missing, true },
	{ 0 },
};
