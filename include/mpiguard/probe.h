// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Looking at programs, libraries and hosts. This runs only in the helper, never in a Slurm process.
 * It reads files and asks the system's loader to list libraries, and never runs the program.
 */
#pragma once

#include "mpiguard/facts.h"
#include "mpiguard/image.h"
#include "mpiguard/launch.h"
#include "mpiguard/mpi.h"
#include "mpiguard/protocol.h"

/* elf.c */

struct mg_elf;

/* NULL if it is not a readable ELF file. All the other functions take that NULL. */
struct mg_elf *mg_elf_open(struct mg_pool *pool, const char *path);
struct mg_elf *mg_elf_open_in(const struct mg_image *image, struct mg_pool *pool, const char *path);
/* Declares a variable whose file is closed at the end of its block. */
#define MG_ELF_FILE __attribute__((cleanup(mg_elf_close))) struct mg_elf *
void mg_elf_close(struct mg_elf **elf);
/* NULL for a static program or a library. */
const char *mg_elf_interpreter(const struct mg_elf *elf);
struct mg_list mg_elf_needed(const struct mg_elf *elf);
/* Its RUNPATH, or else its RPATH, which `inherited` tells. NULL without either. */
const char *mg_elf_search_path(const struct mg_elf *elf, bool *inherited);
/* Does it ask the loader to run an audit library? */
bool mg_elf_audited(const struct mg_elf *elf);
/* The dynamic symbols among `patterns`, as mg_among() reads them. */
struct mg_list mg_elf_imports(const struct mg_elf *elf, const char *patterns);
struct mg_list mg_elf_exports(const struct mg_elf *elf, const char *patterns);
/* The text of an exported character array, or NULL. */
const char *mg_elf_symbol_text(const struct mg_elf *elf, const char *name);
/* The value of an exported 32-bit constant, or 0. */
uint32_t mg_elf_symbol_number(const struct mg_elf *elf, const char *name);

/* Does the file end before the last of what the loader maps? */
bool mg_elf_truncated(const struct mg_elf *elf);
/* Its build id, or else its size. */
const char *mg_elf_build(const struct mg_elf *elf);
/* The x86-64 level, from 1 to 4, that it tells the loader to insist on. 0 if none. */
unsigned mg_elf_x86_level(const struct mg_elf *elf);

/* Read-only data. Pointers into it are terminated strings, and last while the file is open. */
struct mg_constants {
	const char *start;
	const char *end;
};

struct mg_constants mg_elf_constants(const struct mg_elf *elf);
const char *mg_constants_find(struct mg_constants constants, const char *text);

/* loader.c */

struct mg_loaded {
	const struct mg_image *image; /* that the paths are in, or NULL */
	bool listed;		      /* the loader gave an answer */
	struct mg_list paths;	      /* in the order of loading */
	struct mg_list missing;
	struct mg_list lacks;	   /* the bare name, such as "libmpi", for each of those */
	const char *truncated;	   /* the library that the loader died of */
	const char *undefined;	   /* "SYMBOL, which FILE needs" */
	const char *preload_error; /* why a preloaded library that is there cannot be used */
};

/* What the loader would load for a program or library under `env`. */
struct mg_loaded mg_loader_list(const struct mg_image *image, const char *path,
				const struct mg_env *env);
/* The same on this host, and it binds every symbol, which takes longer and runs no code either. */
struct mg_loaded mg_loader_bind(const char *path, const struct mg_env *env);
struct mg_loaded mg_loader_parse(struct mg_pool *pool, const char *output);
void mg_loaded_add_missing(struct mg_loaded *loaded, const char *file, const char *text);
/* The first path whose file name is among `patterns`, or NULL. */
const char *mg_loaded_find(const struct mg_loaded *loaded, const char *patterns);
/* Would the kernel start this program with the loader that we ask, and the same environment? */
bool mg_loader_can_list(struct mg_pool *pool, const char *path, const struct mg_elf *elf);

/* search.c: the same list for an image, whose loader may not be run. It finds nothing missing. */
struct mg_loaded mg_search_libraries(const struct mg_image *image, const char *path,
				     const struct mg_env *env);

/* entry.c: how a program comes to call MPI_Init. */

extern const char mg_only_link_mpi[];

bool mg_may_start_mpi(const struct mg_elf *program);
/* A result that depends on the program's arguments is noted in the chain. */
void mg_inspect_entry(struct mg_facts *facts, const struct mg_elf *program,
		      const struct mg_loaded *loaded, struct mg_chain *chain);

/* program.c */

/* Is there any evidence that the program at the end of the chain starts MPI? */
bool mg_starts_mpi(struct mg_chain *chain);
/* Returns what the loader would load for it, if that was asked. */
struct mg_loaded mg_inspect_program(struct mg_facts *facts, struct mg_chain *chain,
				    const struct mg_request *request);

/* library.c: fills in the family, version and protocols. False if `path` is not an MPI library. */
bool mg_inspect_library(struct mg_facts *facts, const char *path, const struct mg_loaded *loaded,
			const struct mg_env *env);

/* openmpi_components.c: fills in the protocols that Open MPI's installed components provide. */
void mg_inspect_components(struct mg_facts *facts, const struct mg_loaded *loaded,
			   const struct mg_env *env);

/* pmix_client.c */

const char *mg_pmix_version(struct mg_pool *pool, const struct mg_elf *elf);
/* `path` is a libpmix, or a component with one inside. */
void mg_inspect_pmix_client(struct mg_facts *facts, const struct mg_image *image,
			    struct mg_pool *pool, const char *path);

/* pmix_missing.c */

void mg_inspect_slurm_types(struct mg_facts *facts, struct mg_pool *pool, const char *plugin_dir);
/* `library_path` is the LD_LIBRARY_PATH of the Slurm process, or NULL if that is not known. */
void mg_inspect_slurm_pmix(struct mg_facts *facts, struct mg_pool *pool, const char *plugin_dir,
			   const char *type, const char *library_path);

/* settings_files.c: the task's variables, with what the MPI's and UCX's files set beneath them. */
struct mg_env mg_mpi_settings(struct mg_facts *facts, const struct mg_env *env);

/* network.c */

#define MG_MOST_ADDRESSES 16

/* The variables that name a transport, and that list Open MPI's interfaces. */
extern const char mg_transport_variables[], mg_include_variable[], mg_exclude_variable[];

/* Fills in the addresses and the port that the MPI in the facts will use. */
void mg_inspect_network(struct mg_facts *facts, const struct mg_env *settings);
bool mg_has_rdma_device(struct mg_pool *pool);
/* Do the settings name only transports that need no such device? */
bool mg_keeps_to_tcp(const struct mg_env *settings);
/* As in the facts. Both lists may be NULL. */
const char *mg_addresses(struct mg_pool *pool, const char *include, const char *exclude);

/* processes.c: what this user's processes in a job have loaded and are doing, from /proc. */
void mg_inspect_job(struct mg_facts *facts, const struct mg_request *request, struct mg_pool *pool);

/* reach.c */

struct mg_wait {
	double deadline;
	int port;  /* 0 only resolves */
	bool once; /* do not try a host again */
	/* May be NULL. The last call has a count of 0. */
	void (*progress)(size_t ready, size_t count, double seconds_left);
};

/*
 * Tries the hosts side by side until all are ready or the deadline, and returns those that are not,
 * with their failures. A lookup cannot be interrupted, so threads may outlast the call. They keep
 * nothing of the caller's.
 */
struct mg_survey mg_hosts_wait(struct mg_pool *pool, struct mg_host *hosts, size_t count,
			       const struct mg_wait *how);
