// SPDX-License-Identifier: GPL-2.0-or-later
/* Slurm's pmix plugin cannot load libpmix, so slurmstepd dies before any hook of the step runs. */
#include "check.h"

#include <string.h>

static const char *find_plugin(struct mg_pool *pool, const char *plugin_dir, const char *type)
{
	MG_EACH_TEXT (dir, mg_split(pool, plugin_dir, ":")) {
		const char *path = mg_format(pool, "%s/mpi_%s.so", dir, type);

		if (mg_exists(path))
			return path;
	}
	return NULL;
}

void mg_inspect_slurm_types(struct mg_facts *facts, struct mg_pool *pool, const char *plugin_dir)
{
	struct mg_list present = { .pool = pool };

	MG_EACH_TEXT (type, mg_split(pool, "pmi2 pmix cray_shasta", " "))
		if (find_plugin(pool, plugin_dir, type))
			mg_list_add(&present, type);
	facts->slurm_types = mg_or(mg_join(&present, " "), NULL);
}

/*
 * The plugin opens libpmix in a directory that was compiled into it, or else by name alone. That
 * directory is its only constant that looks like one. The file is libpmix.so.2, or libpmix.so
 * in 22.05. NULL if there is doubt.
 */
static const char *name_that_plugin_opens(struct mg_pool *pool, const char *plugin)
{
	MG_ELF_FILE elf = mg_elf_open(pool, plugin);
	struct mg_constants constants = mg_elf_constants(elf);
	const char *file = mg_constants_find(constants, "libpmix.so");
	const char *name = file ? mg_strdup(pool, file) : NULL;
	size_t dirs = 0;

	for (const char *at = constants.start; name && at < constants.end; at += strlen(at) + 1) {
		if (at[0] == '/' && strstr(at, "/lib") && !strpbrk(at, "% :") &&
		    !mg_ends(at, ".c") && !mg_ends(at, ".h"))
			name = ++dirs > 1 ? NULL : mg_path_in(pool, at, name);
	}
	return name;
}

static bool is_truncated(struct mg_pool *pool, const char *path)
{
	MG_ELF_FILE elf = mg_elf_open(pool, path);

	return mg_elf_truncated(elf);
}

/* One that the plugin calls for every step, and that this libpmix does not have. */
static const char *lacking_function(struct mg_pool *pool, const char *plugin, const char *libpmix)
{
	const char *always = "PMIx_server_init PMIx_server_register_* PMIx_server_setup_fork "
			     "PMIx_Get_version PMIx_Info_load";
	MG_ELF_FILE caller = mg_elf_open(pool, plugin);
	MG_ELF_FILE library = mg_elf_open(pool, libpmix);
	struct mg_list needed = mg_elf_imports(caller, always);
	struct mg_list defined = mg_elf_exports(library, always);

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
	MG_ELF_FILE elf = NULL;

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
		facts->pmix_version = mg_pmix_version(pool, elf);
	}
}

/* Slurm's libpmi2 is beside its plugins' directory, or in the system's. */
static const char *find_pmi_library(struct mg_pool *pool, const char *plugin_dir, const char *name)
{
	const char *dir = mg_dirname(pool, mg_before(pool, plugin_dir, ":"));
	const char *path = mg_path_in(pool, dir, name);

	return mg_exists(path) ? path : NULL;
}

static void probe(struct mg_facts *facts, const struct mg_scene *scene)
{
	const struct mg_request *request = scene->request;
	const struct mg_env *env = scene->step_env;
	const char *node_dir = mg_env_get(env, MG_NODE_PLUGIN_DIR);
	const char *plugin_dir = mg_or(node_dir, request->plugin_dir);
	const char *type = request->type;

	if (!plugin_dir)
		return;
	mg_inspect_slurm_types(facts, env->pool, plugin_dir);
	if (request->no_pmi2 && mg_starts(facts->slurm_types, "pmi2"))
		facts->slurm_types = mg_trim(env->pool, mg_after(facts->slurm_types, "pmi2"));
	if (facts->pmi_library)
		facts->pmi_library = find_pmi_library(env->pool, plugin_dir, facts->pmi_library);
	if (request->choosing)
		type = mg_or(mg_choose_type(env->pool, facts, type), type);
	/* Under another root directory, Slurm's own files cannot be seen. */
	if (!mg_starts(type, "pmix") || mg_env_get(env, MG_NODE_OTHER_ROOT) ||
	    (request->planning && facts->kind == MG_PROGRAM_PLAIN))
		return;
	mg_inspect_slurm_pmix(facts, env->pool, plugin_dir, type,
			      node_dir ? mg_or(mg_env_get(env, MG_NODE_LIBRARY_PATH), "")
				       : request->library_path);
	facts->fence_chosen = facts->pmix && mg_site_sets_for_pmix(scene, "pmixcollfence");
}

/* srun's own host tells which plugins this Slurm was built with. */
static struct mg_fault type_unknown(const struct mg_case *c)
{
	const char *type = mg_among("pmix", c->node->slurm_types) ? "pmix" : mg_working_type(c);

	return FAULT(TEXT("this Slurm has no plugin for --mpi=%s", c->launch->type), true,
		     type ? TEXT("use --mpi=%s", type)
			  : "use a type that srun --mpi=list shows, or start an MPI program with "
			    "mpirun inside sbatch or salloc");
}

/* srun loads PMIx with the user's variables, so on its host a faulty one may be the user's. */
static const char *file_at_fault(const struct mg_case *c)
{
	const char *absent = mg_absent_file(c, c->node->pmix_error);

	if (absent || c->own_host)
		return absent;
	return c->node->pmix_absent ? "mpi_pmix.so" : mg_or(c->node->pmix_path, "libpmix.so.2");
}

static struct mg_fault pmix_missing(const struct mg_case *c)
{
	const struct mg_facts *node = c->node;
	bool needed = !c->own_host || !c->launch->step.job || mg_facts_surely_mpi(node);
	struct mg_fault fault = HEALTHY;

	if (node->pmix == MG_GOOD && node->pmix_path)
		fault.instead = TEXT("%s (PMIx %s)", node->pmix_path,
				     mg_or(node->pmix_version, "of unknown version"));
	if (node->pmix < MG_BAD)
		return fault;
	if (c->own_host && node->pmix_absent)
		return type_unknown(c);
	fault = FAULT(TEXT("Slurm's pmix plugin %s load %s",
			   node->pmix == MG_BAD ? "cannot" : "may not be able to",
			   mg_or(node->pmix_error, "libpmix.so.2")),
		      node->pmix == MG_BAD && needed, mg_restore_it(c));
	fault.file = file_at_fault(c);
	if (c->launch->origin == MG_COMMAND_DOCTOR)
		fault.fix = "restore it, and then restart slurmd";
	else if (c->own_host)
		fault.fix =
			"ask your administrator to restore it; srun needs it on its own host too";
	else if (c->launch->type_source == MG_TYPE_CHOSEN && !mg_facts_surely_mpi(node))
		fault.fix = TEXT("%s; if the program uses no MPI, give --mpi=none", fault.fix);
	return fault;
}

MG_CHECK(pmix_missing, MG_PMIX_MISSING, MG_ABOUT_NODE, .probe_node = probe);
