// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/decide.h"

bool mg_may_choose_type(const struct mg_launch *launch, const struct mg_policy *policy)
{
	if (launch->origin == MG_COMMAND_CHECK || launch->origin == MG_COMMAND_LOCAL)
		return true;
	return launch->origin == MG_SRUN_TASKS && !launch->step.job &&
	       launch->type_source == MG_TYPE_DEFAULT && policy->pmi != MG_PMI_OFF;
}

const char *mg_type_of_pmi_library(const struct mg_facts *facts)
{
	const char *file = mg_basename(facts->own_pmi_library);

	if (mg_starts(file, "libpmix.") || facts->pmi_shim)
		return "pmix";
	return mg_starts(file, "libpmi2.") ? "pmi2" : NULL;
}

static bool available(const struct mg_facts *facts, const char *type)
{
	if (mg_equal(type, "none"))
		return true;
	return mg_among(type, facts->slurm_types) &&
	       !(mg_equal(type, "pmix") && facts->pmix == MG_BAD);
}

const char *mg_choose_type(struct mg_pool *pool, const struct mg_facts *facts, const char *current)
{
	const char *working = mg_or(mg_type_of_pmi_library(facts), facts->speaks);
	struct mg_list types = mg_split(pool, working, " ");

	/* Any other library of the user's, such as Slurm's libpmi, needs no help from a type. */
	if ((facts->own_pmi_library && !mg_type_of_pmi_library(facts)) ||
	    mg_among(mg_type_family(current), working))
		return mg_or(current, "none");
	/* A site's type stands unless the library is known to reject it. */
	if (facts->family && !facts->own_pmi_library &&
	    !mg_equal(mg_type_family(current), "none") &&
	    !mg_among(mg_type_family(current), facts->rejects))
		return current;
	for (size_t i = 0; i < types.count; i++)
		if (available(facts, types.items[i]))
			return types.items[i];
	return NULL;
}
