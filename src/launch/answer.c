// SPDX-License-Identifier: GPL-2.0-or-later
/* What the helper does on each node: it runs the probes of all checks. */
#include "mpiguard/checks.h"
#include "mpiguard/pipeline.h"

#include <unistd.h>

/* The part of the gate's time that one probe may take. */
#define SHARE_OF_TIMEOUT 0.6

static void put_first(struct mg_env *env, const char *name, const char *prefix, const char *dir)
{
	const char *rest = mg_env_get(env, name);

	mg_env_set(env, name,
		   mg_format(env->pool, "%s/%s%s%s", prefix, dir, rest ? ":" : "", mg_or(rest, "")),
		   NULL);
}

static struct mg_env with_prefix(const struct mg_env *env, const char *prefix)
{
	struct mg_env prefixed = mg_env_copy(env);

	if (prefix) {
		put_first(&prefixed, "PATH", prefix, "bin");
		put_first(&prefixed, "LD_LIBRARY_PATH", prefix, "lib64");
		put_first(&prefixed, "LD_LIBRARY_PATH", prefix, "lib");
	}
	return prefixed;
}

static struct mg_facts answer_for_launch(const struct mg_request *request, const struct mg_env *env,
					 const char *node)
{
	const char *start = mg_current_dir(env->pool);
	struct mg_env step = with_prefix(env, request->prefix);
	struct mg_env task = mg_env_copy(env);
	struct mg_scene scene = {
		request, &task, &step,
		SHARE_OF_TIMEOUT * mg_parse_seconds(mg_or(request->timeout,
							  mg_setting_table[MG_TIMEOUT].initial))
	};
	struct mg_facts facts = { 0 };

	MG_EACH_TEXT (assignment, request->assignments)
		mg_env_put(&task, assignment);
	task = with_prefix(&task, request->prefix);
	if (request->words.count > 0 && (!request->dir || chdir(request->dir) == 0))
		facts = mg_programs_facts(request, &task);
	/* A daemon starts in the step's directory, and not in the program's. */
	facts.unsure |= request->dir && start && chdir(start) < 0;
	facts.node = node;
	for (const struct mg_checker *const *check = mg_checks; *check; check++)
		if ((*check)->probe_node)
			(*check)->probe_node(&facts, &scene);
	return facts;
}

struct mg_facts mg_answer(const struct mg_request *request, const struct mg_env *env)
{
	struct mg_facts facts = { mg_or(request->node, mg_node_name(env)) };

	if (request->job)
		mg_inspect_job(&facts, request, env->pool);
	else
		facts = answer_for_launch(request, env, facts.node);
	facts.has_plugin = mg_env_get(env, MG_NODE_PLUGIN_DIR) != NULL;
	facts.release = MG_VERSION;
	facts.complete = !env->pool->failed;
	return facts;
}
