// SPDX-License-Identifier: GPL-2.0-or-later
#include "rule.h"

#include "mpiguard/file.h"

#include <string.h>

static const char *program_name(const struct mg_case *c)
{
	return mg_or(c->launch->program, mg_or(c->node->program, "the program"));
}

static const char *uses(const struct mg_case *c)
{
	return mg_format(c->pool, "%s %s %s", program_name(c),
			 mg_surely_mpi(c->node) ? "uses" : "may use",
			 mg_facts_mpi(c->pool, c->node));
}

static bool always(const struct mg_case *c)
{
	(void)c;
	return true;
}

static bool if_not_guessed(const struct mg_case *c)
{
	return !c->node->guessed;
}

static bool if_surely_mpi(const struct mg_case *c)
{
	return mg_surely_mpi(c->node);
}

static const char *restore_or_exclude(const struct mg_case *c)
{
	if (c->launch->by_hand)
		return "install it there";
	return mg_format(c->pool,
			 "ask your administrator to restore it, or submit with --exclude=%s",
			 c->range);
}

static const char *pmix_cause(const struct mg_case *c)
{
	if (c->node->pmix != MG_BAD && c->node->pmix != MG_UNSURE)
		return NULL;
	return mg_format(c->pool, "Slurm's pmix plugin %s %s",
			 c->node->pmix == MG_BAD ? "cannot load" : "may not be able to load",
			 mg_or(c->node->pmix_error, "libpmix.so.2"));
}

static bool pmix_certain(const struct mg_case *c)
{
	return c->node->pmix == MG_BAD;
}

static const char *pmix_fix(const struct mg_case *c)
{
	return mg_format(c->pool, "%s%s", restore_or_exclude(c),
			 c->launch->type_guessed ? "; if the program uses no MPI, give --mpi=none"
						 : "");
}

static const char *pmix_elsewhere(const struct mg_case *c)
{
	if (c->node->pmix != MG_GOOD || !c->node->pmix_path)
		return NULL;
	return mg_format(c->pool, "%s (PMIx %s)", c->node->pmix_path,
			 mg_or(c->node->pmix_version, "of unknown version"));
}

static const char *program_cause(const struct mg_case *c)
{
	if (c->node->kind != MG_PROGRAM_ABSENT)
		return NULL;
	return mg_format(c->pool, "%s does not exist or cannot be run", program_name(c));
}

static const char *program_fix(const struct mg_case *c)
{
	if (c->launch->by_hand)
		return "correct the path, or copy it there";
	return mg_format(c->pool,
			 "put it on a shared file system, send it with sbcast or srun --bcast, or "
			 "submit with --exclude=%s",
			 c->range);
}

static const char *program_elsewhere(const struct mg_case *c)
{
	return c->node->kind == MG_PROGRAM_ABSENT ? NULL : c->node->program;
}

/* A library that Slurm's plugin or the daemon lacks too has been named in their error. */
static bool already_named(const struct mg_case *c, const char *library)
{
	const struct mg_facts *node = c->node;
	const char *stem = mg_format(c->pool, "%s.", mg_before(c->pool, mg_basename(library), "."));

	return (node->pmix == MG_BAD && strstr(mg_or(node->pmix_error, ""), stem)) ||
	       (node->daemon == MG_BAD && c->launch->launcher &&
		strstr(mg_or(node->daemon_error, ""), stem));
}

static const char *library_cause(const struct mg_case *c)
{
	struct mg_list all = mg_split(c->pool, c->node->missing, ",");
	struct mg_list missing = { .pool = c->pool };

	for (size_t i = 0; i < all.count; i++)
		if (!already_named(c, all.items[i]))
			mg_list_add(&missing, all.items[i]);
	if (missing.count == 0)
		return NULL;
	return mg_format(c->pool, "%s cannot load %s", mg_or(c->node->program, program_name(c)),
			 mg_join(&missing, ", "));
}

static const char *library_fix(const struct mg_case *c)
{
	return mg_format(c->pool, "load its module or correct LD_LIBRARY_PATH; failing that, %s",
			 restore_or_exclude(c));
}

static const char *library_elsewhere(const struct mg_case *c)
{
	if (c->node->missing || !c->node->library)
		return NULL;
	return mg_format(c->pool, "%s (%s)", c->node->library, mg_facts_mpi(c->pool, c->node));
}

static const char *daemon_cause(const struct mg_case *c)
{
	if (c->node->daemon != MG_BAD || !c->launch->launcher)
		return NULL;
	return mg_format(c->pool, "%s is incomplete: %s", c->launch->launcher->name,
			 mg_or(c->node->daemon_error, "its daemon cannot start"));
}

static const char *component_cause(const struct mg_case *c)
{
	const char *library = mg_after(c->node->incomplete, " cannot load ");

	if (!c->node->incomplete || (library && already_named(c, library)))
		return NULL;
	return mg_format(c->pool, "%s is incomplete: %s", mg_facts_mpi(c->pool, c->node),
			 c->node->incomplete);
}

static bool type_fails(const struct mg_case *c)
{
	return c->launch->type && c->launch->several && !c->node->incomplete &&
	       mg_among(mg_type_family(c->launch->type), c->node->rejects) &&
	       !(mg_equal(c->node->family, MG_INTEL_MPI) && mg_is_set(c->launch->pmi_library));
}

static const char *working_type(const struct mg_case *c)
{
	struct mg_facts repaired = *c->node;

	repaired.pmix = MG_UNCHECKED;
	return mg_choose_type(c->pool, &repaired, "unknown", NULL);
}

