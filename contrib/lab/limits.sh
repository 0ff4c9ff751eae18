# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # common.sh sets the variables.
# Bounds what all of the lab's processes together can take from the host.

memory_mb=${LAB_MEMORY_MB:-$((4096 + 128 * compute_count))}
most_tasks=$((4096 + 64 * compute_count))
# Intel MPI makes a sparse file of more than 1 GB in /dev/shm.
largest_file_kb=$((4 << 20))

# own_cgroup CONTROLLER: this process's cgroup, as a path in the hierarchy. Version 2 has no name.
own_cgroup() {
	sed -n "s/^[0-9]*:$1://p" /proc/self/cgroup
}

# limit_group NAME FOLDER ENTRY-FILE [FILE VALUE]...: $state/limits/NAME becomes the way in.
limit_group() {
	local name=$1 group=$2/mpiguard-lab.${state##*/} entry=$3
	shift 3
	[[ -d $group ]] || mkdir "$group" || return
	ln -s "$group/$entry" "$state/limits/$name"
	while (($#)); do
		echo "$2" >"$group/$1" || return
		shift 2
	done
}

limits_v1() {
	limit_group memory "/sys/fs/cgroup/memory$(own_cgroup memory)" tasks \
		memory.limit_in_bytes "${memory_mb}M" &&
		limit_group pids "/sys/fs/cgroup/pids$(own_cgroup pids)" tasks pids.max "$most_tasks"
}

# A cgroup that holds processes cannot limit its children, so the lab's is beside the caller's.
limits_v2() {
	limit_group all "/sys/fs/cgroup$(dirname "$(own_cgroup '')")" cgroup.procs \
		memory.max "${memory_mb}M" pids.max "$most_tasks"
}

limits_create() {
	local version=1
	[[ ! -e /sys/fs/cgroup/cgroup.controllers ]] || version=2
	mkdir -p "$state/limits"
	"limits_v$version" 2>/dev/null && return
	limits_remove
	say "cannot make a cgroup here, so the lab's memory and processes are not limited"
}

# Puts the calling shell under the limits, for good.
limits_enter() {
	local entry
	for entry in "$state"/limits/*; do
		[[ ! -e $entry ]] || echo 0 >"$entry"
	done
	ulimit -S -c 0 -f "$largest_file_kb"
}

limits_remove() {
	local entry group
	for entry in "$state"/limits/*; do
		[[ -e $entry ]] || continue
		group=$(dirname "$(readlink "$entry")")
		poll 10 rmdir "$group" 2>/dev/null || say "$group is still in use"
		rm "$entry"
	done
}
