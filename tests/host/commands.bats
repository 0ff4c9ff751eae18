#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# In these tests a script sends the commands of the supervisor.
# shellcheck disable=SC2016,SC2154 # Stand-ins expand their own lines, and helpers.bash sets $helper.

load helpers

KILLED='step 7.3 gets signal 9 from a thread'

@test "variables are set at once or after the options, and questions are answered" {
	with GONE=1
	helper_is <<-'END'
		answer set=NOW=a=b set=GONE later=LATER=1 role=daemon
		hear
		for question in nodes=7 nodes=8 plugins= unread=; do
			send "$question"
			hear
		done
		send done=
	END
	start srun -n2 true
	play init save
	has environment NOW=a=b
	lacks environment '(GONE|LATER)='
	finish options step save
	has environment LATER=1 SLURM_MPIGUARD_STEP_ROLE=daemon
	has heard job=7 step=3 tasks=2 word=true variable=LATER=1
	[[ $(grep ^answer= heard | xargs) == 'answer=n1 answer= answer= answer=' ]]
	says_nothing
}

@test "leave ends srun once it has read its options" {
	helper_is <<<'answer leave='
	start srun -n2 true
	play init
	begin options
	ends 1
	says_nothing
}

@test "refuse marks the step, and drop-type takes its type" {
	helper_is <<<'answer; answer refuse=6 drop-type='
	start srun -n2 true
	finish init options step save
	has environment SLURM_MPIGUARD_STEP_REFUSED=6.3
	# A plugin that is built without Slurm's internals cannot do that.
	! grep -q mpi_conf_recv_stepd "$BUILD/host-$SANITIZER.so" || await 'the type is none'
}

@test "end kills the step again and again, though the supervisor hangs or dies" {
	helper_is <<<'answer; answer; send "end=7 0"; hang'
	start srun -n2 true
	play init options step
	await "$KILLED"
	await "$KILLED"
	kill -KILL "$helper"
	await "$KILLED"
	finish
	says_nothing
}

@test "the thread prints while the step runs and as srun exits, and sets no variable" {
	helper_is <<-'END'
		answer
		answer
		send set=LATE=1 refuse=7 'end=7 1000' wait=100 'print=running, '
		await_exit
		send print=exiting
	END
	start srun -n2 true
	play init options step
	eventually has_said running
	finish save
	says_only 'running, exiting'
	lacks environment '(LATE|SLURM_MPIGUARD_STEP_REFUSED)='
	never_happened 'gets signal'
	never_happened 'the parent got'
}

@test "end-parent ends the parent, also of an srun that has no step" {
	helper_is <<<'answer; answer; send end-parent='
	start srun -n2 true
	play init options step
	eventually is_reaped "$helper"
	finish
	await 'the parent got SIGTERM'
	helper_is <<<'answer; send wait=100; await_exit; send end-parent='
	start srun -n2 true
	begin init options quit
	ends 0
	await 'the parent got SIGTERM'
}

@test "rubbish that never ends does not put off the deadline" {
	with MPIGUARD_TIMEOUT=0.01
	helper_is <<<'while :; do send rubbish; pause; done'
	start srun -n2 true
	finish init options step
	says '[check-incomplete]'
}
