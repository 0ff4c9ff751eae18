# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# What the tests of the plugin share. They are started in the build directory, and each runs in a
# scratch directory. A test starts a host, gives it actions, and waits for its events; host.c has both.
# Unless a test says otherwise, the step is 7.3, and has two tasks on n1, which is this machine.

BUILD=$PWD
TOOLS=$BATS_FILE_TMPDIR/bin
# This only ends a hang. The plugin's own deadline is longer, unless a test sets it.
HANG_SECONDS=${HANG_SECONDS:-60}

setup_file() {
	local name
	mkdir -p "$TOOLS" "$BATS_FILE_TMPDIR/plugins"
	: >"$BATS_FILE_TMPDIR/plugins/mpi_pmi2.so"
	install "$BATS_TEST_DIRNAME"/stand-ins/* "$TOOLS"
	# The plugin tells itself from other plugins by this name.
	ln -s "$BUILD/host-$SANITIZER.so" "$TOOLS/spank_mpiguard.so"
	# The supervisor looks for Slurm's commands beside srun's real path.
	install "$BUILD/host-$SANITIZER" "$TOOLS/srun"
	for name in salloc sbatch slurmstepd; do ln "$TOOLS/srun" "$TOOLS/$name"; done
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mkfifo actions events silent
	exec {actions}<>actions {events}<>events </dev/null
	: >stderr
	seen=$'\n' processes=()
	variables=(
		"PATH=$TOOLS:/usr/bin:/bin" "HOME=$PWD" "SLURM_CONF=$PWD/slurm.conf" MPIGUARD_TIMEOUT=200
		SLURM_JOB_ID=7 SLURM_NODELIST=n1 SLURMD_NODENAME=n1 SLURM_JOB_PARTITION=main
		"HOST_PLUGIN=$TOOLS/spank_mpiguard.so" "HOST_HELPER=$BUILD/mpiguard"
		"HOST_PLUGIN_DIR=$BATS_FILE_TMPDIR/plugins"
		# Without this, the state of this machine's RDMA devices would count.
		UCX_TLS=tcp
		# TSan of gcc 7 does not see pthread_timedjoin_np().
		TSAN_OPTIONS=atexit_sleep_ms=0:report_thread_leaks=0
	)
	echo "PluginDir=$BATS_FILE_TMPDIR/plugins" >slurm.conf
}

# A number may have gone to another process by now, which would be in another directory.
teardown() {
	local pid
	for pid in "${processes[@]}"; do
		[[ ! /proc/$pid/cwd -ef . ]] || kill -KILL "$pid" 2>/dev/null || true
	done
}

fail() {
	printf '%s\nThe events were:%sThe host wrote:\n%.6000s\n' "$1" "$seen" "$(<stderr)" >&2
	return 1
}

# with NAME=VALUE...: the hosts that are started from now on have these variables.
with() {
	variables+=("$@")
}

without_helper() {
	with "HOST_HELPER=$PWD/absent"
}

# The helper becomes a script, whose lines are read from the standard input.
helper_is() {
	{
		printf '#!%s\nsource %q\n' "$BASH" "$BATS_TEST_DIRNAME/supervisor.bash"
		cat
	} >helper
	chmod 755 helper
	with "HOST_HELPER=$PWD/helper"
}

# start PROGRAM ARGUMENT...: starts a host, and sets $host. Events of earlier hosts are forgotten.
# shellcheck disable=SC2034 # The tests read $helper and $task.
start() {
	seen=$'\n' host='' helper='' task=''
	: >stderr
	: >stdout
	env -i "${variables[@]}" "$BASH" "$TOOLS/parent" "$@" >/dev/null 2>&1 3>&- {actions}>&- {events}>&- &
	until [[ $host ]]; do next_event 'the start of the host' || return; done
}

next_event() {
	local line
	[[ $seen != *$'\nended '* ]] || fail "The host ended before this: $1" || return
	read -rt "$HANG_SECONDS" -u "$events" line || fail "This did not happen: $1" || return
	seen+=$line$'\n'
	[[ $line =~ ^(host|helper|task)\ ([0-9]+)$ ]] || return 0
	printf -v "${BASH_REMATCH[1]}" %s "${BASH_REMATCH[2]}"
	processes+=("${BASH_REMATCH[2]}")
}

# await EVENT: waits until that has happened, and forgets it.
await() {
	until [[ $seen == *$'\n'"$1"$'\n'* ]]; do next_event "$1" || return; done
	seen=${seen/$'\n'"$1"$'\n'/$'\n'"($1)"$'\n'}
}

never_happened() {
	[[ $seen != *"$1"* ]] || fail "This is unexpected: $1"
}

# begin ACTION...: does not wait for their end.
begin() {
	printf '%s\n' "$@" >&"$actions"
}

play() {
	local action
	begin "$@"
	for action; do await "did ${action%% *}" || return; done
}

# ends STATUS: the host ends, with that status and no word of a sanitizer.
ends() {
	until [[ $seen == *$'\nended '* ]]; do next_event 'the end of the host' || return; done
	await "ended $1" || return
	never_says Sanitizer 'runtime error:'
}

# finish ACTION...: the host does these, unloads the plugin and ends well.
finish() {
	begin "$@" unload quit
	ends 0
}

# eventually COMMAND...: waits for a state that no event announces.
eventually() {
	local limit=$((SECONDS + HANG_SECONDS))
	until "$@"; do
		((SECONDS < limit)) || fail "This did not come true: $*" || return
		read -rt 0.02 <>silent || true
	done
}

# status_has PID PATTERN: a line of the process's status matches.
status_has() {
	grep -Eqs "$2" "/proc/$1/status"
}

is_reaped() {
	[[ ! -e /proc/$1 ]]
}

# The first process of a container may reap no orphan.
is_dead() {
	! status_has "$1" '^State:\s+[^ZX[:space:]]'
}

stop() {
	kill -STOP "$1"
	eventually status_has "$1" '^State:\s+[TZ]'
}

has_said() {
	[[ $(<stderr) == *"$1"* ]]
}

says() {
	has_said "$1" || fail "This is missing: $1"
}

never_says() {
	local text
	for text; do ! has_said "$text" || fail "This is unexpected: $text" || return; done
}

says_only() {
	[[ $(<stderr) == "$1" ]] || fail "The host did not write just this: $1"
}

says_nothing() {
	says_only ''
}

# has FILE LINE...
has() {
	local line
	for line in "${@:2}"; do
		grep -Fqx -e "$line" "$1" || fail "$1 lacks this line: $line" || return
	done
}

# lacks FILE PATTERN: the file has lines, and none starts like that.
lacks() {
	[[ -s $1 ]] || fail "$1 is empty." || return
	! grep -E "^$2" "$1" || fail "$1 has this: $2"
}

# Starts an srun whose real supervisor watches the step, and so stays until srun exits.
start_mpi_launch() {
	local app=$BATS_FILE_TMPDIR/app
	[[ -e $app ]] || (cd "$BATS_FILE_TMPDIR" &&
		"$BATS_TEST_DIRNAME/../command/stand-ins/mpicc" mpich app "-Wl,-rpath,$PWD/mpich/lib")
	start srun --mpi=pmi2 -n2 "$app"
}

# The hosts that are started from now on have the variables that the last one saved.
with_saved_variables() {
	mapfile -t variables <environment
}
