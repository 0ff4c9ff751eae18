# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# What the command tests share. They are started in the build folder. Each runs in a scratch
# folder, which is $HOME and holds:
#   bin/                 first in PATH: mpiguard and the scripts of stand-ins/
#   etc/slurm.conf       $SLURM_CONF, with no plugstack.conf beside it
#   plugins/             Slurm's PluginDir, with pmi2 alone
#   spank_mpiguard.so    the plugin, which the command there knows as $PLUGIN

BUILD=$PWD
NOBODY=65534
COMMAND_SECONDS=120

# These words make an ordinary user run the command that follows them.
AS_USER=()
((EUID != 0)) || AS_USER=(setpriv --reuid "$NOBODY" --regid "$NOBODY" --clear-groups)

# "mpiguard enable" wants the plugin where "make install" puts it. So the copy of the command gets
# another path in place of that one, of the same length, which leads to the current folder.
copy_command() {
	local installed here=/proc/self/cwd
	installed=$(sed -n "s/^libdir='\(.*\)'/\1/p" "$BUILD/spank_mpiguard.la")
	((${#installed} >= ${#here})) || here=.
	while ((${#here} < ${#installed})); do here+=/; done
	export PLUGIN=$here/spank_mpiguard.so
	installed=$(printf '%s/spank_mpiguard.so' "$installed" | sed 's/[][\.*^$]/\\&/g')
	LC_ALL=C sed -z "s#$installed\$#$PLUGIN#" "$BUILD/mpiguard" >"$1"
	chmod 755 "$1"
}

setup_file() {
	local model=$BATS_FILE_TMPDIR/model
	[[ -x $BUILD/mpiguard ]] || fail "$BUILD has no mpiguard; run make, and start the tests there"
	umask 022
	mkdir -p "$model"/{bin,etc,plugins}
	install "$BATS_TEST_DIRNAME"/stand-ins/* "$model/bin"
	install "$BUILD/.libs/spank_mpiguard.so" "$model"
	copy_command "$model/bin/mpiguard"
	: >"$model/plugins/mpi_pmi2.so"
}

# No variable or function of the caller reaches a command, and texts are compared byte by byte.
set_environment() {
	local names
	LC_ALL=C
	mapfile -t names < <(compgen -e)
	export -n "${names[@]?}"
	mapfile -t names < <(compgen -A function)
	export -nf "${names[@]?}"
	export PLUGIN HOME=$scratch PATH=$scratch/bin:$PATH SLURM_CONF=$scratch/etc/slurm.conf
	# A busy machine must not turn a check into a warning.
	export MPIGUARD_TIMEOUT=100
	# Without this, "mpiguard run" looks up this machine's name.
	export HYDRA_IFACE=lo
	# Without this, the state of this machine's RDMA devices would count.
	export UCX_TLS=tcp
}

# The folder is not below bats's own, which other users cannot enter.
setup() {
	umask 022
	scratch=$(mktemp -d /tmp/command-test-XXXXXX)
	cp -R "$BATS_FILE_TMPDIR/model/." "$scratch"
	cd "$scratch" || return
	echo "PluginDir=$scratch/plugins" >etc/slurm.conf
	set_environment
	exec </dev/null
}

teardown() {
	if [[ ${BATS_TEST_COMPLETED:-}${BATS_TEST_SKIPPED:-} ]]; then
		rm -r -f "$scratch"
	else
		echo "The test's files are kept in $scratch."
	fi
}

need_root() {
	((EUID == 0)) || skip 'only root can run this test'
}

need() {
	type -P "$1" >/dev/null || skip "$1 is not installed"
}

# stand_in FILE: makes that a shell script, whose lines are read from the standard input.
stand_in() {
	{ echo '#!/bin/sh' && cat; } >"$1"
	chmod 755 "$1"
}

# Builds ./app, which finds its MPICH without help.
build_mpich_app() {
	mpicc mpich app "-Wl,-rpath,$PWD/mpich/lib"
}

build_program_without_mpi() {
	cc -o "$1" -xc - <<<'int main(void) { return 0; }'
}

list_plugin() {
	echo optional "$PLUGIN" "$@" >etc/plugstack.conf
}

# ssh_fails HOST LINE...: ssh to that host prints the lines and fails.
ssh_fails() {
	printf '%s\n' "${@:2}" >"$1.words"
	echo "cat $PWD/$1.words; exit 255" >"$1.profile"
}

sshd_is_down() {
	ssh_fails "$1" "ssh: connect to host $1 port 22: Connection refused"
}

# Gives the ordinary user the files that a test has made as root.
give_files_to_user() {
	((EUID != 0)) || chown -hR "$NOBODY:$NOBODY" "$scratch"
}

# exits STATUS COMMAND...: an ordinary user runs the command, and its status must match that pattern.
# What it writes to stdout and stderr becomes $output, with its last newline.
exits() {
	give_files_to_user
	caller_exits "$1" "${AS_USER[@]}" "${@:2}"
}

# caller_exits STATUS COMMAND...: the same, but root stays root and the files keep their owners.
caller_exits() {
	local wanted=$1 result
	shift
	last_command=$*
	result=$(timeout -k 5 "$COMMAND_SECONDS" "$@" 2>&1 3>&- && echo ' 0' || echo " $?")
	status=${result##* }
	output=${result% *}
	# shellcheck disable=SC2053 # The wanted status is a pattern.
	[[ $status == $wanted ]] || fail "The status is $status, not $wanted."
	# A sanitizer's exit status is also that of a finding.
	never_says Sanitizer 'runtime error:'
}

# exits_with_stdout_in FILE STATUS COMMAND...: like exits, but only stderr becomes $output.
exits_with_stdout_in() {
	# shellcheck disable=SC2016 # The inner shell expands these.
	exits "$2" sh -c 'exec "$@" >"$0"' "$1" "${@:3}"
}

# exits_on_terminal STATUS COMMAND...: like exits, with a terminal as stdout and stderr.
exits_on_terminal() {
	need script
	SHELL=$BASH exits "$1" script --quiet --return --command "$(printf '%q ' "${@:2}")" /dev/null
}

fail() {
	printf '%s\nThe last command was: %s\n%.3000s\n' "$1" "${last_command:-}" "${output:-}" >&2
	return 1
}

# says TEXT...: the last command wrote each of these.
says() {
	local text
	for text; do
		[[ $output == *"$text"* ]] || fail "This is missing: $text" || return
	done
}

never_says() {
	local text
	for text; do
		[[ $output != *"$text"* ]] || fail "This is unexpected: $text" || return
	done
}

# says_times COUNT TEXT
says_times() {
	local rest=${output//"$2"/} count
	count=$(((${#output} - ${#rest}) / ${#2}))
	((count == $1)) || fail "This appears $count times, not $1: $2"
}

# says_only LINE...: the last command wrote these lines and nothing else.
says_only() {
	local lines
	printf -v lines '%s\n' "$@"
	[[ $output == "$lines" ]] || fail "The output is not just this: $lines"
}

says_nothing() {
	[[ -z $output ]] || fail 'The output is not empty.'
}

# holds_only FILE LINE...
holds_only() {
	exits 0 cat "$1"
	says_only "${@:2}"
}
