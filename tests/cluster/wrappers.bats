#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The program behind scripts, tools, interpreters and libraries. Beside each stands a farm.
# bats file_tags=main

load helpers
load differential
load programs

select_gpu() {
	script select_gpu 'export CUDA_VISIBLE_DEVICES=$SLURM_LOCALID
exec "$@"'
}

@test "a binding script, and farms that pick an input, a folder or a count by the rank" {
	select_gpu
	joined 'srun -N2 ./select_gpu hello-debian'
	script bind 'case $SLURM_LOCALID in 0) cpu=0 ;; *) cpu=1 ;; esac; exec taskset -c $cpu "$@"'
	joined 'srun -N2 ./bind hello-mpich'
	script input 'exec "$@" in.$SLURM_PROCID'
	script local 'exec "$@" in.$SLURM_LOCALID'
	script folder 'cd run.$SLURM_PROCID; exec "$@"'
	script count 'for i in $(seq 0 $SLURM_PROCID); do "$@"; done'
	login 'mkdir run.0 run.1'
	for name in input local folder count; do farm "srun -Q -N2 ./$name hello-debian"; done
}

@test "wrappers as sites write them give one job, and are refused by default" {
	echo 'export OMP_NUM_THREADS=1' >"$here/env.sh"
	script messages 'echo "on $(hostname)"; date; mkdir -p out; "$@"; echo done; exit $?'
	script modules 'source ./env.sh; module load x 2>/dev/null; exec bash -lc "$*"'
	script profiled 'run=("$@"); if [ $SLURM_PROCID = 0 ]; then strace -o out.$SLURM_PROCID "${run[@]}"; else $@; fi'
	script daemon 'stop() { kill $pid; }; trap stop EXIT; for i in 0; do sleep 60 & pid=$!; done
case $SLURM_LOCALID in 0) export CUDA_VISIBLE_DEVICES=0 ;; *) exit 1 ;; esac; $*'
	script logged 'export LOCAL_RANK=$SLURM_LOCALID; "$@" | tee log.$SLURM_PROCID'
	script submitted 'exec $SLURM_SUBMIT_DIR/logged "$@"'
	printf '#!/bin/tcsh -f\nsetenv CUDA_VISIBLE_DEVICES $SLURM_LOCALID\nexec $argv:q\n' >"$here/in_tcsh"
	printf '#!/bin/zsh -f\nexport GPU=$SLURM_LOCALID\nexec "$@"\n' >"$here/in_zsh"
	chmod +x "$here"/in_{tcsh,zsh}
	each='for name in messages modules profiled daemon logged submitted in_zsh; do srun -N2 ./$name hello-mpich; done
		srun -N2 ./in_tcsh hello-debian'
	run -0 login "$each"
	silent
	count 8 'rank 1 of 2'
	defaults
	run job -N2 "$each"
	count 8 '[pmi-mismatch]'
	never_says 'rank 0 of'
}

@test "a program that a script finds by SLURM_SUBMIT_DIR is checked on the nodes" {
	script submitted 'exec $SLURM_SUBMIT_DIR/app'
	login 'cp /usr/local/bin/hello-mpich app'
	damage n2 'rm /usr/lib/*/libmpich.so*'
	run job -N2 -w n1,n2 'cd /tmp; srun $SLURM_SUBMIT_DIR/submitted'
	refused library-missing n2
}

@test "Python that imports mpi4py in a function or under try, and petsc4py, give one job" {
	printf 'def main():\n    from mpi4py import MPI\n    print("size", MPI.COMM_WORLD.size)\nmain()\n' >"$here/main.py"
	printf 'try:\n    from mpi4py import MPI\nexcept ImportError:\n    pass\nprint("size", MPI.COMM_WORLD.size)\n' >"$here/try.py"
	printf 'from petsc4py import PETSc\nprint("size", PETSc.COMM_WORLD.size)\n' >"$here/petsc.py"
	run -0 job -N2 'export PETSC_DIR=$(echo /usr/lib/petscdir/*/*-real); for name in main try petsc; do srun python3 $name.py; done'
	count 6 'size 2'
	same "srun -Q -N2 python3 main.py" 'size 1'
}

