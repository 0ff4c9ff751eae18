// SPDX-License-Identifier: GPL-2.0-or-later
/* A node lacks the working directory that mpirun's daemon must enter. */
#include "check.h"

#include <errno.h>

static void probe(struct mg_facts *facts, const struct mg_scene *scene)
{
	const char *directory = scene->request->needed_dir;

	if (directory && !mg_exists(directory) && (errno == ENOENT || errno == EACCES))
		facts->dir_absent = directory;
}

static struct mg_fault folder_missing(const struct mg_case *c)
{
	if (!c->node->dir_absent)
		return HEALTHY;
	return (struct mg_fault){
		TEXT("mpirun cannot enter its working directory %s", c->node->dir_absent),
		MG_CERTAIN_FAULT,
		"start from a shared directory, or give mpirun -wdir with one that every node has",
		.file = c->node->dir_absent,
		.task_may_cure = true,
		.hangs_silently = true
	};
}

MG_CHECK(folder_missing, MG_FOLDER_MISSING, MG_ABOUT_RANKS, .probe_node = probe);
