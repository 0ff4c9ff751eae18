#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# These tests run "mpiguard inspect", and ask whom it and "mpiguard check" act as.

load helpers

@test "the MPI library, its protocols and a command line are shown" {
	build_mpich_app
	exits 0 mpiguard inspect ./app
	says $'MPI      MPICH 4.2.1\n' $'/mpich/lib/libmpi.so.999\n' $'PMIx     none linked\n'
	says $'speaks   pmi2\n' $'launch   srun --mpi=pmi2 -n N ./app\n'
}

@test "the library's own mpirun is named where Slurm cannot start it" {
	mpicc openmpi 'my app' "-Wl,-rpath,$PWD/openmpi/lib"
	mkdir openmpi/bin
	cp bin/mpirun openmpi/bin
	exits '[01]' mpiguard inspect './my app'
	says $'MPI      Open MPI 5.0.7\n' $'/openmpi/bin/mpirun -n N \'./my app\'\n'
	add-pmix
	exits 0 mpiguard inspect './my app'
	says $'launch   srun --mpi=pmix -n N \'./my app\'\n'
}

@test "a script is unknown unless a variable names its library" {
	build_mpich_app
	build_program_without_mpi plain
	exits 0 mpiguard inspect ./plain
	says $'MPI      none\n'
	exits 0 mpiguard inspect bin/sinfo
	says 'MPI      unknown'
	MPIGUARD_LIBRARY=$PWD/mpich/lib/libmpi.so.999 exits 0 mpiguard inspect bin/sinfo
	says 'MPI      MPICH 4.2.1'
}

@test "a missing program or library makes it exit 1" {
	exits 1 mpiguard inspect ./absent
	says '[program-missing]'
	mpicc mpich app
	exits 1 mpiguard inspect ./app
	says 'cannot load libmpi.so.999' '[library-missing]'
}

@test "JSON holds the facts and the findings" {
	local name=$'./a "b"\t\xff'
	build_mpich_app
	mv app "$name"
	exits 0 mpiguard inspect --json "$name"
	says '{"facts": {' '"family": "MPICH"' '"speaks": ["pmi2"]' '"calls_init": true'
	says $'a \\"b\\"\\' $'"findings": []}\n'
	never_says $'\t' $'\xff'
	exits 1 mpiguard inspect --json ./gone
	says '"launch": null' '"name": "program-missing"'
	says_times 1 $'\n'
}

@test "only root can inspect or check as another user" {
	for command in check inspect; do
		exits 2 mpiguard "$command" --user root true
		exits 2 mpiguard "$command" --user no-such-user true
		says 'there is no user'
	done
}

@test "root inspects or checks a program only as another user" {
	need_root
	build_mpich_app
	give_files_to_user
	for command in check inspect; do
		chmod 755 mpich/lib/*
		caller_exits 2 mpiguard "$command" ./app
		says 'give --user'
		caller_exits 2 mpiguard "$command" --user root ./app
		caller_exits 0 mpiguard "$command" --user nobody ./app
		chmod 0 mpich/lib/*
		caller_exits 1 mpiguard "$command" --user nobody ./app
		says '[library-missing]'
	done
}
