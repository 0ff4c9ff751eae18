#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# These tests run "mpiguard run" when ssh fails. The other host is an address kept for
# documentation, and gets no packet.

load helpers

A=203.0.113.1
DENIED="alice@$A: Permission denied (publickey)."

# launch_exits STATUS [OPTION...]: launches on the other host, with no terminal for ssh to ask on.
launch_exits() {
	exits "$1" setsid -w mpiguard run "${@:2}" -- mpirun -hosts "$A" true
}

@test "a host that refuses the login in unknown words is only warned about" {
	ssh_fails "$A" 'Permission denied'
	exits 0 mpiguard run -- mpirun -hosts "$A" true
	says "warning: $A: not checked" launched
}

@test "a refused key stops the launch, with ssh's words and where to look" {
	ssh_fails "$A" "$DENIED"
	launch_exits 1
	says 'log in: Permission denied (publickey). [login-refused]' 'what sshd logged'
}

@test "a key that others can read is named, with the chmod for it" {
	local too_open='Permissions 0644 for /k are too open.'
	ssh_fails "$A" "$too_open"$'\r' "$DENIED"
	launch_exits 1
	says "$too_open Permission denied (publickey)." 'chmod 600'
}

@test "an unknown host key stops the launch, and known_hosts is named" {
	ssh_fails "$A" 'Host key verification failed.'
	launch_exits 1
	says 'log in: Host key verification failed.' known_hosts
}

@test "a refused key stops no launch if ssh could ask for a password" {
	ssh_fails "$A" "$DENIED"
	SSH_ASKPASS=ask launch_exits 0
	says 'without asking you: Permission denied' 'what sshd logged'
}

@test "a changed host key stops the launch even if ssh could ask" {
	ssh_fails "$A" 'IDENTIFICATION HAS CHANGED!' 'Host key verification failed.'
	SSH_ASKPASS=ask launch_exits 1
	says 'has changed' known_hosts
}

@test "a connection that times out is a warning that suggests a firewall" {
	ssh_fails "$A" "ssh: connect to host $A port 22: Connection timed out"
	launch_exits 0 --timeout 2
	says "warning: $A: cannot connect: port 22: connection timed out" firewall
}

@test "a host without a route stops the launch" {
	ssh_fails "$A" "ssh: connect to host $A port 22: No route to host"
	launch_exits 1 --timeout 2
	says 'no route to host' 'the host is up'
}

@test "sshd is waited for until the deadline" {
	sshd_is_down "$A"
	sed -i "1i rm $A.profile" "$A.profile"
	exits 0 mpiguard run -- mpirun -hosts "$A" true
	never_says mpiguard:
	exits 0 test ! -e "$A.profile"
	sshd_is_down "$A"
	exits 1 mpiguard run --timeout 2 -- mpirun -hosts "$A" true
	says "error: $A: cannot connect: port 22: connection refused [host-unreachable]"
}
