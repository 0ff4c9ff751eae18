#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# No false refusals: kinds of jobs, steps, programs and sites.
# bats file_tags=portable

load helpers
load differential
load programs

@test "same: a job array" {
	same "sbatch -Q -a 1-2 -N2 -o out.%a --wrap '$SRUN hello-mpich'
		while [[ \$(squeue -h) ]]; do sleep 0.1; done; cat out.* | cut -d' ' -f1-4" 'rank 1 of 2'
	count 2 'rank 1 of 2'
}

# bats test_tags=main
@test "same: a heterogeneous job" {
	two_ranks '-n1 -w n1 hello-mpich : -n1 -w n2 hello-mpich'
}

# bats test_tags=main
@test "same: a heterogeneous step in an ordinary job" {
	same 'salloc -Q -N2 srun --mpi=pmix -N1 -n1 hello-debian : -N1 -n1 hello-debian' 'rank 1 of 2'
}

# bats test_tags=main
@test "same: steps on one part of a heterogeneous job" {
	same "salloc -Q -w n1 -n2 : -w n2 -n2 sh -c '$SRUN hello-mpich; $SRUN --het-group=1 hello-mpich'" \
		'rank 1 of 2 on n2'
	has_line 'rank 1 of 2 on n1'
}

@test "same: --multi-prog" {
	printf '0 hello-mpich\n1 hello-mpich second\n' >"$here/programs"
	two_ranks '-N2 --multi-prog programs'
}

@test "same: --bcast of a program that only this host has" {
	damage head 'cp /usr/local/bin/hello-mpich /tmp/app'
	two_ranks '-N2 --bcast=/tmp/copy /tmp/app'
}

@test "same: a program that exists only on the nodes" {
	for node in n1 n2; do damage "$node" 'cp /usr/local/bin/hello-mpich /tmp/app'; done
	two_ranks '-N2 /tmp/app'
}

@test "same: a library that exists only on the nodes" {
	damage head 'rm /usr/lib/*/libmpich.so*'
	two_ranks '-N2 hello-mpich'
}

@test "same: a program that can be run but not read" {
	root head 'install -m 711 /usr/local/bin/hello-mpich app'
	two_ranks '-N2 ./app'
}

@test "same: a program that finds its libraries from \$ORIGIN, through a link" {
	with_own_library '-Wl,-rpath,\$ORIGIN/lib'
	login 'mkdir elsewhere; ln -s ../app elsewhere/app'
	two_ranks '-N2 elsewhere/app'
}

@test "same: the user's task prolog supplies a library" {
	with_own_library
	two_ranks '-N2 --task-prolog=$PWD/prolog ./app'
}

@test "same: the site's task prolog supplies a library" {
	with_own_library
	reconfigure "TaskProlog=$HERE/prolog"
	two_ranks '-N2 ./app'
}

@test "same: a wrapper script supplies a library" {
	with_own_library
	two_ranks '-N2 sh -c "LD_LIBRARY_PATH=lib exec ./app"'
}

@test "same: env supplies a library" {
	with_own_library
	two_ranks '-N2 env LD_LIBRARY_PATH=lib ./app'
}

@test "same: mpirun supplies a library" {
	with_own_library
	same 'salloc -Q -N2 mpiexec.hydra -genv LD_LIBRARY_PATH $PWD/lib ./app' 'rank 1 of 2'
}

@test "same: a second plugin's option supplies a library" {
	with_own_library
	ALSO=second_plugin two_ranks '-N2 --other-image $PWD/lib ./app'
}

@test "same: a second plugin that is only loaded" {
	ALSO=second_plugin two_ranks '-N2 hello-mpich'
}

@test "same: concurrent steps" {
	same "salloc -Q -N2 -n4 bash -c 'for i in 1 2 3 4; do
		$SRUN --exact -N2 -n2 hello-mpich & done; wait'" 'rank 1 of 2'
	count 4 'rank 1 of 2'
}

@test "same: a step on part of a job whose other node is broken" {
	damage n3 'rm /usr/lib/*/libmpich.so*'
	same "salloc -Q -N3 $SRUN -N2 -n2 -x n3 hello-mpich" 'rank 1 of 2'
}

