// SPDX-License-Identifier: GPL-2.0-or-later
/* From a command to its program, through scripts, tools and images. */
#include "unit.h"

#include "mpiguard/probe.h"
#include "mpiguard/resolve.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const files[][2] = {
	{ "bin/app", "" },
	{ "bin/sh", "" },
	{ "bin/Rscript", "" },
	{ "bin/mpirun", "" },
	{ "gpu", "#!/bin/sh\nexport CUDA_VISIBLE_DEVICES=$SLURM_LOCALID\nexec \"$@\"\n" },
	{ "bind", "#!/usr/bin/env bash\nnumactl -N $SLURM_LOCALID \"$@\"\n" },
	{ "vendor", "#!/bin/sh\nexec $(dirname $0)/bin/app \"$@\"\n" },
	{ "local", "#!/bin/sh\nexec \"$@\" in.$SLURM_LOCALID\n" },
	{ "again", "#!/bin/sh\nexec $0\n" },
	{ "path.env", "PATH=/host\n" },
	{ "rank.env", "REPLICA=r$SLURM_PROCID\n" },
	{ "env/conda-meta", "" },
	{ "env/bin/app", "" },
	{ "image/bin/inside", "" },
	{ "image/.singularity.d/runscript", "#!/bin/sh\nexec inside \"$@\"\n" },
	{ "image/.singularity.d/env/90-environment.sh", "export PATH=/link:$PATH\n" },
};

static const struct {
	const char *line;
	const char *end; /* of the program's path, or NULL if the chain stops */
	enum mg_stop stop;
	size_t words_read;
} commands[] = {
	{ "./gpu app x", "bin/app", .words_read = 2 },
	{ "./vendor x y", "bin/app", .words_read = 1 },
	{ "nice ./bind ./gpu gdb -ex run --args app x", "bin/app", .words_read = 8 },
	{ "sh -ec app~x", "bin/app" },
	{ "perf record -g -o f -- valgrind --tool=none hwloc-bind core:0 --single -- app",
	  "bin/app" },
	{ "conda run -p env --live-stream app", "env/bin/app" },
	{ "apptainer exec --nv -B bin:/host image /host/app", "/host/app" },
	{ "singularity exec image inside", "/link/inside" },
	{ "apptainer run image x", "/link/inside", .words_read = 3 },
	{ "apptainer run image", "/link/inside" },
	{ "ch-run -c /bin image -- ./inside", "/bin/inside" },
	{ "./local app", .stop = MG_STOP_RANK },
	{ "sh -c app~$SLURM_PROCID", .stop = MG_STOP_RANK },
	{ "sh -c timeout~$SLURM_LOCALID~app", "bin/app" },
	{ "rocprofv3 --kernel-trace --output-format csv -- app", "bin/app" },
	{ "sh -c apptainer~exec~-B~bin:/$SLURM_PROCID~image~inside", .stop = MG_STOP_RANK },
	{ "apptainer exec --mount type=bind,src=bin,dst=/host image /host/app", "/host/app" },
	{ "apptainer exec -B bin:/host --env-file path.env image app", "/host/app" },
	{ "env APPTAINER_CONTAINLIBS=bin/app apptainer exec image /.singularity.d/libs/app",
	  "app" },
	{ "apptainer exec --env-file rank.env image inside", .stop = MG_STOP_VARIABLE },
	{ "ch-run --set-env=rank.env image -- /bin/inside", .stop = MG_STOP_VARIABLE },
	{ "gdb -ex run~in.$SLURM_PROCID app", .stop = MG_STOP_RANK },
	{ "apptainer exec --env IN=$SLURM_LOCALID image inside", .stop = MG_STOP_VARIABLE },
	{ "apptainer exec --env LOCAL_RANK=$SLURM_LOCALID image inside", "/link/inside" },
	{ "env -u PMIX_RANK app", .stop = MG_STOP_OPTION },
	{ "valgrind --log-file=%q{SLURM_PROCID} app", "bin/app" },
	{ "sh -c app~-t~$SLURM_CPUS_PER_TASK||exit~1", "bin/app" },
	{ "sh -c ${1:?usage} sh app", "bin/app" },
	{ "sh -c absent~x", .stop = MG_STOP_UNKNOWN_VALUE },
	{ "./gpu nice mpirun -n 4 app", .stop = MG_STOP_INTERPRETER },
	{ "sh -s", .stop = MG_STOP_OPTION },
	{ "./again", .stop = MG_STOP_LIMIT },
	{ "perf report app", .stop = MG_STOP_OPTION },
	{ "conda run -n absent app", .stop = MG_STOP_UNKNOWN_VALUE },
	{ "apptainer exec docker://debian app", .stop = MG_STOP_IMAGE },
	{ "apptainer exec --overlay x image inside", "/link/inside" },
	{ "apptainer run --app other image", .stop = MG_STOP_OPTION },
	{ "env APPTAINER_APP=other apptainer run image", .stop = MG_STOP_OPTION },
	{ "apptainer exec image app", .stop = MG_STOP_NOT_IN_IMAGE },
};

