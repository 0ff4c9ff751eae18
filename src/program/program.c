// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/probe.h"

#define C_LIBRARY "libc.so.* libm.so.* libdl.so.* libpthread.so.* librt.so.* ld-linux*"

static void note_missing(struct mg_facts *facts, const struct mg_loaded *loaded)
{
	facts->missing = mg_or(mg_join(&loaded->missing, ","), NULL);
	facts->program_lacks = mg_or(mg_join(&loaded->lacks, " "), NULL);
}

/* Loadable or not. */
static bool has_mpi(const struct mg_loaded *loaded)
{
	MG_EACH_TEXT (library, loaded->missing)
		if (mg_among(mg_basename(library), mg_mpi_libraries))
			return true;
	return mg_loaded_find(loaded, mg_mpi_libraries) != NULL;
}

/* Fills in the MPI that `loaded` holds, and tells whether there is one. */
static bool find_mpi(struct mg_facts *facts, const struct mg_loaded *loaded,
		     const struct mg_env *env)
{
	if (!has_mpi(loaded))
		return false;
	MG_EACH_TEXT (path, loaded->paths) {
		struct mg_facts other = { 0 };

		if (mg_among(mg_basename(path), mg_mpi_libraries) &&
		    mg_inspect_library(facts->family ? &other : facts, path, loaded, env) &&
		    other.family && !mg_equal(other.library, facts->library))
			facts->second_mpi =
				mg_format(env->pool, "%s (%s)", mg_facts_mpi(env->pool, &other),
					  other.library);
	}
	facts->kind = MG_PROGRAM_MPI;
	note_missing(facts, loaded);
	return true;
}

/* Most launches are of small tools. This spares them the loader. */
static bool needs_only_libc(const struct mg_elf *elf)
{
	MG_EACH_TEXT (name, mg_elf_needed(elf))
		if (!mg_among(name, C_LIBRARY))
			return false;
	return true;
}

/* The MPI by the path that leads to it, and the first few libraries that users may rebuild. */
static const char *changeable_libraries(const struct mg_loaded *loaded)
{
	struct mg_list paths =
		mg_split(loaded->paths.pool, mg_loaded_find(loaded, mg_mpi_libraries), "");

	for (size_t i = 0; i < loaded->paths.count && paths.count < MG_MOST_LIBRARIES; i++)
		if (!mg_among(loaded->paths.items[i], "/lib* /usr/lib*"))
			mg_list_add(&paths, loaded->paths.items[i]);
	return mg_join(&paths, "\n");
}

/* A preloaded library, such as a profiler's, is no evidence. It can only replace or supply one. */
static struct mg_loaded inspect_executable(struct mg_facts *facts, const struct mg_elf *elf,
					   const char *path, struct mg_chain *chain, bool symbols)
{
	const struct mg_env *env = &chain->env;
	struct mg_env own_env = mg_env_copy(env);
	struct mg_loaded loaded = { 0 };
	struct mg_loaded own;

	facts->truncated = mg_elf_truncated(elf) ? path : NULL;
	if (chain->image ? !mg_elf_interpreter(elf) : !mg_loader_can_list(env->pool, path, elf))
		return loaded;
	if (needs_only_libc(elf)) {
		facts->kind = MG_PROGRAM_PLAIN;
		return loaded;
	}
	mg_env_set(&own_env, "LD_PRELOAD", NULL, NULL);
	/* A preloaded library may define the rest. */
	symbols = symbols && !chain->image && !mg_env_first(env, "LD_PRELOAD") &&
		  mg_may_start_mpi(elf);
	loaded = own = symbols ? mg_loader_bind(path, &own_env)
			       : mg_loader_list(chain->image, path, &own_env);
	if (mg_env_first(env, "LD_PRELOAD") && (has_mpi(&own) || own.missing.count > 0))
		loaded = mg_loader_list(chain->image, path, env);
	facts->sources = chain->image ? NULL : changeable_libraries(&loaded);
	facts->truncated = mg_or(facts->truncated, loaded.truncated);
	if (facts->truncated && mg_may_start_mpi(elf)) {
		facts->kind = MG_PROGRAM_MPI;
	} else if (has_mpi(&own) && find_mpi(facts, &loaded, env)) {
		facts->build = mg_elf_build(elf);
		facts->interfaces_chosen =
			mg_constants_find(mg_elf_constants(elf),
					  mg_after(mg_include_variable, "_MCA_")) != NULL;
		mg_inspect_entry(facts, elf, &own, chain);
	} else if (loaded.listed && loaded.missing.count == 0) {
		facts->kind = MG_PROGRAM_PLAIN;
	} else if (loaded.listed) {
		note_missing(facts, &loaded);
	}
	return loaded;
}

