// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli.h"
#include "log.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_LINE 65536
/* For each table. They bound the memory, whatever the logs hold. */
#define MOST_ENTRIES 20000
#define MOST_TEXT ((size_t)4 << 20)
#define SLOTS 65521
/* Bounds the time that expanding ranges takes. */
#define MOST_NAMES 1000000
#define RECENT 4093

#define CAUTION "Any user can write to syslog, so check the nodes first. Nothing was drained."

/* The parts of a key: for launches, and for broken nodes. */
enum {
	USER,
	PROGRAM,
	ACTION,
	WHAT,
	PARTS
};
enum {
	FINDING,
	NODES
};

struct entry {
	const char *key[PARTS];
	uint64_t hash;
	size_t count;
	size_t from_nodes; /* kept apart, since these lines repeat those in `count` */
};

struct table {
	struct entry items[MOST_ENTRIES];
	unsigned slots[SLOTS]; /* positions in `items`, plus one */
	size_t count;
	size_t text;
};

struct report {
	struct cli *cli;
	struct table ranges, nodes, enforcing, relying;
	uint64_t recent[RECENT]; /* what nodes have told lately */
	size_t lines, doubtful, overlong, left_out;
	char buffer[LONGEST_LINE + 1];
};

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

static void tally(struct report *report, struct table *table, struct entry add)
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
	if (table->count == MOST_ENTRIES || table->text >= MOST_TEXT) {
		report->left_out++;
		return;
	}
	for (int i = 0; i < PARTS; i++) {
		table->text += strlen(add.key[i]);
		add.key[i] = *add.key[i] ? mg_strdup(report->cli->pool, add.key[i]) : "";
	}
	table->items[table->count++] = add;
	table->slots[at] = (unsigned)table->count;
}

/* Each broken node of a launch repeats the whole line. */
static bool told_lately(struct report *report, const struct log_line *line,
			const struct log_finding *finding)
{
	uint64_t hash = hash_key(MG_WORDS(line->job, line->step, finding->name, finding->broken));
	bool told = *line->job && report->recent[hash % RECENT] == hash;

	report->recent[hash % RECENT] = hash;
	return told;
}

static void count_broken(struct report *report, const struct log_line *line, bool from_node)
{
	for (size_t i = 0; i < line->finding_count; i++) {
		const struct log_finding *finding = &line->findings[i];

		if (finding->broken && !(from_node && told_lately(report, line, finding)))
			tally(report, &report->ranges,
			      (struct entry){ { finding->name, finding->broken, "", "" },
					      .count = !from_node,
					      .from_nodes = from_node });
	}
}

static void count_launch(struct report *report, struct table *table, const struct log_line *line,
			 const char *action, const char *what)
{
	tally(report, table,
	      (struct entry){ { line->user, line->program, action, what }, .count = 1 });
}

static void count_refusal(struct report *report, const struct log_line *line)
{
	struct mg_pool pool = { 0 };
	struct mg_list names = { .pool = &pool };

	for (size_t i = 0; i < line->finding_count; i++)
		if (!mg_list_has(&names, line->findings[i].name))
			mg_list_add(&names, line->findings[i].name);
	count_launch(report, &report->enforcing, line, "refuse",
		     names.count == 1 ? names.items[0] : mg_join(&names, ","));
	report->cli->pool->failed |= mg_pool_failed(&pool);
	mg_pool_clear(&pool);
}

static void count_line(struct report *report, const struct log_line *line)
{
	bool from_node = mg_equal(line->event, "node");

	report->lines++;
	report->doubtful += line->doubtful;
	/* The refusal before it has been counted. */
	if (mg_equal(line->action, "requeued"))
		return;
	count_broken(report, line, from_node);
	if (from_node)
		return;
	if (mg_equal(line->action, "would-change"))
		count_launch(report, &report->enforcing, line, "change", line->change);
	if (mg_equal(line->action, "would-refuse") ||
	    (mg_equal(line->action, "warned") && mg_equal(line->enforce, "refuse")))
		count_refusal(report, line);
	if (*line->change && !mg_starts(line->action, "would-"))
		count_launch(report, &report->relying, line, "change", line->change);
}

/* A crash leaves NUL bytes between a line that was cut short and the next whole one. */
static char *after_nuls(char *start, const char *end)
{
	char *last = memrchr(start, '\0', (size_t)(end - start));

	return last ? last + 1 : start;
}

static void read_line(struct report *report, char *start, char *end)
{
	struct log_line line;

	while (end > start && (end[-1] == '\r' || end[-1] == '\0'))
		end--;
	*end = '\0';
	if (log_parse(after_nuls(start, end), &line))
		count_line(report, &line);
}