@test "a broken node behind a wrapper is named, under srun and under mpirun" {
	select_gpu
	damage n2 'rm /usr/lib/*/libmpich.so*'
	run login 'srun -N2 ./select_gpu hello-mpich'
	refused library-missing n2
	run login 'salloc -N2 mpiexec.hydra ./select_gpu hello-mpich'
	refused library-missing n2
	run login 'srun -w n1,n3 ./select_gpu hello-mpich'
	one_job 2
	if comparing; then
		stock
		hangs login 'srun -N2 --mpi=pmi2 ./select_gpu hello-mpich'
	fi
}

@test "sh -c, and a vendor's script that sets its library path" {
	joined 'srun -N2 bash -c hello-debian'
	farm 'srun -Q -N2 bash -c "hello-debian in.\$SLURM_PROCID"'
	farm 'srun -Q -N2 sh -c "hello-mpich; hello-mpich"'
	with_own_library
	login 'mkdir bin; mv app bin/solver'
	script solver 'export LD_LIBRARY_PATH=$(dirname $0)/lib:$LD_LIBRARY_PATH
exec $(dirname $0)/bin/solver "$@"'
	joined 'srun -N2 ./solver input'
}

@test "a script or a variable that changes within a job is read again" {
	script run 'exec $APP'
	chown 2000 "$here/run"
	run job -N2 'export APP=hello-debian; srun ./run; APP=hello-mpich srun ./run
		echo "#!/bin/sh
		exec \$APP \$SLURM_PROCID" >run; srun ./run'
	count 2 'rank 1 of 2'
	count 2 'rank 0 of 1'
}

# bats test_tags=long
@test "profilers and debuggers, nested in any order" {
	select_gpu
	script each 'for i in 1 2; do "$@"; done'
	for tool in 'perf stat -e task-clock -o /dev/null' 'valgrind -q --tool=none' 'gdb -q -batch -ex run --args' \
		'hwloc-bind core:0 --' 'strace -f -e trace=none -o /dev/null'; do
		joined "srun -N2 $tool hello-mpich"
		farm "srun -Q -N2 $tool /bin/bash ./each hello-mpich | grep -o 'rank.*'"
	done
	joined 'srun -N2 nice ./select_gpu hwloc-bind core:0 -- bash -c "exec env A=1 ./select_gpu hello-debian"'
}

@test "micromamba run, which closes the socket that MPICH needs" {
	need python mamba
	echo 'from mpi4py import MPI; import socket; w = MPI.COMM_WORLD
print("rank", w.rank, "of", w.size, "on", socket.gethostname())' >"$here/h.py"
	mamba='/opt/mpi/mamba/bin/micromamba run -p'
	joined "srun -N2 $mamba /opt/mpi/ompi4 hello-debian"
	farm "srun -Q -N2 $mamba /opt/mpi/ompi4 sh -c 'hello-debian \$SLURM_PROCID' 2>&1 | grep rank"
	unmark
	run login "srun -N2 $mamba /opt/mpi/python python h.py"
	refused pmi-cut-off 'n[1-2]'
	joined "$NO_UCX $mamba /opt/mpi/python srun -N2 python h.py"
}

# The wheels have a module for each family, and pick one by the libmpi in the venv.
@test "a venv with mpi4py's wheel layout and its own MPI" {
	login 'python3 -m venv --without-pip venv; site=$(echo venv/lib/python3*/site-packages)/mpi4py; mkdir $site
		echo "#include <mpi.h>
		int f(void) { return MPI_Init(0, 0); }" >m.c
		for mpi in mpich openmpi; do mpicc.$mpi -shared -fPIC -o $site/MPI.$mpi.so m.c; done'
	inspect='mpiguard inspect -- venv/bin/python -c "import mpi4py.MPI"'
	run login "$inspect"
	says 'MPI      unknown'
	run login "MPI4PY_MPIABI=openmpi $inspect"
	says 'MPI      Open MPI'
	run login "ln -s /usr/lib/*/libmpich.so.12 venv/lib/libmpi.so.12; $inspect"
	says 'MPI      MPICH'
}

