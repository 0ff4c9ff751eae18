# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # common.sh sets the variables.
# The profile "vm". Each compute node's namespaces hold a QEMU guest, which then answers for that node.
# The head stays as it is, and serves the home directories by NFS.

guest_host_packages=(qemu-system-x86 nfs-ganesha nfs-ganesha-vfs)
guest_ssh=(ssh -F /src/contrib/lab/vm/ssh_config)

in_guests() {
	[[ $(current_profile) == vm ]]
}

is_guest() {
	[[ -e $state/ready/$1.guest ]]
}

guests_install() {
	image_install "${guest_host_packages[@]}" || return
	[[ -e $guest_dir/disk ]] || stage "building the guests' disk" unshare --mount "$lab_dir/vm/build-image"
}

guests_configure() {
	install -m 644 "$lab_dir"/{vm/cgroup.conf,production/gres.conf} "$state/hosts" "$state/etc-slurm"
	# UCX would drop Soft-RoCE's datagrams.
	echo UCX_UD_VERBS_ETH_DGID_CHECK=n >>"$state/home/$lab_user/ucx.conf"
}

nfs_start() {
	on_node root head sh -c 'mkdir -p /run/ganesha /var/lib/nfs/ganesha &&
		ganesha.nfsd -f /src/contrib/lab/vm/ganesha.conf -L /var/log/ganesha.log' &&
		poll 10 head_listens 2049 && return
	die "the NFS server did not start: $(on_node root head tail /var/log/ganesha.log)"
}

guest_answers() {
	on_node root head "${guest_ssh[@]}" -o ConnectTimeout=20 -MNf "$1" &>/dev/null || ! sleep 1
}

guest_start() {
	on_node root "$1" /src/contrib/lab/vm/start-guest "${1#n}" 2>>"$state/logs/$1" &&
		poll 240 guest_answers "$1" && : >"$state/ready/$1.guest" && return
	die "the guest $1 did not start: $(tail "$state/logs/$1"; on_node root "$1" tail /var/log/console)"
}
