#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# These tests play slurmstepd: the task of a gate, and the report of a task that has failed.
# shellcheck disable=SC2016,SC2154 # Stand-ins expand their own lines, and helpers.bash sets $host, $helper and $task.

load helpers

# The command that a user has given the step is one that would leave a file.
start_gate() {
	with SLURM_MPIGUARD_STEP_ROLE=gate SLURM_PROCID=0 LD_LIBRARY_PATH=/of/the/user
	start slurmstepd "$(type -P touch)" ran "$@"
	begin init command
}

gate_ends_well() {
	finish show-epilog
	await 'the command ended with 0'
	[[ ! -e ran ]]
	says_nothing
}

# task_fails_on NODE [NAME=VALUE...]: in a directory of its own, a slurmstepd sees a task exit with 127.
task_fails_on() {
	local entries
	mapfile -t entries <environment
	mkdir "$1"
	: >"$1/events"
	printf '%s\n' init 'task-exit 127' >"$1/actions"
	(cd "$1" && env -i "${entries[@]}" SLURM_LAUNCH_NODE_IPADDR=127.0.0.1 "SLURMD_NODENAME=$1" "${@:2}" \
		"$TOOLS/slurmstepd" app)
}

@test "a gate's task runs the helper, and not the step's command" {
	start_gate type=none
	gate_ends_well
	has stdout 'mpiguard/1 0 node n1' 'mpiguard/1 0 complete true'
	lacks stdout 'mpiguard/1 0 failure'
	! grep -q mpi_conf_recv_stepd "$BUILD/host-$SANITIZER.so" || await 'the task epilog is off'
}

@test "a gate's helper gets the request, and the user's variables only as data" {
	helper_is <<<'echo "$*"; env'
	start_gate type=none
	gate_ends_well
	has stdout 'gate -- type=none' MPIGUARD_JOB_LD_LIBRARY_PATH=/of/the/user
	lacks stdout LD_LIBRARY_PATH=
}

@test "a gate's task reports a helper that is missing, fails or crashes, and exits with 0" {
	without_helper
	start_gate
	gate_ends_well
	grep -q 'failure_text cannot run /' stdout
	helper_is <<<'exit 3'
	start_gate
	gate_ends_well
	grep -q 'failure_text .* exited with 3$' stdout
	helper_is <<<'ulimit -c 0; kill -SEGV $$'
	start_gate
	gate_ends_well
	has stdout 'mpiguard/1 0 failure no-helper' 'mpiguard/1 0 complete true'
}

@test "a gate's task that is cancelled leaves a helper that hangs, and exits with 0" {
	helper_is <<<hang
	start_gate
	await hanging
	kill -TERM "$task"
	gate_ends_well
	has stdout 'mpiguard/1 0 failure cancelled'
}

@test "a task of a step that may have been cancelled waits under a name that Slurm signals" {
	with SLURM_MPIGUARD_STEP_PAUSE=1
	start slurmstepd /usr/bin/env
	play init command
	status_has "$host" '^Name:\s+slurmstepd$'
	finish
	await 'the task is called mpiguard'
	lacks stdout SLURM_MPIGUARD_STEP_PAUSE=
}

@test "the helper speaks before a batch script that has been requeued, and before no other" {
	helper_is <<<'echo "asked to $*"'
	with HOST_STEP=0xfffffffb HOST_SITE=recover=requeue
	start slurmstepd /usr/bin/env
	finish init command
	never_happened helper
	with SLURM_RESTART_COUNT=1
	start slurmstepd /usr/bin/env
	finish init command
	await 'the command ended with 0'
	says_only 'asked to recall'
}

# The supervisor reads reports in their order, and names the first that it believes. It cannot find
# out which of the job's nodes have the other ranks, so it only warns.
@test "a task's failure reaches the supervisor, which ignores rubbish and a wrong token" {
	local watch port token
	with MPIGUARD_CHECK=local 'SLURM_NODELIST=n[1-2]'
	start_mpi_launch
	play init options step save
	watch=$(sed -n 's/^SLURM_MPIGUARD_STEP_WATCH=//p' environment)
	port=${watch%:*} token=${watch#*:}
	printf '\377%%n mpiguard/1 0 node\n%s\0' "$token" >"/dev/tcp/127.0.0.1/$port"
	task_fails_on stranger "SLURM_MPIGUARD_STEP_WATCH=$port:0123456789abcdef"
	task_fails_on longer "SLURM_MPIGUARD_STEP_WATCH=${watch}0"
	task_fails_on batch HOST_STEP=0xfffffffb
	task_fails_on n1
	eventually has_said '[rank-died]'
	finish
	says 'warning: n1: rank 0 exited with 127 at start-up'
	never_says stranger longer batch
}
