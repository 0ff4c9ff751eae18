// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/pipeline.h"
#include "mpiguard/probe.h"

#include <unistd.h>

/* The part of the gate's time that a lookup or handshake may take, to report in time. */
static double time_allowed(const struct mg_request *request)
{
	return 0.6 *
	       mg_parse_seconds(mg_or(request->timeout, mg_setting_table[MG_TIMEOUT].initial));
}

static void put_first(struct mg_env *env, const char *name, const char *prefix, const char *folder)
{
	const char *rest = mg_env_get(env, name);

	mg_env_set(
		env, name,
		mg_format(env->pool, "%s/%s%s%s", prefix, folder, rest ? ":" : "", mg_or(rest, "")),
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

/* Slurm's libpmi2 is beside its plugins' folder, or in the system's. */
static const char *find_pmi_library(struct mg_pool *pool, const char *plugin_dir, const char *name)
{
	const char *folder = mg_dirname(pool, mg_before(pool, plugin_dir, ":"));
	const char *path = mg_path_in(pool, folder, name);

	return mg_exists(path) ? path : NULL;
}

static void probe_slurm(struct mg_facts *facts, const struct mg_request *request,
			const struct mg_env *env)
{
	const char *node_dir = mg_env_get(env, MG_NODE_PLUGIN_DIR);
	const char *plugin_dir = mg_or(node_dir, request->plugin_dir);
	const char *type = request->type;

	if (!plugin_dir)
		return;
	mg_inspect_slurm_types(facts, env->pool, plugin_dir);
	if (request->no_pmi2 && mg_starts(facts->slurm_types, "pmi2"))
		facts->slurm_types = mg_trim(env->pool, mg_after(facts->slurm_types, "pmi2"));
	if (facts->pmi_library)
		facts->pmi_library = find_pmi_library(env->pool, plugin_dir, facts->pmi_library);
	if (request->planning && facts->kind == MG_PROGRAM_PLAIN)
		return;
	if (request->choosing)
		type = mg_or(mg_choose_type(env->pool, facts, type), type);
	/* Under another root directory, Slurm's own files cannot be seen. */
	if (!mg_starts(type, "pmix") || mg_env_get(env, MG_NODE_OTHER_ROOT))
		return;
	facts->slurmd_stale =
		node_dir ? mg_env_get(env, MG_NODE_STALE) != NULL
			 : geteuid() == 0 && mg_slurmd_pmix(env->pool,
							    mg_slurmd_process(env->pool)) == MG_BAD;
	mg_inspect_slurm_pmix(facts, env->pool, plugin_dir, type,
			      node_dir ? mg_or(mg_env_get(env, MG_NODE_LIBRARY_PATH), "")
				       : request->library_path);
}

static void probe_callback(struct mg_facts *facts, const struct mg_request *request,
			   struct mg_pool *pool)
{
	struct mg_host host = { .name = request->callback };
	struct mg_survey failed = mg_hosts_wait(
		pool, &host, 1,
		&(struct mg_wait){ .deadline = mg_now() + time_allowed(request), .once = true });

	facts->callback = MG_GOOD;
	if (failed.count == 0)
		return;
	facts->callback = host.state == MG_HOST_UNKNOWN ? MG_BAD : MG_UNSURE;
	facts->callback_error = failed.nodes->failure_text;
}

static struct mg_facts answer_for_launch(const struct mg_request *request, const struct mg_env *env,
					 const char *node)
{
	struct mg_facts facts = { 0 };
	struct mg_facts daemons = { 0 };
	struct mg_env task = mg_env_copy(env);
	struct mg_env daemon_env = with_prefix(env, request->prefix);

	/* A daemon starts in the step's folder, and the program in its own. */
	for (size_t i = 0; i < request->daemons.count && daemons.daemon != MG_BAD; i++)
		mg_inspect_daemon(&daemons, request->daemons.items[i], &daemon_env);
	for (size_t i = 0; i < request->assignments.count; i++)
		mg_env_put(&task, request->assignments.items[i]);
	task = with_prefix(&task, request->prefix);
	if (request->words.count > 0 && (!request->folder || chdir(request->folder) == 0))
		facts = mg_programs_facts(request, &task);
	facts.daemon = daemons.daemon;
	facts.daemon_error = daemons.daemon_error;
	facts.daemon_lacks = daemons.daemon_lacks;
	probe_slurm(&facts, request, env);
	if (request->deep && facts.pmix == MG_GOOD)
		mg_handshake(&facts, env, mg_now() + time_allowed(request));
	if (request->callback)
		probe_callback(&facts, request, env->pool);
	facts.node = node;
	mg_inspect_folders(&facts, request, &task);
	facts.fence_chosen = facts.pmix && mg_site_sets_for_pmix(request, env, "pmixcollfence");
	mg_knock(&facts, request, env->pool);
	return facts;
}

struct mg_facts mg_answer(const struct mg_request *request, const struct mg_env *env)
{
	struct mg_facts facts = { mg_or(request->node, mg_node_name(env)) };

	if (request->job)
		mg_inspect_job(&facts, request->job, env->pool);
	else
		facts = answer_for_launch(request, env, facts.node);
	facts.has_plugin = mg_env_get(env, MG_NODE_PLUGIN_DIR) != NULL;
	facts.release = MG_VERSION;
	facts.complete = !mg_pool_failed(env->pool);
	return facts;
}