static const char *mismatch_cause(const struct mg_case *c)
{
	if (!type_fails(c) || !working_type(c))
		return NULL;
	return mg_format(c->pool, "%s, which does not speak --mpi=%s", uses(c), c->launch->type);
}

static const char *mismatch_fix(const struct mg_case *c)
{
	if (c->launch->type_named)
		return mg_format(c->pool, "use --mpi=%s, or name no type", working_type(c));
	return mg_format(c->pool, "use --mpi=%s, or --mpi=none for separate runs", working_type(c));
}

static const char *unavailable_cause(const struct mg_case *c)
{
	if (!type_fails(c) || working_type(c))
		return NULL;
	return mg_format(c->pool, "%s, which needs --mpi=%s, and this Slurm has no such plugin",
			 uses(c), mg_before(c->pool, mg_or(c->node->speaks, "?"), " "));
}

static const char *unavailable_fix(const struct mg_case *c)
{
	(void)c;
	return "start it with mpirun inside sbatch or salloc, or use --mpi=none for separate runs";
}

static const char *pmi_library_cause(const struct mg_case *c)
{
	const char *needed = mg_type_of_pmi_library(c->node, c->launch->pmi_library);

	if (!needed || !c->launch->type || !c->launch->several ||
	    !mg_among(mg_type_family(c->launch->type), "pmi2 pmix") ||
	    mg_equal(needed, mg_type_family(c->launch->type)))
		return NULL;
	return mg_format(
		c->pool, "I_MPI_PMI_LIBRARY=%s makes %s speak %s, but the step has --mpi=%s",
		c->launch->pmi_library, mg_facts_mpi(c->pool, c->node), needed, c->launch->type);
}

static const char *pmi_library_fix(const struct mg_case *c)
{
	return mg_format(c->pool, "use --mpi=%s, or unset I_MPI_PMI_LIBRARY",
			 mg_type_of_pmi_library(c->node, c->launch->pmi_library));
}

static const char *launcher_cause(const struct mg_case *c)
{
	const struct mg_launch *launch = c->launch;

	if (!launch->launcher || !launch->several ||
	    !mg_among(launch->launcher->protocol, c->node->rejects) ||
	    (launch->pmi_steered && mg_equal(c->node->family, MG_INTEL_MPI)))
		return NULL;
	return mg_format(c->pool, "%s, which the mpirun of %s%s%s cannot launch", uses(c),
			 launch->launcher->name, launch->launcher_version ? " " : "",
			 mg_or(launch->launcher_version, ""));
}

static const char *launcher_fix(const struct mg_case *c)
{
	return mg_format(c->pool, "use the mpirun that came with %s, or srun",
			 mg_or(c->node->library, "that library"));
}

static const char *callback_cause(const struct mg_case *c)
{
	if (c->node->callback != MG_BAD && c->node->callback != MG_UNSURE)
		return NULL;
	return mg_format(c->pool, "cannot resolve %s, where mpirun waits for its proxies: %s",
			 mg_or(c->launch->callback, "the launcher's host"),
			 mg_or(c->node->callback_error, "no such name"));
}

static bool callback_certain(const struct mg_case *c)
{
	return c->node->callback == MG_BAD;
}

static const char *callback_fix(const struct mg_case *c)
{
	return mg_format(
		c->pool,
		"ask your administrator to add %s to DNS or /etc/hosts there, or give mpirun "
		"-iface INTERFACE",
		mg_or(c->launch->callback, "it"));
}

static const char *handshake_cause(const struct mg_case *c)
{
	if (c->node->handshake != MG_BAD && c->node->handshake != MG_UNSURE)
		return NULL;
	return mg_format(c->pool, "no PMIx connection from %s to Slurm's %s: %s",
			 mg_or(c->node->client_path, "a client"),
			 mg_or(c->node->pmix_path, "libpmix"),
			 mg_or(c->node->handshake_error, "it failed"));
}

static bool handshake_certain(const struct mg_case *c)
{
	return c->node->handshake == MG_BAD;
}

static const char *handshake_fix(const struct mg_case *c)
{
	return mg_format(
		c->pool,
		"unset PMIX_MCA_psec and PMIX_MCA_gds, or use a PMIx that shares a security "
		"mode and a data store with Slurm's (this one has: %s; %s)",
		mg_or(c->node->client_psec, "unknown"), mg_or(c->node->client_gds, "unknown"));
}

const struct mg_rule mg_rules[] = {
	{ MG_PMIX_MISSING, pmix_cause, pmix_certain, pmix_fix, pmix_elsewhere },
	{ MG_PMIX_HANDSHAKE, handshake_cause, handshake_certain, handshake_fix },
	{ MG_DAEMON_MISSING, daemon_cause, always, restore_or_exclude },
	{ MG_HOST_UNRESOLVED, callback_cause, callback_certain, callback_fix },
	{ MG_PROGRAM_MISSING, program_cause, always, program_fix, program_elsewhere, true },
	{ MG_LIBRARY_MISSING, library_cause, if_not_guessed, library_fix, library_elsewhere, true },
	{ MG_COMPONENT_MISSING, component_cause, if_surely_mpi, restore_or_exclude, NULL, true },
	{ MG_PMI_MISMATCH, mismatch_cause, if_surely_mpi, mismatch_fix, NULL, true },
	{ MG_PMI_UNAVAILABLE, unavailable_cause, if_surely_mpi, unavailable_fix, NULL, true },
	{ MG_PMI_LIBRARY_MISMATCH, pmi_library_cause, if_surely_mpi, pmi_library_fix, NULL, true },
	{ MG_LAUNCHER_MISMATCH, launcher_cause, if_surely_mpi, launcher_fix, NULL, true },
};

const size_t mg_rule_count = MG_COUNT(mg_rules);
