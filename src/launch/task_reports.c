// SPDX-License-Identifier: GPL-2.0-or-later
/* Slurm tells srun's plugins nothing of a task's end, so the nodes report it to a port here. */
#include "supervisor.h"

#include <fcntl.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

/* srun needs a few ports of SrunPortRange itself. */
#define FEWEST_PORTS 16
#define MOST_TRIES 64
#define REPORT_LIMIT 1024
#define REPORT_WORDS 5

/* An IPv6 socket takes IPv4 too, but a kernel may have none. */
static int listen_in(unsigned first_port, unsigned last_port, unsigned *port)
{
	const int type = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;
	struct sockaddr_in6 address = { .sin6_family = AF_INET6 };
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET6, type, 0);

	if (fd >= 0)
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
	else
		fd = socket(address.sin6_family = AF_INET, type, 0);
	for (unsigned i = 0; fd >= 0 && i < MOST_TRIES; i++) {
		/* The port is at the same place in both kinds of address. */
		address.sin6_port =
			htons((uint16_t)(first_port +
					 ((unsigned)getpid() + i) % (last_port - first_port + 1)));
		if (bind(fd, (struct sockaddr *)&address, size) == 0 &&
		    listen(fd, SOMAXCONN) == 0 &&
		    getsockname(fd, (struct sockaddr *)&address, &size) == 0) {
			*port = ntohs(address.sin6_port);
			return fd;
		}
	}
	if (fd >= 0)
		close(fd);
	return -1;
}

/* getrandom() is newer than the C library of some sites. */
static bool read_random(uint64_t *number)
{
	int fd = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
	bool whole = read(fd, number, sizeof(*number)) == sizeof(*number);

	close(fd);
	return whole;
}

void mg_watch_listen(struct supervisor *supervisor, enum mg_command setter)
{
	const struct mg_site *site = &supervisor->pipeline.launch.site;
	uint64_t secret;
	unsigned port;

	if (supervisor->listener >= 0 ||
	    !(supervisor->pipeline.decision.watch & (MG_WATCH_HELD | MG_WATCH_FAILURE)) ||
	    (site->last_port && site->last_port - site->first_port < FEWEST_PORTS) ||
	    !read_random(&secret) ||
	    (supervisor->listener = listen_in(site->first_port, site->last_port, &port)) < 0)
		return;
	supervisor->token = mg_format(supervisor->pool, "%016" PRIx64, secret);
	mg_command(setter,
		   mg_format(supervisor->pool, MG_STEP_WATCH "=%u:%s", port, supervisor->token));
}

/* A report is "TOKEN TASK STATUS TASKS-LEFT NODE". Anybody may connect to the port. */
bool mg_read_task_report(const struct supervisor *supervisor, struct mg_death *death)
{
	int fd = accept4(supervisor->listener, NULL, NULL, SOCK_CLOEXEC);
	char text[REPORT_LIMIT] = "";
	struct mg_list words;

	*death = (struct mg_death){ 0 };
	if (fd < 0)
		return false;
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 1 }, sizeof(struct timeval));
	(void)!recv(fd, text, sizeof(text) - 1, MSG_WAITALL);
	close(fd);
	words = mg_split(supervisor->pool, mg_starts(text, supervisor->token) ? text : NULL, " ");
	if (words.count == REPORT_WORDS && mg_equal(words.items[0], supervisor->token))
		*death = (struct mg_death){ words.items[4], (int)mg_number(words.items[1]),
					    (int)mg_number(words.items[2]),
					    mg_equal(words.items[3], "0") };
	return true;
}
