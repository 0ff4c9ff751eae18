// SPDX-License-Identifier: GPL-2.0-or-later
/* Can this node open a TCP connection to the next of the job, and to mpirun? No byte is sent. */
#include "check.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/tcp.h>
#include <linux/version.h>
#include <poll.h>
#include <unistd.h>

/* Long enough for a slow link, and for one lost packet to be sent again. */
#define KNOCK_SECONDS 1.5
#define LOOKUP_SECONDS 0.3
#define MOST_SOCKETS ((size_t)2 * MG_MOST_ADDRESSES)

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

/* A closed port that answers shows the way to be open. */
static bool has_answer(int fd)
{
	int error = 0;

	getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){ sizeof(error) });
	return error == 0 || error == ECONNRESET || error == EPIPE ||
	       (error == ECONNREFUSED && host_answered(fd));
}

static bool any_answers(const struct mg_list *addresses, const struct mg_list *ports)
{
	double deadline = mg_now() + KNOCK_SECONDS;
	struct pollfd sockets[MOST_SOCKETS];
	bool answered = false;
	size_t count = 0;

	for (; count < addresses->count * ports->count && count < MOST_SOCKETS; count++)
		sockets[count] = (struct pollfd){
			start_connection(addresses->items[count / ports->count],
					 mg_number(ports->items[count % ports->count])),
			POLLOUT
		};
	while (!answered && mg_now() < deadline &&
	       poll(sockets, count, (int)((deadline - mg_now()) * 1000) + 1) > 0) {
		for (size_t i = 0; i < count; i++) {
			if (sockets[i].revents) {
				answered |= has_answer(sockets[i].fd);
				close(sockets[i].fd);
				sockets[i].fd = -1;
			}
		}
	}
	for (size_t i = 0; i < count; i++)
		if (sockets[i].fd >= 0)
			close(sockets[i].fd);
	return answered;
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
			      &(struct mg_wait){ mg_now() + LOOKUP_SECONDS, .once = true });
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
	return any_answers(&addresses, &numbers) ? MG_GOOD : MG_BAD;
}

static void probe(struct mg_facts *facts, const struct mg_scene *scene)
{
	const struct mg_request *request = scene->request;
	struct mg_pool *pool = scene->env->pool;
	struct mg_list ring = mg_hostlist_expand(pool, facts->tcp_port ? request->ring : NULL);

	if (request->contact_ports && facts->callback < MG_BAD)
		facts->launcher_reached = knock_on(pool, request->contact, request->contact_ports);
	for (size_t i = 0; ring.count > 1 && i < ring.count; i++) {
		if (mg_equal(ring.items[i], facts->node)) {
			facts->peer = ring.items[(i + 1) % ring.count];
			facts->peer_reached =
				knock_on(pool, facts->peer, mg_format(pool, "%d", facts->tcp_port));
		}
	}
}

#define OPEN_TCP "ask your administrator to open TCP between those nodes"

/* A firewall may admit mpirun's own port, and none beside it. */
static struct mg_fault launcher_unreached(const struct mg_case *c)
{
	const char *host =
		mg_or(mg_env_get(&c->launch->env, "SLURMD_NODENAME"), c->launch->contact);

	if (c->node->launcher_reached != MG_BAD)
		return HEALTHY;
	return (struct mg_fault){ TEXT("cannot connect to mpirun on %s, beside TCP port %ld",
				       mg_or(host, "its host"), c->launch->contact_port),
				  MG_SUSPECTED, OPEN_TCP ", or start the program with srun",
				  .may_be_elsewhere = true };
}

static struct mg_fault peer_unreached(const struct mg_case *c)
{
	struct mg_fault fault = { .certainty = MG_POSSIBLE };
	struct mg_list sources = { .pool = c->pool };
	struct mg_list targets = { .pool = c->pool };
	int port = 0;

	MG_EACH (node, c->survey) {
		if (node->peer_reached != MG_BAD || !node->peer)
			continue;
		mg_list_add(&sources, node->node);
		mg_list_add(&targets, node->peer);
		port = node->tcp_port;
		if (!node->has_rdma)
			fault.certainty = MG_SUSPECTED;
	}
	if (targets.count == 0)
		return HEALTHY;
	fault.cause = TEXT("cannot be reached from %s on TCP ports that the ranks use, such as %d",
			   mg_hostlist_fold(c->pool, &sources), port);
	fault.nodes = mg_hostlist_fold(c->pool, &targets);
	fault.some_nodes = targets.count < c->survey->count;
	fault.fix = fault.some_nodes ? TEXT(OPEN_TCP ", or submit with --exclude=%s", fault.nodes)
				     : OPEN_TCP;
	return fault;
}

MG_CHECK(launcher_unreached, MG_PORT_BLOCKED, MG_ABOUT_NODE, .probe_node = probe);
MG_CHECK(peer_unreached, MG_PORT_BLOCKED, MG_ABOUT_LAUNCH);
