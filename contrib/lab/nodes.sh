# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # common.sh sets the variables.
# Boots, enters and stops the lab's nodes. Every mount, link and process belongs to a node's own
# namespaces, so ending a node's first process removes all of it.

compute_count=${LAB_NODES:-3}

# shellcheck source=contrib/lab/limits.sh
. "$lab_dir/limits.sh"
# shellcheck source=contrib/lab/profile.sh
. "$lab_dir/profile.sh"
# shellcheck source=contrib/lab/guests.sh
. "$lab_dir/guests.sh"

[[ ${LAB_PROFILE:-$(current_profile)} != vm ]] || compute_count=2

node_names() {
	echo head
	seq -f 'n%.0f' "$compute_count"
}

node_address() {
	if [[ $1 == head ]]; then echo 10.77.0.254; else echo "10.77.0.${1#n}"; fi
}

# find_node NODE: sets pid to its first process. The start time tells that from a later one with the
# same id.
find_node() {
	local started fields
	{
		read -r pid started <"$state/pids/$1" && read -ra fields <"/proc/$pid/stat"
	} 2>/dev/null && [[ ${fields[21]} == "$started" ]]
}

node_pid() {
	local pid
	find_node "$1" && echo "$pid"
}

node_gone() {
	local pid
	! find_node "$1"
}

# on_node USER NODE COMMAND...: run in a login-like environment, in the user's home. Root there
# lacks the capabilities that act on the whole machine.
on_node() (
	local user=$1 node=$2 home=/home/$1 pid words
	shift 2
	[[ $user == root ]] && home=/root
	words=(/usr/bin/setpriv --reuid "$user" --regid "$user" --init-groups
		--bounding-set '-sys_boot,-sys_module,-sys_rawio,-sys_time'
		/usr/bin/env -i -C "$home" HOME="$home" USER="$user" LOGNAME="$user" SHELL=/bin/bash
		PATH="${LAB_SLURM:+$LAB_SLURM/bin:$LAB_SLURM/sbin:}$lab_path" TERM="${TERM:-dumb}"
		LANG=C.UTF-8 "$@")
	if is_guest "$node"; then
		on_node root head "${guest_ssh[@]}" "$node" "exec ${words[*]@Q}"
		return
	fi
	find_node "$node" || die "node $node is not running; start the lab with 'lab up'"
	limits_enter
	exec nsenter --target "$pid" --mount --uts --ipc --net --pid "${words[@]}"
)

as_user() {
	on_node "$lab_user" head "$@" </dev/null
}

# A job skips a node on which the previous one is still completing, and tests count on the order.
none_completing() {
	local node=n3
	! in_guests || node='head'
	[[ -z $(on_node root "$node" squeue -h -t COMPLETING 2>/dev/null </dev/null) ]]
}

# add_firewall NODE drop|reject [PORTS]: it admits only ssh, Slurm's ports and those.
# srun then needs SrunPortRange=61001-63000.
add_firewall() {
	on_node root "$1" nft "add table inet lab; add chain inet lab input { type filter hook input priority 0; }
		add rule inet lab input iifname eth0 tcp flags == syn tcp dport != { 22, 6817-6819, 61001-63000${3:+, $3} } $2"
}

write_shared_files() {
	mkdir -p "$state"/{pids,ready,logs,mnt,build,database,etc-slurm,opt-slurm,usr-local/bin,home/"$lab_user"}
	chown 2000:2000 "$state/home/$lab_user"
	# UCX's memory hooks serve RDMA alone, and take longer than the rest of an MPI program's start.
	echo UCX_MEM_EVENTS=n >"$state/home/$lab_user/ucx.conf"
	install -m 755 "$lab_dir"/{with-mpi,batch} "$state/usr-local/bin/"
}

write_hosts() {
	local node
	echo '127.0.0.1 localhost' >"$state/hosts"
	for node in $(node_names); do
		echo "$(node_address "$node") $node" >>"$state/hosts"
	done
}

# write_slurm_conf [KEY=VALUE...]: the lab's configuration, with these lines in place of its own.
write_slurm_conf() {
	local line file=$state/etc-slurm/slurm.conf
	sed "s/@NODES@/$compute_count/" "$lab_dir/slurm.conf" >"$file"
	for line; do
		[[ $line != *=* ]] || sed -i "/^${line%%=*}=/d" "$file"
		echo "$line" >>"$file"
	done
}

# Older releases cannot do without a cgroup plugin, but need not use it.
write_cgroup_conf() {
	if [[ $(on_node root tools slurmctld -V) =~ \ 2[23]\. ]]; then
		echo CgroupPlugin=cgroup/v1
	else
		echo CgroupPlugin=disabled
	fi >"$state/etc-slurm/cgroup.conf"
}

# With fewer nodes than TreeWidth, a PMIx fence over Slurm's tree waits for no other node, and Open MPI 5
# then crashes now and then. A Slurm without the plugin does not know the setting. LAB_MPI_CONF replaces it.
write_mpi_conf() {
	[[ $(on_node root tools srun --mpi=list 2>&1) != *pmix* ]] ||
		echo "${LAB_MPI_CONF-PMIxCollFence=ring}" >"$state/etc-slurm/mpi.conf"
}

# each_node FUNCTION NODE...: side by side.
each_node() {
	local node job jobs=() status=0
	for node in "${@:2}"; do
		"$1" "$node" &
		jobs+=($!)
	done
	for job in "${jobs[@]}"; do wait "$job" || status=1; done
	return "$status"
}