/* mpi4py's wheels hold one module for each family, and choose at run time. */
static void inspect_modules(struct mg_facts *facts, const struct mg_chain *chain)
{
	const struct mg_env *env = &chain->env;
	struct mg_list modules = chain->modules;
	struct mg_facts chosen = *facts;

	for (size_t i = 0; i < modules.count; i++) {
		struct mg_loaded loaded = mg_loader_list(chain->image, modules.items[i], env);
		struct mg_facts found = *facts;

		chosen.truncated =
			mg_or(chosen.truncated, modules.count == 1 ? loaded.truncated : NULL);
		if (!find_mpi(&found, &loaded, env) || (chosen.family && !found.family) ||
		    (chain->own_mpi &&
		     !mg_equal(mg_image_realpath(chain->image, env->pool, chain->own_mpi),
			       found.library)))
			continue;
		if (chosen.family && !mg_equal(chosen.family, found.family))
			return;
		chosen = found;
		chosen.guessed = true;
	}
	*facts = chosen;
}

static void inspect_named_library(struct mg_facts *facts, const char *path,
				  const struct mg_env *env)
{
	struct mg_pool *pool = env->pool;
	struct mg_loaded loaded = mg_loader_list(NULL, path, env);

	/* A job's --mpi-library also reaches its steps that run tar or hostname. */
	*facts = (struct mg_facts){ .program = facts->program,
				    .kind = MG_PROGRAM_MPI,
				    .guessed = facts->kind == MG_PROGRAM_PLAIN,
				    .calls_init = true };
	if (!mg_exists(path))
		facts->missing = mg_format(pool, "%s (named by --mpi-library)", path);
	else if (mg_inspect_library(facts, path, &loaded, env))
		note_missing(facts, &loaded);
	else if (!find_mpi(facts, &loaded, env))
		facts->missing = mg_format(pool, "MPI from %s (named by --mpi-library)", path);
}

struct mg_loaded mg_inspect_program(struct mg_facts *facts, struct mg_chain *chain,
				    const struct mg_request *request)
{
	const char *library = request->library;
	const struct mg_env *env = &chain->env;
	struct mg_loaded loaded = { 0 };
	const char *real;
	MG_ELF_FILE elf = NULL;

	facts->program = chain->path;
	if (!chain->path) {
		facts->kind = MG_PROGRAM_ABSENT;
		return loaded;
	}
	/* $ORIGIN is the directory of the real file. */
	real = mg_or(mg_image_realpath(chain->image, env->pool, chain->path), chain->path);
	elf = mg_elf_open_in(chain->image, env->pool, real);
	if (elf && (!chain->stop || chain->stop == MG_STOP_INTERPRETER) &&
	    (!request->brief || mg_may_start_mpi(elf)))
		loaded = inspect_executable(facts, elf, real, chain, request->symbols);
	if (facts->kind != MG_PROGRAM_MPI && chain->runs_others) {
		facts->kind = MG_PROGRAM_UNKNOWN;
		inspect_modules(facts, chain);
		facts->calls_init = facts->guessed && chain->imports_mpi == MG_CERTAIN;
		facts->may_call_init = facts->guessed && chain->imports_mpi == MG_WEAK_EVIDENCE;
		facts->guessed &= !facts->calls_init;
	}
	if (library && (facts->kind != MG_PROGRAM_MPI || facts->guessed))
		inspect_named_library(facts, library, env);
	return loaded;
}

bool mg_starts_mpi(struct mg_chain *chain)
{
	MG_ELF_FILE elf = mg_elf_open_in(chain->image, chain->env.pool, chain->path);
	bool starts = chain->imports_mpi || (elf && mg_may_start_mpi(elf));
	struct mg_facts facts = { 0 };

	if (elf && !starts)
		inspect_executable(&facts, elf, chain->path, chain, false);
	return starts || facts.calls_init || facts.may_call_init;
}
