#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# These tests follow a supervisor from its start to its end.
# shellcheck disable=SC2016,SC2154 # Stand-ins expand their own lines, and helpers.bash sets $host and $helper.

load helpers

@test "a plain launch is silent and leaves no process" {
	start srun -n2 true
	finish init options step save
	is_reaped "$helper"
	says_nothing
	has environment SLURM_MPIGUARD_STEP_ROLE=task
	lacks environment SLURM_MPIGUARD_STEP_REFUSED=
}

@test "the supervisor ends with an srun that gives up before it has a step" {
	start srun -n2 true
	play init options
	begin quit
	ends 0
	eventually is_dead "$helper"
	says_nothing
}

# It stays longer than srun waits for one that has not said so.
@test "an exiting srun waits for a supervisor that has said that it is busy" {
	helper_is <<<'answer; answer; send wait=100; await_exit; sleep 2.3; send print=late'
	start srun -n2 true
	finish init options step
	says_only late
}

@test "the supervisor inherits only its socket, and dies with srun" {
	start srun --mpi=none -n1 true
	play init
	[[ $(readlink "/proc/$helper/fd/"* | sed 's/:.*//' | xargs) == 'socket socket /dev/null /dev/null' ]]
	[[ $(wc -c <"/proc/$helper/environ") == 0 ]]
	[[ $(cut -d ' ' -f 6 "/proc/$helper/stat") == "$helper" ]]
	# A stopped process cannot notice that its socket has been closed.
	stop "$helper"
	kill -KILL "$host"
	ends 137
	eventually is_dead "$helper"
}

# The real one sets its own mask, and would hide the fault.
@test "the supervisor starts with no signal blocked" {
	helper_is <<<'exec grep SigBlk /proc/self/status >mask'
	start srun -n1 true
	play init
	eventually test -s mask
	finish
	has mask $'SigBlk:\t0000000000000000'
}

@test "a launch that the supervisor refuses ends its task before exec" {
	"$BATS_TEST_DIRNAME/../command/stand-ins/mpicc" mpich app
	start srun --mpi=pmi2 --mpi-check=strict -n2 ./app
	finish init options step save
	says '[library-missing]'
	has environment SLURM_MPIGUARD_STEP_REFUSED=7.3
	with_saved_variables
	start slurmstepd /usr/bin/env
	finish init command
	await 'the command ended with 1'
	[[ ! -s stdout ]]
	# The mark is for that step alone.
	with HOST_STEP=4
	start slurmstepd /usr/bin/env
	finish init command
	await 'the command ended with 0'
	lacks stdout SLURM_MPIGUARD_STEP_
}

@test "an environment and a command line of 400 kB each reach the supervisor" {
	local large
	"$BATS_TEST_DIRNAME/../command/stand-ins/mpicc" mpich app
	printf -v large '%0100000d' 0
	with {A,B,C,D}"=$large"
	start srun --mpi=pmi2 --mpi-check=strict -n2 ./app "$large"{,,,}
	finish init options step
	says '[library-missing]'
	with "LD_LIBRARY_PATH=$PWD/mpich/lib"
	start srun --mpi=pmi2 --mpi-check=strict -n2 ./app "$large"{,,,}
	finish init options step save
	says_nothing
	grep -q ^SLURM_MPIGUARD_STEP_WATCH= environment
}

@test "the plugin in srun touches no file outside /proc" {
	strace -o /dev/null true 2>/dev/null || [[ ${NO_SKIP:-} ]] ||
		skip 'strace is not installed, or may not trace'
	# LeakSanitizer has to trace the process itself.
	with ASAN_OPTIONS=detect_leaks=0
	start "$(type -P strace)" -f -b execve -e trace=file -o trace srun --mpi=pmi2 -n2 ./app
	finish init options step
	sed -n '/"actions"/,$s/^[^"]*"\([^"]\+\)".*/\1/p' trace >paths
	has paths /proc/self/cmdline
	run grep -Evx -e 'actions|events|/dev/null|/(proc|sys)/.*' -e '.*/mpiguard' paths
	[[ -z $output ]] || fail "It touched these: $output"
}

@test "the socket does not become the input of an srun that was started without one" {
	start srun -n2 true
	play close-input init
	[[ $(readlink "/proc/$host/fd/0") != socket:* ]]
	finish options step
	says_nothing
}