static struct mg_env enter_files(void)
{
	for (size_t i = 0; i < MG_COUNT(files); i++)
		ck_assert_int_eq(chmod(write_file(scratch_dir(), files[i][0], files[i][1]), 0700),
				 0);
	ck_assert_int_eq(chdir(scratch_dir()), 0);
	ck_assert_int_eq(symlink("/../bin", "image/link"), 0);
	return env_of("PATH=bin");
}

static enum mg_stop objection(struct mg_chain chain)
{
	return chain.stop ? chain.stop : chain.doubt;
}

START_TEST(a_chain_leads_to_the_program_or_says_why_not)
{
	struct mg_env env = enter_files();
	struct mg_chain chain = resolve(commands[_i].line, &env, (struct mg_setup){ 0 });

	ck_assert_int_eq(objection(chain), commands[_i].stop);
	if (commands[_i].end)
		ck_assert_msg(mg_ends(chain.path, commands[_i].end), "%s", chain.path);
	ck_assert(!chain.stop || chain.runs_others);
	if (commands[_i].words_read)
		ck_assert_uint_eq(chain.words_read, commands[_i].words_read);
}

/* As a definition file's %environment or a Dockerfile's ENV leaves them. */
static const struct {
	const char *text;
	enum mg_stop stop;
} image_settings[] = {
	{ "#!/bin/sh\nexport CUDA=\"${CUDA:-\"cuda>=12 brand=tesla,driver<471\"}\"\n",
	  MG_FOLLOWED },
	{ "export CUDA_VISIBLE_DEVICES=$SLURM_LOCALID\n", MG_FOLLOWED },
	{ "export TASK=$SLURM_PROCID\n", MG_STOP_VARIABLE },
	{ ". /opt/venv/bin/activate\n", MG_FOLLOWED },
	{ "fi\n", MG_STOP_SYNTAX },
};

START_TEST(an_images_environment_is_read_like_a_script)
{
	struct mg_env env = enter_files();

	write_file(scratch_dir(), "image/.singularity.d/env/91-environment.sh",
		   image_settings[_i].text);
	ck_assert_int_eq(objection(resolve("apptainer run image", &env, (struct mg_setup){ 0 })),
			 image_settings[_i].stop);
}

static const char *const cleanings[][2] = {
	{ "apptainer exec -e image inside", "-e" },
	{ "apptainer exec --cleanenv=false image inside" },
	{ "env APPTAINER_CONTAINALL=1 apptainer exec image inside", "APPTAINER_CONTAINALL" },
	{ "env APPTAINER_CONTAINALL=0 apptainer exec image inside" },
	{ "apptainer exec --compat --env PMI_FD=5 image inside" },
	{ "ch-run --unset-env=* image -- /bin/inside", "--unset-env='*'" },
	{ "ch-run --unset-env=A* image -- /bin/inside" },
};

