#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# These tests look at what all commands share.

load helpers

@test "every command has help" {
	exits_with_stdout_in commands 0 mpiguard --help
	for command in check inspect run wait why explain report doctor enable set disable; do
		exits 0 grep "  $command " commands
		exits_with_stdout_in long 0 mpiguard "$command" --help
		exits 0 grep "^Usage: mpiguard $command" long
		exits_with_stdout_in short 0 mpiguard "$command" -h
		exits 0 cmp short long
		exits 2 mpiguard "$command" --nonsense
		says --nonsense
	done
}

# is_wrong_usage WORD...: mpiguard exits 2, explains on stderr and writes nothing to stdout.
is_wrong_usage() {
	exits_with_stdout_in out 2 mpiguard "$@"
	says mpiguard
	[[ ! -s out ]] || fail "It wrote to stdout: $(<out)"
}

@test "a missing or unknown command is wrong usage" {
	is_wrong_usage
	is_wrong_usage bogus
}

@test "a missing, extra or malformed operand is wrong usage" {
	is_wrong_usage inspect
	is_wrong_usage run
	is_wrong_usage wait
	is_wrong_usage disable x
	is_wrong_usage set
	is_wrong_usage explain no-such
	is_wrong_usage explain no-space rank-died
	is_wrong_usage wait -- -oProxyCommand=x
	is_wrong_usage doctor 'n[1-'
}

@test "an option with a missing, extra or impossible value is wrong usage" {
	is_wrong_usage wait --timeout
	is_wrong_usage wait --timeout=0 127.0.0.1
	is_wrong_usage wait --port 70000 127.0.0.1
	is_wrong_usage check --json=1
	is_wrong_usage run --timeout soon -- true
	is_wrong_usage doctor --timeout -1
	is_wrong_usage check --timeout 86401
}

@test "--version names the release of Slurm" {
	exits_with_stdout_in version 0 mpiguard --version
	exits 0 grep -Ex 'mpiguard [0-9.]+, built for Slurm [0-9]{2}\.[0-9]{2}' version
}

@test "output that cannot be written is a failure" {
	exits_with_stdout_in /dev/full 1 mpiguard --version
	says 'cannot write'
}

@test "a terminal gets colour, except under NO_COLOR" {
	exits_on_terminal 1 env TERM=xterm mpiguard inspect ./absent
	says $'\e[1;31merror'
	exits_on_terminal 1 env TERM=xterm NO_COLOR=1 mpiguard inspect ./absent
	says 'mpiguard: error'
}

@test "a pipe gets no colour" {
	TERM=xterm exits 1 mpiguard inspect ./absent
	says 'mpiguard: error'
}

@test "an error points to explain, which takes the name as it was printed" {
	exits 1 mpiguard inspect ./absent
	says 'more: mpiguard explain program-missing'
	exits 0 mpiguard explain '[Program-Missing]'
	says $'Cause:\n  The program does not exist' $'Fix:\n  Put it on'
}

@test "explain, the manual and the man page have the same text for every finding" {
	local name names text
	mapfile -t names < <(mpiguard explain)
	((${#names[@]} > 50))
	for name in "${names[@]}"; do
		text=$(mpiguard explain "$name" | sed -n 's/^  //p' | tr '\n' ' ')
		[[ $text && $(grep -F "| \`$name\` |" "$BATS_TEST_DIRNAME/../../docs/findings.md" | tr -d '`|' | tr -s ' ') == " $name $text" ]]
		[[ $(sed 's/\\-/-/g; s/\\&//' "$BUILD/docs/mpiguard.1" | tr '\n' ' ') == *".B $name $text"* ]]
	done
}
