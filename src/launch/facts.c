// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/facts.h"

#include "mpiguard/launch.h"

#include <stdlib.h>

bool mg_facts_is_farm(const struct mg_facts *facts)
{
	return facts->stop == MG_STOP_RANK || facts->stop == MG_STOP_LOOP;
}

bool mg_facts_starts_mpi(const struct mg_facts *facts)
{
	return mg_facts_surely_mpi(facts) || (facts->may_call_init && !facts->doubted);
}

bool mg_facts_surely_mpi(const struct mg_facts *facts)
{
	return facts->calls_init && !facts->guessed && !facts->doubted;
}

const char *mg_facts_mpi(struct mg_pool *pool, const struct mg_facts *facts)
{
	const char *family = mg_or(facts->family, "an unknown MPI");

	return facts->version ? mg_format(pool, "%s %s", family, facts->version) : family;
}

bool mg_facts_same_major(const struct mg_facts *a, const struct mg_facts *b)
{
	return mg_equal(a->family, b->family) &&
	       (!a->version || !b->version ||
		strtol(a->version, NULL, 10) == strtol(b->version, NULL, 10));
}

struct mg_facts mg_facts_of_program(const struct mg_facts *facts)
{
	struct mg_facts program = *facts;

	program.cpu_error = program.transport_error = program.settings = program.addresses = NULL;
	program.slurm_folder_full = program.session_folder_full = program.shared_memory_full = NULL;
	program.folder_absent = program.truncated = program.undefined = NULL;
	program.pmi_library_absent = false;
	return program;
}
