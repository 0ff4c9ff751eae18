#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# One job, or several? By default, tasks that run separately on stock Slurm are never joined.
# bats file_tags=main

load helpers
load differential
load programs

# two_meanings SRUN-ARGUMENTS RESULT: refused by default, and --mpi=none then gives stock Slurm's result.
two_meanings() {
	defaults
	unmark
	run login "srun -Q -N2 $1"
	refused pmi-mismatch 'n[1-2]' && says '--mpi=none for separate runs' && never_says "$2" || return
	same "srun -Q -N2 --mpi=none $1" "$2"
}

@test "identical one-rank jobs are refused, and each way out in the message works" {
	defaults
	run login 'srun -N2 hello-mpich'
	refused pmi-mismatch 'n[1-2]'
	says 'use --mpi=pmi2 for one MPI job, or --mpi=none' 'SLURM_MPI_TYPE=pmi2 or SLURM_MPI_TYPE=none'
	run job -N2 'srun --mpi=pmi2 hello-mpich; SLURM_MPI_TYPE=pmi2 srun hello-mpich
		srun --mpi=none hello-mpich; SLURM_MPI_TYPE=none srun hello-mpich'
	silent
	count 2 'rank 1 of 2'
	count 4 'rank 0 of 1'
	run login 'srun -N2 --mpi-check=warn hello-debian'
	separate_runs 2
	warned pmi-mismatch
}

@test "one task, a request for help, and a build that aborts without a type are not refused" {
	need ompi4
	same 'srun -Q -n1 hello-mpich' 'rank 0 of 1'
	same 'srun -Q -N2 hello-mpich --help' 'rank 0 of 1 on n2'
	defaults
	run login 'srun -N2 hello-ompi4'
	one_job 2
}

@test "--mpi-pmi=auto joins, from srun, sbatch and salloc" {
	defaults
	for launch in 'srun -N2 --mpi-pmi=auto' 'salloc -Q -N2 --mpi-pmi=auto srun' 'MPIGUARD_PMI=auto srun -N2'; do
		run login "$launch hello-mpich"
		one_job 2
	done
	run job -N2 --mpi-pmi=auto 'srun hello-debian'
	one_job 2
}

@test "under mode=observe the launch runs as on stock Slurm, and report lists who would be refused" {
	defaults mode=observe
	run login 'srun -N2 hello-mpich'
	separate_runs 2
	poll 10 logged head would-refuse
	run root head 'mpiguard report /var/log/syslog'
	says alice hello-mpich pmi-mismatch
}

@test "a program that picks its own input by the rank is never merged" {
	printf 'variable i getenv SLURM_PROCID\nprint "replica $i"\n' >"$here/in"
	two_meanings 'lmp -log none -in in | grep replica; exit ${PIPESTATUS[0]}' 'replica 1'
	mpi_program sum mpicc.mpich 'int n; if (fscanf(fopen("/tmp/input", "r"), "%d", &n) != 1) return 1;
		MPI_Allreduce(MPI_IN_PLACE, &n, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); printf("sum %d\n", n)'
	for n in 1 2; do damage "n$n" "echo $n >/tmp/input"; done
	two_meanings ./sum 'sum 2'
}

@test "a Python script that reads the rank runs as on stock Slurm, and only pmi=auto joins it" {
	echo 'import os; from mpi4py import MPI; print("input", os.environ["SLURM_PROCID"], "size", MPI.COMM_WORLD.size)' >"$here/x.py"
	same "srun -Q -N2 python3 -B x.py | cat" 'input 1 size 1'
	run -0 login 'srun -N2 python3 x.py'
	says 'input 1 size 2'
}

@test "a rank that reaches the program through a variable is never joined" {
	script replica 'export REPLICA=$SLURM_LOCALID; exec "$@"'
	script device 'export REPLICA=$CUDA_VISIBLE_DEVICES; exec "$@"'
	script plain 'exec "$@"'
	echo 'export REPLICA=$SLURM_PROCID' >"$here/startup"
	farm 'srun -Q -N2 ./replica hello-mpich'
	farm 'srun -Q -N2 ./device hello-debian'
	farm 'BASH_ENV=$PWD/startup srun -Q -N2 ./plain hello-mpich'
}

@test "a script that only may run an MPI program is left alone by default" {
	script either 'if [ "$USE_MPI" = 1 ]; then hello-mpich; else echo input $SLURM_PROCID; fi'
	PMI='verify auto' same 'srun -Q -N2 ./either' 'input 1'
	run login 'USE_MPI=1 srun -N2 ./either'
	one_job 2
}

@test "different commands in one step are left alone by default" {
	printf '0 hello-mpich a\n1 hello-mpich b\n' >"$here/tasks"
	same "srun -Q -N2 --multi-prog tasks" 'rank 0 of 1 on n2'
	same "salloc -Q -N2 srun -Q -N1 hello-debian a : -N1 hello-debian b" 'rank 0 of 1 on n2'
	run login 'srun -N2 --multi-prog tasks'
	one_job 2
}

@test "Python that imports mpi4py and starts no MPI is a farm, and a crash ends only its own task" {
	printf '%s\n' 'import mpi4py, os' 'os.system("hello-debian in.$SLURM_PROCID")' >"$here/bare.py"
	farm "srun -Q -N2 python3 bare.py"
	login 'mkdir -p site/h5py site/h5py-3.dist-info; touch site/h5py/__init__.py
		echo "Requires-Dist: mpi4py" >site/h5py-3.dist-info/METADATA'
	for start in 'import h5py' 'import mpi4py; mpi4py.rc.initialize = False; from mpi4py import MPI'; do
		printf '%s\n' "$start" 'import os, socket, time' 'if socket.gethostname() == "n2": os.kill(os.getpid(), 11)' \
			'time.sleep(2); print("finished")' >"$here/farm.py"
		run login 'ulimit -c 0
			for type in "" --mpi=pmi2; do PYTHONPATH=site srun -w n1,n2 $type python3 farm.py & done; wait'
		count 2 finished
		never_says 'mpiguard: error'
	done
}

@test "Python and R that start MPI are refused by default, so a task that fails early hangs nothing" {
	printf '%s\n' 'import socket, sys' 'if socket.gethostname() == "n2": sys.exit(0)' 'from mpi4py import MPI' \
		'print("finished")' >"$here/early.py"
	two_meanings 'python3 early.py' finished
	echo 'suppressMessages(library(Rmpi)); writeLines("finished"); mpi.quit()' >"$here/x.R"
	two_meanings 'Rscript x.R' finished
}

@test "a script that supplies the MPI itself is refused by default, and warned of under pmi=auto" {
	login 'mkdir lib; cp -L /usr/lib/*/libmpich.so.12 lib'
	for node in head n1 n2; do damage "$node" 'rm /usr/lib/*/libmpich.so*'; done
	script load 'module() { export LD_LIBRARY_PATH=$PWD/lib; }; module load mpich; exec "$@"'
	two_meanings './load hello-mpich' 'rank 0 of 1'
	run login 'srun -N2 ./load hello-mpich'
	separate_runs 2
	warned pmi-mismatch
	run login 'srun -N2 --mpi=pmi2 ./load hello-mpich'
	one_job 2
}
