// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/file.h"
#include "mpiguard/rules.h"

const char *mg_type_family(const char *type)
{
	if (mg_starts(type, "pmix"))
		return "pmix";
	return !mg_is_set(type) || mg_equal(type, "openmpi") ? "none" : type;
}

const char *mg_type_of_pmi_library(const struct mg_facts *facts, const char *path)
{
	if (!mg_equal(facts->family, MG_INTEL_MPI))
		return NULL;
	if (mg_starts(mg_basename(path), "libpmix.") || (mg_is_set(path) && facts->pmi_shim))
		return "pmix";
	return mg_starts(mg_basename(path), "libpmi2.") ? "pmi2" : NULL;
}

static bool available(const struct mg_facts *facts, const char *type)
{
	if (mg_equal(type, "none"))
		return true;
	return mg_among(type, facts->slurm_types) &&
	       !(mg_equal(type, "pmix") && facts->pmix == MG_BAD);
}

const char *mg_choose_type(struct mg_pool *pool, const struct mg_facts *facts, const char *current,
			   const char *pmi_library)
{
	const char *spoken = mg_or(mg_type_of_pmi_library(facts, pmi_library), facts->speaks);
	struct mg_list types = mg_split(pool, spoken, " ");

	/* Any other library of the user's, such as Slurm's libpmi, needs no help from a type. */
	if (mg_equal(facts->family, MG_INTEL_MPI) && mg_is_set(pmi_library) &&
	    !mg_type_of_pmi_library(facts, pmi_library))
		return mg_or(current, "none");
	if (mg_among(mg_type_family(current), spoken))
		return mg_or(current, "none");
	for (size_t i = 0; i < types.count; i++)
		if (available(facts, types.items[i]))
			return types.items[i];
	return NULL;
}
