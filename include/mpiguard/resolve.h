// SPDX-License-Identifier: GPL-2.0-or-later
/* Follows wrappers and interpreters to the program that will call MPI_Init. Nothing is run. */
#pragma once

#include "mpiguard/launch.h"

/*
 * chain.c: for a task with this environment, in the current folder. With `guess`, an installed
 * mpi4py counts even where nothing imports it.
 */
struct mg_chain mg_resolve(const char *const *words, const struct mg_env *env, bool guess);

/*
 * script.c: a shell script that sets variables and limits, and then runs one command, once.
 *
 * In a word or a variable, one of these bytes stands for text that is known only in the task.
 * They may be in the arguments and the environment too, from an enclosing script.
 */
#define MG_UNKNOWN_TEXT "\001"
#define MG_LOCAL_RANK_TEXT "\002" /* it depends on the local rank */
#define MG_SCRIPT_LIMIT ((size_t)64 << 10)

struct mg_script {
	const char *const *command; /* NULL if it was not followed */
	enum mg_stop stop;
	size_t line;	       /* where it stopped, from 1; 0 if at no line */
	const char *folder;    /* after its cd, or NULL */
	size_t arguments_read; /* $1 to this one, other than by a final "$@"; their end counts as one */
	struct mg_list variables; /* the names that it read from the environment */
};

/* `arguments` starts with $0. The exported variables are changed in `env`. */
struct mg_script mg_read_script(const char *source, const char *const *arguments,
				struct mg_env *env);
/* Does the text name a variable that tells one task, or one node, from another? Not a local rank. */
bool mg_mentions_rank(const char *text);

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
