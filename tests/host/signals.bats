#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# In these tests srun gets a signal while it waits for the supervisor.
# shellcheck disable=SC2016,SC2154 # Stand-ins expand their own lines, and helpers.bash sets $host and $helper.

load helpers

INTERRUPTED='mpiguard: interrupted; no rank was started'

# The lowest digit of the mask holds SIGHUP, SIGINT and SIGQUIT.
takes_signals() {
	status_has "$host" '^SigBlk:.*0$'
}

@test "a signal before the plan ends srun" {
	local signal
	helper_is <<<'hear; hang'
	for signal in INT TERM; do
		start srun -n2 true
		begin init
		await hanging
		kill "-$signal" "$host"
		ends 1
		says_only "$INTERRUPTED"
		eventually is_dead "$helper"
	done
}

# The search for leaks would wait for ever to stop the thread that is in vfork().
@test "a signal ends an srun whose helper cannot be loaded" {
	with HOST_HANGS_IN_EXEC=1 ASAN_OPTIONS=detect_leaks=0
	start srun -n2 true
	begin init
	until [[ $helper ]]; do next_event 'the start of the supervisor'; done
	eventually takes_signals
	kill -INT "$host"
	ends 1
	says_only "$INTERRUPTED"
	eventually is_dead "$helper"
}

@test "a signal at the step refuses it, and is passed on as SIGINT" {
	local signal
	helper_is <<-'END'
		trap 'announce interrupted; exit' INT
		answer
		hear
		hang
	END
	for signal in INT TERM; do
		start srun -n2 true
		begin init options step
		await hanging
		kill "-$signal" "$host"
		await interrupted
		finish save
		says_only "$INTERRUPTED"
		has environment SLURM_MPIGUARD_STEP_REFUSED=7.3
		never_happened 'the host got signal'
	done
}

@test "the real supervisor adds nothing to a step that was interrupted while it was stopped" {
	start_mpi_launch
	play init options
	stop "$helper"
	begin step
	eventually takes_signals
	kill -INT "$host"
	await 'did step'
	kill -CONT "$helper"
	finish save
	says_only "$INTERRUPTED"
	has environment SLURM_MPIGUARD_STEP_REFUSED=7.3
}

@test "a signal ends the wait for a supervisor that is busy as srun exits" {
	local signal
	helper_is <<<'answer; answer; send wait=1000 print=busy; hang'
	for signal in INT TERM; do
		start srun -n2 true
		play init options step
		eventually has_said busy
		begin unload quit
		eventually takes_signals
		kill "-$signal" "$host"
		ends 0
		says_only busy
	done
}

@test "once the step runs, signals are srun's own again" {
	start_mpi_launch
	play init options step
	kill -INT "$host"
	await 'the host got signal 2'
	kill -TERM "$host"
	await 'the host got signal 15'
	finish
	says_nothing
}

@test "a hangup that srun ignores interrupts nothing" {
	helper_is <<<'hear; announce waiting; await_file go; send done=; answer'
	start srun -n2 true
	begin ignore-hangup init
	await waiting
	kill -HUP "$host"
	: >go
	finish options step save
	says_nothing
	lacks environment SLURM_MPIGUARD_STEP_REFUSED=
}

@test "a supervisor that is stopped after the step does not keep srun" {
	start_mpi_launch
	play init options step
	stop "$helper"
	finish save
	lacks environment SLURM_MPIGUARD_STEP_REFUSED=
	says_nothing
	eventually is_dead "$helper"
}
