// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Tells MPI libraries apart by reading them. Loading one to call MPI_Get_library_version would run
 * the constructors of its network libraries, which can take as long as the launch itself.
 */
#include "mpiguard/probe.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define NEARBY 16384

/* Does it look like 4.1, 5.0.2 or 4.2.0rc1? `any_ending` also allows a vendor's 5.0.9amzn1. */
static bool is_version(const char *text, bool any_ending)
{
	size_t major = text ? strspn(text, DIGITS) : 0;

	return major > 0 && text[0] != '0' && text[major] == '.' &&
	       strspn(text + major + 1, DIGITS) > 0 &&
	       (any_ending || !text[strspn(text, DIGITS ".abrcp")]);
}

static const char *nearest_version(struct mg_constants constants, const char *anchor)
{
	const char *best = NULL;

	for (const char *at = anchor - constants.start > NEARBY ? anchor - NEARBY : constants.start;
	     at < constants.end && at - anchor < NEARBY; at += strlen(at) + 1)
		if ((at == constants.start || !at[-1]) && is_version(at, false) &&
		    (!best || labs(at - anchor) < labs(best - anchor)))
			best = at;
	return best;
}

static const char *version_of(struct mg_pool *pool, const struct mg_elf *elf,
			      const struct mg_signature *signature)
{
	struct mg_constants constants = mg_elf_constants(elf);
	const char *found = mg_elf_symbol_text(elf, signature->version_symbol);
	const char *minor = signature->before_minor;
	const char *anchor;

	if (is_version(found, true))
		return mg_before(pool, found, " ,\n");
	for (struct mg_constants rest = constants;
	     (found = mg_constants_find(rest, signature->text)); rest.start = found) {
		found += strlen(signature->text);
		found += strspn(found, " \t:");
		if (minor && mg_starts(found + strspn(found, DIGITS), minor))
			return mg_format(pool, "%ld.%ld", strtol(found, NULL, 10),
					 strtol(mg_after(found, minor), NULL, 10));
		if (strspn(found, DIGITS) > 0)
			return mg_before(pool, found, " ,\n");
	}
	anchor = signature->version_near ? mg_constants_find(constants, signature->version_near)
					 : NULL;
	found = anchor ? nearest_version(constants, anchor) : NULL;
	return found ? mg_strdup(pool, found) : NULL;
}

static bool applies(const struct mg_build *build, const struct mg_facts *facts,
		    const struct mg_elf *elf, const struct mg_loaded *loaded,
		    const struct mg_env *env)
{
	const char *value = mg_env_first(env, mg_before(env->pool, mg_or(build->if_set, ""), "="));

	MG_EACH_TEXT (text, mg_split(env->pool, build->if_texts, " "))
		if (!mg_constants_find(mg_elf_constants(elf), text))
			return false;
	return (!build->if_versions || mg_among(facts->version, build->if_versions)) &&
	       (!build->if_set || mg_among(value, mg_after(build->if_set, "="))) &&
	       (!build->if_loads || mg_loaded_find(loaded, build->if_loads)) &&
	       (!build->if_imports || mg_elf_imports(elf, build->if_imports).count > 0) &&
	       (!build->unless_imports || mg_elf_imports(elf, build->unless_imports).count == 0);
}

/* PMIx 3 installs a libpmi and a libpmi2 of its own. */
static void inspect_own_pmi_library(struct mg_facts *facts, struct mg_pool *pool, const char *path)
{
	MG_ELF_FILE pmi = mg_elf_open(pool, path);

	facts->own_pmi_library = path;
	facts->pmi_library_absent = mg_starts(path, "/") && !mg_exists(path);
	facts->pmi_shim =
		mg_elf_imports(pmi, "PMIx_Init").count + mg_elf_exports(pmi, "PMIx_Init").count > 0;
}

/* Finds the library's own mpirun in a bin directory above it, by Debian's name or the usual one. */
static const char *own_launcher(struct mg_pool *pool, const struct mg_facts *facts)
{
	const char *debian = mg_path_in(
		pool, "bin", mg_or(mg_mpi_named(facts->family)->debian_launcher, "mpirun"));

	for (const char *dir = mg_dirname(pool, mg_or(facts->library, "/")); !mg_among(dir, "/ .");
	     dir = mg_dirname(pool, dir)) {
		if (mg_exists(mg_path_in(pool, dir, debian)))
			return mg_path_in(pool, dir, debian);
		if (mg_exists(mg_path_in(pool, dir, "bin/mpirun")))
			return mg_path_in(pool, dir, "bin/mpirun");
	}
	return NULL;
}

static void describe(struct mg_facts *facts, const struct mg_mpi *mpi,
		     const struct mg_signature *signature, const struct mg_elf *elf,
		     const struct mg_loaded *loaded, const struct mg_env *env)
{
	MG_ELF_FILE inner = mg_elf_open_in(loaded->image, env->pool,
					   mg_loaded_find(loaded, mpi->inner_library));
	const char *libpmix = mg_loaded_find(loaded, "libpmix.so*");
	const struct mg_build *build = mpi->builds;

	facts->family = mpi->name;
	facts->version = mg_or(version_of(env->pool, elf, signature),
			       mg_elf_symbol_text(inner, signature->version_symbol));
	while (build->speaks && !applies(build, facts, elf, loaded, env))
		build++;
	if (!loaded->image && !mg_among(mpi->own_protocol, build->rejects))
		facts->mpirun = own_launcher(env->pool, facts);
	facts->libfabric = mg_loaded_find(loaded, "libfabric.so*");
	facts->libucp = mg_loaded_find(loaded, "libucp.so*");
	facts->speaks = build->speaks;
	facts->rejects = build->rejects;
	facts->pmi_library = loaded->image ? NULL : build->pmi_library;
	facts->pmi2_settings = build->pmi2_settings;
	facts->pmi2_fault = build->pmi2_fault;
	inspect_own_pmi_library(facts, env->pool, mg_env_first(env, mpi->pmi_variable));
	facts->pmi_library_absent &= !loaded->image;
	if (build->has_components)
		mg_inspect_components(facts, loaded, env);
	else if (libpmix && mg_starts(build->speaks, "pmix"))
		mg_inspect_pmix_client(facts, loaded->image, env->pool, libpmix);
}

static const struct mg_signature *signature_in(const struct mg_mpi *mpi, const struct mg_elf *elf)
{
	for (size_t i = 0; i < MG_COUNT(mpi->signatures) && mpi->signatures[i].text; i++)
		if (mg_constants_find(mg_elf_constants(elf), mpi->signatures[i].text))
			return &mpi->signatures[i];
	return NULL;
}

bool mg_inspect_library(struct mg_facts *facts, const char *path, const struct mg_loaded *loaded,
			const struct mg_env *env)
{
	MG_ELF_FILE elf = mg_elf_open_in(loaded->image, env->pool, path);
	bool is_mpi = mg_elf_exports(elf, "PMPI_Init").count > 0;
	const struct mg_signature *signature = NULL;

	for (const struct mg_mpi *const *mpi = mg_mpis; is_mpi && *mpi && !signature; mpi++) {
		if (!(signature = signature_in(*mpi, elf)))
			continue;
		facts->library = mg_or(mg_image_realpath(loaded->image, env->pool, path), path);
		describe(facts, *mpi, signature, elf, loaded, env);
	}
	return signature != NULL;
}
