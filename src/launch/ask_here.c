// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/pipeline.h"

static struct mg_facts other_release(struct mg_pool *pool, const char *node, const char *release)
{
	return (struct mg_facts){ node, .failure = MG_FAILED_NO_HELPER,
				  mg_format(pool,
					    "the mpiguard command there is of %s%s, and not of "
					    "release " MG_VERSION,
					    release ? "release " : "another release",
					    mg_or(release, "")) };
}

static struct mg_facts failure_of(const struct mg_child *child, const char *stray)
{
	const char *text = mg_child_failure(child->output.pool, child);

	/* A later release may write another format. */
	if (mg_starts(stray, "mpiguard/") && !mg_starts(stray, "mpiguard/1 "))
		return other_release(child->output.pool, NULL, NULL);
	if (child->end == MG_CHILD_OK)
		text = mg_or(stray, "the report is missing or damaged");
	else if (child->end == MG_CHILD_FAILED)
		text = mg_or(stray, text);
	return (struct mg_facts){ .failure = child->end == MG_CHILD_LATE ? MG_FAILED_LATE
									 : MG_FAILED_ERROR,
				  .failure_text = text };
}

struct mg_survey mg_child_reports(const struct mg_child *child, const struct mg_list *names)
{
	struct mg_pool *pool = names->pool;
	struct mg_facts *nodes = mg_alloc(pool, names->count, sizeof(*nodes));
	struct mg_groups heard = { .pool = pool };
	struct mg_facts failure;
	size_t next = 0;

	if (!nodes)
		return (struct mg_survey){ 0 };
	failure = failure_of(
		child, mg_reports_read(pool, mg_buffer_text(&child->output), nodes, names->count));
	for (size_t i = 0; i < names->count; i++) {
		if (nodes[i].complete && !mg_equal(nodes[i].release, MG_VERSION))
			nodes[i] = other_release(pool, nodes[i].node, nodes[i].release);
		if (nodes[i].node)
			mg_groups_add(&heard, nodes[i].node, "", NULL);
	}
	/* Slurm may number its tasks in another order than the names. */
	for (size_t i = 0; i < names->count; i++) {
		if (nodes[i].node)
			continue;
		while (next + 1 < names->count &&
		       !mg_groups_add(&heard, names->items[next], "", NULL))
			next++;
		nodes[i] = failure;
		nodes[i].node = names->items[next];
	}
	return (struct mg_survey){ .items = nodes, names->count, names->count };
}

struct mg_facts mg_ask_here(const struct mg_pipeline *pipeline, struct mg_request request,
			    double deadline)
{
	const struct mg_launch *launch = &pipeline->launch;
	struct mg_env env = mg_srun_exported(&launch->env, launch->srun.export);
	struct mg_list argv = mg_split(env.pool, pipeline->context.helper, "");
	struct mg_list names = mg_split(env.pool, mg_node_name(&env), "");
	struct mg_child child = { .envp = mg_env_pack(&env),
				  .cancelled = pipeline->context.cancelled };
	struct mg_survey answer;

	mg_list_add(&argv, "probe");
	mg_list_extend(&argv, mg_items(mg_request_write(&request)));
	child.argv = mg_items(argv);
	mg_child_run(env.pool, &child, deadline);
	answer = mg_child_reports(&child, &names);
	return answer.count > 0 ? *answer.items : (struct mg_facts){ 0 };
}
