// SPDX-License-Identifier: GPL-2.0-or-later
#include "summary.h"

#include <stdlib.h>
#include <string.h>

/* For each table. */
#define MOST_TEXT ((size_t)4 << 20)
/* Bounds the time that expanding ranges takes. */
#define MOST_NAMES 1000000

void summary_clear_scratch(struct summary *summary)
{
	summary->pool->failed |= summary->scratch.failed;
	mg_pool_clear(&summary->scratch);
}

static uint64_t hash_key(const char *const *key)
{
	uint64_t hash = 0;

	for (int i = 0; i < PARTS; i++)
		hash = mg_hash(hash, key[i]) + 1;
	return hash;
}

static int compare_keys(const char *const *a, const char *const *b)
{
	int order = 0;

	for (int i = 0; i < PARTS && order == 0; i++)
		order = strcmp(a[i], b[i]);
	return order;
}

static void tally(struct summary *summary, struct table *table, struct entry add)
{
	size_t at;

	add.hash = hash_key(add.key);
	for (at = add.hash % SLOTS; table->slots[at]; at = (at + 1) % SLOTS) {
		struct entry *entry = &table->items[table->slots[at] - 1];

		if (entry->hash == add.hash && compare_keys(entry->key, add.key) == 0) {
			entry->count += add.count;
			entry->from_nodes += add.from_nodes;
			return;
		}
	}
	if (table->count == MOST_ENTRIES || table->key_bytes >= MOST_TEXT) {
		summary->left_out++;
		return;
	}
	for (int i = 0; i < PARTS; i++) {
		table->key_bytes += strlen(add.key[i]);
		add.key[i] = *add.key[i] ? mg_strdup(summary->pool, add.key[i]) : "";
	}
	table->items[table->count++] = add;
	table->slots[at] = (unsigned)table->count;
}

/* Each broken node of a launch repeats the whole line. */
static bool is_repeat(struct summary *summary, const struct log_line *line,
		      const struct log_finding *finding)
{
	uint64_t hash = hash_key(MG_WORDS(line->job, line->step, finding->name, finding->broken));
	bool seen = *line->job && summary->recent[hash % RECENT] == hash;

	summary->recent[hash % RECENT] = hash;
	return seen;
}

static void count_broken(struct summary *summary, const struct log_line *line, bool from_node)
{
	for (size_t i = 0; i < line->finding_count; i++) {
		const struct log_finding *finding = &line->findings[i];

		if (finding->broken && !(from_node && is_repeat(summary, line, finding)))
			tally(summary, &summary->ranges,
			      (struct entry){ { finding->name, finding->broken, "", "" },
					      .count = !from_node,
					      .from_nodes = from_node });
	}
}

static void count_launch(struct summary *summary, struct table *table, const struct log_line *line,
			 const char *action, const char *what)
{
	tally(summary, table,
	      (struct entry){ { line->user, line->program, action, what }, .count = 1 });
}

static void count_refusal(struct summary *summary, const struct log_line *line)
{
	struct mg_list names = { .pool = &summary->scratch };

	for (size_t i = 0; i < line->finding_count; i++)
		mg_list_add_once(&names, line->findings[i].name);
	count_launch(summary, &summary->enforcing, line, "refuse", mg_join(&names, ","));
	summary_clear_scratch(summary);
}

void summary_add(struct summary *summary, const struct log_line *line)
{
	bool from_node = mg_equal(line->event, "node");

	summary->lines++;
	summary->doubtful += line->doubtful;
	/* A requeue follows a refusal, which has been counted already. */
	if (mg_equal(line->action, "requeued"))
		return;
	count_broken(summary, line, from_node);
	if (from_node)
		return;
	if (mg_equal(line->action, "would-change"))
		count_launch(summary, &summary->enforcing, line, "change", line->change);
	if (mg_equal(line->action, "would-refuse") ||
	    (mg_equal(line->action, "warned") && mg_equal(line->enforce, "refuse")))
		count_refusal(summary, line);
	if (*line->change && !mg_starts(line->action, "would-"))
		count_launch(summary, &summary->relying, line, "change", line->change);
}

static int most_first(const void *left, const void *right)
{
	const struct entry *a = left;
	const struct entry *b = right;

	return a->count != b->count ? (a->count < b->count ? 1 : -1) : compare_keys(a->key, b->key);
}

static int by_finding(const void *left, const void *right)
{
	int order = strcmp(((const struct entry *)left)->key[FINDING],
			   ((const struct entry *)right)->key[FINDING]);

	return order != 0 ? order : most_first(left, right);
}

static void count_range(struct summary *summary, struct entry range)
{
	struct mg_list names = mg_hostlist_expand(&summary->scratch, range.key[NODES]);

	for (size_t i = 0; i < names.count; i++) {
		range.key[NODES] = names.items[i];
		tally(summary, &summary->nodes, range);
	}
	summary_clear_scratch(summary);
}

/* Ranges may overlap, so each is expanded and its count goes to the single nodes. */
void summary_finish(struct summary *summary)
{
	struct table *nodes = &summary->nodes;
	size_t names = 0;

	for (size_t i = 0; i < summary->ranges.count; i++) {
		size_t count = log_count_nodes(summary->ranges.items[i].key[NODES]);

		if (names + count > MOST_NAMES) {
			summary->left_out++;
			continue;
		}
		names += count;
		count_range(summary, summary->ranges.items[i]);
	}
	for (size_t i = 0; i < nodes->count; i++)
		if (nodes->items[i].from_nodes > nodes->items[i].count)
			nodes->items[i].count = nodes->items[i].from_nodes;
	qsort(nodes->items, nodes->count, sizeof(struct entry), by_finding);
	qsort(summary->enforcing.items, summary->enforcing.count, sizeof(struct entry), most_first);
	qsort(summary->relying.items, summary->relying.count, sizeof(struct entry), most_first);
}
