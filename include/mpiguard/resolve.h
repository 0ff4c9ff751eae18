// SPDX-License-Identifier: GPL-2.0-or-later
/* Follows wrappers and interpreters to the program that will call MPI_Init. Nothing is run. */
#pragma once

#include "mpiguard/image.h"
#include "mpiguard/launch.h"

/* chain.c */

/* What srun adds round a program. All may be absent. */
struct mg_setup {
	bool guess; /* an installed mpi4py counts even where nothing imports it */
	const char *task_prolog;
	const char *image;
	const char *mounts;
};

/* For a task with this environment, in the current folder. It follows a script's cd. */
struct mg_chain mg_resolve(const char *const *words, const struct mg_env *env,
			   struct mg_setup setup);
/* A variable's value, on which the result then depends. */
const char *mg_chain_variable(struct mg_chain *chain, const char *name);
/* Notes why the chain ends here, and returns NULL. */
const char *const *mg_chain_stop(struct mg_chain *chain, enum mg_stop stop, const char *place);

/* files.c: these paths are in the chain's image, if it has one. */

/* A command's path. NULL if it is absent. */
const char *mg_chain_find(const struct mg_chain *chain, const char *name);
const char *mg_chain_realpath(const struct mg_chain *chain, const char *path);
bool mg_chain_has(const struct mg_chain *chain, const char *path);
/* At most `limit` bytes from the start of a regular file, or NULL. */
const char *mg_chain_read(const struct mg_chain *chain, const char *path, size_t limit);
struct mg_list mg_chain_glob(const struct mg_chain *chain, const char *folder, const char *pattern);
/* The result depends on this file or folder; or on where the path's links point. */
void mg_chain_add_file(struct mg_chain *chain, const char *path);
void mg_chain_add_links(struct mg_chain *chain, const char *path);
/* It depends on this path of the host's. */
void mg_chain_add_source(struct mg_chain *chain, const char *path);

/*
 * Each of these takes a command and returns the one that it will run, with its changes made in the
 * chain. NULL means that it was not followed.
 */

/* conda.c: conda run, mamba run and micromamba run. */
const char *const *mg_follow_conda(struct mg_chain *chain, const char *const *command);
/* containers.c */
const char *const *mg_follow_apptainer(struct mg_chain *chain, const char *const *command);
const char *const *mg_follow_charliecloud(struct mg_chain *chain, const char *const *command);
const char *const *mg_follow_pyxis(struct mg_chain *chain, const char *const *command,
				   const struct mg_setup *setup);

/* r.c: adds Rmpi or pbdMPI, if R will load it with these arguments. Returns how many it read. */
size_t mg_resolve_r(struct mg_chain *chain, const char *interpreter, const char *const *arguments);
/* The packages that R source is certain to load. */
struct mg_list mg_r_packages(struct mg_pool *pool, const char *source);

/* launches.c: does a script's text start an mpirun that needs more slots than one? */
bool mg_text_runs_mpirun(struct mg_pool *pool, const char *text);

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
	size_t line;		  /* where it stopped, from 1; 0 if at no line */
	const char *folder;	  /* after its cd, or NULL */
	size_t arguments_read;	  /* $1 to this one, other than by a final "$@"; their end counts as
				     one */
	struct mg_list variables; /* the names that it read from the environment */
	struct mg_list paths;	  /* those whose links it followed */
};

/* `arguments` starts with $0. The exported variables are changed in `env`. */
struct mg_script mg_read_script(const char *source, const char *const *arguments,
				struct mg_env *env);
/* Does the text name a variable that tells one task, or one node, from another? Not a local rank.
 */
bool mg_mentions_rank(const char *text);
bool mg_mentions_local_rank(const char *text);

/* wrappers.c */

/*
 * The command that transparent wrappers such as env and numactl will run, with their changes made
 * in `env`. A wrapper with an option that is not known is returned as the command.
 */
const char *const *mg_unwrap(const char *const *command, struct mg_env *env);
/* The same for one wrapper. NULL if it is not followed. */
const char *const *mg_unwrap_one(const char *const *command, struct mg_env *env);
bool mg_is_wrapper(struct mg_pool *pool, const char *path);
/* Does it bind, so that its options may depend on the local rank? */
bool mg_is_binding_tool(const char *path);

/*
 * python.c: adds the MPI extension modules that Python will import with these arguments. Returns
 * how many of them it read, their end counting as one.
 */
size_t mg_resolve_python(struct mg_chain *chain, const char *interpreter,
			 const char *const *arguments, bool guess);

/* packages.c */

/* Where this interpreter looks for installed packages, apart from PYTHONPATH. */
struct mg_list mg_package_folders(const struct mg_chain *chain, const char *interpreter,
				  bool with_users);
/* Does the installed package of this name, among those metadata folders, require mpi4py outright?
 */
bool mg_requires_mpi4py(const struct mg_chain *chain, const struct mg_list *metadata,
			const char *name);

/* imports.c: the dotted names that Python source is certain to import. Relative ones keep their
 * dots. */
struct mg_list mg_python_imports(struct mg_pool *pool, const char *source);
