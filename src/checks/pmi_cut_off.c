// SPDX-License-Identifier: GPL-2.0-or-later
/* A wrapper keeps the launcher's PMI from the program. */
#include "check.h"

static struct mg_fault pmi_cut_off(const struct mg_case *c)
{
	const struct mg_facts *node = c->node;
	bool one_job = c->launch->launcher ? c->launch->multi_rank
					   : c->type || c->launch->origin >= MG_COMMAND_CHECK;

	if (!node->cut_off || !node->family || !one_job)
		return HEALTHY;
	if (node->cut_off_by_option)
		return FAULT(
			TEXT("%s, and %s drops the variables by which its ranks form one job",
			     mg_case_uses(c), node->cut_off),
			mg_facts_surely_mpi(node),
			TEXT("leave out %s, or use --mpi=none for separate runs", node->cut_off));
	return FAULT(
		TEXT("%s, and %s closes the socket by which its ranks form one job",
		     mg_case_uses(c), node->cut_off),
		mg_facts_surely_mpi(node),
		mg_ends(node->cut_off, "csh")
			? "write the script for bash"
			: TEXT("put %s before srun or mpirun, or activate the environment first",
			       node->cut_off));
}

MG_CHECK(pmi_cut_off, MG_PMI_CUT_OFF, MG_ABOUT_RANKS);
