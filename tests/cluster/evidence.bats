#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A launch is changed only on evidence about its own command, and a task farm stays a farm.
# bats file_tags=main

load helpers
load differential
load programs

@test "a Python farm that never imports mpi4py runs each of its inputs" {
	echo 'import subprocess; subprocess.run(["hello-debian"], check=True)' >"$here/farm.py"
	same 'srun -Q -N2 python3 farm.py' 'rank 0 of 1 on n2'
	run login 'MPIGUARD_PMI=guess srun -N2 python3 farm.py'
	one_job 2
}

@test "Python without MPI needs nothing of Slurm's PMIx" {
	remove_libpmix n2
	same 'srun -Q -N2 python3 -c "print(1)"' 1
	has_line 1
}

@test "a Python driver can start MPICH's mpirun" {
	echo 'import os; os.system("mpiexec.hydra -launcher fork -n 1 hello-mpich")' >"$here/driver.py"
	same 'salloc -Q -N2 srun -N1 python3 driver.py' 'rank 0 of 1'
}

@test "mpi4py is found through -m, a module beside the script, and a package that requires it" {
	login 'mkdir -p site/dask_mpi site/dask_mpi-1.dist-info
		echo "Requires-Dist: mpi4py" >site/dask_mpi-1.dist-info/METADATA
		printf "def start():\n from mpi4py import MPI; return MPI.COMM_WORLD.size\n" >site/dask_mpi/__init__.py
		printf "import dask_mpi\r\nprint(\"size\", dask_mpi.start())\r\n" >dask.py
		echo "from mpi4py.MPI import COMM_WORLD as world" >comm.py
		echo "import comm; print(\"size\", comm.world.size)" >beside.py'
	run -0 login 'export PYTHONPATH=$PWD/site; for words in dask.py beside.py "-m mpi4py.futures beside.py"; do
		srun -N2 python3 $words; done'
	count 5 'size 2'
}

@test "a preloaded profiler does not make a shell an MPI program" {
	login 'echo "int PMPI_Init(void *, void *); int MPI_Init(void *a, void *b) { return PMPI_Init(a, b); }" |
		mpicc.mpich -shared -fPIC -o profiler.so -xc -'
	same 'LD_PRELOAD=$PWD/profiler.so srun -Q -N2 bash -c "for i in 1 2; do hello-mpich; done"' 'rank 0 of 1 on n2'
	run login 'LD_PRELOAD=$PWD/profiler.so srun -N2 hello-mpich'
	one_job 2
}

@test "a tool that only links MPI gets no type, and so needs no PMIx" {
	login 'echo "int puts(const char *); int main(void) { puts(\"ran\"); }" |
		mpicc.openmpi -Wl,--no-as-needed -o app -xc -'
	damage n2 'rm /usr/lib/*/slurm-wlm/mpi_pmix*'
	same 'srun -Q -N2 ./app' ran
}

@test "a type that the library is not known to reject stays, and pmi=off leaves any alone" {
	run login 'MPIGUARD_PMI=off SLURM_MPI_TYPE=pmi2 srun -N2 hello-debian'
	separate_runs 2
	silent
	reconfigure MpiDefault=cray_shasta
	run login 'srun -N2 --mpi-explain hello-mpich'
	says 'checked n[1-2]'
	never_says SLURM_MPI_TYPE
}

@test "a container named by pyxis's variable that cannot be read gets neither a type nor a gate" {
	same 'PYXIS_CONTAINER_IMAGE=x.sqsh salloc -Q -N2 sh -c "srun hello-mpich; srun printenv SLURM_STEP_ID"' 'rank 0 of 1'
	separate_runs 2
	has_line 1
}

