#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# No false refusals: srun's option grammar, input and output, and environments.
# bats file_tags=portable

load helpers
load differential

@test "same: clustered short options" {
	two_ranks '-lQN2 hello-mpich'
}

@test "same: a short option with its value apart" {
	two_ranks '-N 2 -n 2 hello-mpich'
}

@test "same: abbreviated long options" {
	two_ranks '--nodes=2 --ntasks-per-n 1 --lab hello-mpich'
}

@test "same: optional arguments left out" {
	two_ranks '-N2 -K --nice --exclusive hello-mpich'
}

@test "same: optional arguments given" {
	two_ranks '-N2 -K1 -I20 --propagate=STACK hello-mpich'
}

@test "same: two dashes before the program" {
	two_ranks '-N2 -- hello-mpich'
}

@test "same: a daemon's name as the job name" {
	two_ranks '-N2 -J orted hello-mpich'
}

@test "same: another program's name as an option's value" {
	two_ranks '-N2 --comment hello-debian hello-mpich'
}

@test "same: srun's options among the program's arguments" {
	two_ranks '-N2 hello-mpich --mpi=pmix --mpi-check=bogus -n 1'
}

@test "same: empty and odd arguments" {
	two_ranks '-N2 hello-mpich "" "a b" "%s%n" \$x'
}

@test "same: a repeated --mpi" {
	two_ranks '--mpi=none --mpi=pmi2 -N2 hello-mpich'
}

@test "same: a node range" {
	two_ranks '-N2-2 --nodelist="n[2-3]" hello-mpich'
}

@test "same: excluded nodes" {
	two_ranks '-N2 -x n1 hello-mpich'
}

@test "same: two ranks on one node" {
	two_ranks '-N1 -n2 hello-mpich'
}

@test "same: unbuffered output" {
	two_ranks '-N2 -u hello-mpich'
}

@test "same: labels" {
	same "$SRUN -N2 --label hello-mpich" '1: rank 1 of 2'
}

@test "same: labels and an output file from variables" {
	same "SLURM_LABELIO=1 SLURM_STDOUTMODE=out SRUN_OUTPUT=out $SRUN -N2 hello-mpich; cat out" 'rank 1 of 2'
}

@test "same: an output file for each task" {
	same "$SRUN -N2 -o out.%t -e err.%t hello-mpich; ls out.* err.*; cat out.*" 'rank 1 of 2'
	count 2 out.
	count 2 err.
}

@test "same: appended output" {
	same "echo first >out; $SRUN -N2 --open-mode=append -o out hello-mpich; cat out" first
	ranks 2 2
}

@test "same: stdin piped to rank 0" {
	login 'sed "s/(void)fflush(stdout);/while (!rank \&\& fgets(host, 9, stdin)) fputs(host, stdout);/" \
		/src/contrib/lab/hello.c | mpicc.mpich -o app -xc -'
	same "echo piped | $SRUN -N2 --input=0 ./app" piped
}

@test "same: closed stdin" {
	same "$SRUN -N2 hello-mpich <&-" 'rank 1 of 2'
}

@test "same: a pseudo-terminal" {
	same "$SRUN -N2 --pty hello-mpich" 'rank 0 of 2' terminal
}

@test "same: the program's exit status" {
	login 'sed "s/return 0/return 3/" /src/contrib/lab/hello.c | mpicc.mpich -o app -xc -'
	same "$SRUN -N2 ./app 2>/dev/null; echo status=\$?" status=3
}

@test "same: --chdir" {
	login 'mkdir sub; cp /usr/local/bin/hello-mpich sub/app'
	two_ranks '-N2 --chdir=sub ./app'
}

@test "same: --chdir to a folder that only the nodes have" {
	for node in n1 n2; do damage "$node" 'mkdir /opt/only; cp /usr/local/bin/hello-mpich /opt/only/app'; done
	two_ranks '-N2 --chdir=/opt/only ./app'
}

@test "same: --export=ALL with an assignment" {
	two_ranks '-N2 --export=ALL,A=b hello-mpich'
}

@test "same: --export=NONE" {
	two_ranks '-N2 --export=NONE /usr/local/bin/hello-mpich'
}

# bats test_tags=main
@test "same: --export=NIL" {
	two_ranks '-N2 --export=NIL /usr/local/bin/hello-mpich'
}

@test "same: --export with a list" {
	two_ranks '-N2 --export=PATH,A=b hello-mpich'
}

@test "same: --export leaves out a library path that would break the program" {
	login 'mkdir bad; : >bad/libmpich.so.12'
	same "LD_LIBRARY_PATH=\$PWD/bad $SRUN -N2 --export=PATH hello-mpich" 'rank 1 of 2'
}

# bats test_tags=main
@test "same: sbatch --export-file" {
	printf 'PATH=%s\0A=b\0' "$PATH_ON_NODES" >"$here/variables"
	same "batch -N2 --export-file=variables '$SRUN /usr/local/bin/hello-mpich'" 'rank 1 of 2'
}

@test "same: very large variables" {
	same "export BIG=\$(printf %0100000d 1) HYDRA_LAUNCHER_EXTRA_ARGS=\$(printf %09000d 1)
		export LD_LIBRARY_PATH=\$(seq -s: -f /no/%.0f 300); $SRUN -N2 hello-mpich" 'rank 1 of 2'
}

@test "same: a variable with a newline, and a shell function" {
	same "f() { echo x; }; export -f f; A=\$'1\\n2' $SRUN -N2 hello-mpich" 'rank 1 of 2'
}

@test "same: a preloaded library" {
	same "LD_PRELOAD=libm.so.6 $SRUN -N2 hello-mpich" 'rank 1 of 2'
}

@test "same: SIGCHLD ignored by the caller" {
	same "env --ignore-signal=CHLD $SRUN -N2 hello-mpich" 'rank 1 of 2'
}

@test "same: few file descriptors" {
	same "ulimit -n 64; $SRUN -N2 hello-mpich" 'rank 1 of 2'
}

@test "same: --test-only and --mpi=list" {
	same 'srun --test-only -N2 hello-mpich 2>&1 | cut -c1-9; srun --mpi=list' pmi2
}
