#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# An AWS ParallelCluster custom action that installs mpiguard. See docs/parallelcluster.md.
#
#   install-mpiguard.sh TARBALL [sha256=HEX] [--required] [KEY=VALUE...]
#   install-mpiguard.sh uninstall
#
# TARBALL is an https:// or s3:// address, or a path. The rest goes to `mpiguard enable`, at the
# first install and whenever it differs from the last run's.
set -euo pipefail
umask 022

prefix=/opt/slurm
bundle=$prefix/lib/mpiguard
manifest=$prefix/share/mpiguard/files
last_build=$prefix/share/mpiguard/build
last_arguments=$prefix/share/mpiguard/arguments
export PATH=$prefix/bin:$PATH:/usr/local/bin

# ParallelCluster drops stderr when an action succeeds. A failure's reason goes there too.
exec 4>&2 2>&1

say() {
	printf 'install-mpiguard: %s\n' "$*"
}

die() {
	say "$@"
	[[ /dev/fd/4 -ef /dev/fd/1 ]] || say "$@" >&4
	exit 1
}

# A non-zero exit would fail the node, and the head node's action may not have finished yet.
report() {
	if [[ -x $prefix/bin/mpiguard ]]; then
		timeout 60 mpiguard doctor || true
	else
		say "mpiguard is not installed on the head node yet"
	fi
}

# setting NAME: from cfnconfig, or nothing.
setting() {
	bash -c '. /etc/parallelcluster/cfnconfig; echo "${!0}"' "$1" 2>/dev/null || true
}

fetch() {
	local region
	region=$(setting cfn_region)
	case $1 in
	https://*) curl --fail --silent --show-error --location --proto =https --retry 3 --output "$2" "$1" ;;
	s3://*) aws s3 cp --only-show-errors ${region:+--region "$region"} "$1" "$2" ;;
	*://*) die "use https://, s3:// or a path, not $1" ;;
	*) cp -- "$1" "$2" ;;
	esac
}

# It needs no package: the tarball has libelf's declarations, and libsquashfs is used if it is there.
build() {
	mkdir "$work/source" &&
		tar -xf "$work/tarball" -C "$work/source" --strip-components=1 --no-same-owner &&
		cd "$work/source" &&
		export TMPDIR=$work &&
		./configure --prefix="$prefix" --libdir="$prefix/lib" --with-slurm="$prefix" \
			CPPFLAGS="${CPPFLAGS:-} -idirafter $PWD/contrib/parallelcluster/include" \
			LDFLAGS="-Wl,--disable-new-dtags,-rpath,$bundle" &&
		make -j"$(nproc)" &&
		make install DESTDIR="$work/stage"
}

# The compute nodes have none of this node's packages, so these libraries and theirs go along.
bundle_libraries() {
	local name path
	mkdir -p "$work/stage$bundle"
	while read -r name path; do
		cp -L "$path" "$work/stage$bundle/$name"
	done < <(LD_PRELOAD='libelf.so.1 libsquashfs.so.1' ldd "$work/stage$prefix/bin/mpiguard" 2>/dev/null |
		awk '$2 == "=>" && $3 ~ /^\// && $1 !~ /^lib(c|m|dl|rt|pthread)\.so/ { print $1, $3 }')
}

# Running jobs have the old files mapped, over NFS, where removing a file's last name pulls it from
# under them. So the old file keeps a name in $retired, which also serves to undo an upgrade.
retire() {
	[[ -e $1 ]] || return 0
	mkdir -p "$retired${1%/*}" && ln "$1" "$retired$1"
}

# The plugin goes last, so that it never runs ahead of its helper.
put_in_place() {
	local file
	mkdir -p "$work/stage${manifest%/*}"
	find "$work/stage" -type f ! -path "*$manifest" -printf '/%P\n' | sort >"$work/stage$manifest"
	while read -r file; do
		cmp -s "$work/stage$file" "$file" && continue
		retire "$file" && mkdir -p "${file%/*}" && cp -p "$work/stage$file" "$file.new" &&
			mv -f "$file.new" "$file" || return
		replaced+=("$file")
	done < <(grep -v spank_ "$work/stage$manifest"; grep spank_ "$work/stage$manifest"; echo "$manifest")
}

