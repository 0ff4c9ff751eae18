#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What the gate cannot be sure of is held, and a rank that dies at start-up ends the step.
# bats file_tags=portable

load helpers
load programs

# bats test_tags=long
@test "a library that lacks a symbol on one node ends the step, where a named type hangs" {
	login 'echo "void extra(void) { }" | gcc -shared -fPIC -o libextra.so -xc -
		sed "s/MPI_Init(/void extra(void); extra(); &/" /src/contrib/lab/hello.c |
			mpicc.mpich -o app -xc - -L. -lextra'
	for node in head n1 n3; do damage "$node" 'cp libextra.so /usr/lib'; done
	damage n2 'gcc -shared -o /usr/lib/libextra.so -xc /dev/null'
	run job -N3 'srun ./app; echo "status=$?"; srun -I20 hostname; false'
	ended n2 'exited with 127'
	says 'undefined symbol: extra'
	has_line n3
	[[ $(login 'srun --version') == *' 22.'* ]] || has_line status=127
	stock
	hangs login 'srun -N3 --mpi=pmi2 ./app'
}

@test "a crash at start-up ends a script's step if the user named its type" {
	script app '[[ $SLURM_PROCID != 1 ]] || kill -SEGV $$; exec hello-mpich'
	run login 'srun -N2 --mpi=pmi2 ./app'
	ended n2 'died (Segmentation fault)'
}

@test "a task farm outlives a task that fails, whatever the default type" {
	script farm '[[ $SLURM_PROCID != 1 ]] || exit 127; sleep 2; echo finished'
	run -0 login 'salloc -Q -N2 bash -c "export SLURM_OVERLAP=1; srun ./farm & SLURM_MPI_TYPE=pmi2 srun ./farm &
		srun --mpi=pmi2 -K0 ./farm; wait"'
	count 3 finished
	silent
}

@test "a rank that fails after MPI_Finalize does not end the others" {
	login 'sed "s/return 0;/if (rank) return 3; sleep(2); return !puts(\"finished\");/" \
		/src/contrib/lab/hello.c | mpicc.mpich -o app -xc -'
	run -3 login 'srun -N2 ./app'
	has_line finished
	silent
}

@test "a fault that all nodes share is held, and shown each time that the step fails" {
	with_own_library
	run job -N2 'srun ./app; echo status=$?; srun --mpi-explain ./app; true'
	count 2 'error: n[1-2]: '
	says 'cannot load libextra.so [library-missing]' 'failed at start-up' 'a moment ago'
	has_line status=127
	never_says rank-died
}

@test "check=strict refuses it, and a node whose helper fails" {
	with_own_library
	run login 'srun -N2 --mpi-check=strict ./app'
	refused library-missing 'n[1-2]'
	never_says 'error while loading'
	run login 'srun -N2 --mpi-check=strict hello-mpich'
	one_job 2
	helper_is n2 'exit 1'
	run login 'srun -N2 --mpi-check=strict hello-mpich'
	failed
	says 'error: n2: not checked' 'no rank was started'
}

@test "with a TaskProlog, a fault on one node is held and then ends the step" {
	script prolog true
	reconfigure "TaskProlog=$HERE/prolog"
	damage n2 'rm /usr/lib/*/libmpich.so*'
	run ! login 'srun -N3 hello-mpich'
	ended n2 'exited with 127'
	says 'error: n2: /usr/local/bin/hello-mpich cannot load libmpich.so.12'
	run job -N3 'mpiexec.hydra hello-mpich &>log & until grep -qs "error while loading" log; do sleep 0.1; done; cat log'
	warned library-missing
}

@test "check=local takes no step, still refuses a wrong type, and ends a stuck step" {
	plugin check=local
	run job -N2 'srun hello-mpich; srun -N1 -n1 printenv SLURM_STEP_ID'
	one_job 2
	has_line 1
	unmark
	run login 'srun -N2 --mpi=pmi2 hello-debian'
	failed
	says 'error: head: hello-debian uses Open MPI'
	damage n2 'rm /usr/lib/*/libmpich.so*'
	run ! login 'srun -N3 hello-mpich'
	ended n2 'exited with 127'
}

# bats test_tags=main
@test "Python that imports mpi4py does not hang on a node without libmpi" {
	echo 'from mpi4py import MPI' >"$here/h.py"
	damage n2 'rm -f /usr/lib/*/libmpi.so* /usr/lib/*/openmpi/lib/libmpi.so*'
	run login 'srun -N2 python3 h.py'
	refused library-missing n2
	second_plugin
	run login 'srun -N2 python3 h.py'
	ended n2 'exited with 1'
	says '[library-missing]'
}

@test "the fix names the export mode that a job inherited, and the library that is missing" {
	with_own_library
	run job -N2 --export=NONE "export PATH=$PATH_ON_NODES LD_LIBRARY_PATH=\$PWD/lib; srun ./app; true"
	says 'fix: give srun --export=ALL' 'enclosing job'
	damage n1 'cp lib/libextra.so /usr/lib'
	run login 'srun -N2 ./app'
	refused library-missing n2
	says 'found on n1: all that '
	never_says libmpich
}