node_start() {
	local node=$1
	(
		limits_enter
		exec setsid unshare --mount --uts --ipc --net --pid --fork --kill-child \
			"$lab_dir/node-init" "$node" "$state" "$conda_layer:$root" "$source_dir" "$(! in_guests || echo "$guest_dir")"
	) </dev/null >"$state/logs/$node" 2>&1 3>&- 4>&- &
	poll 20 test -e "$state/ready/$node" || die "node $node did not start: $(<"$state/logs/$node")"
}

# The bridge lives on the head, so the host's network is never touched. A node keeps its hardware
# address when it is replaced, because the others remember it.
node_connect() {
	local node=$1 address
	if [[ $node == head ]]; then
		on_node root head ip link add eth0 address 02:00:00:00:00:fe type bridge
	else
		printf -v address 02:00:00:00:00:%02x "${node#n}"
		on_node root head ip link add "to-$node" up master eth0 type veth \
			peer name eth0 address "$address" netns /proc/self/fd/7 7<"/proc/$(node_pid "$node")/ns/net"
	fi
	if [[ $node != head ]] && in_guests; then
		guest_start "$node"
		return
	fi
	on_node root "$node" /src/contrib/lab/node-services "$(node_address "$node")" \
		>>"$state/logs/$node" 2>&1 || die "node $node did not start: $(<"$state/logs/$node")"
}

all_idle() {
	[[ $(on_node root head sinfo -h -t idle -n "n[1-$compute_count]" -o '%D %t' 2>/dev/null) == "$compute_count idle" ]]
}

# Each daemon returns once it is in the background.
slurmd_start() {
	if is_guest "$1"; then on_node root "$1" systemctl start slurmd; else on_node root "$1" slurmd; fi
}

# head_listens PORT
head_listens() {
	local pid
	find_node head && grep -q "$(printf ':%04X 0*:0000 0A' "$1")" "/proc/$pid"/net/tcp*
}

# PrologFlags=Contain draws an error that itself says to ignore it.
controller_start() {
	on_node root head env LD_PRELOAD=/usr/local/lib/short-tick.so slurmctld -c \
		2> >(grep -v pam_slurm_adopt >&2)
}

# A slurmd that finds no controller waits a second before it tries again.
slurm_start() {
	controller_start && poll 60 head_listens 6817 && each_node slurmd_start "$@" &&
		poll 60 all_idle && return
	die "Slurm did not come up: $(on_node root head tail /var/log/slurmctld.log)"
}

# nodes_boot [KEY=VALUE...]
nodes_boot() {
	local nodes settings
	mapfile -t nodes < <(node_names)
	write_hosts
	profile_select
	mapfile -t settings < <(profile_settings)
	write_slurm_conf "${settings[@]}" "$@"
	write_mpi_conf
	each_node node_start "${nodes[@]}" || exit
	node_connect head
	! in_guests || nfs_start
	each_node node_connect "${nodes[@]:1}" || exit
	profile_start "${nodes[@]:1}"
	slurm_start "${nodes[@]:1}"
} </dev/null 3>&- 4>&-

# nodes_stop PID-FILE...
nodes_stop() {
	local node pid
	for node in "${@##*/}"; do
		if find_node "$node"; then kill -KILL "$pid"; fi
	done
	for node in "${@##*/}"; do
		poll 60 node_gone "$node" || die "node $node did not stop"
		rm -f "$state"/{pids,ready}/"$node"{,.guest}
	done
}

# The node "tools" is outside the cluster and outlives its reboots, for builds and the database.
tools_start() {
	write_hosts
	write_slurm_conf
	node_start tools
	on_node root tools sh -ec 'ip link set lo up; mkdir -p /usr/local/lib
		gcc -D_GNU_SOURCE -shared -fPIC -o /usr/local/lib/short-tick.so /src/contrib/lab/short-tick.c'
}

cluster_up() {
	cluster_down
	write_shared_files
	limits_create
	tools_start
	write_cgroup_conf
	nodes_boot
	on_node "$lab_user" head sh -ec 'mkdir -m 700 .ssh
		ssh-keygen -q -t ed25519 -N "" -f .ssh/id_ed25519
		cp .ssh/id_ed25519.pub .ssh/authorized_keys'
}

# cluster_reboot [KEY=VALUE...]: fresh nodes and a fresh slurm.conf. The shared folders stay.
cluster_reboot() {
	nodes_stop "$state"/pids/{head,n*}
	nodes_boot "$@"
}

node_boot() {
	node_start "$1"
	node_connect "$1"
	! in_production || add_gpus "$1"
	slurmd_start "$1"
}

# nodes_replace NODE...: fresh compute nodes in place of these, which must have no jobs. They are set
# down meanwhile, so that they are idle only once the new slurmd has registered.
nodes_replace() {
	local node
	for node; do
		[[ $node == n[1-9]* && -e $state/pids/$node ]] || die "$node is not a compute node"
		# The kernel would remove it only some time after the node's last process.
		on_node root head ip link delete "to-$node" 2>/dev/null || true
	done
	nodes_stop "$@"
	on_node root head scontrol update "NodeName=$(IFS=,; echo "$*")" State=DOWN Reason=replaced
	each_node node_boot "$@" || exit
	poll 20 all_idle || die "not every node is idle: $(on_node root head sinfo -R)"
} </dev/null 3>&- 4>&-

cluster_down() {
	[[ -d $state/pids ]] || return 0
	nodes_stop "$state"/pids/*
	limits_remove
	rm -rf --one-file-system "$state"
}
