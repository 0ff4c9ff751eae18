#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# These tests run "mpiguard report".

load helpers

REFUSED='event=launch action=refused user=alice finding=pmix-missing'
BROKEN="$REFUSED at=n2 broken=n2"

@test "the usual prefixes of syslog are read" {
	local prefixes=(
		''
		'<11>mpiguard[7]: '
		'Dec  5 10:00:00 head mpiguard[7]: '
		'2026-12-05T10:00:00.1+01:00 head mpiguard: '
		'Dec  5 10:00:00 head user.err mpiguard[7]: '
		'<11>1 2026-12-05T10:00:00Z head mpiguard 7 - - '
		$'<11>1 2026-12-05T10:00:00Z head mpiguard 7 - [a b="c d"] \xef\xbb\xbf'
	)
	for prefix in "${prefixes[@]}"; do
		echo "The prefix is: $prefix"
		exits 1 mpiguard report <<<"$prefix$BROKEN"$'\r'
		says $'scontrol update NodeName=n2 State=DRAIN Reason=\'mpiguard: pmix-missing\'\n  Any user can write to syslog'
	done
}

@test "only plain nodes of known findings are listed" {
	local ignored=(
		"Dec  5 10:00:00 head sshd[7]: Invalid user mpiguard[7]: $BROKEN"
		"<11>1 2026-12-05T10:00:00Z head other 7 - - $BROKEN"
		"$REFUSED at=n2 message=\"a broken=n2\""
		"$REFUSED finding=unheard-of broken=n2"
		"$REFUSED broken=n1,all"
		"$REFUSED broken=n1,-n2"
		"$REFUSED broken=n1;id"
		"$REFUSED broken=\"n1\\x00\""
		"$REFUSED broken=\"n1"
		"$REFUSED broken=n[1-"
		"$REFUSED broken=n[1-999]m[1-999]"
		"$REFUSED broken="
	)
	for line in "${ignored[@]}"; do
		echo "The line is: $line"
		exits 0 mpiguard report <<<"$line"
		says 'Broken nodes: none'
	done
}

@test "a launch counts once for each node" {
	exits 1 mpiguard report <<-'END'
		event=launch action=refused job=1 finding=pmix-missing broken=n[1-2]
		event=node action=refused job=1 finding=pmix-missing broken=n[1-2]
		event=node action=refused job=1 finding=pmix-missing broken=n[1-2]
		event=launch action=requeued job=1 finding=pmix-missing broken=n[1-2]
		event=launch action=refused job=2 finding=pmix-missing broken=n2
		event=node action=refused job=3 finding=pmix-missing broken=n3
	END
	says $' 2  n2\n        1  n[1,3]\n    scontrol update NodeName=\'n[1-3]\' '
}

@test "launches are summed by user and program" {
	cat >log <<-'END'
		event=launch action=would-change user=al program=/a change=type:pmix
		event=launch action=would-change user=al program=/a change=type:pmix new="a b"
		event=launch action=would-refuse user=bo finding=pmix-missing at=n1 finding=library-missing broken=n2
		event=launch action=warned user=cy program=/c enforce=refuse finding=pmix-missing broken=n3
		event=launch action=warned user=di finding=pmix-missing
		event=launch action=would-warn user=di
		event=launch action=changed user=ed program="/e \x22\x1b" change=export,translate
	END
	exits 1 mpiguard report <log
	says 'would change:
        2  al        /a  change type:pmix
        1  bo        -  refuse pmix-missing,library-missing
        1  cy        /c  refuse pmix-missing

Launches that rely on the plugin:
        1  ed        /e "\x1b  change export,translate
'
	exits 1 mpiguard report --json <log
	says '{"finding": "library-missing", "nodes": "n2", '
	says '{"user": "bo", "program": null, "action": "refuse", '
	says '"program": "/e \"\u001b"'
}

@test "damage costs only the damaged lines" {
	{
		printf '%0200000d\ncut' 0
		head -c 200000 /dev/zero
		printf '%s\n%s\0\n%s' "$BROKEN" "$BROKEN" "$BROKEN"
	} >log
	cp log input
	exits 1 mpiguard report log - <input
	says $' 6  n2\n' $'too long: 2\n'
}

@test "what is past the limit is counted" {
	seq -f 'event=launch action=changed change=export user=u%g' 20005 >log
	exits_with_stdout_in summary 0 mpiguard report <log
	exits 0 head -n 3 summary
	says 'distinct entries: 5;'
}

@test "a file that cannot be read is named" {
	exits 1 mpiguard report absent
	says 'cannot read absent: No such file'
	exits 1 mpiguard report .
	says 'cannot read .: Is a directory'
}

@test "a compressed log is named, with its format" {
	printf '\37\213\10' >log.gz
	exits 1 mpiguard report log.gz
	says 'compressed with gzip'
	exits 1 mpiguard report < <(printf '\3757zXZ')
	says 'standard input: it is compressed with xz'
}

@test "a log whose lines end with CR alone is refused" {
	exits 1 mpiguard report < <(printf 'event=node\revent=node\r')
	says 'its lines end with CR alone'
}