@test "R with Rmpi" {
	printf '%s\n' 'suppressMessages(library(Rmpi))
cat("rank", mpi.comm.rank(0), "of", mpi.comm.size(0), "on", Sys.info()[["nodename"]], "\n"); mpi.quit()' >"$here/h.R"
	joined 'srun -N2 Rscript h.R'
	echo 'if (FALSE) library(Rmpi); system("hello-debian")' >"$here/farm.R"
	farm 'srun -Q -N2 Rscript farm.R'
}

# Each prints its place, having called only its library's own start-up function.
library_programs() {
	cat >"$here/petsc.c" <<-'END'
		#include <mpi.h>
		#include <stdio.h>
		#include <stdlib.h>
		int PetscInitialize(int *, char ***, const char *, const char *), PetscFinalize(void);
		int main(int c, char **v) { int r, n; PetscInitialize(&c, &v, 0, 0);
		MPI_Comm_rank(MPI_COMM_WORLD, &r); MPI_Comm_size(MPI_COMM_WORLD, &n);
		printf("rank %d of %d on %s\n", r, n, getenv("SLURMD_NODENAME")); return PetscFinalize(); }
	END
	login 'mpicc.openmpi -o petsc petsc.c /usr/lib/*/libpetsc_real.so.3.22
		echo "void shmem_init(void); int main(void) { shmem_init(); }" | oshcc -o shmem -xc -'
}

@test "PETSc, GROMACS and OpenSHMEM are refused under the wrong type or mpirun" {
	library_programs
	joined 'srun -N2 ./petsc'
	for program in ./petsc 'gmx_mpi mdrun' ./shmem; do
		run login "srun -N2 --mpi=pmi2 $program"
		refused pmi-mismatch 'n[1-2]'
	done
	run login 'salloc -N2 env LOADEDMODULES=gcc/13:mpi/mpich/4.2 mpiexec.hydra ./petsc'
	refused launcher-mismatch 'n[1-2]'
	says 'use /usr/bin/mpirun.openmpi' 'module unload mpi/mpich/4.2'
	if comparing; then
		stock
		run login 'salloc -N2 mpiexec.hydra ./petsc'
		separate_runs 2
	fi
}

@test "a serial tool on parallel HDF5 gets no type" {
	login 'echo "int H5open(void), puts(const char *); int main(void) { H5open(); puts(\"ran\"); }" |
		gcc -o tool -xc - -xnone /usr/lib/*/libhdf5_openmpi.so'
	damage n2 'rm /usr/lib/*/slurm-wlm/mpi_pmix*'
	same 'srun -Q -N2 ./tool' ran
}

@test "two MPIs in one process are named" {
	login 'echo "#include <mpi.h>
		int sum(void) { return MPI_Barrier(MPI_COMM_WORLD); }" | mpicc.openmpi -shared -fPIC -o libsum.so -xc -'
	mpi_program app mpicc.mpich 'int sum(void); if (c > 1) sum(); puts("ran")' '-L. -lsum -Wl,-rpath,$PWD'
	run login 'srun -N2 ./app call'
	failed
	says '[mpi-twice]' MPICH 'Open MPI 5'
	run -1 login 'mpiguard check ./app'
	says '[mpi-twice]'
	same "$SRUN -N2 ./app" ran
	if comparing; then
		stock
		run login "$SRUN -N2 ./app call"
		failed
		says 'Invalid communicator'
	fi
}

@test "a link that is repointed between two launches leads to the new program's type" {
	login 'mkdir a b; cp /usr/local/bin/hello-mpich a/app; cp /usr/local/bin/hello-debian b/app'
	script solver 'exec "$(readlink -f current/app)"'
	run job -N2 'for to in a b; do ln -sfn $to current; srun ./solver; srun -D current ./app; done'
	succeeded && silent
	count 4 'rank 1 of 2'
}

@test "inspect, check and --mpi-explain show the chain, or where it stopped" {
	select_gpu
	script input 'exec "$@" in.$SLURM_PROCID'
	for command in 'mpiguard inspect' 'mpiguard check' 'srun -N2 --mpi-explain'; do
		run -0 login "$command ./select_gpu nice hello-debian"
		says './select_gpu -> nice -> hello-debian'
		run login "$command ./input hello-debian"
		says 'input:2: it uses the rank'
	done
}
