// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli.h"
#include "summary.h"

#define CAUTION "Any user can write to syslog, so check the nodes first. Nothing was drained."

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

static void print_launches(const struct cli *cli, const struct table *table, bool json)
{
	struct mg_pool pool = { 0 };

	for (size_t i = 0; i < table->count; i++) {
		print_launch(&(struct cli){ .pool = &pool }, &table->items[i], json,
			     i + 1 == table->count);
		end_row(cli, &pool);
	}
}

static void print_json(const struct cli *cli, const struct summary *summary, bool ok)
{
	cli_print(cli,
		  "{\"ok\": %s, \"lines\": %zu, \"doubtful\": %zu, \"overlong\": %zu, "
		  "\"left_out\": %zu,",
		  ok ? "true" : "false", summary->lines, summary->doubtful, summary->overlong,
		  summary->left_out);
	cli_print(cli, " \"caution\": \"%s\", \"broken\": [", CAUTION);
	print_broken(cli, &summary->nodes, true);
	cli_print(cli, " ], \"enforcing\": [");
	print_launches(cli, &summary->enforcing, true);
	cli_print(cli, " ], \"relying\": [");
	print_launches(cli, &summary->relying, true);
	cli_print(cli, " ]}");
}

static void print_heading(const struct cli *cli, const char *title, const struct table *table)
{
	cli_print(cli, "%s", "");
	cli_print(cli, "%s:%s", title, table->count > 0 ? "" : " none");
}

static void print_text(const struct cli *cli, const struct summary *summary)
{
	cli_print(cli, "Lines from the plugin: %zu", summary->lines);
	if (summary->doubtful > 0)
		cli_print(cli, "Lines with an unknown finding or a bad node name: %zu",
			  summary->doubtful);
	if (summary->overlong > 0)
		cli_print(cli, "Lines skipped as too long: %zu", summary->overlong);
	if (summary->left_out > 0)
		cli_print(cli,
			  "Mentions left out, past the limit on distinct entries: %zu; "
			  "read a shorter period",
			  summary->left_out);
	print_heading(cli, "Broken nodes", &summary->nodes);
	print_broken(cli, &summary->nodes, false);
	if (summary->nodes.count > 0)
		cli_print(cli, "  %s", CAUTION);
	print_heading(cli, "Launches that enforcing would change", &summary->enforcing);
	print_launches(cli, &summary->enforcing, false);
	print_heading(cli, "Launches that rely on the plugin", &summary->relying);
	print_launches(cli, &summary->relying, false);
}

static int summarise(struct cli *cli)
{
	struct summary *summary = mg_alloc(cli->pool, 1, sizeof(*summary));
	bool ok = true;

	if (!summary)
		return EXIT_PROBLEM;
	summary->pool = cli->pool;
	if (cli->operands.count == 0)
		mg_list_add(&cli->operands, "-");
	for (size_t i = 0; i < cli->operands.count; i++) {
		const char *path = cli->operands.items[i];
		const char *problem = summary_read(summary, path);

		if (problem)
			cli_say(cli, "cannot read %s: %s",
				mg_equal(path, "-") ? "standard input" : path, problem);
		ok &= !problem;
	}
	summary_finish(summary);
	if (mg_pool_failed(cli->pool))
		return EXIT_PROBLEM;
	ok &= summary->nodes.count == 0;
	if (cli_option(cli, "json"))
		print_json(cli, summary, ok);
	else
		print_text(cli, summary);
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
