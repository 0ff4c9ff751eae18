// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/probe.h"

#include <string.h>

static const char *version_of(struct mg_pool *pool, const struct mg_elf *elf)
{
	struct mg_constants constants = mg_elf_constants(elf);

	for (struct mg_constants rest = constants; rest.start;) {
		const char *found = mg_constants_find(rest, "OpenPMIx ");

		rest.start = found ? found + strlen("OpenPMIx ") : NULL;
		if (rest.start && strspn(rest.start, "0123456789") > 0)
			return mg_before(pool, rest.start, " ");
	}
	/* Before 4.1 the string is the bare number. */
	for (const char *at = constants.start; at && at < constants.end; at += strlen(at) + 1)
		if (mg_among(at, "2.* 3.* 4.*") && strchr(at + 2, '.') &&
		    !at[strspn(at, "0123456789.abrc")])
			return mg_strdup(pool, at);
	return NULL;
}

static void add_names(struct mg_list *names, const struct mg_list *found, const char *framework)
{
	struct mg_pool *pool = names->pool;

	for (size_t i = 0; i < found->count; i++) {
		const char *rest = mg_after(mg_basename(found->items[i]), framework);

		if (rest && (mg_ends(rest, "_component") || mg_ends(rest, ".so")))
			mg_list_add(names, mg_before(pool, rest, "_."));
	}
}

/* Components are linked in from PMIx 5 on, and are files in a folder named pmix before that. */
static const char *components(const struct mg_image *image, struct mg_pool *pool,
			      const struct mg_elf *elf, const char *path, const char *framework)
{
	const char *folder = mg_dirname(pool, path);
	struct mg_list linked = mg_elf_exports(elf, "pmix_mca_* mca_psec_* mca_gds_*");
	struct mg_list files = mg_image_glob(
		image, pool,
		mg_starts(mg_basename(path), "mca_") ? mg_dirname(pool, folder) : folder,
		"pmix/*mca_*.so");
	struct mg_list names = { .pool = pool };

	add_names(&names, &linked, framework);
	add_names(&names, &files, framework);
	return mg_or(mg_join(&names, " "), NULL);
}

void mg_inspect_pmix_client(struct mg_facts *facts, const struct mg_image *image,
			    struct mg_pool *pool, const char *path)
{
	struct mg_elf *elf = mg_elf_open_in(image, pool, path);

	facts->client_path = mg_or(mg_image_realpath(image, pool, path), path);
	facts->client_version = version_of(pool, elf);
	facts->client_psec = components(image, pool, elf, facts->client_path, "mca_psec_");
	facts->client_gds = components(image, pool, elf, facts->client_path, "mca_gds_");
	mg_elf_close(elf);
}

static const char *find_plugin(struct mg_pool *pool, const char *plugin_dir, const char *type)
{
	struct mg_list folders = mg_split(pool, plugin_dir, ":");

	for (size_t i = 0; i < folders.count; i++) {
		const char *path = mg_format(pool, "%s/mpi_%s.so", folders.items[i], type);

		if (mg_exists(path))
			return path;
	}
	return NULL;
}

void mg_inspect_slurm_types(struct mg_facts *facts, struct mg_pool *pool, const char *plugin_dir)
{
	struct mg_list known = mg_split(pool, "pmi2 pmix cray_shasta", " ");
	struct mg_list present = { .pool = pool };

	for (size_t i = 0; i < known.count; i++)
		if (find_plugin(pool, plugin_dir, known.items[i]))
			mg_list_add(&present, known.items[i]);
	facts->slurm_types = mg_or(mg_join(&present, " "), NULL);
}

/*
 * The plugin opens libpmix in a folder that was compiled into it, or else by name alone. That
 * folder is its only constant that looks like one. The file is libpmix.so.2, or libpmix.so
 * in 22.05. NULL if there is doubt.
 */
