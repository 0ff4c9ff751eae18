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
	struct mg_list names = mg_python_imports(&pool, sources[_i][0], false);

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
	{ "job/lib/comm.py", "import mpi4py.MPI" },
	{ "job/farm.py", "import os, farm, dask, opt, h5py, mpi4py" },
	{ "site/h5py-3.dist-info/METADATA", "Requires-Dist: mpi4py\n" },
	{ "site/petsc4py/lib/real/PETSc.so", "" },
	{ "site/_gpaw.so", "" },
	{ "python3", "" },
};

static const struct {
	const char *line;
	enum mg_evidence imports;
	size_t words_read;
} commands[] = {
	{ "./python3 job/direct.py x", MG_CERTAIN, 2 },
	{ "job/direct.py x", MG_CERTAIN, 1 },
	{ "./python3 -m mpi4py.futures job/farm.py", MG_CERTAIN, 3 },
	{ "./python3 -mjob.direct", MG_CERTAIN, 2 },
	{ "./python3 -c from~petsc4py~import~PETSc", MG_CERTAIN, 3 },
	{ "nice ./python3 -uW error job/beside.py", MG_WEAK_EVIDENCE, 5 },
	{ "./python3 -c import~dask_mpi", MG_WEAK_EVIDENCE, 3 },
	{ "./python3 -c import~egg", MG_WEAK_EVIDENCE, 3 },
	{ "./python3 -c from~gpaw~import~GPAW", MG_WEAK_EVIDENCE, 3 },
	{ "./python3 -c try:~import~mpi4py.MPI", MG_WEAK_EVIDENCE, 3 },
	{ "./python3 -c def~f():\n~import~mpi4py.MPI", MG_WEAK_EVIDENCE, 3 },
	{ "./python3 -c import~mpi4py.MPI;f('SLURM_PROCID')", MG_WEAK_EVIDENCE, 3 },
	{ "./python3 -c rc.initialize=False;import~mpi4py.MPI;MPI.Init()", MG_WEAK_EVIDENCE, 3 },
	{ "./python3 -c rc.initialize=False;import~mpi4py.MPI", MG_NO_EVIDENCE, 3 },
	{ "env MPI4PY_RC_INITIALIZE=0 ./python3 job/direct.py", MG_NO_EVIDENCE, 4 },
	{ "./python3 -c import~egg;f('SLURM_PROCID')", MG_NO_EVIDENCE, 3 },
	{ "./python3 job/farm.py job/direct.py", MG_NO_EVIDENCE, 2 },
	{ "./python3 -c print(1)", MG_NO_EVIDENCE, 3 },
	{ "./python3 -c", MG_NO_EVIDENCE, 3 },
	{ "./python3", MG_NO_EVIDENCE, 2 },
};

START_TEST(python_uses_mpi_only_if_its_imports_lead_there)
{
	struct mg_env env = env_of("PYTHONPATH=site");
	struct mg_chain chain;

	for (size_t i = 0; i < MG_COUNT(files); i++)
		ck_assert_int_eq(chmod(write_file(scratch_dir(), files[i][0], files[i][1]), 0700),
				 0);
	ck_assert_int_eq(chdir(scratch_dir()), 0);
	chain = resolve(commands[_i].line, &env, (struct mg_setup){ 0 });
	ck_assert_int_eq(chain.imports_mpi, commands[_i].imports);
	ck_assert(!chain.imports_mpi || chain.modules.count == 1);
	ck_assert_uint_eq(chain.words_read, commands[_i].words_read);
	ck_assert_uint_eq(
		resolve(commands[_i].line, &env, (struct mg_setup){ .guess = true }).modules.count,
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
