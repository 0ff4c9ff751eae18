// SPDX-License-Identifier: GPL-2.0-or-later
/* From glibc 2.33 on, the loader refuses a file that asks for a higher x86-64 level than the CPU's.
 */
#include "mpiguard/probe.h"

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

static const char *error_of(struct mg_pool *pool, const struct mg_elf *elf, const char *path)
{
	unsigned needed = mg_elf_x86_level(elf);

	return needed > cpu_level() ? mg_format(pool, "%s needs an x86-64-v%u CPU, and this is v%u",
						path, needed, cpu_level())
				    : NULL;
}

const char *mg_cpu_error(const struct mg_elf *program, const char *path,
			 const struct mg_loaded *loaded)
{
	struct mg_pool *pool = loaded->paths.pool;
	const char *error = loaded->image ? NULL : error_of(pool, program, path);

	for (size_t i = 0, opened = 0;
	     !error && !loaded->image && i < loaded->paths.count && opened < MOST_LIBRARIES; i++) {
		struct mg_elf *elf;

		/* The node's own were built for it. */
		if (mg_among(loaded->paths.items[i], "/lib* /usr/lib*"))
			continue;
		elf = mg_elf_open(pool, loaded->paths.items[i]);
		error = error_of(pool, elf, loaded->paths.items[i]);
		mg_elf_close(elf);
		opened++;
	}
	return error;
}
