// SPDX-License-Identifier: GPL-2.0-or-later
/* Every srun starts the command, so each library other than libc is loaded on first use. */
#pragma once

/* If the library or the symbol is missing, this fails as the dynamic loader does: it exits 127. */
void *mg_load_symbol(const char *soname, const char *name);

/* A pointer to a library's function, with the type that the library's header declares. */
#define MG_LAZY(soname, function)                                                                  \
	({                                                                                         \
		static __typeof__(&(function)) cached;                                             \
		cached ? cached : (cached = mg_load_symbol(soname, #function));                    \
	})
