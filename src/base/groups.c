// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/base.h"

static size_t *slot_for(const struct mg_groups *groups, const char *key)
{
	size_t at = mg_hash(0, key) % groups->slot_count;

	while (groups->slots[at] && !mg_equal(groups->items[groups->slots[at] - 1].key, key))
		at = (at + 1) % groups->slot_count;
	return &groups->slots[at];
}

static bool make_room(struct mg_groups *groups)
{
	struct mg_group *items = mg_grow(groups->pool, groups->items, &groups->capacity,
					 groups->count + 1, sizeof(*items));
	size_t slot_count = groups->capacity * 2 + 1;
	size_t *slots;

	if (!items)
		return false;
	groups->items = items;
	if (groups->slot_count == slot_count)
		return true;
	slots = mg_alloc(groups->pool, slot_count, sizeof(*slots));
	if (!slots)
		return false;
	groups->slots = slots;
	groups->slot_count = slot_count;
	for (size_t i = 0; i < groups->count; i++)
		*slot_for(groups, items[i].key) = i + 1;
	return true;
}

const struct mg_group *mg_groups_find(const struct mg_groups *groups, const char *key)
{
	size_t place = groups->slots ? *slot_for(groups, key) : 0;

	return place ? &groups->items[place - 1] : NULL;
}

bool mg_groups_add(struct mg_groups *groups, const char *key, const char *member, const void *data)
{
	size_t *slot;

	if (!make_room(groups))
		return false;
	slot = slot_for(groups, key);
	if (!*slot) {
		groups->items[groups->count] = (struct mg_group){ .key = key,
								  .first = data,
								  .members.pool = groups->pool };
		*slot = ++groups->count;
	}
	mg_list_add(&groups->items[*slot - 1].members, member);
	return groups->items[*slot - 1].members.count == 1;
}