START_TEST(an_option_that_drops_the_launchers_variables_is_noted)
{
	struct mg_env env = enter_files();
	struct mg_chain chain = resolve(cleanings[_i][0], &env, (struct mg_setup){ 0 });

	ck_assert_int_eq(chain.stop, MG_FOLLOWED);
	ck_assert_pstr_eq(chain.clean_option, cleanings[_i][1]);
}

START_TEST(an_images_links_and_libraries_never_lead_to_the_host)
{
	struct mg_env env = enter_files();
	struct mg_image *image = mg_image_open(&pool, "image");
	struct mg_loaded loaded;

	ck_assert_int_eq(symlink("/etc/passwd", "image/passwd") | symlink("loop", "image/loop"), 0);
	ck_assert_ptr_null(mg_image_read(image, &pool, "/passwd", 9, NULL));
	ck_assert_ptr_null(mg_image_realpath(image, &pool, "/loop"));
	MG_APPEND(&pool, &image->mounts, (struct mg_mount){ mg_own_path(&pool), "/program" });
	loaded = mg_loader_list(image, "/program", &env);
	ck_assert(!loaded.listed && loaded.paths.count == 0 && loaded.missing.count == 0);
	write_file(scratch_dir(), "image/bin/libc.so.6", "");
	mg_env_put(&env, "LD_LIBRARY_PATH=/link");
	loaded = mg_loader_list(image, "/program", &env);
	ck_assert_pstr_eq(mg_loaded_find(&loaded, "libc.*"), "/link/libc.so.6");
}

START_TEST(under_pyxis_the_hosts_library_path_holds_unless_the_image_sets_one)
{
	struct mg_env env = enter_files();
	struct mg_chain chain;

	mg_env_put(&env, "LD_LIBRARY_PATH=/host");
	write_file(scratch_dir(), "image/etc/environment", _i ? "LD_LIBRARY_PATH=/own" : "A=b");
	chain = resolve("inside", &env, (struct mg_setup){ .image = "image" });
	ck_assert_pstr_eq(mg_env_get(&chain.env, "LD_LIBRARY_PATH"), _i ? "/own" : "/host");
}

static const char *const interpreters_files[][2] = {
	{ "image/usr/bin/python3.9", "" },
	{ "image/usr/bin/Rscript", "" },
	{ "image/usr/lib/python3.9/site-packages/mpi4py/MPI.so", "" },
	{ "image/usr/library/Rmpi/libs/Rmpi.so", "" },
	{ "image/bin/tool", "#!/usr/bin/python3.9\nimport mpi4py.MPI" },
	{ "work/job.py", "import solver" },
	{ "work/solver.py", "from mpi4py import MPI" },
	{ "work/farm.py", "import os" },
	{ "user/.local/lib/python3.9/site-packages/mpi4py/MPI.so", "" },
};

/* The start of the module's path. The user has an mpi4py at home, which Python prefers. */
static const char *const in_images[][2] = {
	{ "ch-run -b work:/w -c /w image -- /usr/bin/python3.9 job.py", "/usr/lib/python" },
	{ "ch-run -b work:/w -c /w image -- /usr/bin/python3.9 farm.py" },
	{ "ch-run image -- /usr/bin/python3.9 work/job.py" },
	{ "ch-run image -- /bin/tool", "/usr/lib/python" },
	{ "apptainer exec -H user:/me image python3.9 work/job.py", "/me/.local" },
	{ "apptainer exec -H user:/me image python3.9 -us work/job.py", "/usr/lib/python" },
	{ "apptainer exec -H user:/me image python3.9 -Walways work/job.py", "/me/.local" },
	{ "apptainer exec -H user:/me --env PYTHONNOUSERSITE=1 image tool", "/usr/lib/python" },
	{ "apptainer exec -H user:/me --env PYTHONNOUSERSITE=0 image tool", "/me/.local" },
	{ "env PYTHONNOUSERSITE=1 apptainer exec -H user:/me image python3.9 -E work/job.py",
	  "/me/.local" },
	{ "apptainer exec -H user:/me --no-home image tool", "/usr/lib/python" },
	{ "apptainer exec -H user:/me --no-mount tmp,home image tool", "/usr/lib/python" },
	{ "apptainer exec -H user:/me --contain image tool", "/me/.local" },
	{ "apptainer exec --contain image python3.9 work/job.py" },
	{ "apptainer exec --contain -B work:/tmp image python3.9 /tmp/job.py", "/usr/lib/python" },
	{ "apptainer exec -B work:/tmp image python3.9 /tmp/job.py", "/usr/lib/python" },
	{ "apptainer exec image Rscript -e library(Rmpi)", "/usr/library/Rmpi" },
	{ "apptainer exec image Rscript -e library(stats)" },
};

