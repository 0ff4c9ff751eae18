// SPDX-License-Identifier: GPL-2.0-or-later
/* Gathers members under keys, in order of first appearance and in linear time. */
#ifndef MPIGUARD_GROUPS_H
#define MPIGUARD_GROUPS_H

#include "mpiguard/text.h"

struct mg_group {
	const char *key;
	const void *first; /* what came with the first member */
	struct mg_list members;
};

/* Start one as { .pool = pool }. */
struct mg_groups {
	struct mg_pool *pool;
	struct mg_group *items;
	size_t count;
	size_t capacity;
	size_t *slots; /* a hash table of positions in `items`, plus one */
	size_t slot_count;
};

void mg_groups_add(struct mg_groups *groups, const char *key, const char *member, const void *data);

#endif
