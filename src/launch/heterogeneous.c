// SPDX-License-Identifier: GPL-2.0-or-later
/* The gate of a heterogeneous job. Each component is a job, and their steps share one number. */
#include "mpiguard/pipeline.h"

/* From 1, or 0 unless exactly one program names the group. */
static int program_of(const struct mg_launch *launch, size_t group)
{
	struct mg_pool *pool = launch->env.pool;
	int found = 0;

	for (size_t i = 0; i < launch->programs.count; i++) {
		struct mg_list groups = mg_hostlist_expand(
			pool, mg_format(pool, "[%s]", mg_or(launch->programs.items[i].groups, "")));

		if (!mg_list_has(&groups, mg_format(pool, "%zu", group)))
			continue;
		if (found)
			return 0;
		found = (int)i + 1;
	}
	return found;
}

/* Programs that may be separate runs are judged together, as each alone would be refused. */
static const int *programs_of_groups(const struct mg_pipeline *pipeline)
{
	const struct mg_launch *launch = &pipeline->launch;
	const struct mg_facts *here = &pipeline->survey.here;
	size_t count = launch->step.components.count;
	int *programs;

	if (launch->programs.count < 2 || launch->srun.multi_prog || !mg_facts_starts_mpi(here) ||
	    here->second_program)
		return NULL;
	programs = mg_alloc(launch->env.pool, count, sizeof(*programs));
	for (size_t i = 0; programs && i < count; i++)
		programs[i] = program_of(launch, i);
	return programs;
}

void mg_target_groups(struct mg_targets *targets, const struct mg_list *ranges)
{
	struct mg_pool *pool = ranges->pool;
	struct mg_groups seen = { .pool = pool };
	struct mg_list all = { .pool = pool };

	targets->groups = (struct mg_list){ .pool = pool };
	MG_EACH_TEXT (range, *ranges) {
		struct mg_list own = { .pool = pool };

		MG_EACH_TEXT (node, mg_hostlist_expand(pool, range))
			if (mg_groups_add(&seen, node, "", NULL))
				mg_list_add(&own, node);
		mg_list_add(&targets->groups, mg_hostlist_fold(pool, &own));
		mg_list_extend(&all, mg_items(own));
	}
	targets->nodes = mg_hostlist_fold(pool, &all);
}

void mg_target_components(struct mg_pipeline *pipeline)
{
	const struct mg_launch *launch = &pipeline->launch;
	struct mg_list ranges = { .pool = launch->env.pool };
	struct mg_step part = launch->step;
	size_t nodes = 0;
	bool answered = true;

	for (size_t i = 0; i < part.components.count; i++) {
		const char *range = "";

		part.job = part.components.items[i];
		if (launch->srun.heterogeneous || mg_equal(part.job, launch->step.job))
			range = pipeline->context.step_nodes(pipeline, &part);
		answered &= range != NULL;
		mg_list_add(&ranges, mg_or(range, ""));
		nodes += mg_hostlist_expand(ranges.pool, range).count;
	}
	mg_target_groups(&pipeline->targets, &ranges);
	pipeline->targets.programs = programs_of_groups(pipeline);
	/* A request that failed can look like a group without the step. */
	if (nodes != launch->step.nodes && !answered)
		pipeline->targets.nodes = NULL;
}
