#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# These tests run "mpiguard check".

load helpers

# Allocates three nodes, and builds a program that each of them can load.
allocate() {
	mpicc mpich app
	echo "export LD_LIBRARY_PATH=$PWD/mpich/lib" | tee n{1,2,3}.profile >/dev/null
	export SLURM_JOB_ID=7 SLURM_JOB_NODELIST='n[1-3]'
}

@test "outside an allocation, this node is checked" {
	add-pmix
	exits 0 mpiguard check
	says NODES ' 4.2.9 '
	rm pmix/lib/*
	exits 1 mpiguard check
	says 'cannot load' '[pmix-missing]'
}

@test "the table says what kind of program it is" {
	build_program_without_mpi plain
	exits 0 mpiguard check ./plain
	says $' no MPI\n'
	exits 1 mpiguard check bin/sinfo
	says $' unknown\n'
	exits 1 mpiguard check ./absent
	says $' missing\n'
}

@test "like nodes fold into ranges" {
	allocate
	exits 0 mpiguard check ./app
	says $'\nn[1-3] ' $' MPICH 4.2.1\n'
	rm n2.profile
	exits 1 mpiguard check ./app
	says $'\nn[1,3] ' 'error: n2: ' '[library-missing]'
}

@test "JSON holds each node and finding" {
	allocate
	exits 0 mpiguard check --json ./app
	says '{"ok": true, '
	rm n2.profile
	exits 1 mpiguard check --json ./app
	says '{"ok": false, ' '"name": "library-missing"' '"nodes": "n2"'
	says_times 3 '"node": '
}

@test "a node that gives no answer makes it exit 1" {
	allocate
	echo 'exit 1' >n3.profile
	exits 1 mpiguard check ./app
	says 'n3: not checked' '[check-incomplete]'
}

@test "--local and a prolog start no step" {
	allocate
	echo 'exit 1' >n3.profile
	exits 0 mpiguard check --local
	never_says 'not checked'
	SLURM_SCRIPT_CONTEXT=prolog_slurmd exits 0 mpiguard check
	never_says 'not checked'
}

@test "a task checks all nodes after its prolog, and not during it" {
	allocate
	stand_in task <<-'END'
		export SLURM_SCRIPT_CONTEXT=prolog_task SLURM_TASK_PID=$$
		mpiguard check "$@"
		exit
	END
	exits 0 ./task ./app
	says $'\nn[1-3] '
	cp "$BASH" slurmstepd
	exits 0 ./slurmstepd task
	never_says 'n[1-3]'
}

@test "another user gets few of root's variables" {
	need_root
	allocate
	echo 'env >seen' >>n1.profile
	sed -i "s,\$HOME,$HOME,g" bin/srun
	give_files_to_user
	SLURM_JWT=secret API_KEY=secret caller_exits 0 mpiguard check --user "$NOBODY" ./app
	never_says secret
	exits 0 cat seen
	says SLURM_CONF= MPIGUARD_TIMEOUT=
	never_says secret
}

@test "a listed plugin that is stale or gone fails this node" {
	RELEASE=21.08 exits 0 mpiguard check --local
	rm bin/scontrol
	list_plugin
	exits 0 mpiguard check --local
	RELEASE=21.08 exits 1 mpiguard check --local
	says '[plugin-stale]'
	echo optional spank_mpiguard.so >etc/plugstack.conf
	exits 1 mpiguard check --json
	says '{"ok": false, ' '"name": "plugin-missing"'
}

@test "a stale plugin that stops srun is still found" {
	echo "required $PLUGIN" >etc/plugstack.conf
	stand_in bin/srun <<<'echo Plug-in initialization failed; exit 1'
	stand_in bin/sinfo <<<'echo slurm 21.08.1'
	exits 1 mpiguard check --local
	says '[plugin-stale]'
}

@test "the health script drains a broken node, and keeps another reason" {
	install "$BATS_TEST_DIRNAME/../../contrib/health/mpiguard-health" health
	stand_in bin/scontrol <<-'END'
		case $1 in
		update) echo "$*" ;;
		*) cat state ;;
		esac
	END
	list_plugin
	echo ' State=IDLE ' >state
	SLURMD_NODENAME=n2 exits 0 ./health
	says_nothing
	SLURMD_NODENAME=n2 RELEASE=21.08 exits 0 ./health
	says_only 'update NodeName=n2 State=DRAIN Reason=mpiguard: plugin-stale'
	echo ' State=IDLE+DRAIN ' >state
	SLURMD_NODENAME=n2 RELEASE=21.08 exits 0 ./health
	says_nothing
}

@test "for NHC, the health script fails for a broken node and not for a check that is late" {
	install "$BATS_TEST_DIRNAME/../../contrib/health/mpiguard-health" health
	list_plugin
	exits 0 ./health --status
	RELEASE=21.08 exits 1 ./health --status
	says_only 'mpiguard: plugin-stale'
	MPIGUARD_TIMEOUT=0.000001 exits 1 mpiguard check --local
	says '[check-incomplete]'
	MPIGUARD_TIMEOUT=0.000001 exits 0 ./health --status
}
