// SPDX-License-Identifier: GPL-2.0-or-later
/* A variable names a transport whose device or provider only the other nodes have. */
#include "check.h"

#include <string.h>

static void probe(struct mg_facts *facts, const struct mg_scene *scene)
{
	const struct mg_env *settings = scene->settings;
	struct mg_pool *pool = settings->pool;
	struct mg_list names = mg_env_names(settings, mg_transport_variables);
	struct mg_list directories = mg_split(pool, mg_env_get(settings, "FI_PROVIDER_PATH"), ":");
	const char *variable = *mg_items(names);
	const char *value = mg_env_first(settings, variable);
	bool has_file = directories.count == 0 || !mg_ends(variable, "_PROVIDER");
	const char *file;

	if (!value)
		return;
	file = mg_format(pool, "lib%s-fi.so", mg_lower(pool, mg_before(pool, value, ";,")));
	MG_EACH_TEXT (directory, directories)
		has_file |= mg_exists(mg_path_in(pool, directory, file));
	if (!has_file)
		facts->transport_error = mg_format(pool, "%s=%s may need %s in FI_PROVIDER_PATH",
						   variable, value, file);
	else if (!strcasestr(value, "tcp") && !mg_has_rdma_device(pool))
		facts->transport_error =
			mg_format(pool, "%s=%s may need an RDMA device", variable, value);
}

/* What all of the nodes lack is evidently not needed. */
static struct mg_fault transport_missing(const struct mg_case *c)
{
	if (!c->node->transport_error || (c->range && !c->nodes_differ))
		return HEALTHY;
	return (struct mg_fault){
		TEXT("%s, which this node lacks and others have", c->node->transport_error),
		MG_SUSPECTED,
		mg_or_exclude(c, "unset that variable, or name a transport that every node has"),
		.hangs_silently = true
	};
}

MG_CHECK(transport_missing, MG_TRANSPORT_MISSING, MG_ABOUT_RANKS, .probe_program = probe);
