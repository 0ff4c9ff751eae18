// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#include "mpiguard/resolve.h"

#include <sys/stat.h>
#include <unistd.h>

static const char *const sources[][2] = {
	{ "import a, b.c as d\nfrom e import (f,\n  g as h)", "a b.c e e.f e.g" },
	{ "\xef\xbb\xbfimport a\r\n\r\n# import b\r\nimport \\\r\n c # x", "a c" },
	{ "# x\rimport a\rif b:\r import c\rs = 'd\\\r\nimport e'", "a" },
	{ "from . import a; from ..b import c", ". .a ..b ..b.c" },
	{ "try:\n  import a\nexcept: import b; import c\nif x: import d\ndef f():\n\timport e",
	  "" },
	{ "'''\nimport a\n'''\nx = \"\"\"\\\"\"\"\nimport b\"\"\"\ny = ('#', [\nimport c])\nimport "
	  "d",
	  "d" },
	{ "x = 'import a; import b'; import c", "c" },
};

START_TEST(only_certain_imports_count)
{
	struct mg_list names = mg_python_imports(&pool, sources[_i][0]);

	ck_assert_str_eq(mg_join(&names, " "), sources[_i][1]);
}

static const char *const files[][2] = {
	{ "site/mpi4py/MPI.so", "" },
	{ "site/dask_mpi-1.dist-info/METADATA", "Name: x\r\nRequires-Dist: mpi4py (>=3)\r\n" },
	{ "site/dask-1.dist-info/METADATA",
	  "Requires-Dist: mpi4py; extra == 'mpi'\nRequires-Dist: mpi4py-fft\n" },
	{ "site/Egg-1.egg-info/requires.txt", "numpy\nmpi4py>=2\n" },
	{ "site/opt-1.egg-info/requires.txt", "numpy\n[mpi]\nmpi4py\n" },
	{ "job/direct.py", "#!./python3\nfrom mpi4py import MPI" },
	{ "job/beside.py", "import lib.solver" },
	{ "job/lib/__init__.py", "from . import comm" },
	{ "job/lib/comm.py", "import mpi4py" },
	{ "job/farm.py", "import os, farm, dask, opt\ndef f():\n    import mpi4py" },
	{ "python3", "" },
};

static const struct {
	const char *line;
	bool imports;
	size_t words_read;
} commands[] = {
	{ "./python3 job/direct.py x", true, 2 },
	{ "job/direct.py x", true, 1 },
	{ "nice ./python3 -uW error job/beside.py", true, 5 },
	{ "./python3 -m mpi4py.futures job/farm.py", true, 3 },
	{ "./python3 -mjob.direct", true, 2 },
	{ "./python3 -c import~dask_mpi", true, 3 },
	{ "./python3 -c import~egg", true, 3 },
	{ "./python3 job/farm.py job/direct.py", false, 2 },
	{ "./python3 -c print(1)", false, 3 },
	{ "./python3 -c", false, 3 },
	{ "./python3", false, 2 },
};

START_TEST(python_uses_mpi_only_if_its_imports_lead_there)
{
	struct mg_env env = env_of("PYTHONPATH=site");
	struct mg_chain chain;

	for (size_t i = 0; i < MG_COUNT(files); i++)
		ck_assert_int_eq(
			chmod(write_file(scratch_folder(), files[i][0], files[i][1]), 0700), 0);
	ck_assert_int_eq(chdir(scratch_folder()), 0);
	chain = mg_resolve(words(commands[_i].line), &env, (struct mg_setup){ 0 });
	ck_assert(chain.imports_mpi == commands[_i].imports);
	ck_assert_uint_eq(chain.modules.count, commands[_i].imports);
	ck_assert_uint_eq(chain.words_read, commands[_i].words_read);
	ck_assert_uint_eq(
		mg_resolve(words(commands[_i].line), &env, (struct mg_setup){ true }).modules.count,
		1);
}

static const char *const wrapped[][2] = {
	{ "env -u A B=1 nice -5 numactl -N0 --membind 1 ./a", "./a" },
	{ "taskset -c 0 timeout -k 1 5 /usr/bin/time -f %e ./a", "./a" },
	{ "env -i ./a", "env" },
	{ "./time ./a", "./time" },
	{ "nice -n", "nice" },
};

START_TEST(wrappers)
{
	struct mg_env env = env_of("");

	ck_assert_str_eq(*mg_unwrap(words(wrapped[_i][0]), &env), wrapped[_i][1]);
}

void add_resolve_tests(TCase *tests)
{
	add_table_test(tests, only_certain_imports_count, sources);
	add_table_test(tests, python_uses_mpi_only_if_its_imports_lead_there, commands);
	add_table_test(tests, wrappers, wrapped);
}
