// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/file.h"
#include "mpiguard/hosts.h"
#include "mpiguard/inspect.h"
#include "mpiguard/rules.h"

#include <unistd.h>

/* The part of the gate's time that a lookup or handshake may take, to report in time. */
static double allowance(const struct mg_request *request)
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

static const char *daemon_error(const char *name, const struct mg_env *env)
{
	struct mg_pool *pool = env->pool;
	const char *path = mg_find_program(name, env);
	const char *real = path ? mg_realpath(pool, path) : NULL;
	struct mg_elf *elf = mg_elf_open(pool, real);
	struct mg_loaded loaded = { 0 };

	if (elf && mg_loader_speaks_for(pool, real, elf))
		loaded = mg_loader_list(real, env);
	mg_elf_close(elf);
	if (!path)
		return mg_format(pool, "its daemon %s is missing", name);
	if (loaded.missing.count == 0)
		return NULL;
	return mg_format(pool, "its daemon %s cannot load %s", path,
			 mg_join(&loaded.missing, ", "));
}

static void probe_daemons(struct mg_facts *facts, const struct mg_list *daemons,
			  const struct mg_env *env)
{
	for (size_t i = 0; i < daemons->count && !facts->daemon_error; i++) {
		facts->daemon_error = daemon_error(daemons->items[i], env);
		facts->daemon = facts->daemon_error ? MG_BAD : MG_GOOD;
	}
}

static void probe_program(struct mg_facts *facts, const struct mg_request *request,
			  const struct mg_env *env)
{
	struct mg_env task = mg_env_copy(env);

	for (size_t i = 0; i < request->assignments.count; i++)
		mg_env_put(&task, request->assignments.items[i]);
	task = with_prefix(&task, request->prefix);
	if (request->command.count > 0 && (!request->folder || chdir(request->folder) == 0))
		mg_inspect_program(facts, request->command.items, request->library, &task);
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

	facts->has_plugin = node_dir != NULL;
	if (!plugin_dir)
		return;
	mg_inspect_slurm_types(facts, env->pool, plugin_dir);
	if (facts->pmi_library)
		facts->pmi_library = find_pmi_library(env->pool, plugin_dir, facts->pmi_library);
	if (request->choosing && facts->kind == MG_PROGRAM_PLAIN)
		return;
	if (mg_equal(request->choosing, "yes") && facts->speaks)
		type = mg_or(mg_choose_type(env->pool, facts, type,
					    mg_env_get(env, "I_MPI_PMI_LIBRARY")),
			     type);
	if (mg_starts(type, "pmix"))
		mg_inspect_slurm_pmix(facts, env->pool, plugin_dir, type,
				      node_dir ? mg_or(mg_env_get(env, MG_NODE_LIBRARY_PATH), "")
					       : request->library_path);
}

static void probe_callback(struct mg_facts *facts, const struct mg_request *request,
			   struct mg_pool *pool)
{
	struct mg_host host = { .name = request->callback };

	mg_hosts_wait(&host, 1,
		      &(struct mg_wait){ .deadline = mg_now() + allowance(request), .once = true });
	if (host.state == MG_HOST_READY) {
		facts->callback = MG_GOOD;
		return;
	}
	facts->callback = host.state == MG_HOST_UNKNOWN ? MG_BAD : MG_UNSURE;
	facts->callback_error = mg_host_problem(pool, &host, 0);
}

struct mg_facts mg_probe(const struct mg_request *request, const struct mg_env *env)
{
	struct mg_facts facts = { 0 };
	struct mg_facts daemons = { 0 };
	struct mg_env daemon_env = with_prefix(env, request->prefix);

	/* A daemon starts in the step's folder, and the program in its own. */
	probe_daemons(&daemons, &request->daemons, &daemon_env);
	probe_program(&facts, request, env);
	facts.daemon = daemons.daemon;
	facts.daemon_error = daemons.daemon_error;
	probe_slurm(&facts, request, env);
	if (request->deep && facts.pmix == MG_GOOD)
		mg_handshake(&facts, env, mg_now() + allowance(request));
	if (request->callback)
		probe_callback(&facts, request, env->pool);
	facts.node = mg_or(request->node, mg_node_name(env));
	facts.complete = !mg_pool_failed(env->pool);
	return facts;
}
