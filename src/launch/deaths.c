// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/collect.h"

#include <netdb.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define REPORT_LIMIT 1024
#define MOST_TRIES 64

static void limit_wait(int fd, int option)
{
	const struct timeval second = { 1 };

	setsockopt(fd, SOL_SOCKET, option, &second, sizeof(second));
}

/* An IPv6 socket takes IPv4 too, but a kernel may have none. */
int mg_deaths_listen(unsigned first_port, unsigned last_port, unsigned *port)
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

bool mg_deaths_read(struct mg_pool *pool, int listener, const char *token, struct mg_death *death)
{
	char text[REPORT_LIMIT] = "";
	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

	if (fd < 0)
		return false;
	limit_wait(fd, SO_RCVTIMEO);
	(void)!recv(fd, text, sizeof(text) - 1, MSG_WAITALL);
	close(fd);
	*death = (struct mg_death){ 0 };
	if (mg_after(text, token))
		mg_records_read(pool, mg_death_fields, text, death, sizeof(*death), 1);
	return death->node && mg_equal(death->token, token);
}

void mg_death_send(struct mg_pool *pool, const char *address, const char *port,
		   const struct mg_death *death)
{
	const struct addrinfo hints = { AI_NUMERICHOST | AI_NUMERICSERV,
					.ai_socktype = SOCK_STREAM };
	const char *text = mg_record_write(pool, mg_death_fields, death, 0);
	struct addrinfo *srun;
	int fd;

	if (!address || getaddrinfo(address, port, &hints, &srun) != 0)
		return;
	fd = socket(srun->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd >= 0) {
		limit_wait(fd, SO_SNDTIMEO);
		if (connect(fd, srun->ai_addr, srun->ai_addrlen) == 0)
			send(fd, text, strlen(text), MSG_NOSIGNAL);
		close(fd);
	}
	freeaddrinfo(srun);
}
