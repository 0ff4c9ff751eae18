// SPDX-License-Identifier: GPL-2.0-or-later
/* A line is "N: LOCAL REMOTE STATE QUEUES TIMER RETRIES UID TIMEOUT INODE", mostly in hex. */
#include "mpiguard/probe.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#define SYN_SENT "02"
#define WORD_DIGITS 8

enum {
	REMOTE = 2,
	STATE = 3,
	RETRIES = 6,
	INODE = 9
};

/* The address is one or four words, each as it lies in memory. */
static const char *peer_of(struct mg_pool *pool, const char *text)
{
	size_t count = strcspn(text, ":") / WORD_DIGITS;
	char address[INET6_ADDRSTRLEN] = "";
	uint32_t words[4] = { 0 };

	for (size_t i = 0; i < count && i < MG_COUNT(words); i++)
		words[i] = (uint32_t)strtoul(mg_strndup(pool, text + i * WORD_DIGITS, WORD_DIGITS),
					     NULL, 16);
	inet_ntop(count == 1 ? AF_INET : AF_INET6, words, address, sizeof(address));
	return mg_format(pool, "%s:%lu", mg_or(mg_after(address, "::ffff:"), address),
			 strtoul(mg_or(mg_after(text, ":"), "0"), NULL, 16));
}

void mg_add_unanswered(struct mg_list *peers, const char *table, const struct mg_list *inodes)
{
	struct mg_list lines = mg_split(peers->pool, table, "\n");

	for (size_t i = 0; i < lines.count && peers->count < MG_MOST_ADDRESSES; i++) {
		struct mg_list words = mg_split(
			peers->pool,
			mg_after(lines.items[i], " " SYN_SENT " ") ? lines.items[i] : NULL, " ");

		/* The first retry comes after a second. */
		if (words.count > INODE && mg_equal(words.items[STATE], SYN_SENT) &&
		    strtoul(words.items[RETRIES], NULL, 16) > 0 &&
		    mg_list_has(inodes, words.items[INODE]))
			mg_list_add(peers, peer_of(peers->pool, words.items[REMOTE]));
	}
}
