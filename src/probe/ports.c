// SPDX-License-Identifier: GPL-2.0-or-later
/* Can this node open a TCP connection to the next of the job, and to mpirun? No byte is sent. */
#include "mpiguard/probe.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/tcp.h>
#include <linux/version.h>
#include <poll.h>
#include <unistd.h>

#define KNOCK_SECONDS 0.3
#define TRIAL_SECONDS 2.5
#define MOST_SOCKETS ((size_t)2 * MG_MOST_ADDRESSES)

/* From worst to best. */
enum answer {
	SILENT,
	CLOSED,
	OPEN
};

static int start_connection(const char *address, long port)
{
	struct sockaddr_in peer = { AF_INET, htons((uint16_t)port) };
	int fd = inet_pton(AF_INET, address, &peer.sin_addr) == 1
			 ? socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)
			 : -1;

	if (fd >= 0 && connect(fd, (struct sockaddr *)&peer, sizeof(peer)) < 0 &&
	    errno != EINPROGRESS) {
		close(fd);
		return -1;
	}
	return fd;
}

/* A firewall that rejects answers by ICMP, which gives the same error as the host's own reset. */
static bool host_answered(int fd)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(4, 2, 0)
	struct tcp_info info = { .tcpi_segs_in = 1 };

	getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof(info) });
	return info.tcpi_segs_in > 0;
#else
	return fd >= 0;
#endif
}

static enum answer answer_on(int fd)
{
	int error = 0;

	getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){ sizeof(error) });
	if (error == 0 || error == ECONNRESET || error == EPIPE)
		return OPEN;
	return error == ECONNREFUSED && host_answered(fd) ? CLOSED : SILENT;
}

/* The best answer from any of the addresses on any of the ports. It stops at one that is `enough`.
 */
static enum answer try_all(const struct mg_list *addresses, const struct mg_list *ports,
			   enum answer enough)
{
	double deadline = mg_now() + KNOCK_SECONDS;
	struct pollfd sockets[MOST_SOCKETS];
	enum answer best = SILENT;
	size_t count = 0;

	for (; count < addresses->count * ports->count && count < MOST_SOCKETS; count++)
		sockets[count] = (struct pollfd){
			start_connection(addresses->items[count / ports->count],
					 mg_number(ports->items[count % ports->count])),
			POLLOUT
		};
	while (best < enough && mg_now() < deadline &&
	       poll(sockets, count, (int)((deadline - mg_now()) * 1000) + 1) > 0) {
		for (size_t i = 0; i < count; i++) {
			enum answer answer = sockets[i].revents ? answer_on(sockets[i].fd) : SILENT;

			best = answer > best ? answer : best;
			if (sockets[i].revents) {
				close(sockets[i].fd);
				sockets[i].fd = -1;
			}
		}
	}
	for (size_t i = 0; i < count; i++)
		if (sockets[i].fd >= 0)
			close(sockets[i].fd);
	return best;
}

/* Names and addresses, separated by commas, as addresses. */
static struct mg_list resolve(struct mg_pool *pool, const char *names)
{
	struct mg_list given = mg_split(pool, names, ",");
	struct mg_list found = { .pool = pool };

	for (size_t i = 0; i < given.count && i < MG_MOST_ADDRESSES; i++) {
		struct mg_host host = { given.items[i] };
		struct in_addr number;

		if (inet_pton(AF_INET, host.name, &number) == 1) {
			mg_list_add(&found, host.name);
			continue;
		}
		mg_hosts_wait(pool, &host, 1,
			      &(struct mg_wait){ mg_now() + KNOCK_SECONDS, .once = true });
		mg_list_split(&found, host.address, "");
	}
	return found;
}

static enum mg_state knock_on(struct mg_pool *pool, const char *names, const char *ports)
{
	struct mg_list addresses = resolve(pool, names);
	struct mg_list numbers = mg_split(pool, ports, ",");

	if (addresses.count == 0)
		return MG_UNCHECKED;
	return try_all(&addresses, &numbers, CLOSED) == SILENT ? MG_UNSURE : MG_GOOD;
}

void mg_knock(struct mg_facts *facts, const struct mg_request *request, struct mg_pool *pool)
{
	struct mg_list ring = mg_hostlist_expand(pool, facts->tcp_port ? request->ring : NULL);

	if (request->contact_ports && facts->callback < MG_BAD)
		facts->launcher_reached = knock_on(pool, request->contact, request->contact_ports);
	for (size_t i = 0; ring.count > 1 && i < ring.count; i++) {
		if (mg_equal(ring.items[i], facts->node)) {
			facts->peer = ring.items[(i + 1) % ring.count];
			facts->peer_reached = knock_on(pool, facts->peer,
						       mg_format(pool, "%d", facts->knock_port));
		}
	}
}

static int listen_on(long port)
{
	struct sockaddr_in any = { AF_INET, htons((uint16_t)port) };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -1;
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	if (bind(fd, (struct sockaddr *)&any, sizeof(any)) == 0 &&
	    listen(fd, MG_MOST_ADDRESSES) == 0)
		return fd;
	close(fd);
	return -1;
}

/* A reset shows that the way is open, even if the other end is not listening yet. */
static enum mg_state keep_trying(struct mg_pool *pool, const char *names, const char *ports,
				 double deadline)
{
	struct mg_list addresses = resolve(pool, names);
	struct mg_list numbers = mg_split(pool, ports, ",");
	enum answer best = SILENT;

	while (addresses.count > 0 && best != OPEN && mg_now() < deadline) {
		enum answer answer = try_all(&addresses, &numbers, OPEN);

		best = answer > best ? answer : best;
	}
	return best == OPEN				? MG_GOOD
	       : best == CLOSED || addresses.count == 0 ? MG_UNCHECKED
							: MG_BAD;
}

void mg_try_connections(struct mg_facts *facts, const struct mg_list *trials)
{
	enum {
		SOURCE,
		TARGET,
		PORTS,
		ADDRESSES,
		WORDS
	};
	double deadline = mg_now() + TRIAL_SECONDS;
	struct pollfd listener = { -1, POLLIN };
	struct mg_list own = { .pool = trials->pool };

	for (size_t i = 0; i < trials->count; i++) {
		struct mg_list words = mg_split(trials->pool, trials->items[i], " ");

		if (words.count == WORDS && mg_equal(words.items[TARGET], facts->node) &&
		    listener.fd < 0)
			listener.fd = listen_on(mg_number(words.items[PORTS]));
		if (words.count == WORDS && mg_equal(words.items[SOURCE], facts->node))
			own = words;
	}
	if (own.count == WORDS)
		*(mg_equal(own.items[TARGET], "-") ? &facts->launcher_reached
						   : &facts->peer_reached) =
			keep_trying(trials->pool, own.items[ADDRESSES], own.items[PORTS], deadline);
	if (listener.fd >= 0) {
		poll(&listener, 1, deadline > mg_now() ? (int)((deadline - mg_now()) * 1000) : 0);
		close(listener.fd);
	}
}
