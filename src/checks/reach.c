// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/probe.h"

#include <arpa/inet.h>
#include <errno.h>
#include <malloc.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define MOST_WORKERS 1024
#define WORKER_STACK ((size_t)256 << 10)
#define SPARE_FILES 32
#define FIRST_PAUSE 0.05
#define LONGEST_PAUSE 1.0
#define CONNECT_SECONDS 2.0
#define LAST_MOMENT 0.2
#define PROGRESS_SECONDS 0.2

struct entry {
	struct mg_host host;
	double due;
	double pause;
	struct entry *next;
};

/* The lock guards all of it but `how` and the hosts' names. */
struct queue {
	struct mg_wait how;
	pthread_mutex_t lock;
	struct entry *first;
	struct entry *last;
	size_t pending;
};

static double smaller(double a, double b)
{
	return a < b ? a : b;
}

/* Returns an errno, or 0. */
static int try_connect(const struct addrinfo *address, int port, double deadline)
{
	struct pollfd socket_fd = { .events = POLLOUT };
	double seconds = smaller(CONNECT_SECONDS, deadline - mg_now());
	socklen_t size = sizeof(int);
	int error = 0;

	socket_fd.fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (socket_fd.fd < 0)
		return errno;
	/* The port is at the same place in IPv4 and IPv6 addresses. */
	((struct sockaddr_in *)address->ai_addr)->sin_port = htons((uint16_t)port);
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
	int fd = socket(address->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool bound = fd >= 0 && bind(fd, address->ai_addr, address->ai_addrlen) == 0;

	if (fd >= 0)
		close(fd);
	return bound;
}

static struct mg_host try_host(struct mg_host host, const struct mg_wait *how)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct addrinfo *addresses;
	int error = getaddrinfo(host.name, NULL, &hints, &addresses);

	if (error) {
		host.state = error == EAI_NONAME || error == EAI_NODATA ? MG_HOST_UNKNOWN
									: MG_HOST_LOOKUP_FAILED;
		host.error = error;
		return host;
	}
	host.is_local = is_local(addresses);
	for (const struct addrinfo *at = addresses; at && !*host.address; at = at->ai_next)
		if (at->ai_family == AF_INET)
			inet_ntop(AF_INET, &((struct sockaddr_in *)at->ai_addr)->sin_addr,
				  host.address, sizeof(host.address));
	/* Give up connecting just before the deadline, or it would look like a silent resolver. */
	for (const struct addrinfo *at = addresses; at && how->port; at = at->ai_next)
		if ((error = try_connect(at, how->port, how->deadline - LAST_MOMENT)) == 0)
			break;
	freeaddrinfo(addresses);
	/* Keep the error of the previous attempt if the deadline cut this one short. */
	if (error != ETIMEDOUT || host.state != MG_HOST_CLOSED ||
	    mg_now() + 2 * LAST_MOMENT < how->deadline)
		host.error = error;
	host.state = error ? MG_HOST_CLOSED : MG_HOST_READY;
	return host;
}

static void enqueue(struct queue *queue, struct entry *entry)
{
	entry->next = NULL;
	*(queue->first ? &queue->last->next : &queue->first) = entry;
	queue->last = entry;
}

static void *work(void *data)
{
	struct queue *queue = data;

	pthread_mutex_lock(&queue->lock);
	while (queue->first && mg_now() < queue->how.deadline) {
		struct entry *entry = queue->first;
		double wait = entry->due - mg_now();
		struct mg_host host = entry->host;

		queue->first = entry->next;
		pthread_mutex_unlock(&queue->lock);
		poll(NULL, 0, wait > 0 ? (int)(wait * 1000) : 0);
		host = try_host(host, &queue->how);
		pthread_mutex_lock(&queue->lock);
		entry->host = host;
		entry->pause = smaller(entry->pause * 2 + FIRST_PAUSE, LONGEST_PAUSE);
		entry->due = mg_now() + entry->pause;
		if (host.state == MG_HOST_READY || queue->how.once)
			queue->pending--;
		else
			enqueue(queue, entry);
	}
	pthread_mutex_unlock(&queue->lock);
	return NULL;
}