undo() {
	local file
	for file in ${replaced[@]+"${replaced[@]}"}; do
		if [[ -e $retired$file ]]; then mv -f "$retired$file" "$file"; else rm -f "$file"; fi
	done
}

remember() {
	[[ -e $1 && $(<"$1") == "$2" ]] || { echo "$2" >"$1.new" && mv -f "$1.new" "$1"; }
}

# A plugin serves one Slurm release, which is the first two bytes of the version number.
build_name() {
	echo "$1 $(awk '$2 == "SLURM_VERSION_NUMBER" { print substr($3, 1, 6) }' "$prefix"/include/slurm/*.h)"
}

is_installed() {
	local file
	[[ -e $manifest && -e $last_build && $(<"$last_build") == "$(build_name "$1")" ]] || return
	while read -r file; do
		[[ -e $file ]] || return
	done <"$manifest"
}

is_listed() {
	[[ $(mpiguard disable --dry-run) == *spank_mpiguard.so* ]]
}

# After the first install the line is the admin's, and so is its absence.
arguments_apply() {
	if $first_install; then
		(($# > 0)) || ! is_listed
	else
		(($# > 0)) && [[ -e $last_arguments && $(<"$last_arguments") != "$*" ]]
	fi
}

enable_plugin() {
	if arguments_apply "$@"; then
		mpiguard enable "$@"
	elif is_listed; then
		say "keeping the line in plugstack.conf; change it with mpiguard set"
		[[ $(srun --help 2>&1) == *--mpi-bootstrap* ]]
	else
		say "the plugin stays disabled; turn it on with mpiguard enable"
	fi
}

build_and_place() {
	if ! (build) >"$work/log" 2>&1; then
		tail -n 30 "$work/log"
		die "the build failed; nothing was changed"
	fi
	sed -n 's/^configure: \(without libsquashfs\)/install-mpiguard: \1/p' "$work/log"
	bundle_libraries
	put_in_place || give_up
}

give_up() {
	undo
	die "mpiguard could not be enabled; everything is as it was"
}

install_release() {
	local source=$1 checksum='' found word settings=() replaced=() first_install=true
	for word in "${@:2}"; do
		if [[ $word == sha256=* ]]; then checksum=${word#*=}; else settings+=("$word"); fi
	done
	[[ ! -e $manifest ]] || first_install=false
	# /tmp may be mounted noexec, and the build runs what it makes.
	work=$(mktemp -d "$prefix/.mpiguard-build.XXXXXX")
	trap 'rm -rf "$work"' EXIT
	found=${checksum,,}
	if ! is_installed "$found"; then
		fetch "$source" "$work/tarball" || die "cannot fetch $source; nothing was changed"
		found=$(sha256sum <"$work/tarball" | cut -d' ' -f1)
	fi
	[[ $* != *sha256=* || $found == "${checksum,,}" ]] ||
		die "$source does not have the SHA-256 $checksum; nothing was changed"
	if is_installed "$found"; then
		say "this tarball is already built for this Slurm"
	else
		build_and_place
	fi
	enable_plugin ${settings[@]+"${settings[@]}"} || give_up
	remember "$last_build" "$(build_name "$found")"
	remember "$last_arguments" "${settings[*]-}"
	say "installed $(mpiguard --version)"
}

uninstall() {
	local file files
	if [[ ! -e $manifest ]]; then
		say "mpiguard is not installed"
		return
	fi
	mpiguard disable
	mapfile -t files <"$manifest"
	for file in "${files[@]}" "$manifest"; do
		retire "$file"
		rm -f "$file"
	done
	rm -f "$last_build" "$last_arguments"
	say "removed; delete ${retired%/*} once the jobs that are running now have ended"
}

# cfnconfig is not promised to exist. slurmctld runs by the time of either action.
is_head_node() {
	local type
	type=$(setting cfn_node_type)
	[[ $type == HeadNode ]] || { [[ -z $type ]] && pgrep -x slurmctld >/dev/null; }
}

retired=$prefix/share/mpiguard/retired/$(date +%Y%m%dT%H%M%S).$$

if ! is_head_node; then
	report || true
elif (($# == 0)); then
	die "give the release tarball's address, or 'uninstall'"
elif [[ $1 == uninstall ]]; then
	uninstall
else
	install_release "$@"
fi
