// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/file.h"
#include "mpiguard/inspect.h"

/* Below the library's folder. Debian uses the last two. */
static const char *const component_folders[] = { "openmpi", "openmpi3", "openmpi/lib/openmpi3" };

#define RELOCATING_VARIABLES                                                                       \
	"OPAL_PKGLIBDIR OPAL_LIBDIR OPAL_DESTDIR OMPI_MCA_mca_base_component_path "                \
	"OMPI_MCA_mca_component_path"

/* The components of Open MPI 3 and 4 that reach a process manager, best first. */
static const struct {
	const char *names;
	const char *speaks;
} components[] = {
	{ "pmix2x pmix3x pmix4x ext2x ext3x ext4x", "pmix" },
	{ "s2", "pmi2" },
	{ "cray", "cray_shasta" },
	/* Slurm's PMI-1 library talks to srun directly, under any type. */
	{ "s1", "none pmi2" },
};

struct search {
	const struct mg_env *env;
	const char *folder;
	struct mg_list built_in;
	const char *broken;
};

static const char *find_folder(struct mg_pool *pool, const char *library)
{
	for (size_t i = 0; i < MG_COUNT(component_folders); i++) {
		const char *folder =
			mg_path_in(pool, mg_dirname(pool, library), component_folders[i]);

		if (mg_glob(pool, folder, "mca_ess_*.so").count > 0)
			return folder;
	}
	return NULL;
}

/* Is the component there, and loadable? If it holds or links a PMIx client, notes that. */
static bool usable(struct search *search, struct mg_facts *facts, const char *name)
{
	struct mg_pool *pool = search->env->pool;
	const char *path =
		mg_path_in(pool, search->folder, mg_format(pool, "mca_pmix_%s.so", name));
	struct mg_loaded loaded;

	if (mg_list_has(&search->built_in, mg_format(pool, "mca_pmix_%s_component", name)))
		return true;
	if (!search->folder || !mg_exists(path))
		return false;
	loaded = mg_loader_list(path, search->env);
	for (size_t i = 0; i < loaded.missing.count; i++) {
		/* Open MPI's own libraries are in the process by the time that it loads this. */
		if (mg_among(loaded.missing.items[i], "libopen-*"))
			continue;
		search->broken =
			mg_format(pool, "%s cannot load %s", path, loaded.missing.items[i]);
		return false;
	}
	if (mg_ends(name, "x"))
		mg_inspect_pmix_client(facts, mg_or(mg_loaded_find(&loaded, "libpmix.so*"), path),
				       search->env);
	return true;
}

static struct mg_list spoken_types(struct search *search, struct mg_facts *facts)
{
	struct mg_list types = { .pool = search->env->pool };

	for (size_t i = 0; i < MG_COUNT(components); i++) {
		struct mg_list names = mg_split(types.pool, components[i].names, " ");

		for (size_t n = 0; n < names.count; n++) {
			if (usable(search, facts, names.items[n])) {
				mg_list_add(&types, components[i].speaks);
				break;
			}
		}
	}
	return types;
}

static void inspect_components(struct mg_facts *facts, const struct mg_loaded *loaded,
			       const struct mg_env *env)
{
	struct mg_pool *pool = env->pool;
	struct mg_elf *opal = mg_elf_open(pool, mg_loaded_find(loaded, "libopen-pal*"));
	struct search search = { env, find_folder(pool, facts->library),
				 mg_elf_exports(opal, "mca_pmix_*") };
	bool all_seen = search.folder && mg_env_names(env, RELOCATING_VARIABLES).count == 0;
	struct mg_list types = spoken_types(&search, facts);
	const char *spoken = mg_join(&types, " ");

	mg_elf_close(opal);
	facts->speaks = mg_or(spoken, "pmix");
	facts->rejects = "prte";
	if (!all_seen)
		return;
	facts->rejects =
		mg_format(pool, "%s%s%s hydra prte", mg_among("none", spoken) ? "" : "none",
			  mg_among("pmi2", spoken) ? "" : " pmi2",
			  mg_among("pmix", spoken) || mg_among("none", spoken) ? "" : " pmix");
	if (types.count == 0)
		facts->incomplete = mg_or(
			search.broken, mg_format(pool, "%s has no PMIx component", search.folder));
}

void mg_inspect_openmpi(struct mg_facts *facts, const struct mg_loaded *loaded,
			const struct mg_env *env)
{
	const char *libpmix = mg_loaded_find(loaded, "libpmix.so*");

	if (mg_among(facts->version, "1.* 2.* 3.* 4.*") || mg_loaded_find(loaded, "libopen-rte*")) {
		inspect_components(facts, loaded, env);
		return;
	}
	facts->speaks = "pmix";
	facts->rejects = "none pmi2 hydra";
	if (libpmix)
		mg_inspect_pmix_client(facts, libpmix, env);
}