/* A worker holds up to two files at a time. The stacks get a quarter of the memory allowed. */
static size_t most_workers(rlim_t files)
{
	static const int memory_limits[] = { RLIMIT_AS, RLIMIT_DATA };
	double most = smaller(MOST_WORKERS, ((double)files - SPARE_FILES) / 2);
	struct rlimit memory;

	for (size_t i = 0; i < MG_COUNT(memory_limits); i++)
		if (getrlimit(memory_limits[i], &memory) == 0)
			most = smaller(most, (double)memory.rlim_cur / 4 / WORKER_STACK);
	return most < 1 ? 1 : (size_t)most;
}

/* Returns with the lock held. */
static void run_workers(struct queue *queue, size_t count, size_t workers)
{
	const struct mg_wait *how = &queue->how;
	double shown = mg_now();
	pthread_attr_t attributes;
	pthread_t thread;

	/* Each further arena would reserve 64 MB. */
	mallopt(M_ARENA_MAX, 1);
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, WORKER_STACK);
	for (size_t i = 0; i < count && i < workers; i++)
		if (pthread_create(&thread, &attributes, work, queue) != 0)
			break;
	pthread_attr_destroy(&attributes);
	while (pthread_mutex_lock(&queue->lock) == 0 && queue->pending > 0 &&
	       mg_now() < how->deadline) {
		if (how->progress && mg_now() > shown + PROGRESS_SECONDS)
			how->progress(count - queue->pending, count,
				      how->deadline - (shown = mg_now()));
		pthread_mutex_unlock(&queue->lock);
		poll(NULL, 0, 1);
	}
}

static struct mg_facts failure_of(struct mg_pool *pool, const struct mg_host *host, int port)
{
	struct mg_facts facts = { host->name, .failure = MG_FAILED_NO_ADDRESS,
				  "the resolver did not answer" };

	if (host->state == MG_HOST_UNKNOWN)
		facts.failure_text = "no such name";
	if (host->state == MG_HOST_LOOKUP_FAILED)
		facts.failure_text = mg_lower(pool, gai_strerror(host->error));
	if (host->state == MG_HOST_CLOSED) {
		facts.failure = MG_FAILED_NO_CONNECTION;
		facts.failure_text =
			mg_format(pool, "port %d: %s", port, mg_lower(pool, strerror(host->error)));
	}
	return facts;
}

struct mg_survey mg_hosts_wait(struct mg_pool *pool, struct mg_host *hosts, size_t count,
			       const struct mg_wait *how)
{
	/* Never cleared, since a worker may outlast the call and its caller. */
	static struct mg_pool lasting;
	struct queue *queue = mg_alloc(&lasting, 1, sizeof(*queue));
	struct entry *entries = mg_alloc(&lasting, count, sizeof(*entries));
	struct mg_survey failed = { 0 };
	struct rlimit files = { 0 };

	pool->failed |= !queue || !entries;
	if (!queue || !entries)
		return failed;
	*queue = (struct queue){ *how, PTHREAD_MUTEX_INITIALIZER, .pending = count };
	for (size_t i = 0; i < count; i++) {
		entries[i].host = hosts[i];
		entries[i].host.name = mg_strdup(&lasting, hosts[i].name);
		entries[i].host.state = MG_HOST_SILENT;
		enqueue(queue, &entries[i]);
	}
	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	run_workers(queue, count, most_workers(files.rlim_max));
	for (size_t i = 0; i < count; i++) {
		hosts[i] = entries[i].host;
		if (hosts[i].state != MG_HOST_READY)
			MG_APPEND(pool, &failed, failure_of(pool, &hosts[i], how->port));
	}
	pthread_mutex_unlock(&queue->lock);
	setrlimit(RLIMIT_NOFILE, &files);
	if (how->progress)
		how->progress(0, 0, 0);
	return failed;
}
