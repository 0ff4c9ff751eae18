// SPDX-License-Identifier: GPL-2.0-or-later
/* Open MPI 2 to 4 reach a process manager through components, which are files or built in. */
#include "mpiguard/probe.h"

/* Below the library's directory. Debian uses the last two. */
#define COMPONENT_DIRS "openmpi openmpi3 openmpi/lib/openmpi3"
#define RELOCATING_VARIABLES                                                                       \
	"OPAL_PKGLIBDIR OPAL_LIBDIR OPAL_DESTDIR OMPI_MCA_mca_base_component_path "                \
	"OMPI_MCA_mca_component_path"

/* The best comes first. Slurm's PMI-1 library, which s1 uses, talks to srun under any type. */
static const struct {
	const char *names;
	const char *types;
} clients[] = {
	{ "pmix112 pmix2x pmix3x pmix4x external ext1x ext2x ext3x ext4x", "pmix" },
	{ "s2", "pmi2" },
	{ "cray", "cray_shasta" },
	{ "s1", "none pmi2" },
};

struct search {
	const struct mg_env *env;
	const struct mg_loaded *process; /* what is loaded by the time that a component is */
	const char *dir;
	struct mg_list built_in;
	const char *broken;
	const char *lacks;
};

static const char *find_dir(const struct mg_image *image, struct mg_pool *pool, const char *library)
{
	MG_EACH_TEXT (name, mg_split(pool, COMPONENT_DIRS, " ")) {
		const char *dir = mg_path_in(pool, mg_dirname(pool, library), name);

		if (mg_image_glob(image, pool, dir, "mca_ess_*.so").count > 0)
			return dir;
	}
	return NULL;
}

static void add_built_in(struct search *search, const char *library, const char *symbols)
{
	MG_ELF_FILE elf = mg_elf_open_in(search->process->image, search->env->pool,
					 mg_loaded_find(search->process, library));
	struct mg_list exports = mg_elf_exports(elf, symbols);

	mg_list_extend(&search->built_in, mg_items(exports));
}

/* The component's file; "" if it is built in; or NULL if it is absent. */
static const char *find_component(const struct search *search, const char *name)
{
	struct mg_pool *pool = search->env->pool;
	const char *path = mg_path_in(pool, search->dir, mg_format(pool, "mca_%s.so", name));

	if (mg_list_has(&search->built_in, mg_format(pool, "mca_%s_component", name)))
		return "";
	return search->dir && mg_image_realpath(search->process->image, pool, path) ? path : NULL;
}

/* Is the component there, and does it load? If it holds or links a PMIx client, that is noted. */
static bool is_usable(struct search *search, struct mg_facts *facts, const char *name, bool is_pmix)
{
	struct mg_pool *pool = search->env->pool;
	const char *path = find_component(search, mg_format(pool, "pmix_%s", name));
	struct mg_loaded loaded;

	if (!mg_is_set(path))
		return path != NULL;
	loaded = mg_loader_list(search->process->image, path, search->env);
	for (size_t i = 0; i < loaded.lacks.count; i++) {
		/* A library that the process has already loaded need not be found again. */
		if (mg_starts(loaded.lacks.items[i], "libopen-") ||
		    mg_loaded_find(search->process, loaded.missing.items[i]))
			continue;
		search->broken =
			mg_format(pool, "%s cannot load %s", path, loaded.missing.items[i]);
		search->lacks = loaded.lacks.items[i];
		return false;
	}
	if (is_pmix)
		mg_inspect_pmix_client(facts, loaded.image, pool,
				       mg_or(mg_loaded_find(&loaded, "libpmix.so*"), path));
	return true;
}

static const char *working_types(struct search *search, struct mg_facts *facts)
{
	struct mg_list types = { .pool = search->env->pool };

	for (size_t i = 0; i < MG_COUNT(clients); i++) {
		MG_EACH_TEXT (name, mg_split(types.pool, clients[i].names, " ")) {
			if (is_usable(search, facts, name, mg_equal(clients[i].types, "pmix"))) {
				mg_list_add(&types, clients[i].types);
				break;
			}
		}
	}
	return mg_join(&types, " ");
}

void mg_inspect_components(struct mg_facts *facts, const struct mg_loaded *loaded,
			   const struct mg_env *env)
{
	struct mg_pool *pool = env->pool;
	struct search search = {
		env, loaded, find_dir(loaded->image, pool, facts->library), { pool }
	};
	const char *types;

	add_built_in(&search, "libopen-pal*", "mca_pmix_*");
	add_built_in(&search, "libopen-rte*", "mca_schizo_*");
	types = working_types(&search, facts);
	facts->speaks = mg_or(types, facts->speaks);
	if (mg_env_names(env, RELOCATING_VARIABLES).count > 0)
		return;
	/* Open MPI 3 and 4 learn who started a task from a "schizo" component. */
	if (find_component(&search, "schizo_slurm"))
		facts->needs_type = !mg_among("none", types) &&
				    !mg_env_first(env, mg_openmpi.choosing_variables);
	else if (find_component(&search, "schizo_orte"))
		facts->speaks = NULL; /* Without Slurm support it aborts under every type. */
	if (!search.dir)
		return;
	/* Hydra serves PMI-2, so Slurm's PMI-2 client may work under it. */
	facts->rejects = mg_format(
		pool, "%s%s%s %s", mg_among("none", types) ? "" : "none",
		mg_among("pmi2", types) ? "" : " pmi2 hydra",
		mg_among("pmix", types) || mg_among("none", types) ? "" : " pmix", facts->rejects);
	if (*types || loaded->image)
		return;
	facts->component_lacks = search.lacks;
	facts->incomplete =
		mg_or(search.broken, mg_format(pool, "%s has no PMIx component", search.dir));
}
