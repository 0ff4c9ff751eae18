#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# In these tests the supervisor fails, and the launch goes on.
# shellcheck disable=SC2016,SC2154 # Stand-ins expand their own lines, and helpers.bash sets $helper.

load helpers

# goes_on_with REASON ACTION...: after the actions, the step is launched with one warning.
goes_on_with() {
	finish "${@:2}" step save
	lacks environment SLURM_MPIGUARD_STEP_REFUSED=
	[[ $(grep -c warning: stderr) == 1 ]] || fail 'There is not exactly one warning.'
	grep -q "not checked: .*$1.* \[check-incomplete\]$" stderr || fail "The reason is not: $1"
}

launch_goes_on_with() {
	start srun -n2 true
	goes_on_with "$1" init options
}

@test "it is missing, which a step of one task is not told" {
	without_helper
	launch_goes_on_with 'cannot run /.*/mpiguard'
	with HOST_TASKS=1
	start srun -n1 true
	finish init options step
	says_nothing
}

@test "it crashes, fails or is killed before the plan" {
	helper_is <<<'ulimit -c 0; hear; kill -SEGV $$'
	launch_goes_on_with 'died: Segmentation fault'
	helper_is <<<'exit 3'
	launch_goes_on_with 'exited with 3'
	helper_is <<<'kill -KILL $$'
	launch_goes_on_with 'died: Killed'
}

@test "it writes rubbish and exits" {
	helper_is <<<'send "" = done "%s%n" {1..3000}; printf "\377done="; exit 3'
	launch_goes_on_with /mpiguard
}

@test "it is of another release, and none of its commands is obeyed" {
	helper_is <<<'send release=0.0.1 refuse=7 leave= done= done=; hang'
	launch_goes_on_with 'is of release 0.0.1, and the plugin of release [0-9]'
}

@test "it is of a release that has no supervisor" {
	helper_is <<<'exit 2'
	launch_goes_on_with 'is of an earlier release than the plugin, which is [0-9]'
}

@test "its file system hangs before it has been loaded" {
	with MPIGUARD_TIMEOUT=0.01 HOST_HANGS_IN_EXEC=1
	launch_goes_on_with 'no answer in time'
	eventually is_dead "$helper"
}

@test "it is killed between the plan and the step" {
	start srun -n2 true
	play init options
	kill -KILL "$helper"
	eventually is_dead "$helper"
	goes_on_with 'died: Killed'
}

@test "it is killed after the step" {
	start_mpi_launch
	play init options step
	kill -KILL "$helper"
	eventually is_reaped "$helper"
	finish save
	lacks environment SLURM_MPIGUARD_STEP_REFUSED=
	says_nothing
}

@test "it is stopped before the plan, and srun has more to send than the socket holds" {
	local large
	printf -v large '%0100000d' 0
	with MPIGUARD_TIMEOUT=0.01 {A,B,C,D}"=$large"
	helper_is <<<'kill -STOP $$'
	launch_goes_on_with 'no answer in time'
	eventually is_dead "$helper"
}

# On a busy machine the deadline may pass before the plan, with the same result.
@test "it is stopped between the plan and the step" {
	with MPIGUARD_TIMEOUT=0.01
	start srun --mpi=none -n2 true
	play init options
	until [[ $helper ]]; do next_event 'the start of the supervisor'; done
	stop "$helper"
	goes_on_with 'no answer in time'
	eventually is_dead "$helper"
}
