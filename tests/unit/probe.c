// SPDX-License-Identifier: GPL-2.0-or-later
/* Libraries with their strings and symbols stand in for the MPIs that the lab cannot have. */
#include "unit.h"

#include "mpiguard/probe.h"

static const char *link_with(const char *name, const char *source, const char *const *options)
{
	struct mg_env env = mg_env_of_process(&pool);
	const char *path = write_file(scratch_folder(), name, "");
	struct mg_child cc = { .envp = mg_env_array(&env) };
	struct mg_list argv = { .pool = &pool };

	mg_list_extend(&argv,
		       MG_WORDS(mg_which(&pool, "cc", mg_env_get(&env, "PATH")), "-shared", "-fPIC",
				"-o", path, write_file(scratch_folder(), "x.c", source)));
	mg_list_extend(&argv, options);
	cc.argv = mg_list_array(&argv);
	ck_assert_msg(mg_child_run(&pool, &cc, mg_now() + 100), "%s", mg_buffer_text(&cc.output));
	return path;
}

static const char *compile(const char *name, const char *source)
{
	return link_with(name, source, words(""));
}

#define INIT "int PMPI_Init(void) { return 0; }"
#define USES_LIBC "int puts(const char *); int f(void) { return puts(a); }"
#define TEXT(name, text) "const char " name "[] = \"" text "\";"
#define OPEN_MPI(version) INIT TEXT("a", "Open MPI v%d") TEXT("ompi_version_string", version)

static const struct {
	const char *source;
	const char *components;
	const char *result;
} libraries[] = {
	{ INIT TEXT("a", "MPICH Version: %s")
		  TEXT("b", "CRAY MPICH version 8.1.25.17 (ANL base 3.4)"),
	  "", "Cray MPICH 8.1.25.17|cray_shasta|" },
	{ INIT TEXT("a", "MPICH Version: %s") TEXT("b", "Intel(R) MPI Library 2019 Update 9"), "",
	  "Intel MPI 2019|pmi2|orte prte" },
	{ INIT TEXT("a", "MVAPICH2 Version      :\\t%s") TEXT("MPIR_Version_string", "2.3.7"), "",
	  "MVAPICH 2.3.7|pmi2|none pmix orte prte" },
	{ "int PMI_Init(void); int PMPI_Init(void) { return PMI_Init(); }" TEXT(
		  "a", "MPICH Version: %s"),
	  "", "MPICH|none pmi2 pmix|" },
	{ OPEN_MPI("6.0.0"), "", "Open MPI 6.0.0|pmix|none pmi2 hydra" },
	{ OPEN_MPI("3.1.6"), "ess_pmi pmix_pmix2x pmix_s2",
	  "Open MPI 3.1.6|pmix pmi2|none hydra prte" },
	{ OPEN_MPI("4.1.6"), "", "Open MPI 4.1.6|pmix|prte" },
	{ TEXT("a", "Open MPI v%d"), "", "an unknown MPI||" },
};

START_TEST(identifying_a_library)
{
	const char *path = compile("libmpi.so", libraries[_i].source);
	struct mg_loaded loaded = mg_loader_parse(&pool, "");
	struct mg_env env = env_of("");
	struct mg_facts facts = { 0 };

	for (const char *const *name = words(libraries[_i].components); *name; name++)
		compile(mg_format(&pool, "openmpi/mca_%s.so", *name), "int x;");
	mg_inspect_library(&facts, path, &loaded, &env);
	ck_assert_str_eq(mg_format(&pool, "%s|%s|%s", mg_facts_mpi(&pool, &facts),
				   mg_or(facts.speaks, ""), mg_or(facts.rejects, "")),
			 libraries[_i].result);
}

START_TEST(a_component_may_need_a_library_that_the_process_already_has)
{
	const char *path = compile("libmpi.so", OPEN_MPI("4.1.6"));
	const char *extra = compile("elsewhere/libextra.so", "int x;");
	struct mg_loaded loaded =
		mg_loader_parse(&pool, _i ? mg_format(&pool, "\t%s (0x1)\n", extra) : "");
	struct mg_env env = env_of("");
	struct mg_facts facts = { 0 };

	compile("openmpi/mca_ess_pmi.so", "int x;");
	link_with("openmpi/mca_pmix_ext3x.so", "extern int x; int f(void) { return x; }",
		  words(mg_format(&pool, "-L%s -lextra", mg_dirname(&pool, extra))));
	mg_inspect_library(&facts, path, &loaded, &env);
	ck_assert_pstr_eq(facts.component_lacks, _i ? NULL : "libextra");
}

START_TEST(libpmix_opened_by_name_is_sought_in_slurmds_path)
{
	const char *folder =
		mg_dirname(&pool, compile("mpi_pmix.so", TEXT("a", "libpmix.so.2") USES_LIBC));
	const char *lib = mg_dirname(&pool, write_file(folder, "lib/libpmix.so.2", "damaged"));
	struct mg_facts facts = { 0 };

	mg_inspect_slurm_pmix(&facts, &pool, folder, "pmix", lib);
	ck_assert_int_eq(facts.pmix, MG_BAD);
	compile("lib/libpmix.so.2", TEXT("a", "OpenPMIx 4.2.9 (x)"));
	mg_inspect_slurm_pmix(&facts, &pool, folder, "pmix", lib);
	ck_assert_int_eq(facts.pmix, MG_GOOD);
	ck_assert_pstr_eq(facts.pmix_version, "4.2.9");
}

START_TEST(reading_the_loader)
{
	struct mg_loaded loaded = mg_loader_parse(
		&pool, "./a: /l/libc.so.6: version `GLIBC_9' not found (required by ./a)\n"
		       "./a: /l/libc.so.6: weak version `W' not found (required by ./a)\n"
		       "\tlinux-vdso.so.1 (0x1)\n\tlibx.so => /my (old) lib/libx.so "
		       "(0x2)\n\tlibz.so => /a\nb/libz.so (0x4)\n"
		       "\tliby.so => not found\n\tliby.so => not found\n\t/lib/ld.so (0x3)\n");

	ck_assert_str_eq(mg_join(&loaded.paths, "|"),
			 "/my (old) lib/libx.so|/a\nb/libz.so|/lib/ld.so");
	ck_assert_str_eq(mg_join(&loaded.missing, "|"), "version GLIBC_9 of /l/libc.so.6|liby.so");
	ck_assert_str_eq(mg_join(&loaded.lacks, "|"), "libc|liby");
}

void add_probe_tests(TCase *tests)
{
	add_table_test(tests, identifying_a_library, libraries);
	tcase_add_loop_test(tests, a_component_may_need_a_library_that_the_process_already_has, 0,
			    2);
	tcase_add_test(tests, libpmix_opened_by_name_is_sought_in_slurmds_path);
	tcase_add_test(tests, reading_the_loader);
}
