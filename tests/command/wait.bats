#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# These tests run "mpiguard wait". Every host is a numeric address, so nothing is looked up. Under
# with-port, the port is open on 127.0.0.1 and closed on 127.0.0.2.

load helpers

@test "hosts that resolve end it silently" {
	exits 0 mpiguard wait 127.0.0.1 '127.0.0.[2-3]' 127.0.0.4,127.0.0.5 alice@127.0.0.6:4 ::1
	says_nothing
}

@test "a port is waited for until the deadline" {
	need perl
	exits 1 with-port mpiguard wait --timeout 1 127.0.0.1 127.0.0.2
	says 'error: 127.0.0.2: cannot connect: port ' 'connection refused [host-unreachable]'
	never_says ready
	exits 0 with-port mpiguard wait 127.0.0.1
	says_nothing
}

@test "a terminal shows progress" {
	need perl
	exits_on_terminal 1 with-port mpiguard wait --timeout 1 127.0.0.1 127.0.0.2
	says '1 of 2 hosts are ready'
}

@test "hostfiles are read as people write them" {
	need perl
	printf '%s\n' ::1 '[::1]:2' ^excluded >hosts
	exits 0 mpiguard wait --hostfile hosts
	says_nothing
	{
		printf '\xef\xbb\xbf127.0.0.1 slots=2\r\n\r\n# note\r\n'
		printf '\t127.0.0.1:4\t# two\nalice@127.0.0.1\n127.0.0.1 slots = 1\n127.0.0.2'
	} >hosts
	exits 1 with-port mpiguard wait --timeout 1 --hostfile hosts
	says_times 1 error
	says 'error: 127.0.0.2: cannot connect' 'hosts:1: mpirun misreads a byte-order mark'
}

@test "lines that are not understood are named by number" {
	printf '%s\n' 127.0.0.1 'n2 slots=many' -oProxyCommand=x 'n4 n5' n6:x -l@n7 '[n8]' >hosts
	printf 'n\0\n%05000d\n' 1 >>hosts
	exits 1 mpiguard wait --hostfile hosts
	says 'hosts:2: "many" is not a value for slots' 'hosts:3: "-oProxyCommand=x" is not a host name'
	says_times 8 '[hostfile-invalid]'
}

@test "a pipe is read until the deadline" {
	mkfifo pipe
	exits 1 mpiguard wait --hostfile pipe --timeout 0.2
	says 'cannot read pipe: its writer did not finish in time [hostfile-invalid]'
	exits 1 mpiguard wait --hostfile pipe --timeout 0.2 7<>pipe
	says 'did not finish in time'
	# The writer usually comes second, and the result is the same if it comes first.
	{ sleep 0.2 && timeout "$COMMAND_SECONDS" "${AS_USER[@]}" tee pipe <<<127.0.0.1; } >/dev/null 3>&- &
	exits 0 mpiguard wait --hostfile pipe
	says_nothing
}

# AddressSanitizer alone reserves more than that, so a build with it needs another build's command.
@test "a thousand hosts fit in 256 MB" {
	need perl
	if grep -q __asan_init bin/mpiguard; then
		[[ ${UNSANITIZED_COMMAND:-} ]] ||
			skip 'this build has AddressSanitizer, and UNSANITIZED_COMMAND names no other'
		cp "$UNSANITIZED_COMMAND" bin/mpiguard
	fi
	printf '%s\n' 127.0.{1..4}.{1..250} 127.0.0.1 >hosts
	exits 1 with-port prlimit --as=$((256 << 20)) mpiguard wait --timeout 2 --hostfile hosts
	says_times 1 'mpiguard: error'
	says 'connection refused [host-unreachable]'
	never_says 127.0.0.1 'out of memory'
}

@test "a hostfile that is missing, empty or endless is refused" {
	exits 1 mpiguard wait --hostfile absent
	says 'cannot read absent'
	exits 1 mpiguard wait --hostfile /dev/null
	says '/dev/null names no host'
	exits 1 mpiguard wait --hostfile /dev/zero
	says '/dev/zero is larger than 16 MB'
}

@test "a hostfile with many wrong lines is not read to its end" {
	seq -f -%g 50 >hosts
	exits 1 mpiguard wait --hostfile hosts
	says 'not reading on'
}

@test "an empty host name is wrong usage" {
	exits 2 mpiguard wait ''
	says 'not a host name'
}
