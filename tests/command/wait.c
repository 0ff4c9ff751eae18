// SPDX-License-Identifier: GPL-2.0-or-later
/* mpiguard wait. Every host is a numeric address, so nothing is looked up. */
#include "command.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

/* A socket that refuses connections until it listens. With port 0 it takes and sets a free one. */
static int bind_to(const char *host, in_port_t *port)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = *port,
				       .sin_addr.s_addr = inet_addr(host) };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(address);

	ck_assert(fd >= 0 && bind(fd, (struct sockaddr *)&address, size) == 0 &&
		  getsockname(fd, (struct sockaddr *)&address, &size) == 0);
	*port = address.sin_port;
	return fd;
}

/* $PORT is open on 127.0.0.1 and closed on 127.0.0.2, until the test ends. */
static void take_port(void)
{
	in_port_t port = 0;
	char text[8];

	ck_assert_int_eq(listen(bind_to("127.0.0.1", &port), SOMAXCONN), 0);
	bind_to("127.0.0.2", &port);
	(void)snprintf(text, sizeof(text), "%d", ntohs(port));
	setenv("PORT", text, 1);
}

START_TEST(hosts_that_resolve_end_it_silently)
{
	run(0, "mpiguard wait 127.0.0.1 '127.0.0.[2-3]' 127.0.0.4,127.0.0.5 alice@127.0.0.6:4 ::1");
	says_only("");
}

START_TEST(a_port_is_waited_for_until_the_deadline)
{
	take_port();
	run(1, "mpiguard wait --timeout 1 --port $PORT 127.0.0.1 127.0.0.2");
	says("error: 127.0.0.2: cannot connect: port ");
	says("connection refused [host-unreachable]");
	never_says("ready");
	run(0, "mpiguard wait --port $PORT 127.0.0.1");
	says_only("");
}

START_TEST(a_terminal_shows_progress)
{
	take_port();
	run_as(ON_TERMINAL, 1, "mpiguard wait --timeout 1 --port $PORT 127.0.0.1 127.0.0.2");
	says("1 of 2 hosts are ready");
}

START_TEST(hostfiles_are_read_as_people_write_them)
{
	take_port();
	run(0, "printf '\\xef\\xbb\\xbf127.0.0.1 slots=2\\r\\n\\r\\n# note\\r\\n\\t127.0.0.1:4\\t# "
	       "two\\n"
	       "alice@127.0.0.1\\n127.0.0.1 slots = 1\\n127.0.0.2' >hosts\n"
	       "printf '::1\\n[::1]:2\\n^excluded\\n' >more; mpiguard wait --hostfile more");
	says_only("");
	run(1, "mpiguard wait --timeout 1 --port $PORT --hostfile hosts");
	says_times(1, "error");
	says("error: 127.0.0.2: cannot connect");
	says("hosts:1: mpirun misreads a byte-order mark");
}

START_TEST(lines_that_are_not_understood_are_named_by_number)
{
	run(1, "printf '%s\\n' 127.0.0.1 'n2 slots=many' -oProxyCommand=x 'n4 n5' n6:x -l@n7 "
	       "'[n8]' >hosts\n"
	       "printf 'n\\0\\n%05000d\\n' 1 >>hosts; mpiguard wait --hostfile hosts");
	says("hosts:2: \"many\" is not a value for slots");
	says("hosts:3: \"-oProxyCommand=x\" is not a host name");
	says_times(8, "[hostfile-invalid]");
}

START_TEST(a_pipe_is_read_until_the_deadline)
{
	run(1, "mkfifo pipe; mpiguard wait --hostfile pipe --timeout 0.2");
	says("cannot read pipe: its writer did not finish in time [hostfile-invalid]");
	run(1, "mpiguard wait --hostfile pipe --timeout 0.2 3<>pipe");
	says("did not finish in time");
	run(0, "(sleep 0.2; echo 127.0.0.1 >pipe) & mpiguard wait --hostfile pipe");
	says_only("");
}

/* A sanitizer alone reserves more than that. */
START_TEST(a_thousand_hosts_fit_in_256_mb)
{
	take_port();
	run(0, "strings bin/mpiguard | grep -m 1 __asan_init; true");
	if (occurrences("asan"))
		return;
	run(1, "printf '%s\\n' 127.0.{1..4}.{1..250} 127.0.0.1 >hosts; ulimit -v 262144\n"
	       "mpiguard wait --timeout 2 --port $PORT --hostfile hosts");
	says_times(1, "mpiguard: error");
	says("connection refused [host-unreachable]");
	never_says("127.0.0.1");
	never_says("out of memory");
}

static const struct refusal hostfiles[] = {
	{ "mpiguard wait --hostfile absent", 1, "cannot read absent" },
	{ "mpiguard wait --hostfile /dev/null", 1, "/dev/null names no host" },
	{ "mpiguard wait --hostfile /dev/zero", 1, "/dev/zero is larger than 16 MB" },
	{ "seq -f -%g 50 >hosts; mpiguard wait --hostfile hosts", 1, "not reading on" },
	{ "mpiguard wait ''", 2, "not a host name" },
};

START_TEST(an_unusable_hostfile_is_refused)
{
	run(hostfiles[_i].status, hostfiles[_i].script);
	says(hostfiles[_i].text);
}

void add_wait_tests(TCase *tests)
{
	tcase_add_test(tests, hosts_that_resolve_end_it_silently);
	tcase_add_test(tests, a_port_is_waited_for_until_the_deadline);
	tcase_add_test(tests, a_terminal_shows_progress);
	tcase_add_test(tests, hostfiles_are_read_as_people_write_them);
	tcase_add_test(tests, lines_that_are_not_understood_are_named_by_number);
	tcase_add_test(tests, a_pipe_is_read_until_the_deadline);
	tcase_add_test(tests, a_thousand_hosts_fit_in_256_mb);
	add_table_test(tests, an_unusable_hostfile_is_refused, hostfiles);
}