START_TEST(an_interpreter_in_an_image_imports_what_it_sees_there)
{
	struct mg_env env = enter_files();
	struct mg_chain chain;

	for (size_t i = 0; i < MG_COUNT(interpreters_files); i++)
		write_file(scratch_dir(), interpreters_files[i][0], interpreters_files[i][1]);
	chain = resolve(in_images[_i][0], &env, (struct mg_setup){ 0 });
	ck_assert_int_eq(chain.stop, MG_FOLLOWED);
	ck_assert(!chain.imports_mpi == !in_images[_i][1]);
	ck_assert(!chain.imports_mpi || mg_starts(chain.modules.items[0], in_images[_i][1]));
}

/* In each, "current" leads to the directory of the program. */
static const char *const through_links[] = {
	"sh -c $(readlink~-f~current/app)",
	"sh -c $(cd~current&&pwd~-P)/app",
	"sh -c cd~current;./app",
	"conda run -p current/.. app",
	"apptainer exec -B current:/host image /host/app",
	"apptainer exec -B .:/host image /host/current/app",
};

START_TEST(a_result_is_kept_until_a_link_on_its_way_is_repointed)
{
	struct mg_env env = enter_files();
	struct mg_facts facts = { 0 };
	struct mg_chain chain;
	uint64_t stamp;

	ck_assert_int_eq(symlink("env/bin", "current") | symlink("bin", "next"), 0);
	chain = resolve(through_links[_i], &env, (struct mg_setup){ 0 });
	ck_assert_int_eq(chain.stop, MG_FOLLOWED);
	facts.sources = mg_join(&chain.sources, "\n");
	ck_assert_int_eq(chdir(scratch_dir()), 0);
	stamp = mg_sources_stamp(&env, &facts);
	write_file(scratch_dir(), "env/bin/output", "");
	ck_assert(mg_sources_stamp(&env, &facts) == stamp);
	ck_assert_int_eq(rename("next", "current"), 0);
	ck_assert(mg_sources_stamp(&env, &facts) != stamp);
}

START_TEST(a_sif_files_root_partition_is_found)
{
	char head[128 + 2 * 585] = { [32] = 'S', 'I', 'F', '_', 'M', 'A', 'G', 'I', 'C' };
	char *second = head + 128 + 585;

	head[88] = 2;
	head[96] = (char)128;
	memcpy(second, "\x04\x40\0\0\1", sizeof("\x04\x40\0\0\1"));
	second[18] = 0x10;
	second[201] = 1;
	second[205] = 2;
	ck_assert_uint_eq(mg_sif_offset(head, sizeof(head)), 0x1000);
	ck_assert_uint_eq(mg_sif_offset(head, sizeof(head) - 1), 0);
}

