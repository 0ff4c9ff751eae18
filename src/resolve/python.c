// SPDX-License-Identifier: GPL-2.0-or-later
/* Follows a Python program's imports to mpi4py or Horovod. */
#include "mpiguard/resolve.h"

#include <string.h>

#define SOURCE_LIMIT ((size_t)4 << 20)
#define MOST_FILES 64
#define MOST_NAMES 2048

struct search {
	struct mg_pool *pool;
	struct mg_chain *chain;
	struct mg_list own_folders; /* the script's, and then PYTHONPATH */
	struct mg_list metadata;    /* of all installed packages */
	struct mg_list files;	    /* found so far, to be read in turn */
	size_t names;
	bool mpi4py;
	bool horovod;
};

/* Notes each module on the way to a dotted name. Tells whether the first is in this folder. */
static bool find_modules(struct search *search, const char *folder, const char *name)
{
	struct mg_list parts = mg_split(search->pool, name, ".");
	bool found = false;

	for (size_t i = 0; i < parts.count; i++) {
		const char *file;

		folder = mg_path_in(search->pool, folder, parts.items[i]);
		file = mg_format(search->pool, "%s/__init__.py", folder);
		if (!mg_chain_has(search->chain, file))
			file = mg_format(search->pool, "%s.py", folder);
		if (!mg_chain_has(search->chain, file))
			continue;
		found = true;
		if (search->files.count < MOST_FILES && !mg_list_has(&search->files, file))
			mg_list_add(&search->files, file);
	}
	return found;
}

static void follow(struct search *search, const char *name, const char *importers_folder)
{
	const char *top = mg_before(search->pool, name, ".");

	if (++search->names > MOST_NAMES)
		return;
	if (!*top) {
		for (size_t up = strspn(name, "."); up > 1; up--)
			importers_folder = mg_dirname(search->pool, importers_folder);
		find_modules(search, importers_folder, name);
		return;
	}
	search->mpi4py |= mg_equal(top, "mpi4py");
	search->horovod |= mg_equal(top, "horovod");
	if (search->mpi4py || find_modules(search, search->own_folders.items[0], name))
		return;
	for (size_t i = 1; i < search->own_folders.count; i++)
		if (find_modules(search, search->own_folders.items[i], name))
			break;
	search->mpi4py = mg_requires_mpi4py(search->chain, &search->metadata, top);
}

static void follow_source(struct search *search, const char *source, const char *folder)
{
	struct mg_list names = mg_python_imports(search->pool, mg_or(source, ""));

	for (size_t i = 0; i < names.count && !search->mpi4py; i++)
		follow(search, names.items[i], folder);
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
			follow_source(search, value, ".");
		if (value && *letter == 'm')
			follow(search, mg_format(search->pool, "%s.__main__", value), ".");
		if (!value || *letter == 'c' || *letter == 'm')
			return (size_t)(word - words) + 1;
	}
	if (*word) {
		script = mg_or(mg_chain_realpath(search->chain, *word), *word);
		search->own_folders.items[0] = mg_dirname(search->pool, script);
		mg_list_add(&search->files, *word);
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
			const struct mg_list *folders, const char *pattern, bool first_only)
{
	for (size_t i = 0; i < folders->count && !(first_only && list->count > 0); i++) {
		struct mg_list found = mg_chain_glob(chain, folders->items[i], pattern);

		mg_list_extend(list, mg_list_array(&found));
	}
}

/*
 * mpi4py's wheels have a module for each family. They open libmpi in the lib folder of the venv,
 * the user or the base prefix, and only then pick one.
 */
static void use_own_mpi(struct mg_chain *chain, const char *interpreter,
			const struct mg_list *installed)
{
	struct mg_pool *pool = chain->env.pool;
	struct mg_list found =
		mg_chain_glob(chain, mg_dirname(pool, interpreter), "../lib/libmpi.so*");

	add_matches(chain, &found, installed, "../../libmpi.so*", true);
	chain->own_mpi = mg_or(mg_chain_variable(chain, "MPI4PY_LIBMPI"), *mg_list_array(&found));
	if (chain->own_mpi)
		mg_env_set(&chain->env, "LD_LIBRARY_PATH",
			   mg_format(pool, "%s:%s", mg_dirname(pool, chain->own_mpi),
				     mg_or(mg_env_get(&chain->env, "LD_LIBRARY_PATH"), "")),
			   NULL);
}

size_t mg_resolve_python(struct mg_chain *chain, const char *interpreter,
			 const char *const *arguments, bool guess)
{
	struct mg_pool *pool = chain->env.pool;
	struct search search = { pool, chain, mg_split(pool, ".", ""), { pool }, { pool } };
	struct mg_list installed =
		mg_package_folders(chain, interpreter, has_users_packages(chain, arguments));
	struct mg_list folders = mg_split(pool, mg_env_get(&chain->env, "PYTHONPATH"), ":");
	size_t read;

	if (mg_pool_failed(pool))
		return 0;
	mg_list_extend(&search.own_folders, mg_list_array(&folders));
	mg_list_extend(&folders, mg_list_array(&installed));
	add_matches(chain, &search.metadata, &folders, "*-info", false);
	read = read_arguments(&search, arguments);
	for (size_t i = 0; i < search.files.count && !search.mpi4py; i++) {
		const char *file = search.files.items[i];

		follow_source(&search, mg_chain_read(chain, file, SOURCE_LIMIT),
			      mg_dirname(pool, file));
	}
	mg_list_extend(&search.files, mg_list_array(&installed));
	for (size_t i = 0; i < search.files.count; i++)
		mg_chain_add_file(chain, search.files.items[i]);
	if (search.mpi4py || guess)
		add_matches(chain, &chain->modules, &folders, "mpi4py/MPI*.so", true);
	if (chain->modules.count > 1)
		use_own_mpi(chain, interpreter, &installed);
	chain->imports_mpi = search.mpi4py && chain->modules.count > 0;
	/* Horovod may still choose another transport. */
	if (search.horovod || guess) {
		add_matches(chain, &chain->modules, &folders, "horovod/*/mpi_lib*.so", true);
		add_matches(chain, &chain->modules, &folders, "horovod/*/mpi_lib*/*.so", true);
	}
	return read;
}