/* `length` bytes are in the buffer already. */
static void read_lines(struct report *report, FILE *file, size_t length)
{
	char *buffer = report->buffer;
	bool skipping = false;

	for (;;) {
		char *start = buffer;
		char *end = buffer + length;

		for (char *stop; (stop = memchr(start, '\n', (size_t)(end - start)));
		     start = stop + 1) {
			if (!skipping)
				read_line(report, start, stop);
			skipping = false;
		}
		if (length < LONGEST_LINE) {
			read_line(report, skipping ? end : start, end);
			return;
		}
		if (start == buffer)
			start = after_nuls(start, end);
		if (start == buffer) {
			report->overlong += !skipping;
			skipping = true;
			start = end;
		}
		length = (size_t)(end - start);
		memmove(buffer, start, length);
		length += fread(buffer + length, 1, LONGEST_LINE - length, file);
	}
}

static const char *why_not_text(const char *start)
{
	static const char *const formats[][2] = {
		{ "\x1f\x8b", "it is compressed with gzip; pipe it through zcat" },
		{ "\3757zXZ", "it is compressed with xz; pipe it through xzcat" },
		{ "\x28\xb5\x2f\xfd", "it is compressed with zstd; pipe it through zstdcat" },
		{ "BZh", "it is compressed with bzip2; pipe it through bzcat" },
		{ "LPKSHHRH", "it is a binary journal; pipe it through journalctl --file" },
	};

	for (size_t i = 0; i < MG_COUNT(formats); i++)
		if (mg_starts(start, formats[i][0]))
			return formats[i][1];
	return NULL;
}

/* Gives the reason if it fails. */
static const char *read_stream(struct report *report, FILE *file)
{
	size_t length = fread(report->buffer, 1, LONGEST_LINE, file);
	const char *problem;

	report->buffer[length] = '\0';
	problem = why_not_text(report->buffer);
	if (!problem && !ferror(file))
		read_lines(report, file, length);
	return ferror(file) ? strerror(errno) : problem;
}

