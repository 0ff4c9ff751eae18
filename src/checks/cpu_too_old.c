// SPDX-License-Identifier: GPL-2.0-or-later
/* From glibc 2.33 on, the loader refuses a file that needs a later x86-64 level than the CPU's. */
#include "check.h"

#include <gnu/libc-version.h>
#include <string.h>

#define MOST_LIBRARIES 32

/* Never lower than the loader's own answer, which asks for a few more features. */
static unsigned cpu_level(void)
{
#ifdef __x86_64__
	if (strverscmp(gnu_get_libc_version(), "2.33") >= 0 && !__builtin_cpu_supports("avx512vl"))
		return __builtin_cpu_supports("avx2")	  ? 3
		       : __builtin_cpu_supports("sse4.2") ? 2
							  : 1;
#endif
	return UINT32_MAX;
}

static const char *error_of(struct mg_pool *pool, const char *path)
{
	MG_ELF_FILE elf = mg_elf_open(pool, path);
	unsigned needed = mg_elf_x86_level(elf);

	if (needed <= cpu_level())
		return NULL;
	return mg_format(pool, "%s needs an x86-64-v%u CPU, and this is v%u", path, needed,
			 cpu_level());
}

/* The libraries in the system's own directories were built for this node. */
static void probe(struct mg_facts *facts, const struct mg_scene *scene)
{
	const struct mg_list *paths = &scene->loaded->paths;
	size_t opened = 0;

	if (!facts->build || scene->loaded->image)
		return;
	facts->cpu_error = error_of(paths->pool, facts->program);
	for (size_t i = 0; !facts->cpu_error && i < paths->count; i++)
		if (!mg_among(paths->items[i], "/lib* /usr/lib*") && opened++ < MOST_LIBRARIES)
			facts->cpu_error = error_of(paths->pool, paths->items[i]);
}

static struct mg_fault cpu_too_old(const struct mg_case *c)
{
	if (!c->node->cpu_error)
		return HEALTHY;
	return CURABLE(c->node->cpu_error, true, mg_or_exclude(c, "build it for the older CPU"),
		       NULL);
}

MG_CHECK(cpu_too_old, MG_CPU_TOO_OLD, MG_ABOUT_RANKS, .probe_program = probe);
