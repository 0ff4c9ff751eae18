// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/child.h"
#include "mpiguard/hostlist.h"
#include "mpiguard/hosts.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define MOST_WORKERS 1024
#define WORKER_STACK ((size_t)512 << 10)
#define SPARE_FILES 32
#define FIRST_PAUSE 0.05
#define LONGEST_PAUSE 1.0
#define CONNECT_SECONDS 2.0
#define PROGRESS_SECONDS 0.2

struct entry {
	struct mg_host host;
	bool is_local; /* the worker's own, until note() copies it under the lock */
	double due;
	double pause;
	struct entry *next;
};

/* Freed by whichever of the caller and the workers leaves last. */
struct board {
	struct mg_pool pool;
	struct mg_wait how;
	pthread_mutex_t lock;
	pthread_cond_t settled;
	struct entry *entries;
	struct entry *first; /* the queue of hosts to try */
	struct entry *last;
	size_t ready;
	size_t pending;
	size_t users;
	bool over;
};

static double least(double a, double b)
{
	return a < b ? a : b;
}

static void sleep_until(double moment)
{
	double left = moment - mg_now();

	if (left > 0)
		poll(NULL, 0, (int)(left * 1000) + 1);
}

static int try_connect(const struct addrinfo *address, double deadline)
{
	struct pollfd socket_fd = { .events = POLLOUT };
	double seconds = least(CONNECT_SECONDS, deadline - mg_now());
	socklen_t size = sizeof(int);
	int error = 0;

	socket_fd.fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (socket_fd.fd < 0)
		return errno;
	if (connect(socket_fd.fd, address->ai_addr, address->ai_addrlen) < 0)
		error = errno;
	if (error == EINPROGRESS &&
	    poll(&socket_fd, 1, seconds > 0 ? (int)(seconds * 1000) : 0) <= 0)
		error = ETIMEDOUT;
	if (error == EINPROGRESS)
		getsockopt(socket_fd.fd, SOL_SOCKET, SO_ERROR, &error, &size);
	close(socket_fd.fd);
	return error;
}

/* Only an address of this machine can be bound to. */
static bool is_local(const struct addrinfo *address)
{
	struct sockaddr_storage any_port = { 0 };
	int fd = socket(address->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool bound;

	if (fd < 0)
		return false;
	memcpy(&any_port, address->ai_addr, address->ai_addrlen);
	/* The port is at the same place in IPv4 and IPv6 addresses. */
	((struct sockaddr_in *)&any_port)->sin_port = 0;
	bound = bind(fd, (struct sockaddr *)&any_port, address->ai_addrlen) == 0;
	close(fd);
	return bound;
}

static void note(struct board *board, struct entry *entry, enum mg_host_state state, int error)
{
	pthread_mutex_lock(&board->lock);
	entry->host.state = state;
	entry->host.error = error;
	entry->host.is_local = entry->is_local;
	pthread_mutex_unlock(&board->lock);
}

static void try_host(struct board *board, struct entry *entry)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	struct addrinfo *addresses;
	char port[16];
	int error;

	(void)snprintf(port, sizeof(port), "%d", board->how.port);
	error = getaddrinfo(entry->host.name, port, &hints, &addresses);
	if (error) {
		note(board, entry,
		     error == EAI_NONAME || error == EAI_NODATA ? MG_HOST_UNKNOWN
								: MG_HOST_LOOKUP_FAILED,
		     error);
		return;
	}
	entry->is_local = is_local(addresses);
	/* The deadline may come during the connection, and the lookup is then not to blame. */
	if (board->how.port && entry->host.state != MG_HOST_CLOSED)
		note(board, entry, MG_HOST_CLOSED, ETIMEDOUT);
	for (const struct addrinfo *at = addresses; at && board->how.port; at = at->ai_next)
		if ((error = try_connect(at, board->how.deadline)) == 0)
			break;
	freeaddrinfo(addresses);
	/* An attempt that the deadline cut short says less than the one before it. */
	if (error != ETIMEDOUT || mg_now() + FIRST_PAUSE < board->how.deadline)
		note(board, entry, error ? MG_HOST_CLOSED : MG_HOST_READY, error);
}

static void enqueue(struct board *board, struct entry *entry)
{
	entry->next = NULL;
	*(board->first ? &board->last->next : &board->first) = entry;
	board->last = entry;
}

/* Called with the lock held, and releases it. */
static void leave(struct board *board)
{
	bool last = --board->users == 0;

	pthread_mutex_unlock(&board->lock);
	if (last) {
		mg_pool_clear(&board->pool);
		free(board);
	}
}

