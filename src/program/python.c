// SPDX-License-Identifier: GPL-2.0-or-later
/* Follows a Python program's imports to a module that starts MPI. */
#include "mpiguard/resolve.h"

#include <string.h>

#define SOURCE_LIMIT ((size_t)4 << 20)
#define MOST_FILES 64
#define MOST_NAMES 2048

/* These require mpi4py in a parallel build, and serial programs use that build too. */
#define ONLY_LINK_MPI "h5py netCDF4 adios2"

static const struct package {
	const char *imports; /* those that start MPI */
	enum mg_evidence at_best;
	const char *modules;
} packages[] = {
	{ "mpi4py.MPI mpi4py.futures* mpi4py.util* mpi4py.__main__", MG_CERTAIN, "mpi4py/MPI*.so" },
	{ "petsc4py.PETSc", MG_CERTAIN, "petsc4py/lib/PETSc*.so petsc4py/lib/*/PETSc*.so" },
	{ "gpaw gpaw.*", MG_WEAK_EVIDENCE, "_gpaw*.so" },
	/* Horovod may still choose another transport. */
	{ "horovod horovod.*", MG_WEAK_EVIDENCE, "horovod/*/mpi_lib*.so horovod/*/mpi_lib*/*.so" },
};

struct search {
	struct mg_pool *pool;
	struct mg_chain *chain;
	struct mg_list own_dirs; /* the script's, and then PYTHONPATH */
	struct mg_list metadata; /* of all installed packages */
	struct mg_list files;	 /* found so far, to be read in turn */
	size_t scripts;		 /* how many of the first files are the program itself */
	size_t names;
	const struct package *package;
	enum mg_evidence evidence;
	bool names_rank;
	bool defers_init; /* it tells mpi4py not to start MPI at the import */
	bool calls_init;
};

/* Queues the file of each module in a dotted name. Tells whether any is below this directory. */
static bool find_modules(struct search *search, const char *dir, const char *name)
{
	bool found = false;

	MG_EACH_TEXT (part, mg_split(search->pool, name, ".")) {
		const char *file;

		dir = mg_path_in(search->pool, dir, part);
		file = mg_format(search->pool, "%s/__init__.py", dir);
		if (!mg_chain_has(search->chain, file))
			file = mg_format(search->pool, "%s.py", dir);
		if (!mg_chain_has(search->chain, file))
			continue;
		found = true;
		if (search->files.count < MOST_FILES && !mg_list_has(&search->files, file))
			mg_list_add(&search->files, file);
	}
	return found;
}

static void note_import(struct search *search, const struct package *package,
			enum mg_evidence evidence)
{
	if (evidence > package->at_best)
		evidence = package->at_best;
	if (evidence > search->evidence) {
		search->evidence = evidence;
		search->package = package;
	}
}

static void follow(struct search *search, const char *name, const char *importers_dir,
		   enum mg_evidence evidence)
{
	const char *top = mg_before(search->pool, name, ".");

	if (++search->names > MOST_NAMES)
		return;
	if (!*top) {
		for (size_t up = strspn(name, "."); up > 1; up--)
			importers_dir = mg_dirname(search->pool, importers_dir);
		find_modules(search, importers_dir, name);
		return;
	}
	for (size_t i = 0; i < MG_COUNT(packages); i++)
		if (mg_among(name, packages[i].imports))
			note_import(search, &packages[i], evidence);
	if (search->evidence || mg_equal(top, "mpi4py") ||
	    find_modules(search, search->own_dirs.items[0], name))
		return;
	for (size_t i = 1; i < search->own_dirs.count; i++)
		if (find_modules(search, search->own_dirs.items[i], name))
			break;
	if (!mg_among(top, ONLY_LINK_MPI) &&
	    mg_requires_mpi4py(search->chain, &search->metadata, top))
		note_import(search, packages, MG_WEAK_EVIDENCE);
}

static void follow_source(struct search *search, const char *source, const char *dir,
			  bool is_script)
{
	struct mg_list top = mg_python_imports(search->pool, is_script ? source : "", false);

	search->names_rank |= mg_names_rank(search->pool, source);
	search->defers_init |=
		mg_after(source, "initialize = False") || mg_after(source, "initialize=False");
	search->calls_init |= mg_after(source, "MPI.Init") != NULL;
	MG_EACH_TEXT (name, mg_python_imports(search->pool, source, true))
		follow(search, name, dir, mg_list_has(&top, name) ? MG_CERTAIN : MG_WEAK_EVIDENCE);
}

/* The evidence is weaker if the program reads the rank from its environment, as a farm does. */
static enum mg_evidence evidence_of(struct search *search)
{
	const char *starts = mg_chain_variable(search->chain, "MPI4PY_RC_INITIALIZE");
	enum mg_evidence evidence = search->evidence;

	if (evidence && (search->defers_init || mg_among(starts, "0 f* F* n* N* off")))
		evidence = search->calls_init ? MG_WEAK_EVIDENCE : MG_NO_EVIDENCE;
	return evidence && search->names_rank ? evidence - 1 : evidence;
}

