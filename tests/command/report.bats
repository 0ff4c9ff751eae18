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
	says $' 2  n2\n        1  n[1,3]\n    confirm: mpiguard doctor \'n[1-3]\'\n    drain:   scontrol update NodeName=\'n[1-3]\' '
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

LACKS='event=launch action=refused program=/home/app finding=library-missing'

@test "one user's missing file makes a node suspect, and a second user's makes it broken" {
	echo "$LACKS user=al suspect=n2 file=/home/al/lib.so" >log
	echo "$LACKS user=al suspect=n2 file=/home/al/other.so" >>log
	echo "$LACKS user=bo suspect=n3 file=/home/bo/lib.so" >>log
	exits 0 mpiguard report log
	says 'Broken nodes: none' $'own:\n  library-missing\n        2  n2\n' ' 1  n3'
	never_says DRAIN
	echo "$LACKS user=bo suspect=n2 file=/home/bo/lib.so" >>log
	exits 1 mpiguard report log
	says $'Broken nodes:\n  library-missing\n        3  n2\n' 'NodeName=n2 '
	says_times 1 DRAIN
}

@test "a system file makes a node broken at once, but not a line of 0.1.0 that names no file" {
	exits 1 mpiguard report --json <<<"$LACKS user=al broken=n3 file=/usr/lib/libmpich.so.12"
	says '"file": "/usr/lib/libmpich.so.12"' '--nodelist=n3 runuser --user=al -- ls -Ld /usr/lib/libmpich.so.12"'
	exits 0 mpiguard report <<<"$LACKS user=al at=n[2-3] broken=n[2-3]"
	says 'Broken nodes: none' ' 1  n[2-3]' 'mpiguard check --local --user=al /home/app'
}

@test "a forged user, program or file stays one word of the confirming command" {
	exits 1 mpiguard report <<<"$LACKS user=\"a;id\" broken=n3 file=\"/x \$(id)\\x1b\""
	says "--user='a;id' -- ls -Ld '/x \$(id)\\x1b'"
	exits 0 mpiguard report <<<"$LACKS user=al program=--deep suspect=n3"
	never_says confirm:
}

@test "stopped launches are listed by user, program and cause" {
	exits 0 mpiguard report <<-'END'
		event=launch action=refused user=al program=/a finding=pmi-mismatch
		event=launch action=refused user=al program=/a finding=pmi-mismatch
		event=node action=refused user=al program=/a finding=pmi-mismatch
		event=launch action=ended user=bo program=/b finding=rank-died
		event=launch action=warned user=cy program=/c finding=rank-died
	END
	says $'stopped:\n        2  al        /a  refused pmi-mismatch\n        1  bo        /b  ended rank-died\n\n'
}

@test "the first and the last time come from any form of prefix, in local time" {
	cat >log <<-END
		2020-12-05T10:00:00.25+01:00 head mpiguard[7]: $BROKEN
		<11>1 2020-12-01T23:30:00Z head mpiguard 7 - - $BROKEN
		2020-12-03T10:00:00-0800 head mpiguard[7]: $BROKEN
		$BROKEN
	END
	TZ=EET-2 exits 1 mpiguard report log
	says 'first:   2020-12-02 01:30' 'last:    2020-12-05 11:00'
	TZ=EET-2 exits 1 mpiguard report --json log
	says '"first": "2020-12-02T01:30:00+0200"' '"undated": 1'
}

@test "--since leaves out older lines, and says how many have no time" {
	local age since
	for age in '1 hour' '3 days' '300 days'; do
		echo "$(LC_ALL=C date -d "$age ago" '+%b %e %T') head mpiguard[7]: $BROKEN"
	done >log
	for since in 30m:0 2h:1 7d:2 "$(date -d '5 days ago' +%F):2" "$(date -d '2 days ago' '+%F %R'):1" 330d:3; do
		exits '[01]' mpiguard report --since "${since%:*}" log
		says "Lines from the plugin: ${since##*:}"$'\n'
	done
	exits 1 mpiguard report --since 1m <<<"$BROKEN"
	says 'cannot leave out: 1'
	for since in yesterday 7 -7d 01/02/2026 2026-13-01; do
		exits 2 mpiguard report --since="$since" log
		says "$since is none of those"
	done
}

@test "--prometheus gives metrics that promtool accepts, and status 0 for a broken node" {
	printf '%s\n' "2020-01-01T00:00:00Z head mpiguard[7]: $BROKEN" "$LACKS user=al suspect=n[2-3]" >log
	exits_with_stdout_in metrics 0 mpiguard report --prometheus log
	exits 0 cat metrics
	says $'mpiguard_node_fault_launches{node="n2",finding="pmix-missing",state="broken"} 1\n' \
		'{node="n3",finding="library-missing",state="suspect"} 1' $'state="broken"} 1577836800\n' \
		'mpiguard_launches_stopped{finding="pmix-missing"} 1'
	exits 1 mpiguard report --prometheus absent
	exits 2 mpiguard report --prometheus --json log
	need promtool
	exits 0 promtool check metrics < <(cat metrics)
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
