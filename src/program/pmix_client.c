// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/probe.h"

#include <string.h>

const char *mg_pmix_version(struct mg_pool *pool, const struct mg_elf *elf)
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

	MG_EACH_TEXT (path, *found) {
		const char *rest = mg_after(mg_basename(path), framework);

		if (rest && (mg_ends(rest, "_component") || mg_ends(rest, ".so")))
			mg_list_add(names, mg_before(pool, rest, "_."));
	}
}

/* Components are linked in from PMIx 5 on, and are files in a directory named pmix before that. */
static const char *components(const struct mg_image *image, struct mg_pool *pool,
			      const struct mg_elf *elf, const char *path, const char *framework)
{
	const char *dir = mg_dirname(pool, path);
	struct mg_list linked = mg_elf_exports(elf, "pmix_mca_* mca_psec_* mca_gds_*");
	struct mg_list files = mg_image_glob(
		image, pool, mg_starts(mg_basename(path), "mca_") ? mg_dirname(pool, dir) : dir,
		"pmix/*mca_*.so");
	struct mg_list names = { .pool = pool };

	add_names(&names, &linked, framework);
	add_names(&names, &files, framework);
	return mg_or(mg_join(&names, " "), NULL);
}

void mg_inspect_pmix_client(struct mg_facts *facts, const struct mg_image *image,
			    struct mg_pool *pool, const char *path)
{
	MG_ELF_FILE elf = mg_elf_open_in(image, pool, path);

	facts->client_path = mg_or(mg_image_realpath(image, pool, path), path);
	facts->client_version = mg_pmix_version(pool, elf);
	facts->client_psec = components(image, pool, elf, facts->client_path, "mca_psec_");
	facts->client_gds = components(image, pool, elf, facts->client_path, "mca_gds_");
}