/* Starts the search from Python's command line. Returns how many words that took. */
static size_t read_arguments(struct search *search, const char *const *words)
{
	const char *const *word = words;
	const char *script;

	for (; mg_starts(*word, "-") && (*word)[1]; word++) {
		const char *letter = (*word)[1] == '-' ? NULL : strpbrk(*word, "cmWX");
		const char *value = !letter ? NULL : letter[1] ? letter + 1 : *++word;

		if (!letter)
			continue;
		if (value && *letter == 'c')
			follow_source(search, value, ".", true);
		if (value && *letter == 'm') {
			follow(search, mg_format(search->pool, "%s.__main__", value), ".",
			       MG_CERTAIN);
			search->scripts = search->files.count;
		}
		if (!value || *letter == 'c' || *letter == 'm')
			return (size_t)(word - words) + 1;
	}
	if (*word) {
		script = mg_or(mg_chain_realpath(search->chain, *word), *word);
		search->own_dirs.items[0] = mg_dirname(search->pool, script);
		mg_list_add(&search->files, *word);
		search->scripts = 1;
	}
	return (size_t)(word - words) + 1;
}

static bool has_flag(const char *const *word, const char *letters)
{
	for (; mg_starts(*word, "-") && !mg_among(*word, "-c* -m*"); word++)
		if ((*word)[1] != '-' && strcspn(*word, letters) < strcspn(*word, "cmWX"))
			return true;
	return false;
}

static bool has_users_packages(struct mg_chain *chain, const char *const *arguments)
{
	const char *without = mg_or(mg_chain_variable(chain, "PYTHONNOUSERSITE"), "0");

	return !has_flag(arguments, "sI") && (has_flag(arguments, "E") || mg_number(without) == 0);
}

static void add_matches(const struct mg_chain *chain, struct mg_list *list,
			const struct mg_list *dirs, const char *pattern, bool first_only)
{
	for (size_t i = 0; i < dirs->count && !(first_only && list->count > 0); i++)
		mg_list_extend(list, mg_items(mg_chain_glob(chain, dirs->items[i], pattern)));
}

/*
 * mpi4py's wheels have a module for each family. They open libmpi in the lib directory of the venv,
 * the user or the base prefix, and only then pick one, unless MPI4PY_MPIABI names it.
 */
static void use_own_mpi(struct mg_chain *chain, const char *interpreter,
			const struct mg_list *installed)
{
	struct mg_pool *pool = chain->env.pool;
	struct mg_list found =
		mg_chain_glob(chain, mg_dirname(pool, interpreter), "../lib/libmpi.so*");

	const char *abi = mg_lower(pool, mg_or(mg_chain_variable(chain, "MPI4PY_MPIABI"), ""));
	const char *named = mg_format(pool, "MPI.%s.", mg_mpi4py_abi(abi));

	MG_EACH_TEXT (module, chain->modules)
		if (mg_starts(mg_basename(module), named))
			chain->modules = mg_split(pool, module, "");
	add_matches(chain, &found, installed, "../../libmpi.so*", true);
	chain->own_mpi = mg_or(mg_chain_variable(chain, "MPI4PY_LIBMPI"), *mg_items(found));
	if (chain->own_mpi)
		mg_env_set(&chain->env, "LD_LIBRARY_PATH",
			   mg_format(pool, "%s:%s", mg_dirname(pool, chain->own_mpi),
				     mg_or(mg_env_get(&chain->env, "LD_LIBRARY_PATH"), "")),
			   NULL);
	if (chain->modules.count == 1)
		chain->own_mpi = NULL;
}

size_t mg_resolve_python(struct mg_chain *chain, const char *interpreter,
			 const char *const *arguments)
{
	struct mg_pool *pool = chain->env.pool;
	struct search search = { pool, chain, mg_split(pool, ".", ""), { pool }, { pool } };
	struct mg_list installed =
		mg_package_dirs(chain, interpreter, has_users_packages(chain, arguments));
	struct mg_list dirs = mg_split(pool, mg_env_get(&chain->env, "PYTHONPATH"), ":");
	struct mg_list patterns;
	size_t read;

	if (pool->failed)
		return 0;
	mg_list_extend(&search.own_dirs, mg_items(dirs));
	mg_list_extend(&dirs, mg_items(installed));
	add_matches(chain, &search.metadata, &dirs, "*-info", false);
	read = read_arguments(&search, arguments);
	for (size_t i = 0; i < search.files.count; i++) {
		const char *file = search.files.items[i];

		follow_source(&search, mg_or(mg_chain_read(chain, file, SOURCE_LIMIT), ""),
			      mg_dirname(pool, file), i < search.scripts);
	}
	mg_list_extend(&search.files, mg_items(installed));
	for (size_t i = 0; i < search.files.count; i++)
		mg_chain_add_file(chain, search.files.items[i]);
	if (!search.package && !chain->setup->guess)
		return read;
	/* Debian keeps petsc4py with the PETSc that it belongs to. */
	mg_list_add(&dirs,
		    mg_path_in(pool, mg_or(mg_chain_variable(chain, "PETSC_DIR"), "/usr/lib/petsc"),
			       "lib/python3/dist-packages"));
	patterns = mg_split(pool, (search.package ? search.package : packages)->modules, " ");
	MG_EACH_TEXT (pattern, patterns)
		add_matches(chain, &chain->modules, &dirs, pattern, true);
	if (chain->modules.count > 1)
		use_own_mpi(chain, interpreter, &installed);
	chain->imports_mpi = chain->modules.count > 0 ? evidence_of(&search) : MG_NO_EVIDENCE;
	if (!chain->imports_mpi && !chain->setup->guess)
		chain->modules.count = 0;
	return read;
}