static void *work(void *data)
{
	struct board *board = data;

	pthread_mutex_lock(&board->lock);
	while (board->first && !board->over) {
		struct entry *entry = board->first;

		board->first = entry->next;
		pthread_mutex_unlock(&board->lock);
		sleep_until(entry->due);
		if (mg_now() < board->how.deadline)
			try_host(board, entry);
		pthread_mutex_lock(&board->lock);
		if (entry->host.state == MG_HOST_READY || board->how.once) {
			board->ready += entry->host.state == MG_HOST_READY;
			if (--board->pending == 0)
				pthread_cond_signal(&board->settled);
		} else {
			entry->pause = least(entry->pause * 2 + FIRST_PAUSE, LONGEST_PAUSE);
			entry->due = mg_now() + entry->pause;
			enqueue(board, entry);
		}
	}
	leave(board);
	return NULL;
}

static struct board *board_create(const struct mg_host *hosts, size_t count,
				  const struct mg_wait *how)
{
	struct board *board = calloc(1, sizeof(*board));
	pthread_condattr_t monotonic;

	if (!board)
		return NULL;
	*board = (struct board){ .how = *how, .pending = count, .users = 1 };
	pthread_mutex_init(&board->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&board->settled, &monotonic);
	pthread_condattr_destroy(&monotonic);
	board->entries = mg_alloc(&board->pool, count, sizeof(*board->entries));
	if (!board->entries) {
		free(board);
		return NULL;
	}
	for (size_t i = 0; i < count; i++) {
		board->entries[i].host.name = mg_strdup(&board->pool, hosts[i].name);
		enqueue(board, &board->entries[i]);
	}
	return board;
}

/* A worker holds up to two files at a time. */
static void start_workers(struct board *board, size_t wanted, rlim_t files)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, WORKER_STACK);
	for (size_t i = 0;
	     i < wanted && i < MOST_WORKERS && (i == 0 || i * 2 + SPARE_FILES < files); i++) {
		if (pthread_create(&thread, &attributes, work, board) != 0)
			break;
		board->users++;
	}
	pthread_attr_destroy(&attributes);
}

static void await(struct board *board, size_t count)
{
	while (board->pending > 0 && mg_now() < board->how.deadline) {
		double wake = least(mg_now() + PROGRESS_SECONDS, board->how.deadline);
		struct timespec until = { (time_t)wake,
					  (long)((wake - (double)(time_t)wake) * 1e9) };

		pthread_cond_timedwait(&board->settled, &board->lock, &until);
		if (board->how.progress && board->pending > 0)
			board->how.progress(board->ready, count, board->how.deadline - mg_now());
	}
}

size_t mg_hosts_wait(struct mg_host *hosts, size_t count, const struct mg_wait *how)
{
	struct board *board = board_create(hosts, count, how);
	struct rlimit files = { 0 };
	size_t ready = 0;

	if (!board)
		return 0;
	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	pthread_mutex_lock(&board->lock);
	start_workers(board, count, files.rlim_max);
	await(board, count);
	board->over = true;
	for (size_t i = 0; i < count; i++) {
		hosts[i].state = board->entries[i].host.state;
		hosts[i].error = board->entries[i].host.error;
		hosts[i].is_local = board->entries[i].host.is_local;
		ready += hosts[i].state == MG_HOST_READY;
	}
	leave(board);
	setrlimit(RLIMIT_NOFILE, &files);
	return ready;
}

const char *mg_host_problem(struct mg_pool *pool, const struct mg_host *host, int port)
{
	switch (host->state) {
	case MG_HOST_UNKNOWN:
		return "no such name";
	case MG_HOST_LOOKUP_FAILED:
		return mg_lower(pool, gai_strerror(host->error));
	case MG_HOST_CLOSED:
		return mg_format(pool, "port %d: %s", port, mg_lower(pool, strerror(host->error)));
	default:
		return "the resolver did not answer";
	}
}

void mg_hosts_judge(struct mg_findings *findings, const struct mg_host *hosts, size_t count,
		    int port)
{
	struct mg_pool *pool = findings->pool;
	struct mg_groups causes = { .pool = pool };

	for (size_t i = 0; i < count; i++)
		if (hosts[i].state != MG_HOST_READY)
			mg_groups_add(&causes, mg_host_problem(pool, &hosts[i], port),
				      hosts[i].name, &hosts[i]);
	for (size_t i = 0; i < causes.count; i++) {
		bool closed =
			((const struct mg_host *)causes.items[i].first)->state == MG_HOST_CLOSED;

		mg_findings_add(
			findings,
			(struct mg_finding){
				.kind = closed ? MG_HOST_UNREACHABLE : MG_HOST_UNRESOLVED,
				.error = true,
				.nodes = mg_hostlist_fold(pool, &causes.items[i].members),
				.text = mg_format(pool, "%s: %s",
						  closed ? "cannot connect" : "does not resolve",
						  causes.items[i].key),
				.fix = closed ? "start the service there, or allow more time with "
						"--timeout"
					      : "correct the name, add it to DNS or /etc/hosts, or "
						"allow more "
						"time with --timeout" });
	}
}
