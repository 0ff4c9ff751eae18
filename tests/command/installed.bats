#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# These tests look at what is installed beside the command: completion, man pages and the plugin.

load helpers

copy_man_pages() {
	cp "$BUILD"/docs/{mpiguard.1,spank_mpiguard.8} .
}

@test "bash completes commands, options and arguments" {
	install "$BATS_TEST_DIRNAME/../../contrib/completion/mpiguard" completion
	cat >>completion <<-'END'
		COMP_WORDS=(mpiguard "$@") COMP_CWORD=$#
		_mpiguard
		echo "${COMPREPLY[*]}"
	END
	exits 0 bash completion d
	says_only 'doctor disable'
	exits 0 bash completion check --d
	says_only --deep
	exits 0 bash completion wait --h
	says_only '--hostfile --help'
	exits 0 bash completion explain pmix
	says_only pmix-missing
	exits 0 bash completion enable mo
	says_only 'mode=active mode=observe'
}

@test "the man pages hold no placeholder" {
	copy_man_pages
	exits 1 grep @ ./*.[18]
}

@test "the man pages are well formed" {
	# A minimal system has no man, or a script in its place that only prints a notice.
	[[ $(man --version) == 'man '[0-9]* ]] || skip 'man is not installed'
	copy_man_pages
	MANWIDTH=100 exits_with_stdout_in /dev/null 0 man --warnings -l ./*.[18]
	says_nothing
}

# Prints each command with its options, srun's options and each variable that the command knows.
words_to_document() {
	local command
	for command in $(mpiguard --help | awk '/^  [a-z]/ { print $1 }'); do
		echo "$command"
		mpiguard "$command" --help | sed -n 's/^  \(--[a-z-]*\).*/\1/p'
	done
	printf '%s\n' --mpi-{bootstrap,check,library,explain}
	strings bin/mpiguard | grep -x 'MPIGUARD_[A-Z]*'
}

@test "the man pages name every command, option and setting" {
	local words
	copy_man_pages
	words_to_document >words.txt
	exits 0 cat words.txt
	says --hostfile MPIGUARD_CHECK
	mapfile -t words <words.txt
	exits 0 sed 's/\\-/-/g' ./*.[18]
	says "${words[@]}"
}

# Before glibc 2.34, libpthread and librt are parts of libc with files of their own.
@test "the plugin links libc alone" {
	readelf -d spank_mpiguard.so | grep NEEDED >needed
	exits 0 grep -Ev 'ld-linux|libpthread|librt|lib(a|ub)san' needed
	says_times 1 NEEDED
	says libc.so
}

@test "the plugin exports SPANK's symbols alone" {
	nm -D --defined-only spank_mpiguard.so | awk '{ print $3 }' >symbols
	exits 0 cat symbols
	says slurm_spank_init
	exits 1 grep -Ev '^(slurm_spank_|plugin_|spank_plugin_)' symbols
}

@test "the command links neither Slurm nor PMIx" {
	ldd bin/mpiguard | awk '{ print $1 }' >libraries
	exits 0 cat libraries
	says libc.so
	never_says slurm pmix
}

@test "every link in the manual leads to a page and a heading, and every page is installed" {
	local page link target source=$BATS_TEST_DIRNAME/../..
	for page in "$source"/{README,NEWS}.md "$source"/docs/*.md; do
		grep -qF " ${page#"$source/"}" <(tr '\t' ' ' <"$source/Makefile.am") || fail "$page is not installed."
		while read -r link; do
			target=${link%%#*}
			target=${page%/*}/${target:-${page##*/}}
			[[ -f $target ]] || fail "$page links to $link."
			[[ $link != *#* ]] || sed -n 's/^#* //p' "$target" | tr 'A-Z ' a-z- | tr -cd 'a-z0-9\n-' |
				grep -qx -- "${link#*#}" || fail "$page links to $link."
		done < <(grep -o ']([^)]*)' "$page" | tr -d '])(')
	done
}

# shellcheck disable=SC2016 # The backquotes are Markdown's.
@test "the worked example of a check is the source's own text" {
	local source=$BATS_TEST_DIRNAME/../.. line count=0
	while read -r line; do
		[[ $line == ... ]] || grep -rqF -- "$line" "$source"/{include,src,tests/unit} || fail "The source lacks: $line"
		count=$((count + 1))
	done < <(awk '/```$/ { inside = 0 } inside; /```c$/ { inside = 1 }' "$source/docs/contributing.md")
	((count > 5))
}
