// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/probe.h"

#include <stdint.h>

#define INIT_CALLS                                                                                 \
	"MPI_Init MPI_Init_thread MPI_Session_init mpi_init_ mpi_init__ mpi_init_thread_* "        \
	"mpi_init_f08* mpi_session_init* MPI_INIT MPI_INIT_THREAD MPI_SESSION_INIT"
/* A profiler imports the PMPI names. They count in the program, but not in one of its libraries. */
#define PROGRAM_INIT_CALLS                                                                         \
	INIT_CALLS " PMPI_Init PMPI_Init_thread PMPI_Session_init pmpi_init_ pmpi_init__ "         \
		   "pmpi_init_thread_*"
#define SPAWN_CALLS "MPI_Comm_spawn MPI_Comm_spawn_multiple mpi_comm_spawn_*"
/* Serial tools use these libraries too. HDF5 imports MPI_Init only for one of its file drivers. */
const char mg_only_link_mpi[] = "libhdf5* libnetcdf* libpnetcdf* libadios* libcgns*";

/* The first row starts MPI directly. The others do if their library was built with MPI. */
static const struct entry {
	const char *calls;
	const char *argument; /* only with this among the program's arguments */
} entries[] = {
	{ PROGRAM_INIT_CALLS },
	{ "PetscInitialize* petscinitialize* SlepcInitialize* slepcinitialize*" },
	{ "_ZN3gmx18initForCommandLine*" },
	{ "shmem_init shmem_init_thread shmem_init_ start_pes" },
	{ "_ZN4Foam7argListC*", "-parallel" },
};

static const struct entry *entry_of(const struct mg_elf *program)
{
	for (size_t i = 0; i < MG_COUNT(entries); i++)
		if (mg_elf_imports(program, entries[i].calls).count > 0)
			return &entries[i];
	return NULL;
}

bool mg_may_start_mpi(const struct mg_elf *program)
{
	return entry_of(program) != NULL;
}

static bool a_library_calls_init(const struct mg_loaded *loaded)
{
	struct mg_list names = mg_split(loaded->paths.pool, INIT_CALLS, "");
	bool calls = false;

	for (const struct mg_mpi *const *mpi = mg_mpis; *mpi; mpi++)
		mg_list_split(&names, (*mpi)->names[MG_INNER_INIT_CALLS], "");
	for (size_t i = 0; i < loaded->paths.count && !calls; i++) {
		const char *path = loaded->paths.items[i];
		MG_ELF_FILE elf = NULL;

		if (mg_among(mg_basename(path), mg_mpi_libraries) ||
		    mg_among(mg_basename(path), mg_only_link_mpi))
			continue;
		elf = mg_elf_open_in(loaded->image, names.pool, path);
		calls = mg_elf_imports(elf, mg_join(&names, " ")).count > 0;
	}
	return calls;
}

static bool has_argument(struct mg_chain *chain, const char *argument)
{
	struct mg_list arguments = { .pool = chain->env.pool };

	mg_list_extend(&arguments, chain->arguments);
	chain->words_read = SIZE_MAX;
	return mg_list_has(&arguments, argument);
}

void mg_inspect_entry(struct mg_facts *facts, const struct mg_elf *program,
		      const struct mg_loaded *loaded, struct mg_chain *chain)
{
	const struct entry *entry = entry_of(program);
	bool reaches_init = entry == &entries[0] || a_library_calls_init(loaded);

	facts->spawns = mg_elf_imports(program, SPAWN_CALLS).count > 0;
	facts->calls_init =
		reaches_init && entry && (!entry->argument || has_argument(chain, entry->argument));
	facts->may_call_init = reaches_init && !entry;
}
