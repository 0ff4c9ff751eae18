#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# An AWS ParallelCluster custom action that installs mpiguard. See docs/parallelcluster.md.
#
#   install-mpiguard.sh TARBALL [sha256=HEX] [--required] [KEY=VALUE...]
#   install-mpiguard.sh uninstall
#
# TARBALL is an https:// or s3:// address, or a path. The rest goes to `mpiguard enable`.
set -euo pipefail
umask 022

prefix=/opt/slurm
bundle=$prefix/lib/mpiguard
manifest=$prefix/share/mpiguard/files
export PATH=$prefix/bin:$PATH:/usr/local/bin

say() {
	printf 'install-mpiguard: %s\n' "$*" >&2
}

die() {
	say "$@"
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

fetch() {
	case $1 in
	https://*) curl --fail --silent --show-error --location --proto =https --retry 3 --output "$2" "$1" ;;
	s3://*) aws s3 cp --only-show-errors ${cfn_region:+--region "$cfn_region"} "$1" "$2" ;;
	*://*) die "use https://, s3:// or a path, not $1" ;;
	*) cp -- "$1" "$2" ;;
	esac
}

install_libelf_headers() {
	[[ -e /usr/include/gelf.h ]] && return
	if command -v apt-get >/dev/null; then
		apt-get update && apt-get -o DPkg::Lock::Timeout=300 install -y libelf-dev
	else
		yum install -y elfutils-libelf-devel
	fi
}

build() {
	mkdir "$work/source" &&
		tar -xf "$work/tarball" -C "$work/source" --strip-components=1 --no-same-owner &&
		install_libelf_headers &&
		cd "$work/source" &&
		./configure --prefix="$prefix" --libdir="$prefix/lib" --with-slurm="$prefix" \
			--with-pmix=/opt/pmix LDFLAGS="-Wl,--disable-new-dtags,-rpath,$bundle" &&
		make -j"$(nproc)" &&
		make install DESTDIR="$work/stage"
}

# The compute nodes have none of this node's packages, so libelf and what it needs go along.
bundle_libraries() {
	local name path
	mkdir -p "$work/stage$bundle"
	while read -r name path; do
		cp -L "$path" "$work/stage$bundle/$name"
	done < <(ldd "$work/stage$prefix/bin/mpiguard" |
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

# Without arguments, an upgrade keeps the line that the admin has.
enable_plugin() {
	if (($# == 0)) && [[ $(mpiguard disable --dry-run) == *spank_mpiguard.so* ]]; then
		[[ $(srun --help 2>&1) == *--mpi-bootstrap* ]]
	else
		mpiguard enable "$@"
	fi
}

install_release() {
	local source=$1 checksum='' word settings=() replaced=()
	for word in "${@:2}"; do
		if [[ $word == sha256=* ]]; then checksum=${word#*=}; else settings+=("$word"); fi
	done
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	fetch "$source" "$work/tarball" || die "cannot fetch $source; nothing was changed"
	[[ $* != *sha256=* || $(sha256sum <"$work/tarball") == "${checksum,,}  -" ]] ||
		die "$source does not have the SHA-256 $checksum; nothing was changed"
	if ! (build) >"$work/log" 2>&1; then
		tail -n 30 "$work/log" >&2
		die "the build failed; nothing was changed"
	fi
	bundle_libraries
	if ! put_in_place || ! enable_plugin ${settings[@]+"${settings[@]}"}; then
		undo
		die "mpiguard could not be enabled; everything is as it was"
	fi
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
	say "removed; delete ${retired%/*} once the jobs that are running now have ended"
}

(($# > 0)) || die "give the release tarball's address, or 'uninstall'"
set +u
# shellcheck source=/dev/null
. /etc/parallelcluster/cfnconfig
set -u
retired=$prefix/share/mpiguard/retired/$(date +%Y%m%dT%H%M%S).$$

if [[ ${cfn_node_type:-} != HeadNode ]]; then
	report
elif [[ $1 == uninstall ]]; then
	uninstall
else
	install_release "$@"
fi
