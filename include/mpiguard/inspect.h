// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Looking at programs and libraries. This runs only in the helper, never in a Slurm process.
 * It reads files and asks the system's loader to list libraries, and never runs the program.
 */
#ifndef MPIGUARD_INSPECT_H
#define MPIGUARD_INSPECT_H

#include "mpiguard/gate.h"

/* probe.c: answers a request, for a task with this environment. */
struct mg_facts mg_probe(const struct mg_request *request, const struct mg_env *env);

/* handshake.c: the one check that loads libraries, each in a process of its own. */

/* Connects the program's PMIx client, or else Slurm's own, to a server from Slurm's libpmix. */
void mg_handshake(struct mg_facts *facts, const struct mg_env *env, double deadline);
/* The two processes, started as `mpiguard handshake WORD...`. Returns what went wrong, or NULL. */
const char *mg_handshake_part(const char *const *words, struct mg_env *env);

/* elf.c */

struct mg_elf;

/* NULL if it is not a readable ELF file. All the other functions take that NULL. */
struct mg_elf *mg_elf_open(struct mg_pool *pool, const char *path);
void mg_elf_close(struct mg_elf *elf);
/* NULL for a static program or a library. */
const char *mg_elf_interpreter(const struct mg_elf *elf);
struct mg_list mg_elf_needed(const struct mg_elf *elf);
/* Does it ask the loader to run an audit library? */
bool mg_elf_audited(const struct mg_elf *elf);
/* The dynamic symbols among `patterns`, as mg_among() reads them. */
struct mg_list mg_elf_imports(const struct mg_elf *elf, const char *patterns);
struct mg_list mg_elf_exports(const struct mg_elf *elf, const char *patterns);
/* The text of an exported character array, or NULL. */
const char *mg_elf_symbol_text(const struct mg_elf *elf, const char *name);
/* The value of an exported 32-bit constant, or 0. */
uint32_t mg_elf_symbol_number(const struct mg_elf *elf, const char *name);

/* Read-only data. Pointers into it are terminated strings, and last until mg_elf_close(). */
struct mg_constants {
	const char *start;
	const char *end;
};

struct mg_constants mg_elf_constants(const struct mg_elf *elf);
const char *mg_constants_find(struct mg_constants constants, const char *text);

/* loader.c */

struct mg_loaded {
	bool listed;	      /* the loader gave an answer */
	struct mg_list paths; /* in the order of loading */
	struct mg_list missing;
	const char *preload_error; /* the loader only warns of this */
};

/* What the loader would load for a program or library under `env`. */
struct mg_loaded mg_loader_list(const char *path, const struct mg_env *env);
struct mg_loaded mg_loader_parse(struct mg_pool *pool, const char *output);
/* The first path whose file name is among `patterns`, or NULL. */
const char *mg_loaded_find(const struct mg_loaded *loaded, const char *patterns);
/* Would the kernel start this program with the loader that we ask, and the same environment? */
bool mg_loader_speaks_for(struct mg_pool *pool, const char *path, const struct mg_elf *elf);

/* program.c */

/* Finds a command as slurmstepd does: in PATH, and then in the current folder. NULL if absent. */
const char *mg_find_program(const char *name, const struct mg_env *env);
/* `library` is the user's --mpi-library, or NULL. */
void mg_inspect_program(struct mg_facts *facts, const char *const *command, const char *library,
			const struct mg_env *env);

/* python.c: the MPI extension modules that this interpreter could import. */
struct mg_list mg_python_modules(const char *interpreter, const struct mg_env *env);

/* library.c: fills in the family, version and protocols. False if `path` is not an MPI library. */
bool mg_inspect_library(struct mg_facts *facts, const char *path, const struct mg_loaded *loaded,
			const struct mg_env *env);

/* openmpi.c: the protocols of an Open MPI, which before version 5 depend on its components. */
void mg_inspect_openmpi(struct mg_facts *facts, const struct mg_loaded *loaded,
			const struct mg_env *env);

/* pmix.c */

/* `path` is a libpmix, or a component with one inside. */
void mg_inspect_pmix_client(struct mg_facts *facts, const char *path, const struct mg_env *env);
void mg_inspect_slurm_types(struct mg_facts *facts, struct mg_pool *pool, const char *plugin_dir);
/* `library_path` is the LD_LIBRARY_PATH of the Slurm process, or NULL if that is not known. */
void mg_inspect_slurm_pmix(struct mg_facts *facts, struct mg_pool *pool, const char *plugin_dir,
			   const char *type, const char *library_path);

#endif
