# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # common.sh sets the variables.
# Boots, enters and stops the lab's nodes. Every mount, link and process belongs to a node's own
# namespaces, so ending a node's first process removes all of it.

compute_count=${LAB_NODES:-3}

node_names() {
	echo head
	seq -f 'n%.0f' "$compute_count"
}

node_address() {
	if [[ $1 == head ]]; then echo 10.77.0.254; else echo "10.77.0.${1#n}"; fi
}

start_time() {
	sed 's/.*) //' "/proc/$1/stat" 2>/dev/null | cut -d' ' -f20
}

# The start time tells our process from a later one with the same id.
node_pid() {
	local pid started
	[[ -s $state/pids/$1 ]] && read -r pid started <"$state/pids/$1" &&
		[[ $(start_time "$pid") == "$started" ]] && echo "$pid"
}

node_gone() {
	! node_pid "$1" >/dev/null
}

# on_node USER NODE COMMAND...: run in a login-like environment, in the user's home.
on_node() {
	local user=$1 node=$2 home=/home/$1 pid
	shift 2
	pid=$(node_pid "$node") || die "node $node is not running; start the lab with 'lab up'"
	[[ $user == root ]] && home=/root
	nsenter --target "$pid" --mount --uts --ipc --net --pid \
		/usr/bin/setpriv --reuid "$user" --regid "$user" --init-groups \
		/usr/bin/env -i -C "$home" HOME="$home" USER="$user" LOGNAME="$user" SHELL=/bin/bash \
		PATH="${LAB_SLURM:+$LAB_SLURM/bin:$LAB_SLURM/sbin:}$lab_path" TERM="${TERM:-dumb}" \
		LANG=C.UTF-8 "$@"
}

write_shared_files() {
	mkdir -p "$state"/{pids,logs,mnt,build,etc-slurm,opt-slurm,usr-local/bin,home/"$lab_user"}
	chown 2000:2000 "$state/home/$lab_user"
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
	# Older releases cannot do without a cgroup plugin, but need not use it.
	if [[ $(on_node root head slurmctld -V) =~ \ 2[23]\. ]]; then
		echo CgroupPlugin=cgroup/v1
	else
		echo CgroupPlugin=disabled
	fi >"$state/etc-slurm/cgroup.conf"
}

node_start() {
	local node=$1
	setsid unshare --mount --uts --ipc --net --pid --fork --kill-child \
		"$lab_dir/node-init" "$node" "$state" "$conda_layer:$root" "$source_dir" \
		>"$state/logs/$node" 2>&1 &
	poll 20 test -s "$state/pids/$node" || die "node $node did not start: $(<"$state/logs/$node")"
}

# The bridge lives on the head, so the host's network is never touched.
node_connect() {
	local node=$1
	poll 20 test -e "$state/ready/$node" || die "node $node did not start: $(<"$state/logs/$node")"
	if [[ $node == head ]]; then
		on_node root head ip link add eth0 address 02:00:00:00:00:fe type bridge
	else
		on_node root head ip link add "to-$node" up master eth0 type veth \
			peer name eth0 netns /proc/self/fd/7 7<"/proc/$(node_pid "$node")/ns/net"
	fi
	on_node root "$node" ip -batch - <<-END
		link set lo up
		address add $(node_address "$node")/24 dev eth0
		link set eth0 up
	END
}

all_idle() {
	[[ $(on_node root head sinfo -h -t idle -o '%D %t' 2>/dev/null) == "$compute_count idle" ]]
}

# Each daemon returns once it is in the background.
slurm_start() {
	local node
	on_node root head slurmctld -c
	for node in $(node_names | tail -n +2); do
		on_node root "$node" slurmd
	done
	poll 60 all_idle || die "Slurm did not come up: $(on_node root head tail /var/log/slurmctld.log)"
}

# nodes_boot [KEY=VALUE...]
nodes_boot() {
	local node
	mkdir -p "$state/ready"
	write_hosts
	for node in $(node_names); do node_start "$node"; done
	for node in $(node_names); do
		node_connect "$node"
		on_node root "$node" /src/contrib/lab/node-services >>"$state/logs/$node" 2>&1 ||
			die "node $node did not start: $(<"$state/logs/$node")"
	done
	write_slurm_conf "$@"
	slurm_start
} </dev/null 3>&- 4>&-

nodes_stop() {
	local file pid
	for file in "$state"/pids/*; do
		if pid=$(node_pid "${file##*/}"); then kill -KILL "$pid"; fi
	done
	for file in "$state"/pids/*; do
		poll 60 node_gone "${file##*/}" || die "node ${file##*/} did not stop"
	done
	rm -rf "$state"/pids/* "$state/ready"
}

cluster_up() {
	cluster_down
	write_shared_files
	nodes_boot
	on_node "$lab_user" head sh -ec 'mkdir -m 700 .ssh
		ssh-keygen -q -t ed25519 -N "" -f .ssh/id_ed25519
		cp .ssh/id_ed25519.pub .ssh/authorized_keys'
}

# cluster_reboot [KEY=VALUE...]: fresh nodes and a fresh slurm.conf. The shared folders stay.
cluster_reboot() {
	nodes_stop
	nodes_boot "$@"
}

cluster_down() {
	[[ -d $state/pids ]] || return 0
	nodes_stop
	rm -rf --one-file-system "$state"
}
