// SPDX-License-Identifier: GPL-2.0-or-later
/* The daemon that mpirun starts on each node is missing there, or cannot load. */
#include "check.h"

static void inspect_daemon(struct mg_facts *facts, const char *name, const struct mg_env *env)
{
	struct mg_pool *pool = env->pool;
	const char *path = mg_find_program(pool, name, mg_env_get(env, "PATH"));
	const char *real = path ? mg_realpath(pool, path) : NULL;
	MG_ELF_FILE elf = mg_elf_open(pool, real);
	struct mg_loaded loaded = mg_loader_parse(pool, "");

	if (elf && mg_loader_can_list(pool, real, elf))
		loaded = mg_loader_list(NULL, real, env);
	if (loaded.truncated)
		mg_loaded_add_missing(&loaded, loaded.truncated,
				      mg_format(pool, "%s (truncated)", loaded.truncated));
	facts->daemon = path && loaded.missing.count == 0 ? MG_GOOD : MG_BAD;
	facts->daemon_path = mg_or(path, name);
	facts->daemon_lacks = mg_join(&loaded.lacks, " ");
	if (!path)
		facts->daemon_error = mg_format(pool, "its daemon %s is missing", name);
	else if (facts->daemon == MG_BAD)
		facts->daemon_error = mg_format(pool, "its daemon %s cannot load %s", path,
						mg_join(&loaded.missing, ", "));
}

static void probe(struct mg_facts *facts, const struct mg_scene *scene)
{
	const struct mg_list *daemons = &scene->request->daemons;

	for (size_t i = 0; i < daemons->count && facts->daemon != MG_BAD; i++)
		inspect_daemon(facts, daemons->items[i], scene->step_env);
}

static const char *absent_daemon(const struct mg_case *c)
{
	if (mg_is_set(c->node->daemon_lacks))
		return NULL;
	if (mg_starts(c->node->daemon_path, "/"))
		return c->node->daemon_path;
	return c->healthy ? c->healthy->daemon_path : NULL;
}

static struct mg_fault daemon_missing(const struct mg_case *c)
{
	const struct mg_launch *launch = c->launch;
	bool lacks_prefix;

	if (c->node->daemon != MG_BAD || !launch->launcher)
		return HEALTHY;
	lacks_prefix = launch->origin == MG_COMMAND_RUN && launch->launcher->has_prefix &&
		       !launch->mpirun.prefix;
	return (struct mg_fault){
		TEXT("%s is incomplete: %s", launch->launcher->name,
		     mg_or(c->node->daemon_error, "its daemon cannot start")),
		/* A TaskProlog or another plugin may supply what all of the nodes lack. */
		launch->may_change && !c->nodes_differ ? MG_SUSPECTED : MG_CERTAIN_FAULT,
		lacks_prefix ? "call mpirun by its full path, which ssh's PATH then need not have; "
			       "failing that, install it there"
			     : mg_restore_it(c),
		.file = absent_daemon(c)
	};
}

MG_CHECK(daemon_missing, MG_DAEMON_MISSING, MG_ABOUT_NODE, .probe_node = probe);
