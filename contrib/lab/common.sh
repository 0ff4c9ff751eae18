# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034 # The files that source this one use the variables.
# The lab's settings and the helpers that all of its parts share.

lab_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
source_dir=$(cd "$lab_dir/../.." && pwd)

suite=${LAB_SUITE:-trixie}
cache=${LAB_CACHE:-/var/cache/mpiguard-lab}
state=${LAB_STATE:-$cache/running}
root=$cache/$suite/root
conda_layer=$cache/conda
guest_dir=$cache/$suite/guest
lab_user=alice
lab_path=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

# sudo keeps a stricter umask, and the lab's user must read what root makes.
umask 022

say() {
	printf 'lab: %s\n' "$*" >&2
}

die() {
	say "$@"
	exit 1
}

# stage TITLE COMMAND...: run a slow step, and show the end of its output if it fails.
stage() {
	local title=$1 log start=$SECONDS status=0
	shift
	printf 'lab: %s ... ' "$title" >&2
	log=$("$@" 2>&1 </dev/null) || status=$?
	if ((status == 0)); then
		printf '%d s\n' $((SECONDS - start)) >&2
	else
		printf 'failed\n' >&2
		tail -n 40 <<<"$log" >&2
	fi
	return "$status"
}

# poll SECONDS COMMAND...: repeat the command until it succeeds.
poll() {
	local end=$((SECONDS + $1))
	shift
	until "$@"; do
		((SECONDS < end)) || return 1
		sleep 0.02
	done
}
