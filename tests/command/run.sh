#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# run.sh [NAME...]: in a build folder, runs the tests of each NAME.bats, or all, and prints TAP.
# Most of their time is spent waiting, so the files run side by side.
set -euo pipefail
folder=$(cd "$(dirname "$0")" && pwd)

if ! [[ $(bats --version 2>/dev/null) =~ ([0-9]+)\.([0-9]+) ]] ||
	((BASH_REMATCH[1] == 1 ? BASH_REMATCH[2] < 8 : BASH_REMATCH[1] < 1)); then
	printf '1..1\nok 1 the command tests # skip bats 1.8 or later is not installed\n'
	exit
fi

run_file() {
	BATS_TEST_NAME_PREFIX="$1: " bats --tap "$folder/$1.bats" 2>&1 </dev/null ||
		echo "# $1.bats failed."
}

# Gives the files' results one numbering and one plan, and fails if a file did.
join_results() {
	awk '
		/^1\.\.[0-9]+$/ { planned += substr($0, 4); next }
		/^(not )?ok [0-9]+/ { sub(/[0-9]+/, ++count) }
		/^# .*\.bats failed\.$/ { failed = 1 }
		{ print }
		END { print "1.." planned + 0; exit failed || count != planned }'
}

(($#)) || set -- "$folder"/*.bats
streams=()
for name; do
	exec {stream}< <(run_file "$(basename "$name" .bats)")
	streams+=("$stream")
done
for stream in "${streams[@]}"; do
	cat <&"$stream"
done | join_results
