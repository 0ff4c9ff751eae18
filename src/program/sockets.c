// SPDX-License-Identifier: GPL-2.0-or-later
/* A line of /proc/net/tcp is "N: LOCAL REMOTE STATE QUEUES TIMER RETRIES UID TIMEOUT INODE". */
#include "process.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#define ESTABLISHED "01"
#define SYN_SENT "02"
#define TIME_WAIT "06"
#define LISTEN "0A"
#define WORD_DIGITS 8
#define MOST_PORTS 2000
#define RDMA_DEVICES "/dev/infiniband/* /dev/cxi* /dev/hfi1* /dev/kgni*"

enum {
	LOCAL = 1,
	REMOTE = 2,
	STATE = 3,
	RETRIES = 6,
	INODE = 9
};

/* The address is one or four words in hex, each as it lies in memory. */
static const char *address_of(struct mg_pool *pool, const char *text)
{
	size_t count = strcspn(text, ":") / WORD_DIGITS;
	char address[INET6_ADDRSTRLEN] = "";
	uint32_t words[4] = { 0 };

	for (size_t i = 0; i < count && i < MG_COUNT(words); i++)
		words[i] = (uint32_t)strtoul(mg_strndup(pool, text + i * WORD_DIGITS, WORD_DIGITS),
					     NULL, 16);
	inet_ntop(count == 1 ? AF_INET : AF_INET6, words, address, sizeof(address));
	return mg_strdup(pool, mg_or(mg_after(address, "::ffff:"), address));
}

static const char *port_of(struct mg_pool *pool, const char *text)
{
	return mg_format(pool, "%lu", strtoul(mg_or(mg_after(text, ":"), "0"), NULL, 16));
}

/* Each socket's inode is a key, and its process comes with it. */
static struct mg_groups owners_of(struct processes *processes, struct mg_pool *pool)
{
	struct mg_groups owners = { .pool = pool };

	MG_EACH (process, processes) {
		MG_EACH_TEXT (file, mg_glob(pool, process->dir, "fd/*")) {
			const char *link = mg_read_link(pool, file);

			process->uses_rdma |= mg_among(link, RDMA_DEVICES);
			if (mg_starts(link, "socket:["))
				mg_groups_add(&owners, mg_before(pool, mg_after(link, "["), "]"),
					      "", process);
		}
	}
	return owners;
}

static bool is_pmix_server(const struct process *process, const char *address, const char *port)
{
	const char *uri =
		mg_env_first(&process->env, "PMIX_SERVER_URI41 PMIX_SERVER_URI4 PMIX_SERVER_URI3 "
					    "PMIX_SERVER_URI21 PMIX_SERVER_URI2");

	return mg_ends(uri, mg_format(process->env.pool, "//%s:%s", address, port));
}

void mg_inspect_sockets(struct mg_facts *facts, struct processes *processes, const char *table,
			struct mg_pool *pool)
{
	struct mg_groups owners = owners_of(processes, pool);
	struct mg_list unanswered = { .pool = pool };
	struct mg_list ports = { .pool = pool };
	struct mg_list called_here = { .pool = pool };

	MG_EACH_TEXT (line, mg_split(pool, table, "\n")) {
		struct mg_list words = mg_split(pool, line, " ");
		const char *const *word = words.items;
		const struct mg_group *owner =
			words.count > INODE ? mg_groups_find(&owners, word[INODE]) : NULL;
		struct process *process = owner ? (struct process *)owner->first : NULL;
		const char *local, *remote;

		if (words.count <= INODE || (!process && !mg_equal(word[STATE], TIME_WAIT)))
			continue;
		local = address_of(pool, word[LOCAL]);
		remote = address_of(pool, word[REMOTE]);
		if (!process) {
			if (mg_equal(local, remote) && !mg_among(local, "127.* ::1"))
				mg_list_extend(&called_here, MG_WORDS(port_of(pool, word[LOCAL]),
								      port_of(pool, word[REMOTE])));
		} else if (mg_equal(word[STATE], LISTEN) && ports.count < MOST_PORTS) {
			process->listens = true;
			mg_list_add_once(&ports, port_of(pool, word[LOCAL]));
		} else if (mg_equal(word[STATE], ESTABLISHED)) {
			process->has_pmix |=
				is_pmix_server(process, remote, port_of(pool, word[REMOTE]));
			facts->linked |= process->is_rank && !mg_equal(local, remote);
		} else if (mg_equal(word[STATE], SYN_SENT) &&
			   strtoul(word[RETRIES], NULL, 16) > 0 &&
			   unanswered.count < MG_MOST_ADDRESSES) {
			/* The first retry comes after a second. */
			mg_list_add(&unanswered,
				    mg_format(pool, "%s:%s", remote, port_of(pool, word[REMOTE])));
		}
	}
	/* Open MPI closes a connection that reaches the wrong rank, and its trace stays a minute.
	 */
	MG_EACH_TEXT (port, called_here)
		facts->calls_itself |= mg_list_has(&ports, port);
	MG_EACH (process, processes)
		facts->uses_rdma |= process->uses_rdma;
	facts->ports = mg_join(&ports, " ");
	facts->unanswered = mg_join(&unanswered, " ");
}
