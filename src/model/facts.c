// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/facts.h"

bool mg_facts_starts_mpi(const struct mg_facts *facts)
{
	return (facts->calls_init || facts->library_calls_init) && !facts->guessed;
}

bool mg_facts_surely_mpi(const struct mg_facts *facts)
{
	return facts->calls_init && !facts->guessed;
}

const char *mg_facts_mpi(struct mg_pool *pool, const struct mg_facts *facts)
{
	const char *family = mg_or(facts->family, "an unknown MPI");

	return facts->version ? mg_format(pool, "%s %s", family, facts->version) : family;
}