@test "an audit library, a noisy preload and a line end in a path lose no check" {
	login 'echo "unsigned la_version(unsigned v) { return v; }" | gcc -shared -fPIC -o audit.so -xc -
		echo "#include <unistd.h>
		__attribute__((constructor)) static void f(void) { write(2, \"noise\", 5); }" | gcc -shared -fPIC -o noisy.so -xc -
		mkdir "a
b"; cp -L /usr/lib/*/libmpich.so.12 a?b; mpicc.mpich -o "$(echo a?b)/app" /src/contrib/lab/hello.c -Wl,-rpath,\$ORIGIN'
	for launch in 'LD_AUDIT=$PWD/audit.so srun -N2 hello-mpich' 'LD_PRELOAD=$PWD/noisy.so srun -N2 hello-mpich' 'srun -N2 ./a?b/app'; do
		run login "$launch"
		one_job 2
	done
}

@test "a library named by --mpi-library cannot have its audit library run" {
	login 'echo "#include <fcntl.h>
		unsigned la_version(unsigned v) { creat(\"$PWD/audited\", 0644); return v; }" | gcc -shared -fPIC -o audit.so -xc -
		mpicc.mpich -shared -fPIC -o lib.so /src/contrib/lab/hello.c -Wl,--audit=$PWD/audit.so'
	run login 'srun -N2 --mpi=pmi2 --mpi-library=lib.so sh -c true'
	[[ ! -e $here/audited ]]
	login 'LD_TRACE_LOADED_OBJECTS=1 ld.so ./lib.so'
	[[ -e $here/audited ]]
}

@test "a step's tasks are counted as srun counts them" {
	printf 'n1\nn2\n' >"$here/hosts"
	for launch in 'SLURM_HOSTFILE=hosts srun' 'srun --par all -N2' \
		"salloc -Q -N2 sh -c 'env -i PATH=\$PATH srun --jobid=\$SLURM_JOB_ID \$0'"; do
		run login "$launch hello-mpich"
		one_job 2
	done
	run login 'salloc -Q -N1 --exclusive srun -c1 hello-mpich'
	one_job 2 1
}

@test "a program with its MPI built in has Slurm's PMIx checked, if its user names that type" {
	remove_libpmix n2
	run login 'srun -N2 --mpi=pmix touch started'
	refused pmix-missing n2
}

@test "a program that is rebuilt with another MPI is checked again" {
	run job -N2 'cp /usr/local/bin/hello-mpich app; mpiexec.hydra ./app
		cp /usr/local/bin/hello-debian app; mpiexec.hydra ./app'
	count 2 ' of 2 on '
	says '[launcher-mismatch]' 'fix: use /usr/bin/mpirun.openmpi' 'MPIGUARD_CHECK=warn'
}

@test "an edited script and a rebuilt library are looked at again" {
	login 'mkdir sub; echo "int solve(int, char **); int main(int c, char **v) { return solve(c, v); }" >app.c'
	script build 'mpicc.$1 -shared -fPIC -Dmain=solve -o libsolver.so /src/contrib/lab/hello.c'
	run job -N2 'for text in pass "import mpi4py.MPI"; do echo "$text" >sub/x.py; srun --mpi-explain -D sub python3 x.py; done
		./build mpich; gcc -o app app.c $PWD/libsolver.so; srun ./app; ./build openmpi; srun ./app'
	count 1 SLURM_MPI_TYPE=pmix
	count 4 ' of 2 on '
}

@test "a repeated launch searches for no library, with or without MPI" {
	login 'echo "int main(void) { }" | gcc -o plain -xc - -Wl,--no-as-needed -lelf'
	script trace 'LD_LIBRARY_PATH=/no/such strace -f -e trace=%file srun "$2" 2>&1 | grep -c "/no/such/$1"'
	run job -N2 'for pair in "libelf ./plain" "libmpich hello-mpich"; do ./trace $pair; ./trace $pair; done | xargs'
	[[ $output =~ ^[1-9][0-9]*\ 0\ [1-9][0-9]*\ 0$ ]] || fail "it searched again"
}

@test "check does not pass what it could not look at" {
	script wrapper 'echo "$@" | xargs env'
	run -1 login 'mpiguard check ./wrapper hello-mpich'
	says 'nothing shows which MPI xargs will use'
	run -0 login 'mpiguard check python3'
	damage head 'rm /usr/lib/*/libmpi.so*'
	run -1 login 'mpiguard check python3'
	says '[library-missing]'
}