static const char *name_that_plugin_opens(struct mg_pool *pool, const char *plugin)
{
	struct mg_elf *elf = mg_elf_open(pool, plugin);
	struct mg_constants constants = mg_elf_constants(elf);
	const char *file = mg_constants_find(constants, "libpmix.so");
	const char *name = file ? mg_strdup(pool, file) : NULL;
	size_t folders = 0;

	for (const char *at = constants.start; name && at < constants.end; at += strlen(at) + 1) {
		if (at[0] == '/' && strstr(at, "/lib") && !strpbrk(at, "% :") &&
		    !mg_ends(at, ".c") && !mg_ends(at, ".h"))
			name = ++folders > 1 ? NULL : mg_path_in(pool, at, name);
	}
	mg_elf_close(elf);
	return name;
}

static bool is_truncated(struct mg_pool *pool, const char *path)
{
	struct mg_elf *elf = mg_elf_open(pool, path);
	bool truncated = mg_elf_truncated(elf);

	mg_elf_close(elf);
	return truncated;
}

/* One that the plugin calls for every step, and that this libpmix does not have. */
static const char *lacking_function(struct mg_pool *pool, const char *plugin, const char *libpmix)
{
	const char *always = "PMIx_server_init PMIx_server_register_* PMIx_server_setup_fork "
			     "PMIx_Get_version PMIx_Info_load";
	struct mg_elf *caller = mg_elf_open(pool, plugin);
	struct mg_elf *library = mg_elf_open(pool, libpmix);
	struct mg_list needed = mg_elf_imports(caller, always);
	struct mg_list defined = mg_elf_exports(library, always);

	mg_elf_close(caller);
	mg_elf_close(library);
	for (size_t i = 0; library && i < needed.count; i++)
		if (!mg_list_has(&defined, needed.items[i]))
			return needed.items[i];
	return NULL;
}

void mg_inspect_slurm_pmix(struct mg_facts *facts, struct mg_pool *pool, const char *plugin_dir,
			   const char *type, const char *library_path)
{
	const char *plugin = find_plugin(pool, plugin_dir, type);
	const char *name = plugin ? name_that_plugin_opens(pool, plugin) : NULL;
	struct mg_env env = mg_env_from(pool, NULL);
	struct mg_loaded loaded;
	const char *function;
	struct mg_elf *elf;

	if (!plugin) {
		facts->pmix = MG_BAD;
		facts->pmix_absent = true;
		facts->pmix_error =
			mg_format(pool, "because mpi_%s.so is not in %s", type, plugin_dir);
		return;
	}
	/* Preloading searches as the plugin's dlopen() will, and in this mode runs nothing. */
	mg_env_set(&env, "LD_PRELOAD", name, NULL);
	mg_env_set(&env, "LD_LIBRARY_PATH", mg_or(library_path, NULL), NULL);
	loaded = mg_loader_list(NULL, plugin, &env);
	facts->pmix_path = mg_loaded_find(&loaded, "libpmix.so*");
	if (name && !loaded.listed && is_truncated(pool, mg_or(loaded.truncated, name)))
		mg_loaded_add_missing(
			&loaded, name,
			mg_format(pool, "%s (truncated)", mg_or(loaded.truncated, name)));
	if (facts->pmix_path && (function = lacking_function(pool, plugin, facts->pmix_path)))
		mg_loaded_add_missing(&loaded, facts->pmix_path,
				      mg_format(pool, "%s from %s", function, facts->pmix_path));
	if (name && loaded.listed && !facts->pmix_path && loaded.missing.count == 0)
		mg_loaded_add_missing(&loaded, name,
				      loaded.preload_error ? mg_format(pool, "%s (%s)", name,
								       loaded.preload_error)
							   : NULL);
	if (loaded.missing.count > 0) {
		bool gone = mg_starts(name, "/") && !facts->pmix_path;

		facts->pmix = library_path || gone ? MG_BAD : MG_UNSURE;
		facts->pmix_error = mg_join(&loaded.missing, ", ");
		facts->pmix_lacks = mg_join(&loaded.lacks, " ");
	} else if (facts->pmix_path) {
		elf = mg_elf_open(pool, facts->pmix_path);
		facts->pmix = MG_GOOD;
		facts->pmix_version = version_of(pool, elf);
		mg_elf_close(elf);
	}
}