static bool read_file(struct report *report, const char *path)
{
	bool named = !mg_equal(path, "-");
	FILE *file = named ? fopen(path, "re") : stdin;
	const char *problem = file ? read_stream(report, file) : strerror(errno);

	if (problem)
		cli_say(report->cli, "cannot read %s: %s", named ? path : "standard input",
			problem);
	if (named && file)
		(void)fclose(file);
	return !problem;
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

static void count_range(struct report *report, struct entry range)
{
	struct mg_pool pool = { 0 };
	struct mg_list names = mg_hostlist_expand(&pool, range.key[NODES]);

	report->cli->pool->failed |= mg_pool_failed(&pool);
	for (size_t i = 0; i < names.count && !mg_pool_failed(&pool); i++) {
		range.key[NODES] = names.items[i];
		tally(report, &report->nodes, range);
	}
	mg_pool_clear(&pool);
}

/* Ranges overlap, so the counts are for single nodes. */
static void count_nodes(struct report *report)
{
	struct table *nodes = &report->nodes;
	size_t names = 0;

	for (size_t i = 0; i < report->ranges.count; i++) {
		size_t count = log_count_nodes(report->ranges.items[i].key[NODES]);

		if (names + count > MOST_NAMES) {
			report->left_out++;
			continue;
		}
		names += count;
		count_range(report, report->ranges.items[i]);
	}
	for (size_t i = 0; i < nodes->count; i++)
		if (nodes->items[i].from_nodes > nodes->items[i].count)
			nodes->items[i].count = nodes->items[i].from_nodes;
	qsort(nodes->items, nodes->count, sizeof(struct entry), by_finding);
}

static const char *fold(struct mg_pool *pool, const struct entry *nodes, size_t count)
{
	struct mg_list names = { .pool = pool };

	for (size_t i = 0; i < count; i++)
		mg_list_add(&names, nodes[i].key[NODES]);
	return mg_hostlist_fold(pool, &names);
}

/* Printing takes memory from the pool, so each row has a pool of its own. */
static void end_row(const struct cli *cli, struct mg_pool *pool)
{
	cli->pool->failed |= mg_pool_failed(pool);
	mg_pool_clear(pool);
}

/* One row for the nodes that have the same count. */
static void print_counts(const struct cli *cli, const struct entry *nodes, size_t count, bool json)
{
	for (size_t first = 0, end = 0; first < count; first = end) {
		const char *range;

		while (end < count && nodes[end].count == nodes[first].count)
			end++;
		range = fold(cli->pool, nodes + first, end - first);
		if (json)
			cli_print(cli, "    {\"nodes\": %s, \"count\": %zu}%s",
				  mg_json_string(cli->pool, range), nodes[first].count,
				  end < count ? "," : "]}");
		else
			cli_print(cli, "  %7zu  %s", nodes[first].count, range);
	}
}

static void print_finding(const struct cli *cli, const struct entry *nodes, size_t count, bool json)
{
	struct mg_pool *pool = cli->pool;
	const char *finding = nodes->key[FINDING];
	const char *range = fold(pool, nodes, count);
	const char *drain =
		mg_format(pool, "scontrol update NodeName=%s State=DRAIN Reason='mpiguard: %s'",
			  mg_shell_word(pool, range), finding);

	if (json)
		cli_print(cli, "  {\"finding\": %s, \"nodes\": %s, \"drain\": %s, \"counts\": [",
			  mg_json_string(pool, finding), mg_json_string(pool, range),
			  mg_json_string(pool, drain));
	else
		cli_print(cli, "  %s", finding);
	print_counts(cli, nodes, count, json);
	if (!json)
		cli_print(cli, "    %s", drain);
}

static void print_broken(const struct cli *cli, const struct table *table, bool json)
{
	const struct entry *nodes = table->items;
	struct mg_pool pool = { 0 };

	for (size_t first = 0, end = 0; first < table->count; first = end) {
		while (end < table->count &&
		       mg_equal(nodes[end].key[FINDING], nodes[first].key[FINDING]))
			end++;
		if (json && first > 0)
			cli_print(cli, "  ,");
		print_finding(&(struct cli){ .pool = &pool }, nodes + first, end - first, json);
		end_row(cli, &pool);
	}
}

static void print_launch(const struct cli *cli, const struct entry *entry, bool json, bool last)
{
	const char *const *key = entry->key;

	if (json)
		cli_print(cli,
			  "  {\"user\": %s, \"program\": %s, \"action\": %s, \"what\": %s, "
			  "\"count\": %zu}%s",
			  mg_json_string(cli->pool, mg_or(key[USER], NULL)),
			  mg_json_string(cli->pool, mg_or(key[PROGRAM], NULL)),
			  mg_json_string(cli->pool, key[ACTION]),
			  mg_json_string(cli->pool, mg_or(key[WHAT], NULL)), entry->count,
			  last ? "" : ",");
	else
		cli_print(cli, "  %7zu  %-8s  %s  %s %s", entry->count, mg_or(key[USER], "-"),
			  mg_or(key[PROGRAM], "-"), key[ACTION], mg_or(key[WHAT], "-"));
}

static void print_launches(const struct cli *cli, struct table *table, bool json)
{
	struct mg_pool pool = { 0 };

	qsort(table->items, table->count, sizeof(struct entry), most_first);
	for (size_t i = 0; i < table->count; i++) {
		print_launch(&(struct cli){ .pool = &pool }, &table->items[i], json,
			     i + 1 == table->count);
		end_row(cli, &pool);
	}
}

static void print_json(const struct cli *cli, struct report *report, bool ok)
{
	cli_print(cli,
		  "{\"ok\": %s, \"lines\": %zu, \"doubtful\": %zu, \"overlong\": %zu, "
		  "\"left_out\": %zu,",
		  ok ? "true" : "false", report->lines, report->doubtful, report->overlong,
		  report->left_out);
	cli_print(cli, " \"caution\": \"%s\", \"broken\": [", CAUTION);
	print_broken(cli, &report->nodes, true);
	cli_print(cli, " ], \"enforcing\": [");
	print_launches(cli, &report->enforcing, true);
	cli_print(cli, " ], \"relying\": [");
	print_launches(cli, &report->relying, true);
	cli_print(cli, " ]}");
}

static void print_heading(const struct cli *cli, const char *title, const struct table *table)
{
	cli_print(cli, "%s", "");
	cli_print(cli, "%s:%s", title, table->count > 0 ? "" : " none");
}

static void print_text(const struct cli *cli, struct report *report)
{
	cli_print(cli, "Lines from the plugin: %zu", report->lines);
	if (report->doubtful > 0)
		cli_print(cli, "Lines with an unknown finding or a bad node name: %zu",
			  report->doubtful);
	if (report->overlong > 0)
		cli_print(cli, "Lines skipped as too long: %zu", report->overlong);
	if (report->left_out > 0)
		cli_print(cli,
			  "Mentions left out, past the limit on distinct entries: %zu; "
			  "read a shorter period",
			  report->left_out);
	print_heading(cli, "Broken nodes", &report->nodes);
	print_broken(cli, &report->nodes, false);
	if (report->nodes.count > 0)
		cli_print(cli, "  %s", CAUTION);
	print_heading(cli, "Launches that enforcing would change", &report->enforcing);
	print_launches(cli, &report->enforcing, false);
	print_heading(cli, "Launches that rely on the plugin", &report->relying);
	print_launches(cli, &report->relying, false);
}

static int summarise(struct cli *cli)
{
	struct report *report = mg_alloc(cli->pool, 1, sizeof(*report));
	bool ok = true;

	if (!report)
		return EXIT_PROBLEM;
	report->cli = cli;
	if (cli->operands.count == 0)
		mg_list_add(&cli->operands, "-");
	for (size_t i = 0; i < cli->operands.count; i++)
		ok &= read_file(report, cli->operands.items[i]);
	count_nodes(report);
	if (mg_pool_failed(cli->pool))
		return EXIT_PROBLEM;
	ok &= report->nodes.count == 0;
	if (cli_option(cli, "json"))
		print_json(cli, report, ok);
	else
		print_text(cli, report);
	return ok ? EXIT_FINE : EXIT_PROBLEM;
}

static const struct cli_option options[] = {
	{ "json", NULL, "print one JSON object" },
	{ 0 },
};

const struct cli_command cli_log_report = {
	"report", "[FILE...]", "Sum up the plugin's log lines, from files or standard input",
	summarise, options
};
