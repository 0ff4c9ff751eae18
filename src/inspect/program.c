// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/commands.h"
#include "mpiguard/file.h"
#include "mpiguard/inspect.h"

#include <fcntl.h>
#include <unistd.h>

#define MPI_LIBRARIES "libmpi.* libmpi_* libmpich* libmpifort* libmpicxx*"
#define INIT_CALLS                                                                                 \
	"MPI_Init MPI_Init_thread MPI_Session_init mpi_init_ mpi_init__ mpi_init_thread_* "        \
	"mpi_init_f08* MPI_INIT MPI_INIT_THREAD"
#define C_LIBRARY "libc.so.* libm.so.* libdl.so.* libpthread.so.* librt.so.* ld-linux*"

/* The kernel reads no more of a script's first line. */
#define FIRST_LINE 256

const char *mg_find_program(const char *name, const struct mg_env *env)
{
	struct mg_pool *pool = env->pool;
	const char *search = mg_format(pool, "%s:.", mg_or(mg_env_get(env, "PATH"), ""));
	struct mg_list folders = mg_split(pool, name[0] == '.' ? "." : search, ":");

	for (size_t i = 0; i < folders.count; i++) {
		const char *path = mg_path_in(pool, folders.items[i], name);

		if (mg_which(pool, path, NULL))
			return mg_path_in(pool, mg_current_folder(pool), path);
	}
	return NULL;
}

/* Fills in the MPI that `loaded` holds. Tells whether there is one, loadable or not. */
static bool find_mpi(struct mg_facts *facts, const struct mg_loaded *loaded,
		     const struct mg_env *env)
{
	bool found = mg_loaded_find(loaded, MPI_LIBRARIES) != NULL;

	for (size_t i = 0; i < loaded->paths.count; i++)
		if (mg_among(mg_basename(loaded->paths.items[i]), MPI_LIBRARIES) &&
		    mg_inspect_library(facts, loaded->paths.items[i], loaded, env))
			break;
	for (size_t i = 0; i < loaded->missing.count; i++)
		found |= mg_among(mg_basename(loaded->missing.items[i]), MPI_LIBRARIES);
	if (found) {
		facts->kind = MG_PROGRAM_MPI;
		facts->missing = mg_or(mg_join(&loaded->missing, ","), NULL);
	}
	return found;
}

/* Most launches are of small tools. This spares them the loader. */
static bool needs_only_libc(const struct mg_elf *elf, const struct mg_env *env)
{
	struct mg_list needed = mg_elf_needed(elf);

	for (size_t i = 0; i < needed.count; i++)
		if (!mg_among(needed.items[i], C_LIBRARY))
			return false;
	return !mg_is_set(mg_env_get(env, "LD_PRELOAD"));
}

static void inspect_executable(struct mg_facts *facts, const struct mg_elf *elf, const char *path,
			       const struct mg_env *env)
{
	struct mg_loaded loaded;

	/* An audit library can send the loader anywhere. */
	if (!mg_loader_speaks_for(env->pool, path, elf) || mg_is_set(mg_env_get(env, "LD_AUDIT")))
		return;
	if (needs_only_libc(elf, env)) {
		facts->kind = MG_PROGRAM_PLAIN;
		return;
	}
	loaded = mg_loader_list(path, env);
	if (find_mpi(facts, &loaded, env))
		facts->calls_init = mg_elf_imports(elf, INIT_CALLS).count > 0;
	else if (loaded.listed && loaded.missing.count == 0)
		facts->kind = MG_PROGRAM_PLAIN;
	else if (loaded.listed)
		facts->missing = mg_join(&loaded.missing, ",");
}

/* mpi4py's wheels hold one module for each family, and choose at run time. */
static void inspect_python(struct mg_facts *facts, const char *interpreter,
			   const struct mg_env *env)
{
	struct mg_list modules = mg_python_modules(interpreter, env);
	struct mg_facts chosen = *facts;

	for (size_t i = 0; i < modules.count; i++) {
		struct mg_loaded loaded = mg_loader_list(modules.items[i], env);
		struct mg_facts found = *facts;

		if (!find_mpi(&found, &loaded, env) || (chosen.family && !found.family))
			continue;
		if (chosen.family && !mg_equal(chosen.family, found.family))
			return;
		chosen = found;
		chosen.guessed = true;
	}
	*facts = chosen;
}

/* The interpreter that a script's first line names, as a path, or NULL. */
static const char *interpreter_of(const char *script, struct mg_env *env)
{
	char line[FIRST_LINE] = "";
	int fd = open(script, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	bool is_script = fd >= 0 && read(fd, line, sizeof(line) - 1) > 2 && mg_starts(line, "#!");
	struct mg_list words = mg_split(env->pool, mg_before(env->pool, line + 2, "\n"), " \t\r");

	if (fd >= 0)
		close(fd);
	if (!is_script || words.count == 0)
		return NULL;
	/* env's -S only splits the line, which has been done. */
	if (mg_equal(words.items[1], "-S"))
		words.items[1] = "--";
	return mg_find_program(*mg_unwrap(words.items, env), env);
}

static void inspect_named_library(struct mg_facts *facts, const char *path,
				  const struct mg_env *env)
{
	struct mg_pool *pool = env->pool;
	struct mg_loaded loaded = mg_loader_list(path, env);

	/* A job's --mpi-library also reaches its steps that run tar or hostname. */
	*facts = (struct mg_facts){ .program = facts->program,
				    .kind = MG_PROGRAM_MPI,
				    .guessed = facts->kind == MG_PROGRAM_PLAIN,
				    .calls_init = true };
	if (!mg_exists(path))
		facts->missing = mg_format(pool, "%s (named by --mpi-library)", path);
	else if (mg_inspect_library(facts, path, &loaded, env))
		facts->missing = mg_or(mg_join(&loaded.missing, ","), NULL);
	else if (!find_mpi(facts, &loaded, env))
		facts->missing = mg_format(pool, "MPI from %s (named by --mpi-library)", path);
}

static void inspect_file(struct mg_facts *facts, struct mg_env *env)
{
	const char *real = mg_or(mg_realpath(env->pool, facts->program), facts->program);
	struct mg_elf *elf = mg_elf_open(env->pool, real);
	const char *runner = elf ? facts->program : interpreter_of(real, env);

	/* $ORIGIN is the folder of the real file, and a venv is found by the link's. */
	if (elf)
		inspect_executable(facts, elf, real, env);
	mg_elf_close(elf);
	if (facts->kind == MG_PROGRAM_MPI || !runner)
		return;
	if (mg_runs_others(mg_basename(runner)) || mg_is_launcher_command(runner))
		facts->kind = MG_PROGRAM_UNKNOWN;
	if (mg_starts(mg_basename(runner), "python"))
		inspect_python(facts, runner, env);
}

void mg_inspect_program(struct mg_facts *facts, const char *const *command, const char *library,
			const struct mg_env *env)
{
	struct mg_env inner = mg_env_copy(env);
	const char *name = *mg_unwrap(command, &inner);

	facts->program = mg_find_program(name, &inner);
	/* Without PATH, env and the other wrappers search where the C library says. */
	if (!facts->program && name != *command && !mg_env_get(&inner, "PATH"))
		facts->program = mg_which(env->pool, name, "/bin:/usr/bin");
	if (!facts->program) {
		facts->kind = MG_PROGRAM_ABSENT;
		return;
	}
	inspect_file(facts, &inner);
	if (mg_is_set(library) && (facts->kind != MG_PROGRAM_MPI || facts->guessed))
		inspect_named_library(facts, library, &inner);
}
