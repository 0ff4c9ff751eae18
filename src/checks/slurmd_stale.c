// SPDX-License-Identifier: GPL-2.0-or-later
/* slurmd loads its MPI plugins once, so a libpmix that arrives later only looks healthy. */
#include "check.h"

#include <unistd.h>

/* In a gate the plugin has looked, as root. */
static void probe(struct mg_facts *facts, const struct mg_scene *scene)
{
	struct mg_pool *pool = scene->env->pool;

	if (mg_env_get(scene->step_env, MG_NODE_PLUGIN_DIR))
		facts->slurmd_stale = facts->pmix && mg_env_get(scene->step_env, MG_NODE_STALE);
	else if (facts->pmix && geteuid() == 0)
		facts->slurmd_stale = mg_slurmd_pmix(pool, mg_slurmd_process(pool)) == MG_BAD;
}

static struct mg_fault slurmd_stale(const struct mg_case *c)
{
	if (!c->node->slurmd_stale || c->node->pmix != MG_GOOD)
		return HEALTHY;
	return (struct mg_fault){
		"the running slurmd started before its pmix plugin could load", MG_CERTAIN_FAULT,
		mg_case_by_hand(c)
			? "restart slurmd"
			: mg_or_exclude(c, "ask your administrator to restart slurmd there"),
		.file = c->node->pmix_path
	};
}

MG_CHECK(slurmd_stale, MG_SLURMD_STALE, MG_ABOUT_NODE, .probe_node = probe);
