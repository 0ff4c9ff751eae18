// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/probe.h"

struct search {
	const struct mg_components *components;
	const struct mg_env *env;
	const char *folder;
	const struct mg_loaded *process; /* what is loaded by the time that a component is */
	struct mg_list built_in;
	const char *broken;
	const char *lacks;
};

static const char *find_folder(const struct mg_image *image, struct mg_pool *pool,
			       const struct mg_components *components, const char *library)
{
	struct mg_list names = mg_split(pool, components->folders, " ");

	for (size_t i = 0; i < names.count; i++) {
		const char *folder = mg_path_in(pool, mg_dirname(pool, library), names.items[i]);

		if (mg_image_glob(image, pool, folder, components->witness).count > 0)
			return folder;
	}
	return NULL;
}

/* Is the component there, and loadable? If it holds or links a PMIx client, notes that. */
static bool usable(struct search *search, struct mg_facts *facts, const char *name, bool is_pmix)
{
	struct mg_pool *pool = search->env->pool;
	const char *full_name = mg_format(pool, "%s%s", search->components->prefix, name);
	const char *path = mg_path_in(pool, search->folder, mg_format(pool, "%s.so", full_name));
	const struct mg_image *image = search->process->image;
	struct mg_loaded loaded;

	if (mg_list_has(&search->built_in, mg_format(pool, "%s_component", full_name)))
		return true;
	if (!search->folder || !mg_image_realpath(image, pool, path))
		return false;
	loaded = mg_loader_list(image, path, search->env);
	for (size_t i = 0; i < loaded.lacks.count; i++) {
		if (mg_among(loaded.lacks.items[i], search->components->preloaded) ||
		    mg_loaded_find(search->process, loaded.missing.items[i]))
			continue;
		search->broken =
			mg_format(pool, "%s cannot load %s", path, loaded.missing.items[i]);
		search->lacks = loaded.lacks.items[i];
		return false;
	}
	if (is_pmix)
		mg_inspect_pmix_client(facts, image, pool,
				       mg_or(mg_loaded_find(&loaded, "libpmix.so*"), path));
	return true;
}

static const char *working_types(struct search *search, struct mg_facts *facts)
{
	struct mg_list types = { .pool = search->env->pool };

	for (const struct mg_component *row = search->components->list; row->names; row++) {
		struct mg_list names = mg_split(types.pool, row->names, " ");

		for (size_t n = 0; n < names.count; n++) {
			if (usable(search, facts, names.items[n], mg_equal(row->speaks, "pmix"))) {
				mg_list_add(&types, row->speaks);
				break;
			}
		}
	}
	return mg_join(&types, " ");
}

/* Open MPI 3 and 4 learn who started a task from a "schizo" component, a file or built in. */
static bool has_schizo(const struct search *search, const char *name)
{
	const struct mg_loaded *loaded = search->process;
	struct mg_pool *pool = search->env->pool;
	const char *file = mg_format(pool, "mca_schizo_%s.so", name);
	struct mg_elf *core =
		mg_elf_open_in(loaded->image, pool, mg_loaded_find(loaded, "libopen-rte*"));
	size_t found = mg_elf_exports(core, mg_format(pool, "mca_schizo_%s_component", name)).count;

	mg_elf_close(core);
	return found > 0 || (search->folder &&
			     mg_image_glob(loaded->image, pool, search->folder, file).count > 0);
}

void mg_inspect_components(struct mg_facts *facts, const struct mg_components *components,
			   const struct mg_loaded *loaded, const struct mg_env *env)
{
	struct mg_pool *pool = env->pool;
	struct mg_elf *core = mg_elf_open_in(loaded->image, pool,
					     mg_loaded_find(loaded, components->linked_into));
	struct search search = { components, env,
				 find_folder(loaded->image, pool, components, facts->library),
				 loaded,
				 mg_elf_exports(core, mg_format(pool, "%s*", components->prefix)) };
	const char *types = working_types(&search, facts);

	mg_elf_close(core);
	facts->speaks = mg_or(types, facts->speaks);
	if (mg_env_names(env, components->relocating_variables).count > 0)
		return;
	if (has_schizo(&search, "slurm"))
		facts->needs_type = !mg_among("none", types) &&
				    !mg_env_first(env, components->choosing_variables);
	else if (has_schizo(&search, "orte"))
		facts->speaks = NULL; /* Without Slurm support it aborts under every type. */
	if (!search.folder)
		return;
	/* Hydra serves PMI-2, so Slurm's client for that may work under it. */
	facts->rejects = mg_format(
		pool, "%s%s%s %s", mg_among("none", types) ? "" : "none",
		mg_among("pmi2", types) ? "" : " pmi2 hydra",
		mg_among("pmix", types) || mg_among("none", types) ? "" : " pmix", facts->rejects);
	if (*types || loaded->image)
		return;
	facts->component_lacks = search.lacks;
	facts->incomplete =
		mg_or(search.broken, mg_format(pool, "%s has no PMIx component", search.folder));
}
