// SPDX-License-Identifier: GPL-2.0-or-later
/* mpirun starts a program without MPI, beside which a build with MPI is installed. */
#include "check.h"

#include <string.h>

/* Such as gmx_mpi beside gmx, or lmp_mpi beside lmp_serial. */
static void probe(struct mg_facts *facts, const struct mg_scene *scene)
{
	const struct mg_chain *chain = scene->chain;
	const char *path;
	size_t length;

	if (facts->kind != MG_PROGRAM_PLAIN)
		return;
	length = strlen(chain->path) - (mg_ends(chain->path, "_serial") ? strlen("_serial") : 0);
	path = mg_format(chain->env.pool, "%.*s_mpi", (int)length, chain->path);
	facts->mpi_build = mg_image_realpath(chain->image, chain->env.pool, path) ? path : NULL;
}

static struct mg_fault serial_build(const struct mg_case *c)
{
	if (!c->node->mpi_build || !c->launch->launcher || !c->launch->multi_rank)
		return HEALTHY;
	return FAULT(TEXT("%s has no MPI, so mpirun starts separate copies of it", mg_case_name(c)),
		     false, TEXT("run %s", c->node->mpi_build));
}

MG_CHECK(serial_build, MG_SERIAL_BUILD, MG_ABOUT_RANKS, .probe_program = probe);
