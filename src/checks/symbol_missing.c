// SPDX-License-Identifier: GPL-2.0-or-later
/* The program or one of its libraries needs a symbol that no library defines. */
#include "check.h"

static void probe(struct mg_facts *facts, const struct mg_scene *scene)
{
	facts->undefined = scene->loaded->missing.count == 0 ? scene->loaded->undefined : NULL;
}

/* A function is looked for only when it is first called, which may be never. */
static struct mg_fault symbol_missing(const struct mg_case *c)
{
	if (!c->node->undefined)
		return HEALTHY;
	return (struct mg_fault){ TEXT("no library defines %s", c->node->undefined),
				  c->launch->origin < MG_COMMAND_CHECK ? MG_SUSPECTED : MG_DOUBTFUL,
				  mg_or_exclude(
					  c, "use the libraries that the program was built with"),
				  .task_may_cure = true };
}

MG_CHECK(symbol_missing, MG_SYMBOL_MISSING, MG_ABOUT_RANKS, .probe_program = probe);
