#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# mpiguard wait.
# bats file_tags=main

load helpers

@test "wait ends at once when every host resolves" {
	run -0 login 'mpiguard wait --timeout 600 --port 22 n1 n[2-3] 10.77.0.1 alice@n2:4'
	[[ -z $output ]]
}

@test "wait says which hosts failed and why" {
	run -1 login 'mpiguard wait --timeout 2 --port 23 n1 n2 gone1 gone2'
	says 'n[1-2]: cannot connect: port 23: connection refused [host-unreachable]' \
		'gone[1-2]: does not resolve: no such name [host-unresolved]'
}

@test "wait sees a name and a port that come late" {
	damage head '(sleep 1; echo 10.77.0.254 late >>/etc/hosts; sleep 1; /usr/sbin/sshd -p 2222) &>/dev/null &'
	run -0 login 'mpiguard wait --timeout 60 --port 2222 late'
}

@test "wait ends although the resolver never answers, and does not blame the ready hosts" {
	dead_resolver head
	LIMIT=25 run -1 login 'mpiguard wait --timeout 3 dead[1-1000] n1'
	count 1 'error: dead[1-1000]: does not resolve: the resolver did not answer'
	count 1 error
}

@test "wait ends although a thousand hosts drop its packets" {
	dead_resolver head
	damage head 'seq -f "10.77.0.200 hole%.0f" 1000 >>/etc/hosts'
	LIMIT=25 run -1 login 'ulimit -Sn 256; mpiguard wait --timeout 3 --port 22 hole[1-1000] n1'
	count 1 'error: hole[1-1000]: cannot connect: port 22: connection timed out'
	count 1 error
}

@test "wait names a thousand unknown hosts within 256 MB" {
	run -1 login 'ulimit -v 262144; mpiguard wait --timeout 1 gone[1-1000] n1'
	count 1 'error: gone[1-1000]: does not resolve'
	never_says 'out of memory'
}
