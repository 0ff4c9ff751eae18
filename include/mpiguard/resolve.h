// SPDX-License-Identifier: GPL-2.0-or-later
/* Follows wrappers and interpreters to the program that will call MPI_Init. Nothing is run. */
#pragma once

#include "mpiguard/launch.h"

/*
 * chain.c: for a task with this environment, in the current folder. With `guess`, an installed
 * mpi4py counts even where nothing imports it.
 */
struct mg_chain mg_resolve(const char *const *words, const struct mg_env *env, bool guess);

/* wrappers.c */

/*
 * The command that transparent wrappers such as env and numactl will run, with their changes made
 * in `env`. A wrapper with an option that is not known is returned as the command.
 */
const char *const *mg_unwrap(const char *const *command, struct mg_env *env);
bool mg_is_wrapper(const char *name);

/*
 * python.c: adds the MPI extension modules that Python will import with these arguments. Returns
 * how many of them it read, their end counting as one.
 */
size_t mg_resolve_python(struct mg_chain *chain, const char *interpreter,
			 const char *const *arguments, bool guess);

/* packages.c */

/* Where this interpreter looks for installed packages, apart from PYTHONPATH. */
struct mg_list mg_package_folders(const char *interpreter, const struct mg_env *env);
/* Does the installed package of this name, among those metadata folders, require mpi4py outright?
 */
bool mg_requires_mpi4py(const struct mg_list *metadata, const char *name);

/* imports.c: the dotted names that Python source is certain to import. Relative ones keep their
 * dots. */
struct mg_list mg_python_imports(struct mg_pool *pool, const char *source);
