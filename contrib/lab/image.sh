# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # common.sh sets the variables.
# Builds the lab's image: a Debian root, and a layer of MPIs from conda-forge.

cluster_packages=(
	slurmctld slurmd slurm-client slurm-wlm-basic-plugins libslurm-dev libpmi2-0 munge
	openssh-server openssh-client iproute2 procps busybox
	openmpi-bin libopenmpi-dev mpich libmpich-dev libpmix-dev
	gcc make libc6-dev autoconf automake libtool pkgconf libelf-dev libsquashfs-dev
)

# Folder under /opt/mpi, then the package.
conda_mpis=(
	intel 'impi_rt=2021.17'
	ompi4 'openmpi=4.1.6=*_1*'
	mpich5 'mpich=5.0'
	mvapich 'mvapich=4.1'
)

# in_root COMMAND...: run in the image itself, with the host's network and private mounts.
# Packages' scripts cannot tell this from a real machine, so they get the image's own /dev, a
# read-only /proc/sys, and no capability that acts on the whole machine.
in_root() {
	# shellcheck disable=SC2016 # The inner shell expands these.
	unshare --mount --uts --ipc --pid --fork --kill-child sh -ec '
		mount -t proc proc "$0/proc"
		for file in "$0/proc/sys" "$0/proc/sysrq-trigger"; do
			[ ! -e "$file" ] || mount -o bind,ro "$file" "$file"
		done
		mount -t devpts -o newinstance,ptmxmode=666 devpts "$0/dev/pts"
		mount --bind "$0/dev/null" "$0/dev/console"
		exec setsid setpriv --bounding-set -sys_boot,-sys_module,-sys_rawio,-sys_time,-net_admin \
			chroot "$0" "$@"' "$root" \
		env PATH="$lab_path" LC_ALL=C.UTF-8 DEBIAN_FRONTEND=noninteractive "$@"
}

host_tools() {
	command -v debootstrap >/dev/null && command -v mke2fs >/dev/null && [[ -e /usr/share/keyrings/debian-archive-keyring.gpg ]] && return
	command -v apt-get >/dev/null || die "install debootstrap, e2fsprogs and Debian's archive keyring first"
	stage "installing debootstrap" \
		sh -c 'apt-get update && apt-get install -y debootstrap debian-archive-keyring e2fsprogs'
}

# A mirror that serves snapshots needs the same leniency about dates as the host has.
copy_apt_settings() {
	apt-config dump 2>/dev/null |
		grep -iE '^Acquire::(Check-Valid-Until|Check-Date|https?::Proxy) ' \
			>"$root/etc/apt/apt.conf.d/90lab" || true
}

base_system() {
	local script=/usr/share/debootstrap/scripts/$suite
	[[ -e $cache/$suite/bootstrapped ]] && return
	host_tools
	[[ -e $script ]] || script=/usr/share/debootstrap/scripts/sid
	rm -rf --one-file-system "$root"
	stage "bootstrapping Debian $suite" unshare --mount --pid --fork --kill-child \
		debootstrap --variant=minbase "$suite" "$root" "${LAB_MIRROR:-}" "$script" || return
	printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
	chmod +x "$root/usr/sbin/policy-rc.d"
	echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/lab"
	touch "$cache/$suite/bootstrapped"
}

# apt_install PACKAGE...
apt_install() {
	copy_apt_settings
	cp -L /etc/resolv.conf "$root/etc/resolv.conf"
	# shellcheck disable=SC2016 # The inner shell expands this.
	stage "installing $1 and $(($# - 1)) more packages" in_root sh -ec '
		dpkg --configure -a
		apt-get update
		apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-confold "$@"
		apt-get clean' sh "$@"
}

# image_install PACKAGE...: add Debian packages to the image, unless it has them.
image_install() {
	local package wanted=() record=$cache/$suite/packages
	for package; do
		grep -qxF "$package" "$record" 2>/dev/null || wanted+=("$package")
	done
	((${#wanted[@]})) || return 0
	apt_install "${wanted[@]}" && printf '%s\n' "${wanted[@]}" >>"$record"
}

# conda_install FOLDER PACKAGE...: make /opt/mpi/FOLDER in the conda layer, unless it is there.
conda_install() {
	local name=$1 prefix=$conda_layer/opt/mpi/$1
	shift
	[[ -e $prefix/.complete ]] && return
	if ! command -v micromamba >/dev/null; then
		say "no micromamba, so the lab has no $name"
		return
	fi
	rm -rf --one-file-system "$prefix"
	stage "installing $1 from conda-forge" micromamba create --yes \
		--root-prefix "$cache/mamba" --prefix "$prefix" --relocate-prefix "/opt/mpi/$name" \
		--override-channels --channel conda-forge "$@" || return
	touch "$prefix/.complete"
}

# Status 3 tells a caller that the suite's packages could not be installed.
image_build() {
	local i
	mkdir -p "$cache/$suite" "$conda_layer/opt/mpi"
	base_system && image_install "${cluster_packages[@]}" || return 3
	grep -q "^$lab_user:" "$root/etc/passwd" ||
		in_root useradd --uid 2000 --shell /bin/bash --password '*' "$lab_user"
	for ((i = 0; i < ${#conda_mpis[@]}; i += 2)); do
		conda_install "${conda_mpis[i]}" "${conda_mpis[i + 1]}"
	done
}
