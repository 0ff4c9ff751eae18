// SPDX-License-Identifier: GPL-2.0-or-later
/* A node cannot resolve the name by which Hydra's proxies call back to mpirun. */
#include "check.h"

static void probe(struct mg_facts *facts, const struct mg_scene *scene)
{
	struct mg_host host = { .name = scene->request->callback };
	struct mg_survey failed;

	if (!host.name)
		return;
	failed = mg_hosts_wait(scene->env->pool, &host, 1,
			       &(struct mg_wait){ mg_now() + scene->seconds, .once = true });
	facts->callback = failed.count == 0		  ? MG_GOOD
			  : host.state == MG_HOST_UNKNOWN ? MG_BAD
							  : MG_UNSURE;
	facts->callback_error = failed.count > 0 ? failed.items->failure_text : NULL;
}

static struct mg_fault callback_unresolved(const struct mg_case *c)
{
	const char *host = mg_or(c->launch->callback, "the launcher's host");

	if (c->node->callback < MG_BAD)
		return HEALTHY;
	return FAULT(TEXT("cannot resolve %s, where mpirun waits for its proxies: %s", host,
			  mg_or(c->node->callback_error, "no such name")),
		     c->node->callback == MG_BAD,
		     TEXT("ask your administrator to add %s to DNS or /etc/hosts there, or give "
			  "mpirun -iface INTERFACE",
			  host));
}

MG_CHECK(callback_unresolved, MG_HOST_UNRESOLVED, MG_ABOUT_NODE, .probe_node = probe);
