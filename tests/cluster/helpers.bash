# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# What the cluster tests share. Each test starts with the plugin on, in a folder of its own.

bats_require_minimum_version 1.8.0

# shellcheck source=contrib/lab/common.sh
. "$BATS_TEST_DIRNAME/../../contrib/lab/common.sh"
# shellcheck source=contrib/lab/nodes.sh
. "$lab_dir/nodes.sh"

PLUGIN=/usr/local/lib/slurm/spank_mpiguard.so
# For scripts that start without the user's environment.
# shellcheck disable=SC2034
PATH_ON_NODES=${LAB_SLURM:+$LAB_SLURM/bin:}$lab_path

setup() {
	local node pid
	here=$(mktemp -d "$state/home/$lab_user/test.XXXXXX")
	install -d -o 2000 -g 2000 -m 755 "$here"
	HERE=/home/$lab_user/${here##*/}
	plugin
	for node in $(node_names); do
		find_node "$node"
		! is_guest "$node" || root "$node" ': >/var/log/sshd.log; : >/var/log/syslog'
		: >"/proc/$pid/root/var/log/sshd.log"
		: >"/proc/$pid/root/var/log/syslog"
	done
}

teardown() {
	in_guests || compute_count=${LAB_NODES:-3}
	rm -rf "$state"/etc-slurm/plugstack.conf*
	if [[ -e $BATS_TEST_TMPDIR/dirty ]] || ! poll 3 no_jobs; then
		reboot_nodes
	elif [[ -d $BATS_TEST_TMPDIR/damaged ]]; then
		local nodes=("$BATS_TEST_TMPDIR"/damaged/*)
		"$lab_dir/lab" replace "${nodes[@]##*/}" || { reboot_nodes && false; }
	fi
}

# In a process of its own, because bats traces each command of this one.
reboot_nodes() {
	LAB_NODES=$compute_count "$lab_dir/lab" reboot "$@"
}

# Running things. The time limit only ends a hang; no test measures speed.

# Nodes must not inherit descriptor 3, on which bats reports. It is closed in a subshell, because
# a function that fails while it is closed would end the test without a report.
detached() (
	exec </dev/null 3>&-
	"$@"
)

# on NODE SCRIPT: as the ordinary user, in the test's folder.
on() {
	[[ ! -e $BATS_TEST_TMPDIR/launched ]] || poll 10 none_completing || true
	: >"$BATS_TEST_TMPDIR/launched"
	detached on_node "$lab_user" "$1" env -C "$HERE" HELLO_MARK="$HERE/started" \
		timeout -k 2 "${LIMIT:-90}" bash -c "$2"
}

login() {
	on head "$1"
}

# In a session of its own: a signal to a process group would otherwise reach the host's processes.
root() {
	detached on_node root "$1" setsid --wait env -C "$HERE" bash -ec "$2"
}

# job [SBATCH OPTION...] SCRIPT
job() {
	local limit=${LIMIT:-60}
	LIMIT=90 login "BATCH_SECONDS=$limit batch ${*@Q}"
}

# terminal SCRIPT: like login, on a pseudo-terminal. At the end of its input, script would type a key.
terminal() {
	login "[[ -p keys ]] || mkfifo keys
		script -qec ${1@Q} /dev/null <>keys | tr -d '\0\r'; exit \${PIPESTATUS[0]}"
}

# Whether this test also makes its runs on stock Slurm and compares whole outputs. No test of a plain
# tests/run does.
comparing() {
	[[ ${WITH_STOCK:-} || " ${BATS_TEST_TAGS[*]} " =~ \ (long|package|production)\  ]]
}

# It exits, because a caller in a list of commands would ignore its status.
only_when_comparing() {
	comparing && return
	echo "${FUNCNAME[1]} has no place in a plain run; put it under 'if comparing'" >&2
	exit 1
}

# hangs COMMAND...: for launches that stock Slurm never ends.
hangs() {
	only_when_comparing
	dirty
	LIMIT=3 run "$@"
	((status == 124 || status == 137)) || fail "it did not hang"
}

# goes_wrong COMMAND...: for launches that stock Slurm either fails or never ends.
goes_wrong() {
	only_when_comparing
	dirty
	LIMIT=3 run "$@"
	((status != 0)) || fail "it succeeded"
}

# ssh_rejects_flag COMMAND... SCRIPT: the launch dies of --external-launcher. ssh's words are taken
# from a file, because MPICH 5.0's mpiexec leaves them unread if it sees ssh's exit first.
ssh_rejects_flag() {
	only_when_comparing
	mkdir -p "$here/ssh"
	printf '#!/bin/sh\nexec /usr/bin/ssh "$@" 2>>%s\n' "$HERE/ssh.errors" >"$here/ssh/ssh"
	chmod +x "$here/ssh/ssh"
	run "${@:1:$#-1}" "PATH=$HERE/ssh:\$PATH; ${!#}"
	no_job
	grep -q 'unknown option -- -' "$here/ssh.errors" || fail "ssh did not reject the flag"
}

# Changing the cluster.

# defaults [ARGUMENT...]: the plugin as a site gets it.
# shellcheck disable=SC2120 # The tests give it arguments.
defaults() {
	echo "${PLUGIN_NEED:-optional} $PLUGIN $*" >"$state/etc-slurm/plugstack.conf"
	profile_plugins >>"$state/etc-slurm/plugstack.conf"
}

# plugin [ARGUMENT...]: with pmi=auto, so that a test of something else need not name each MPI's type.
# shellcheck disable=SC2120 # The tests give it arguments.
plugin() {
	defaults pmi=auto "$@"
}

# For tests of what the command does at a site that has not enabled the plugin.
not_enabled() {
	profile_plugins >"$state/etc-slurm/plugstack.conf"
}

# For launches in which mpiguard has no part.
stock() {
	only_when_comparing
	not_enabled
}

# The production profile always has it.
second_plugin() {
	! in_production || return 0
	root head "gcc -shared -fPIC ${LAB_SLURM:+-I$LAB_SLURM/include} -o other.so /src/tests/cluster/other_plugin.c"
	echo "required $HERE/other.so" >>"$state/etc-slurm/plugstack.conf"
}

# The next test gets a fresh cluster.
dirty() {
	: >"$BATS_TEST_TMPDIR/dirty"
}

# damaged NODE: the next test gets a fresh node in its place. A fresh head means a fresh cluster.
damaged() {
	if [[ $1 == head ]]; then dirty; else mkdir -p "$BATS_TEST_TMPDIR/damaged/$1"; fi
}

# reconfigure [KEY=VALUE...]
# shellcheck disable=SC2120 # The tests give it arguments.
reconfigure() {
	dirty
	reboot_nodes "$@"
}

# use_profile NAME: from here on, and not for this test alone.
use_profile() {
	[[ $(current_profile) == "$1" ]] || LAB_PROFILE=$1 reboot_nodes
}

# resize COUNT: that many compute nodes, for this test.
resize() {
	compute_count=$1
	reconfigure
}

# damage NODE SCRIPT: as root, on that node's own file system.
damage() {
	damaged "$1"
	root "$@"
}

remove_libpmix() {
	damage "$1" 'rm /usr/lib/*/pmix2/lib/libpmix.so* /usr/lib/*/libpmix.so*'
}

# firewall NODE drop|reject [PORTS]: as add_firewall, for this test.
firewall() {
	damaged "$1"
	add_firewall "$@"
}

# add_bridges NODE...: each gets a docker0 with the same address, and with a carrier.
add_bridges() {
	local node
	for node; do
		damage "$node" 'ip link add docker0 up type bridge; ip address add 172.17.0.1/16 dev docker0
			ip link add inner up master docker0 type veth peer name outer; ip link set outer up'
	done
}

# forget NODE NAME: that node can no longer resolve the name.
forget() {
	damage "$1" "sed -i '/ $2\$/d' /etc/hosts"
}

# Gives a node a name server, 10.77.0.200, that never answers.
dead_resolver() {
	damage "$1" 'ip neighbour add 10.77.0.200 lladdr 02:00:00:00:02:00 dev eth0
		printf "nameserver 10.77.0.200\noptions timeout:30\n" >/etc/resolv.conf
		sed -i "s/^hosts:.*/hosts: files dns/" /etc/nsswitch.conf'
}

# helper_is NODE SCRIPT: that node runs this shell text in place of the helper, which is in $real.
helper_is() {
	printf '#!/bin/sh\nreal=/tmp/mpiguard\n%s\n' "$2" >"$here/helper.$1"
	chmod +x "$here/helper.$1"
	damage "$1" "cp /usr/local/bin/mpiguard /tmp; mount --bind helper.$1 /usr/local/bin/mpiguard"
}

# need MPI...
need() {
	local name
	for name; do
		[[ $name == debian || $name == mpich || -e $conda_layer/opt/mpi/$name/.complete ]] ||
			skip "$name comes from conda-forge, and there is no micromamba"
	done
}

# For MPICH 5.0 under Slurm's pmi2, where it can hang with UCX. with-mpi sets the same.
# shellcheck disable=SC2034
NO_UCX=MPIR_CVAR_CH4_NETMOD=ofi

# Shell text that keeps all of a two-node job's CPUs busy.
# shellcheck disable=SC2034
BUSY='srun -n4 bash -c "touch busy.\$SLURM_PROCID; sleep 60" &
	until [[ -e busy.0 && -e busy.3 ]]; do sleep 0.05; done; rm busy.*'

# Assertions, on the last `run`.

fail() {
	printf '%s\nstatus %s, output:\n%s\n' "$1" "${status:-}" "${output:-}" >&2
	return 1
}

succeeded() {
	((status == 0)) || fail "it failed"
}

failed() {
	((status != 0 && status != 124 && status != 137)) || fail "it succeeded or hung"
}

# says TEXT...
says() {
	local text
	for text; do
		[[ $output == *"$text"* ]] || fail "missing: $text" || return
	done
}

never_says() {
	[[ $output != *"$1"* ]] || fail "unexpected: $1"
}

has_line() {
	grep -qxF -- "$1" <<<"$output" || fail "no such line: $1"
}

# prints LINE...: these lines in this order, and none of mpiguard's. When comparing, there is no other.
prints() {
	local line wanted=("$@")
	for line in "${lines[@]}"; do
		[[ $line != "${wanted[0]:-}" ]] || wanted=("${wanted[@]:1}")
	done
	((${#wanted[@]} == 0)) || fail "not these lines in turn: $*" || return
	silent && only_lines $#
}

# only_lines N: when comparing, the whole output is so many lines.
only_lines() {
	! comparing || ((${#lines[@]} == $1)) || fail "there is other output"
}

# count N TEXT: so many lines hold the text.
count() {
	[[ $(grep -cF -- "$2" <<<"$output") == "$1" ]] || fail "not $1 lines with: $2"
}

silent() {
	never_says mpiguard:
}

# ranks SIZE HOSTS: one MPI job of that size, on that many hosts.
ranks() {
	local lines
	lines=$(grep -oE "rank [0-9]+ of $1 on \S+" <<<"$output") || true
	succeeded || return
	[[ $(cut -d' ' -f2 <<<"$lines" | sort -u | grep -c .) == "$1" &&
	$(cut -d' ' -f6 <<<"$lines" | sort -u | grep -c .) == "$2" ]] ||
		fail "not one job of $1 ranks on $2 hosts"
}

# one_job SIZE [HOSTS]: the same, and without a word from mpiguard.
one_job() {
	ranks "$1" "${2:-$1}" && silent
}

separate_runs() {
	succeeded && count "$1" 'rank 0 of 1 on'
}

no_job() {
	! grep -qE 'rank [0-9]+ of ([2-9]|[0-9]{2})' <<<"$output" || fail "it ran as one job"
}

# refused FINDING NODES: by one message, before any rank started.
refused() {
	failed && count 1 'mpiguard: error:' && says "mpiguard: error: $2: " "[$1]" 'mpiguard:   fix: ' ||
		return
	[[ ! -e $here/started ]] || fail "a rank was started"
}

# ended NODE HOW: the step ended with that rank's death named, and not at the test's time limit.
ended() {
	((status != 0 && status != 124)) || fail "it succeeded or hung"
	# A warning may come first, where the other ranks were still starting.
	count 1 'are waiting for it [rank-died]'
	says "mpiguard: error: $1: rank " "$2 at start-up"
	cluster_is_healthy
}

warned() {
	count 1 'mpiguard: warning:' && says "[$1]" && never_says 'mpiguard: error'
}

# Forgets that an earlier launch in this test started a rank.
unmark() {
	rm -f "$here/started"
}

no_jobs() {
	[[ -z $(on_node root head squeue -h) ]]
}

cluster_is_healthy() {
	{ poll 30 no_jobs && poll 30 all_idle; } || fail "$(on_node root head sh -c 'sinfo -R; squeue -s')"
}

ssh_logins() {
	root "$1" 'grep -c Accepted /var/log/sshd.log || true'
}

used_ssh() {
	(($(ssh_logins n2) > 0)) || fail "sshd on n2 saw no login"
}

used_no_ssh() {
	(($(ssh_logins n2) == 0)) || fail "sshd on n2 saw a login"
}

syslog() {
	root "$1" 'grep mpiguard /var/log/syslog || true'
}

logged() {
	[[ $(syslog "$1") == *"$2"* ]]
}
