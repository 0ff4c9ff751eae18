// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/lazy.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

void *mg_load_symbol(const char *soname, const char *name)
{
	void *library = dlopen(soname, RTLD_LAZY);
	void *symbol = library ? dlsym(library, name) : NULL;

	if (symbol)
		return symbol;
	dprintf(STDERR_FILENO, "mpiguard: error while loading shared libraries: %s\n", dlerror());
	_exit(127);
}
