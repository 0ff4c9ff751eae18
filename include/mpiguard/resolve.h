// SPDX-License-Identifier: GPL-2.0-or-later
/* Follows wrappers and interpreters to the program that will call MPI_Init. Nothing is run. */
#pragma once

#include "mpiguard/image.h"
#include "mpiguard/launch.h"
#include "mpiguard/mpi.h"

/* chain.c */

/* In a word or a variable, one of these marks stands for text that is known only in the task. */
#define MG_UNKNOWN_TEXT "\001" /* it is the same in all tasks */
#define MG_RANK_TEXT "\002"    /* it differs between tasks */
#define MG_OUTPUT_TEXT "\003"  /* a command prints it, so it may differ */
#define MG_MARKS MG_UNKNOWN_TEXT MG_RANK_TEXT MG_OUTPUT_TEXT

#define MG_SEARCH_VARIABLES "PATH LD_LIBRARY_PATH LD_PRELOAD"

struct mg_setup {
	const char *const *words; /* the command line */
	const struct mg_env *env; /* a task's */
	/* Is the program at the end of this chain seen to start MPI? */
	bool (*starts_mpi)(struct mg_chain *chain);
	bool guess; /* an installed mpi4py counts even where nothing imports it */
	/* These come from srun's options, and may be NULL. */
	const char *task_prolog;
	const char *image;
	const char *mounts;
};

/* Starts in the current directory, and leaves this process in the program's working directory. */
struct mg_chain mg_resolve(const struct mg_setup *setup);
/* Follows this command to the end of the chain. */
void mg_follow_command(struct mg_chain *chain, const char *const *command);

/* notes.c: records what the result depends on, and why the tasks may not be one job. */

/* Returns a variable's value and records the dependency. One that a launcher sets gives a mark. */
const char *mg_chain_variable(struct mg_chain *chain, const char *name);
/* The result depends on the first `count` of these words, if they are the command line's own. */
void mg_chain_note_words(struct mg_chain *chain, const char *const *words, size_t count);
/* The word's position on the command line, or 0. */
size_t mg_chain_position(const struct mg_chain *chain, const char *word);
void mg_chain_copy_dependencies(struct mg_chain *to, const struct mg_chain *from);
/* Notes why the chain ends here, and returns NULL. A NULL place is the script's current line. */
const char *const *mg_chain_stop(struct mg_chain *chain, enum mg_stop stop, const char *place);
/* Notes why the tasks may not be meant as one job. The signs of a farm outweigh the others. */
void mg_chain_doubt(struct mg_chain *chain, enum mg_stop doubt, const char *place);
/* Notes a doubt if the program's argument, input or directory may differ between tasks. */
void mg_chain_doubt_input(struct mg_chain *chain, const char *text, const char *place);
/* Notes a doubt if an exported variable carries the rank, or cuts the MPI off from its launcher. */
void mg_chain_doubt_variables(struct mg_chain *chain);
void mg_chain_note_unset(struct mg_chain *chain, const char *name, const char *place);

/* files.c: these paths are in the chain's image, if it has one. */

/* A command's path. NULL if it is absent. */
const char *mg_chain_find(const struct mg_chain *chain, const char *name);
const char *mg_chain_realpath(const struct mg_chain *chain, const char *path);
bool mg_chain_has(const struct mg_chain *chain, const char *path);
/* At most `limit` bytes from the start of a regular file, or NULL. */
const char *mg_chain_read(const struct mg_chain *chain, const char *path, size_t limit);
/* Changes the chain's working directory. Outside an image, this process changes to it too. */
void mg_chain_enter(struct mg_chain *chain, const char *dir);
/* Returns a script's text and records the dependency. NULL if it cannot be read. */
const char *mg_chain_read_script(struct mg_chain *chain, const char *name);
struct mg_list mg_chain_glob(const struct mg_chain *chain, const char *dir, const char *pattern);
/* Records that the result depends on this file or directory. */
void mg_chain_add_file(struct mg_chain *chain, const char *path);
/* Records that it depends on the targets of the symbolic links in the path. */
void mg_chain_add_links(struct mg_chain *chain, const char *path);
/* Records that it depends on a file of the host, even if the chain is in an image. */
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
/* Enters the image that srun's own options name. */
void mg_enter_pyxis(struct mg_chain *chain);

/* r.c: adds Rmpi or pbdMPI, if R will load it with these arguments. Returns how many it read. */
size_t mg_resolve_r(struct mg_chain *chain, const char *interpreter, const char *const *arguments);

/* script.c */

#define MG_SCRIPT_LIMIT ((size_t)256 << 10)
#define MG_WORK_LIMIT ((size_t)32 << 20)

struct mg_script {
	const char *name; /* for messages */
	const char *text;
	const char *const *arguments; /* from $0 on */
	bool is_bash;		      /* so it takes BASH_ENV and exported functions */
	bool exports_all;
};

/* Follows the script's MPI program, or else its only command, to the end of the chain. */
void mg_follow_script(struct mg_chain *chain, const struct mg_script *script);
/* Applies the script's exports to the chain, and follows no program. Its text may be NULL. */
void mg_read_settings_script(struct mg_chain *chain, struct mg_script script);

/* csh.c: NULL if memory runs out. */
const char *mg_csh_as_sh(struct mg_pool *pool, const char *source);

/* rank.c */

bool mg_is_rank_variable(const char *name);
/* May the program get the rank in this variable, and still be one job? */
bool mg_may_carry_rank(const char *name);
/* Does the text name a variable by which Slurm or an mpirun numbers tasks or nodes? */
bool mg_names_rank(struct mg_pool *pool, const char *text);
bool mg_is_only_marks(const char *word);

/* wrappers.c */

/* Returns the option's name and moves `*word` to its last word. NULL if it lacks a value. */
const char *mg_read_option(struct mg_pool *pool, const char *const **word, const char *with_value,
			   const char **value);
/*
 * The command that transparent wrappers such as env and numactl will run, with their changes made
 * in `env`. A wrapper with an option that is not known is returned as the command.
 */
const char *const *mg_unwrap(const char *const *command, struct mg_env *env);
/* The same for one wrapper. NULL if it is not followed. */
const char *const *mg_unwrap_one(const char *const *command, struct mg_env *env);
bool mg_is_wrapper(struct mg_pool *pool, const char *path);

/*
 * python.c: adds the MPI extension modules that Python will import with these arguments. Returns
 * how many of them it read, their end counting as one.
 */
size_t mg_resolve_python(struct mg_chain *chain, const char *interpreter,
			 const char *const *arguments);

/* packages.c */

/* Where this interpreter looks for installed packages, apart from PYTHONPATH. */
struct mg_list mg_package_dirs(const struct mg_chain *chain, const char *interpreter,
			       bool with_users);
/* Does this package always require mpi4py? `metadata` lists the installed *-info directories. */
bool mg_requires_mpi4py(const struct mg_chain *chain, const struct mg_list *metadata,
			const char *name);

/*
 * imports.c: the dotted names that Python source imports at its top level, or anywhere. Relative
 * ones keep their dots.
 */
struct mg_list mg_python_imports(struct mg_pool *pool, const char *source, bool anywhere);
/* The packages that R source loads at its top level. */
struct mg_list mg_r_packages(struct mg_pool *pool, const char *source);
