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

void summary_merge(struct entry *entry, const struct entry *add)
{
	entry->count += add->count;
	entry->from_nodes += add->from_nodes;
	if (!entry->first || (add->first && add->first < entry->first))
		entry->first = add->first;
	entry->last = add->last > entry->last ? add->last : entry->last;
	entry->broken = entry->broken || add->broken ||
			(mg_is_set(add->user) && mg_is_set(entry->user) &&
			 !mg_equal(add->user, entry->user));
}

static const char *keep(struct summary *summary, struct table *table, const char *text)
{
	table->key_bytes += strlen(mg_or(text, ""));
	return mg_is_set(text) ? mg_strdup(summary->pool, text) : "";
}

static void tally(struct summary *summary, struct table *table, struct entry add)
{
	size_t at;

	add.hash = hash_key(add.key);
	for (at = add.hash % SLOTS; table->slots[at]; at = (at + 1) % SLOTS) {
		struct entry *entry = &table->items[table->slots[at] - 1];

		/* Comparing the texts is slow, and 64 bits tell so few keys apart. */
		if (entry->hash == add.hash) {
			summary_merge(entry, &add);
			return;
		}
	}
	if (table->count == MOST_ENTRIES || table->key_bytes >= MOST_TEXT) {
		summary->left_out++;
		return;
	}
	for (int i = 0; i < PARTS; i++)
		add.key[i] = keep(summary, table, add.key[i]);
	add.file = keep(summary, table, add.file);
	add.user = keep(summary, table, add.user);
	add.program = keep(summary, table, add.program);
	table->items[table->count++] = add;
	table->slots[at] = (unsigned)table->count;
}

/* Each broken node of a launch repeats the whole line. */
static bool is_repeat(struct summary *summary, const struct log_line *line,
		      const struct log_finding *finding)
{
	uint64_t hash = hash_key(
		MG_WORDS(line->job, line->step, mg_finding_names[finding->kind], finding->nodes));
	bool seen = *line->job && summary->recent[hash % RECENT] == hash;

	summary->recent[hash % RECENT] = hash;
	return seen;
}

static void count_faults(struct summary *summary, const struct log_line *line, time_t time,
			 bool from_node)
{
	for (size_t i = 0; i < line->finding_count; i++) {
		const struct log_finding *finding = &line->findings[i];
		/* Without a file, nothing shows that the fault is not the user's own. */
		bool broken =
			finding->broken &&
			(*finding->file || mg_finding_blames[finding->kind] != MG_BLAMES_BY_FILE);

		if (finding->nodes && !(from_node && is_repeat(summary, line, finding)))
			tally(summary, &summary->ranges,
			      (struct entry){ { mg_finding_names[finding->kind], finding->nodes,
						finding->file, "" },
					      .count = !from_node,
					      .from_nodes = from_node,
					      .first = time,
					      .last = time,
					      .file = finding->file,
					      .user = line->user,
					      .program = line->program,
					      .broken = broken });
	}
}

static const char *finding_names(struct summary *summary, const struct log_line *line)
{
	struct mg_list names = { .pool = &summary->scratch };

	for (size_t i = 0; i < line->finding_count; i++)
		mg_list_add_once(&names, mg_finding_names[line->findings[i].kind]);
	return mg_join(&names, ",");
}

static void count_launch(struct summary *summary, const struct log_line *line, time_t time)
{
	struct entry change = { { line->user, line->program, "change", line->change },
				.count = 1,
				.first = time,
				.last = time };
	struct entry refusal = change;
	bool stopped = mg_among(line->action, "refused ended failed");

	if (mg_equal(line->action, "would-change"))
		tally(summary, &summary->enforcing, change);
	if (*line->change && !mg_starts(line->action, "would-"))
		tally(summary, &summary->relying, change);
	if (!stopped && !mg_equal(line->action, "would-refuse") &&
	    !(mg_equal(line->action, "warned") && mg_equal(line->enforce, "refuse")))
		return;
	refusal.key[ACTION] = stopped ? line->action : "refuse";
	refusal.key[WHAT] = finding_names(summary, line);
	tally(summary, stopped ? &summary->refused : &summary->enforcing, refusal);
	summary_clear_scratch(summary);
	if (stopped && line->finding_count > 0)
		summary->refusals[line->findings->kind]++;
}

void summary_add(struct summary *summary, const struct log_line *line)
{
	bool from_node = mg_equal(line->event, "node");
	time_t time = log_time(line->stamp, summary->now);

	if (time && time < summary->since)
		return;
	summary->lines++;
	summary->undated += !time;
	summary->doubtful += line->doubtful;
	/* A requeue follows a refusal, which has been counted already. */
	if (mg_equal(line->action, "requeued"))
		return;
	count_faults(summary, line, time, from_node);
	if (!from_node)
		count_launch(summary, line, time);
}

static int most_first(const void *left, const void *right)
{
	const struct entry *a = left;
	const struct entry *b = right;

	return a->count != b->count ? (a->count < b->count ? 1 : -1) : compare_keys(a->key, b->key);
}

/* The broken come first, and the nodes of one finding and file stay together. */
static int by_fault(const void *left, const void *right)
{
	const struct entry *a = left;
	const struct entry *b = right;
	int order = b->broken - a->broken;

	order = order != 0 ? order : strcmp(a->key[FINDING], b->key[FINDING]);
	order = order != 0 ? order : strcmp(a->file, b->file);
	return order != 0 ? order : most_first(left, right);
}

/* A node takes its example from the first range that names it, so the best example goes first. */
static int by_evidence(const void *left, const void *right)
{
	const struct entry *a = left;
	const struct entry *b = right;

	if (a->broken != b->broken)
		return b->broken - a->broken;
	return a->last != b->last ? (a->last < b->last ? 1 : -1) : most_first(left, right);
}

static void count_range(struct summary *summary, struct entry range)
{
	struct mg_list names = mg_hostlist_expand(&summary->scratch, range.key[NODES]);

	range.key[AT_FILE] = "";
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

	qsort(summary->ranges.items, summary->ranges.count, sizeof(struct entry), by_evidence);
	for (size_t i = 0; i < summary->ranges.count; i++) {
		size_t count = log_count_nodes(summary->ranges.items[i].key[NODES]);

		if (names + count > MOST_NAMES) {
			summary->left_out++;
			continue;
		}
		names += count;
		count_range(summary, summary->ranges.items[i]);
	}
	MG_EACH (node, nodes) {
		node->count = node->from_nodes > node->count ? node->from_nodes : node->count;
		summary->broken_count += node->broken;
	}
	qsort(nodes->items, nodes->count, sizeof(struct entry), by_fault);
	qsort(summary->refused.items, summary->refused.count, sizeof(struct entry), most_first);
	qsort(summary->enforcing.items, summary->enforcing.count, sizeof(struct entry), most_first);
	qsort(summary->relying.items, summary->relying.count, sizeof(struct entry), most_first);
}
