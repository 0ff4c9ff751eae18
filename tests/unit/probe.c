// SPDX-License-Identifier: GPL-2.0-or-later
/* Libraries with their strings and symbols stand in for the MPIs that the lab cannot have. */
#include "unit.h"

#include "mpiguard/probe.h"

static const char *link_with(const char *name, const char *source, const char *const *options)
{
	struct mg_env env = mg_env_of_process(&pool);
	const char *path = write_file(scratch_dir(), name, "");
	struct mg_child cc = { .envp = mg_env_array(&env) };
	struct mg_list argv = { .pool = &pool };

	mg_list_extend(&argv,
		       MG_WORDS(mg_which(&pool, "cc", mg_env_get(&env, "PATH")), "-shared", "-fPIC",
				"-o", path, write_file(scratch_dir(), "x.c", source)));
	mg_list_extend(&argv, options);
	cc.argv = mg_items(argv);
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
#define INTEL(version) INIT TEXT("a", "Intel(R) MPI Library " version " for Linux* OS")
#define MPICH(version) TEXT("a", "MPICH Version: %s") TEXT("MPII_Version_string", version)
#define OWN_CLIENT TEXT("b", "PMI_SPAWNED") TEXT("c", "MPIR_CVAR_PMI_VERSION")
#define CALLS(name) "int " name "(void); int call_" name "(void) { return " name "(); }"
#define PMIX INIT CALLS("PMIx_Init")
#define WITH_SLURM "ess_pmi schizo_orte schizo_slurm pmix_pmix3x"

static const struct {
	const char *source;
	const char *components;
	const char *result; /* ends with what it needs for, or has to fear from, a type */
	const char *env;
} libraries[] = {
	{ INIT TEXT("a", "MPICH Version: %s")
		  TEXT("b", "CRAY MPICH version 8.1.25.17 (ANL base 3.4)"),
	  "", "Cray MPICH 8.1.25.17|cray_shasta|" },
	{ INIT TEXT("a", "MPICH Version: %s") TEXT("b", "Intel(R) MPI Library 2019 Update 9"), "",
	  "Intel MPI 2019.9|pmi2|orte prte|libpmi2.so.0" },
	{ INTEL("2019 Update 10"), "", "Intel MPI 2019.10|pmi2|orte prte|libpmi2.so.0" },
	{ INTEL("2019 Update 7"), "", "Intel MPI 2019.7|pmi2|orte prte|libpmi2.so.0" },
	{ INTEL("2019 Update 7"), "", "Intel MPI 2019.7|pmi2|orte prte", "I_MPI_PMI=pmi1" },
	{ INTEL("2019 Update 6"), "", "Intel MPI 2019.6|pmi2|orte prte" },
	{ INTEL("2019 Update 1"), "", "Intel MPI 2019.1|pmi2|orte prte" },
	{ INTEL("2017"), "", "Intel MPI 2017|pmi2|orte prte" },
	{ INTEL("%s"), "", "Intel MPI|pmi2|orte prte" },
	{ INTEL("2021.17") TEXT("b", "SLURM_MPI_TYPE"), "",
	  "Intel MPI 2021.17|pmi2 pmix|none orte prte|I_MPI_PMI_VALUE_LENGTH_MAX=900" },
	{ PMIX MPICH("4.2.0"), "", "MPICH 4.2.0|pmix|none pmi2 hydra" },
	{ PMIX MPICH("5.0.1") TEXT("b", "PMI_FD pmi_version_auto"), "",
	  "MPICH 5.0.1|pmix|none pmi2 hydra" },
	{ PMIX MPICH("4.3.0") OWN_CLIENT, "", "MPICH 4.3.0|pmi2|none" },
	{ PMIX MPICH("4.3.0") OWN_CLIENT, "", "MPICH 4.3.0|pmix|none", "MPIR_CVAR_PMI_VERSION=x" },
	{ PMIX MPICH("5.0.1") OWN_CLIENT TEXT("d", "pmi_version_auto"), "",
	  "MPICH 5.0.1|pmix pmi2|none" },
	{ PMIX MPICH("4.3.0") CALLS("PMI2_Init"), "", "MPICH 4.3.0|pmi2|" },
	{ INIT MPICH("5.0.1") TEXT("b", "ch4:ucx ofi"), "",
	  "MPICH 5.0.1|pmi2|none pmix orte prte|can hang" },
	{ INIT MPICH("5.0.1") TEXT("b", "ch4:ucx ofi"), "", "MPICH 5.0.1|pmi2|none pmix orte prte",
	  "MPIR_CVAR_CH4_NETMOD=ofi" },
	{ INIT MPICH("5.0.1") TEXT("b", "ch4:ofi ucx"), "",
	  "MPICH 5.0.1|pmi2|none pmix orte prte" },
	{ INIT MPICH("4.3.0") TEXT("b", "ch4:ucx"), "", "MPICH 4.3.0|pmi2|none pmix orte prte" },
	{ INIT TEXT("a", "MVAPICH2 Version      :\\t%s") TEXT("MPIR_Version_string", "2.3.7"), "",
	  "MVAPICH 2.3.7|pmi2|none pmix orte prte" },
	{ "int PMI_Init(void); int PMPI_Init(void) { return PMI_Init(); }" TEXT(
		  "a", "MPICH Version: %s"),
	  "", "MPICH|none pmi2 pmix|" },
	{ OPEN_MPI("6.0.0"), "", "Open MPI 6.0.0|pmix|none pmi2 hydra" },
	{ OPEN_MPI("3.1.6"), "ess_pmi pmix_pmix2x pmix_s2", "Open MPI 3.1.6|pmix pmi2|none prte" },
	{ OPEN_MPI("5.0.9amzn1"), "", "Open MPI 5.0.9amzn1|pmix|none pmi2 hydra" },
	{ OPEN_MPI("4.1.7amzn1"), WITH_SLURM,
	  "Open MPI 4.1.7amzn1|pmix|none pmi2 hydra prte|aborts" },
	{ OPEN_MPI("4.1.6"), "ess_pmi schizo_orte pmix_pmix3x",
	  "Open MPI 4.1.6||none pmi2 hydra prte" },
	{ OPEN_MPI("4.1.6"), WITH_SLURM " pmix_s1", "Open MPI 4.1.6|pmix none pmi2| prte" },
	{ OPEN_MPI("4.1.6"), WITH_SLURM, "Open MPI 4.1.6|pmix|none pmi2 hydra prte",
	  "OMPI_MCA_ess=singleton" },
	{ OPEN_MPI("4.1.6"), WITH_SLURM, "Open MPI 4.1.6|pmix|none pmi2 hydra prte",
	  "OMPI_MCA_schizo=^slurm" },
	{ OPEN_MPI("4.1.6"), WITH_SLURM, "Open MPI 4.1.6|pmix|prte", "OPAL_LIBDIR=/elsewhere" },
	{ OPEN_MPI("2.1.6"), "ess_pmi pmix_pmix112", "Open MPI 2.1.6|pmix|none pmi2 hydra prte" },
	{ OPEN_MPI("1.10.7"), "ess_pmi", "Open MPI 1.10.7|pmi2|prte" },
	{ OPEN_MPI("4.1.6"), "", "Open MPI 4.1.6|pmix|prte" },
	{ TEXT("a", "Open MPI v%d"), "", "an unknown MPI||" },
};

START_TEST(identifying_a_library)
{
	const char *path = compile("libmpi.so", libraries[_i].source);
	struct mg_loaded loaded = mg_loader_parse(&pool, mg_after(libraries[_i].source, "PMIx_Init")
								 ? "\t/absent/libpmix.so.2 (0x1)\n"
								 : "");
	struct mg_env env = env_of(mg_or(libraries[_i].env, ""));
	struct mg_list found = { .pool = &pool };
	struct mg_facts facts = { 0 };

	for (const char *const *name = words(libraries[_i].components); *name; name++)
		compile(mg_format(&pool, "openmpi/mca_%s.so", *name), "int x;");
	mg_inspect_library(&facts, path, &loaded, &env);
	mg_list_extend(&found, MG_WORDS(mg_facts_mpi(&pool, &facts), mg_or(facts.speaks, ""),
					mg_or(facts.rejects, "")));
	mg_list_split(&found, facts.pmi_library, "");
	mg_list_split(&found, facts.pmi2_settings, "");
	mg_list_split(&found, facts.pmi2_fault ? "can hang" : NULL, "");
	mg_list_split(&found, facts.needs_type ? "aborts" : NULL, "");
	mg_list_split(&found, facts.incomplete, "");
	ck_assert_str_eq(mg_join(&found, "|"), libraries[_i].result);
}

START_TEST(slurm_support_may_be_built_into_open_mpi)
{
	const char *path = compile("libmpi.so", OPEN_MPI("4.1.6"));
	const char *runtime = compile("libopen-rte.so.40", _i ? "int mca_schizo_slurm_component;"
							      : "int mca_schizo_orte_component;");
	struct mg_loaded loaded = mg_loader_parse(&pool, mg_format(&pool, "\t%s (0x1)\n", runtime));
	struct mg_env env = env_of("");
	struct mg_facts facts = { 0 };

	mg_inspect_library(&facts, path, &loaded, &env);
	ck_assert_int_eq(facts.needs_type, _i);
}

static const struct {
	const char *source;
	bool starts;
} calls[] = {
	{ CALLS("PMPI_Init"), true },
	{ CALLS("PMPI_Init_thread"), true },
	{ CALLS("pmpi_init_"), true },
	{ CALLS("mpi_session_init_"), true },
	{ CALLS("mpi_session_init_f08_"), true },
	{ CALLS("PMPI_Initialized") CALLS("mpi_initialized_") CALLS("pmpi_initialized_"), false },
};

START_TEST(a_program_starts_mpi_by_any_name_of_the_call)
{
	const char *path = compile("libcaller.so", calls[_i].source);
	struct mg_loaded loaded = mg_loader_parse(&pool, "");
	MG_ELF_FILE program = mg_elf_open(&pool, path);
	struct mg_facts facts = { 0 };

	mg_inspect_entry(&facts, program, &loaded, NULL);
	ck_assert_int_eq(facts.calls_init, calls[_i].starts);
	ck_assert_int_eq(mg_may_start_mpi(program), calls[_i].starts);
}

START_TEST(a_profilers_library_is_no_evidence_that_mpi_is_started)
{
	const char *path = compile("libtool.so", _i ? CALLS("MPI_Init") : CALLS("PMPI_Init"));
	struct mg_loaded loaded = mg_loader_parse(&pool, mg_format(&pool, "\t%s (0x1)\n", path));
	struct mg_facts facts = { 0 };

	mg_inspect_entry(&facts, NULL, &loaded, NULL);
	ck_assert_int_eq(facts.may_call_init, _i);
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
	const char *dir =
		mg_dirname(&pool, compile("mpi_pmix.so", TEXT("a", "libpmix.so.2") USES_LIBC));
	const char *lib = mg_dirname(&pool, write_file(dir, "lib/libpmix.so.2", "damaged"));
	struct mg_facts facts = { 0 };

	mg_inspect_slurm_pmix(&facts, &pool, dir, "pmix", lib);
	ck_assert_int_eq(facts.pmix, MG_BAD);
	compile("lib/libpmix.so.2", TEXT("a", "OpenPMIx 4.2.9 (x)"));
	mg_inspect_slurm_pmix(&facts, &pool, dir, "pmix", lib);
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
	tcase_add_loop_test(tests, slurm_support_may_be_built_into_open_mpi, 0, 2);
	add_table_test(tests, a_program_starts_mpi_by_any_name_of_the_call, calls);
	tcase_add_loop_test(tests, a_profilers_library_is_no_evidence_that_mpi_is_started, 0, 2);
	tcase_add_test(tests, libpmix_opened_by_name_is_sought_in_slurmds_path);
	tcase_add_test(tests, reading_the_loader);
}
