#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# In "mpiguard run", a host that is down stops the launch only if mpirun is sure to contact it. The
# hosts are addresses kept for documentation, and get no packet.

load helpers

A=203.0.113.1
B=203.0.113.2
OPEN_MPI_5='mpirun (Open MPI) 5.0.7'
INTEL_MPI='Intel(R) MPI Library, Version 2021.17'

@test "a host that is down stops the launch only if it gets a rank" {
	sshd_is_down "$B"
	exits 0 mpiguard run -- mpirun -hosts "$A:2,$B" -n 2 true
	says launched
	never_says mpiguard:
	exits 1 mpiguard run --timeout 3 -- mpirun -hosts "$A:2,$B" -n 3 true
	says "error: $B"
}

@test "Intel MPI is sure to contact only the first host" {
	sshd_is_down "$B"
	BANNER=$INTEL_MPI exits 0 mpiguard run --timeout 3 -- mpirun -iface lo -hosts "$A,$B" -n 3 true
	says "warning: $B"
	BANNER=$INTEL_MPI exits 1 mpiguard run --timeout 3 -- mpirun -iface lo -hosts "$B,$A" -n 3 true
	says "error: $B"
}

@test "a host that is down is only a warning after a line that is not understood" {
	sshd_is_down "$B"
	printf '%s\nwhat is this\n%s' "$A" "$B" >hosts
	exits 0 mpiguard run --timeout 3 -- mpirun -f hosts true
	says "warning: $B"
}

@test "a host in a comment of Open MPI's hostfile is not checked" {
	sshd_is_down "$B"
	printf '%s // x\n/*\n%s\n*/' "$A" "$B" >hosts
	BANNER=$OPEN_MPI_5 exits 0 mpiguard run -- mpirun --hostfile hosts true
	says launched
	never_says mpiguard:
}

@test "a host with a port of its own in Open MPI's hostfile stops no launch" {
	sshd_is_down "$B"
	echo "$B port=2222" >hosts
	BANNER=$OPEN_MPI_5 exits 0 mpiguard run -- mpirun --hostfile hosts true
	says launched
	never_says mpiguard:
}