static const char *const r_sources[][2] = {
	{ "\xef\xbb\xbflibrary(a) # (\r\n\r\nsuppressMessages(require('b')); library(\"c\")",
	  "a b c" },
	{ "if (x) library(a)\nif (y)\n  library(b)\nf <- function() {\nlibrary(c)\n}\ns <- "
	  "'\nlibrary(d)'",
	  "" },
	{ "f <- \\(x) { g(); library(a) }\n`#` <- 'b; library(b)'\n  g(); library(\"c.d\")",
	  "c.d" },
};

START_TEST(only_packages_that_r_is_certain_to_load_count)
{
	struct mg_list names = mg_r_packages(&pool, r_sources[_i][0]);

	ck_assert_str_eq(mg_join(&names, " "), r_sources[_i][1]);
}

START_TEST(pbdmpi_is_found_in_r_libs)
{
	struct mg_env env = enter_files();

	write_file(scratch_dir(), "pbdMPI/libs/pbdMPI.so", "");
	mg_env_put(&env, "R_LIBS=.");
	ck_assert(
		resolve("Rscript -e library(pbdMPI) x", &env, (struct mg_setup){ 0 }).imports_mpi);
	ck_assert(!resolve("Rscript -e library(stats)", &env, (struct mg_setup){ 0 }).imports_mpi);
}

static const struct {
	const char *text;
	size_t programs; /* 0 for a farm */
} program_files[] = {
	{ "# 0 x %t\r\n\r\n0 a\r\n1-3\tb 'x %t' \\\n y\r\n", 2 },
	{ "0 a\n1 a\n", 1 },
	{ "0 a master\n* a worker\n", 2 },
	{ "* a in.%o\n" },
};

START_TEST(a_multi_prog_file_gives_its_programs_unless_it_is_a_farm)
{
	struct mg_env env = env_of("");
	struct mg_launch launch = mg_launch_new(MG_SRUN_TASKS, &env);

	mg_read_multi_prog_text(&launch, program_files[_i].text);
	ck_assert_uint_eq(launch.hidden == MG_SKIP_FARM ? 0 : launch.programs.count,
			  program_files[_i].programs);
}

static const char *const prologs[] = { "echo export A=$SLURM_PROCID",
				       "echo export IN=in.$SLURM_LOCALID",
				       "echo export CUDA_VISIBLE_DEVICES=$SLURM_LOCALID",
				       "echo print task $SLURM_PROCID on $(hostname)" };

START_TEST(a_task_prolog_may_use_the_rank_only_for_devices)
{
	struct mg_env env = enter_files();
	const char *path = write_file(scratch_dir(), "prolog",
				      mg_format(&pool, "#!/bin/sh\n%s\n", prologs[_i]));

	ck_assert_int_eq(objection(resolve("app", &env, (struct mg_setup){ .task_prolog = path })),
			 _i < 2 ? MG_STOP_VARIABLE : MG_FOLLOWED);
}

void add_chain_tests(TCase *tests)
{
	add_table_test(tests, a_chain_leads_to_the_program_or_says_why_not, commands);
	add_table_test(tests, a_result_is_kept_until_a_link_on_its_way_is_repointed, through_links);
	add_table_test(tests, an_images_environment_is_read_like_a_script, image_settings);
	add_table_test(tests, an_option_that_drops_the_launchers_variables_is_noted, cleanings);
	tcase_add_test(tests, an_images_links_and_libraries_never_lead_to_the_host);
	add_table_test(tests, an_interpreter_in_an_image_imports_what_it_sees_there, in_images);
	add_table_test(tests, only_packages_that_r_is_certain_to_load_count, r_sources);
	add_table_test(tests, a_task_prolog_may_use_the_rank_only_for_devices, prologs);
	tcase_add_test(tests, pbdmpi_is_found_in_r_libs);
	tcase_add_test(tests, a_sif_files_root_partition_is_found);
	tcase_add_loop_test(
		tests, under_pyxis_the_hosts_library_path_holds_unless_the_image_sets_one, 0, 2);
	add_table_test(tests, a_multi_prog_file_gives_its_programs_unless_it_is_a_farm,
		       program_files);
}
