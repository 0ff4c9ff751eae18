# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# What a script needs to stand in for the supervisor.

announce() {
	echo "$*" >events
}

send() {
	printf '%s\0' "$@"
}

# Reads one of the plugin's events, and adds its words to the file "heard".
hear() {
	local word
	while IFS= read -rd '' word; do
		[[ $word != end= ]] || return 0
		echo "$word"
	done >>heard
	exit
}

# answer COMMAND...: reads an event, sends the commands, and lets srun go on.
answer() {
	hear
	send "$@" done=
}

# Returns when srun has shut its side of the socket.
await_exit() {
	while read -rd ''; do :; done
}

# It starts no process, which could outlive it.
pause() {
	read -rt 0.05 <>silent || ((SECONDS < 300)) || exit
}

await_file() {
	until [[ -e $1 ]]; do pause; done
}

hang() {
	announce hanging
	while :; do pause; done
}
