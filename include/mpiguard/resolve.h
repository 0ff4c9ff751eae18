// SPDX-License-Identifier: GPL-2.0-or-later
/* Follows wrappers and interpreters to the program that will call MPI_Init. Nothing is run. */
#pragma once

#include "mpiguard/launch.h"

/* chain.c: for a task with this environment, in the current folder. */
struct mg_chain mg_resolve(const char *const *words, const struct mg_env *env);

/* wrappers.c */

/*
 * The command that transparent wrappers such as env and numactl will run, with their changes made
 * in `env`. A wrapper with an option that is not known is returned as the command.
 */
const char *const *mg_unwrap(const char *const *command, struct mg_env *env);
bool mg_is_wrapper(const char *name);

/* python.c: adds the MPI extension modules that this interpreter could import. */
void mg_resolve_python(struct mg_chain *chain, const char *interpreter);