@test "same: --relative in a job whose first node is broken" {
	damage n1 'rm /usr/lib/*/libmpich.so*'
	same "salloc -Q -N3 $SRUN -N2 -n2 -r1 hello-mpich" 'rank 1 of 2'
}

@test "same: --jobid from outside the job" {
	same "salloc -Q -N2 sh -c 'env -i PATH=\$PATH $SRUN --jobid=\$SLURM_JOB_ID -N2 hello-mpich'" 'rank 1 of 2'
}

@test "same: all of the memory and CPUs in use by the step" {
	same "salloc -Q -N2 --mem=60 -c2 $SRUN hello-mpich" 'rank 1 of 2'
}

@test "same: tight memory limits" {
	reconfigure JobAcctGatherType=jobacct_gather/linux JobAcctGatherParams=OverMemoryKill \
		JobAcctGatherFrequency=1
	same "ulimit -d 1000000; $SRUN -N2 --mem=200 hello-mpich" 'rank 1 of 2'
}

@test "same: more ranks than CPUs" {
	same "$SRUN -N2 -n8 --overcommit hello-mpich" 'rank 7 of 8'
}

@test "same: mpirun with two programs" {
	same 'salloc -Q -N2 mpiexec.hydra -n 1 hello-mpich : -n 1 hello-mpich' 'rank 1 of 2'
}

# The ranks linger, because Open MPI 5's mpirun can hang or print an error if they end at once.
@test "same: mpirun with a program that uses no MPI" {
	login 'echo "#include <stdio.h>
		#include <unistd.h>
		int main(void) { char s[99]; gethostname(s, 99); puts(s); return usleep(300000); }" | gcc -o app -xc -'
	same 'salloc -Q -N2 sh -c "mpirun.openmpi --stdin none ./app; mpiexec.hydra ./app"' n2
	count 2 n2
}

@test "same: mpirun's working directory" {
	login 'mkdir sub; cp /usr/local/bin/hello-mpich sub/app'
	same 'salloc -Q -N2 mpiexec.hydra -wdir $PWD/sub ./app' 'rank 1 of 2'
}

@test "same: a program that links one MPI and never starts it, under the wrong type" {
	login 'echo "int puts(const char *); int main(void) { puts(\"ran\"); }" |
		mpicc.mpich -Wl,--no-as-needed -o app -xc -'
	same 'srun -Q -N2 ./app' ran
}

@test "same: Open MPI's mpirun in salloc on a node, with a program that only that node has" {
	damage n1 'cp /usr/local/bin/hello-debian /tmp/app'
	same "ssh n1 PATH=$PATH_ON_NODES salloc -Q -w n1,n2 mpirun.openmpi -n 1 /tmp/app" 'rank 0 of 1 on n1'
}

@test "same: ssh options in Hydra's variable, left behind by --export=NONE" {
	same "HYDRA_LAUNCHER_EXTRA_ARGS='-o Port=22' batch -N2 --export=NONE \
		'PATH=$PATH_ON_NODES /usr/bin/mpiexec.hydra /usr/local/bin/hello-mpich'" 'rank 1 of 2'
}

# bats test_tags=main
@test "same: env corrects I_MPI_PMI_LIBRARY" {
	need intel
	same "I_MPI_PMI_LIBRARY=libpmix.so.2 with-mpi intel $SRUN -N2 env -u I_MPI_PMI_LIBRARY hello-intel" \
		'rank 1 of 2'
}

# The jobs name their nodes, since the one before may still be completing on some.
@test "same: MpiDefault=pmi2" {
	reconfigure MpiDefault=pmi2
	same 'srun -Q -w n1,n2 hello-mpich; srun -Q -w n1,n2 hostname' 'rank 1 of 2'
}

# bats test_tags=main
@test "same: MpiDefault=pmix" {
	reconfigure MpiDefault=pmix
	same 'srun -Q -w n1,n2 hello-debian; srun -Q -w n1,n2 sh -c hello-debian
		salloc -Q -w n1,n2 mpiexec.hydra hello-mpich' 'rank 1 of 2'
	count 3 'rank 1 of 2'
}

@test "same: LaunchParameters=test_exec" {
	reconfigure LaunchParameters=test_exec
	two_ranks '-N2 hello-mpich'
}

@test "same: a required plugin" {
	PLUGIN_NEED=required two_ranks '-N2 hello-mpich'
}
