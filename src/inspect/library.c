// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Tells MPI libraries apart by reading them. Loading one to call MPI_Get_library_version would run
 * the constructors of its network libraries, which can take as long as the launch itself.
 */
#include "mpiguard/file.h"
#include "mpiguard/inspect.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define NEARBY 16384

struct library {
	struct mg_facts *facts;
	const struct mg_elf *elf;
	const struct mg_loaded *loaded;
	const struct mg_env *env;
};

static void openmpi_protocols(const struct library *library)
{
	/* From version 6 on, libmpi is a thin layer over this one. */
	struct mg_elf *inner =
		mg_elf_open(library->env->pool, mg_loaded_find(library->loaded, "libopen_mpi.so*"));

	library->facts->version =
		mg_or(library->facts->version, mg_elf_symbol_text(inner, "ompi_version_string"));
	mg_elf_close(inner);
	mg_inspect_openmpi(library->facts, library->loaded, library->env);
}

static void intel_protocols(const struct library *library)
{
	struct mg_facts *facts = library->facts;
	struct mg_elf *pmi =
		mg_elf_open(library->env->pool, mg_env_get(library->env, "I_MPI_PMI_LIBRARY"));
	bool finds_slurm = mg_constants_find(mg_elf_constants(library->elf), "SLURM_MPI_TYPE");

	/* PMIx 3 installs a libpmi and a libpmi2 of its own. */
	facts->pmi_shim =
		mg_elf_imports(pmi, "PMIx_Init").count + mg_elf_exports(pmi, "PMIx_Init").count > 0;
	mg_elf_close(pmi);
	facts->speaks = finds_slurm ? "pmi2 pmix" : "pmi2";
	facts->rejects = finds_slurm ? "none orte prte" : "orte prte";
	facts->pmi_library = finds_slurm ? NULL : "libpmi2.so.0";
}

static void cray_protocols(const struct library *library)
{
	library->facts->speaks = "cray_shasta";
}

/* An imported PMI call shows an external client. Otherwise it has its own, for PMI-1 and PMI-2. */
static void mpich_protocols(const struct library *library)
{
	struct mg_list clients = mg_elf_imports(library->elf, "PMIx_Init PMI2_Init PMI_Init");
	const char *libpmix = mg_loaded_find(library->loaded, "libpmix.so*");
	struct mg_facts *facts = library->facts;

	if (clients.count == 0) {
		facts->speaks = "pmi2";
		facts->rejects = "none pmix orte prte";
	} else if (libpmix && mg_list_has(&clients, "PMIx_Init")) {
		facts->speaks = "pmix";
		facts->rejects = clients.count == 1 ? "none pmi2" : NULL;
		mg_inspect_pmix_client(facts, libpmix, library->env);
	} else {
		/* Slurm's PMI-1 library talks to srun directly, under any type. */
		facts->speaks = mg_list_has(&clients, "PMI2_Init") ? "pmi2" : "none pmi2 pmix";
	}
}

/* The vendors come before MPICH, whose strings they keep. */
static const struct family {
	const char *name;
	const char *signature; /* the version follows it, where the library has it as one string */
	void (*protocols)(const struct library *library);
	const char *version_symbol;
	const char
		*version_near; /* a string that the compiler puts near the version, if not that */
} families[] = {
	{ "Open MPI", "Open MPI v", openmpi_protocols, "ompi_version_string" },
	{ MG_INTEL_MPI, "Intel(R) MPI Library ", intel_protocols, NULL, "Intel(R) MPI Library %s" },
	{ "Cray MPICH", "CRAY MPICH version ", cray_protocols },
	{ "MVAPICH", "MVAPICH2 Version", mpich_protocols, "MPIR_Version_string", "--prefix=" },
	{ "MVAPICH", "MVAPICH Version", mpich_protocols, "MPII_Version_string", "--prefix=" },
	{ "MPICH", "MPICH Version:", mpich_protocols, "MPII_Version_string", "--prefix=" },
};

/* Like 4.1, 5.0.2 or 4.2.0rc1, and nothing more. */
static bool is_version(const char *text)
{
	size_t major = text ? strspn(text, DIGITS) : 0;

	return major > 0 && text[0] != '0' && text[major] == '.' &&
	       strspn(text + major + 1, DIGITS) > 0 && !text[strspn(text, DIGITS ".abrcp")];
}

static const char *nearest_version(struct mg_constants constants, const char *anchor)
{
	const char *best = NULL;

	for (const char *at = anchor - constants.start > NEARBY ? anchor - NEARBY : constants.start;
	     at < constants.end && at - anchor < NEARBY; at += strlen(at) + 1)
		if ((at == constants.start || !at[-1]) && is_version(at) &&
		    (!best || labs(at - anchor) < labs(best - anchor)))
			best = at;
	return best;
}

static const char *version_of(struct mg_pool *pool, const struct mg_elf *elf,
			      const struct family *family)
{
	struct mg_constants constants = mg_elf_constants(elf);
	const char *found = mg_elf_symbol_text(elf, family->version_symbol);
	const char *anchor;

	if (is_version(found))
		return found;
	for (struct mg_constants rest = constants;
	     (found = mg_constants_find(rest, family->signature)); rest.start = found) {
		found += strlen(family->signature);
		found += strspn(found, " \t:");
		if (strspn(found, DIGITS) > 0)
			return mg_before(pool, found, " ,\n");
	}
	anchor = family->version_near ? mg_constants_find(constants, family->version_near) : NULL;
	found = anchor ? nearest_version(constants, anchor) : NULL;
	return found ? mg_strdup(pool, found) : NULL;
}

bool mg_inspect_library(struct mg_facts *facts, const char *path, const struct mg_loaded *loaded,
			const struct mg_env *env)
{
	struct mg_elf *elf = mg_elf_open(env->pool, path);
	const struct family *family = NULL;

	if (mg_elf_exports(elf, "PMPI_Init").count > 0)
		for (size_t i = 0; i < MG_COUNT(families) && !family; i++)
			if (mg_constants_find(mg_elf_constants(elf), families[i].signature))
				family = &families[i];
	if (family) {
		facts->family = family->name;
		facts->version = version_of(env->pool, elf, family);
		facts->library = mg_or(mg_realpath(env->pool, path), path);
		family->protocols(&(struct library){ facts, elf, loaded, env });
	}
	mg_elf_close(elf);
	return family != NULL;
}
