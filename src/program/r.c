// SPDX-License-Identifier: GPL-2.0-or-later
/* Follows an R program to Rmpi or pbdMPI, which call MPI_Init as they load. */
#include "mpiguard/resolve.h"

#define SOURCE_LIMIT ((size_t)1 << 20)
#define OWN_DIRS "lib/R/site-library lib/R/library lib64/R/library local/lib/R/site-library library"

/* Looks for an installed package's shared object in R's libraries, in R's own order. */
static void add_package(struct mg_chain *chain, const char *interpreter, const char *name)
{
	struct mg_pool *pool = chain->env.pool;
	const char *prefix = mg_dirname(
		pool, mg_dirname(pool, mg_or(mg_chain_realpath(chain, interpreter), interpreter)));
	struct mg_list dirs = mg_split(pool, mg_chain_variable(chain, "R_LIBS"), ":");
	struct mg_list users =
		mg_chain_glob(chain, mg_or(mg_chain_variable(chain, "HOME"), "/"), "R/*-library/*");
	struct mg_list own = mg_split(pool, OWN_DIRS, " ");

	mg_list_split(&dirs, mg_chain_variable(chain, "R_LIBS_USER"), ":");
	/* The user has a library for each release of R, and this release is not known. */
	if (users.count == 1)
		mg_list_add(&dirs, users.items[0]);
	chain->unsure |= users.count > 1;
	mg_list_split(&dirs, mg_chain_variable(chain, "R_LIBS_SITE"), ":");
	for (size_t i = 0; i < own.count; i++)
		mg_list_add(&dirs, mg_path_in(pool, prefix, own.items[i]));
	for (size_t i = 0; i < dirs.count && !chain->imports_mpi; i++) {
		const char *path = mg_format(pool, "%s/%s/libs/%s.so", dirs.items[i], name, name);

		if (mg_chain_has(chain, path)) {
			chain->imports_mpi = MG_CERTAIN;
			mg_list_add(&chain->modules, path);
			mg_chain_add_file(chain, path);
		}
	}
}

size_t mg_resolve_r(struct mg_chain *chain, const char *interpreter, const char *const *arguments)
{
	struct mg_pool *pool = chain->env.pool;
	struct mg_buffer source = { .pool = pool };
	const char *const *word = arguments;
	const char *file = NULL;
	const char *text;
	struct mg_list packages;

	for (; *word && !file && !mg_equal(*word, "--args"); word++) {
		if (mg_equal(*word, "-e") && word[1])
			mg_append(&source, "%s\n", *++word);
		else if (mg_starts(*word, "--file="))
			file = mg_after(*word, "=");
		else if (**word != '-' && source.length > 0)
			break;
		else if (**word != '-' && !mg_among(*word, "CMD BATCH"))
			file = *word;
	}
	mg_chain_add_file(chain, file);
	text = mg_or(mg_chain_read(chain, file, SOURCE_LIMIT), mg_buffer_text(&source));
	packages = mg_r_packages(pool, text);
	for (size_t i = 0; i < packages.count && !chain->imports_mpi; i++) {
		if (mg_among(packages.items[i], "Rmpi doMPI"))
			add_package(chain, interpreter, "Rmpi");
		else if (mg_among(packages.items[i], "pbdMPI pbdDMAT pbdBASE"))
			add_package(chain, interpreter, "pbdMPI");
	}
	/* A program that reads the rank from its environment may be a farm. */
	if (chain->imports_mpi && mg_names_rank(pool, text))
		chain->imports_mpi = MG_WEAK_EVIDENCE;
	return (size_t)(word - arguments) + !file;
}
