// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli.h"
#include "summary.h"

#include <stdio.h>

#define CAUTION "Any user can write to syslog, so check the nodes first. Nothing was drained."

/* Gives the row that starts at entry `*next` as text or as JSON, and moves past its entries. */
typedef const char *row_function(struct mg_pool *pool, const struct table *table, size_t *next,
				 bool json);

/* The nodes that share a finding, and among them those that share a count. */
static const char *broken_row(struct mg_pool *pool, const struct table *table, size_t *next,
			      bool json)
{
	const char *finding = table->items[*next].key[FINDING];
	struct mg_groups by_count = { .pool = pool };
	struct mg_list names = { .pool = pool };
	struct mg_list counts = { .pool = pool };
	const char *range, *drain;

	for (; *next < table->count && mg_equal(table->items[*next].key[FINDING], finding);
	     ++*next) {
		const struct entry *node = &table->items[*next];

		mg_list_add(&names, node->key[NODES]);
		mg_groups_add(&by_count, mg_format(pool, "%zu", node->count), node->key[NODES],
			      NULL);
	}
	for (size_t i = 0; i < by_count.count; i++) {
		const char *nodes = mg_hostlist_fold(pool, &by_count.items[i].members);
		const char *count = by_count.items[i].key;

		mg_list_add(&counts,
			    json ? MG_JSON(pool, { "nodes", nodes }, { "count", .json = count })
				 : mg_format(pool, "  %7s  %s\n", count, nodes));
	}
	range = mg_hostlist_fold(pool, &names);
	drain = mg_format(pool, "scontrol update NodeName=%s State=DRAIN Reason='mpiguard: %s'",
			  mg_shell_word(pool, range), finding);
	if (!json)
		return mg_format(pool, "%s\n%s    %s", finding, mg_join(&counts, ""), drain);
	return MG_JSON(pool, { "finding", finding }, { "nodes", range }, { "drain", drain },
		       { "counts", .json = mg_json_array(&counts) });
}

static const char *launch_row(struct mg_pool *pool, const struct table *table, size_t *next,
			      bool json)
{
	const struct entry *entry = &table->items[(*next)++];
	const char *count = mg_format(pool, "%zu", entry->count);
	const char *const *key = entry->key;

	if (json)
		return MG_JSON(pool, { "user", mg_or(key[USER], NULL) },
			       { "program", mg_or(key[PROGRAM], NULL) }, { "action", key[ACTION] },
			       { "what", mg_or(key[WHAT], NULL) }, { "count", .json = count });
	return mg_printable(pool, mg_format(pool, "%7s  %-8s  %s  %s %s", count,
					    mg_or(key[USER], "-"), mg_or(key[PROGRAM], "-"),
					    key[ACTION], mg_or(key[WHAT], "-")));
}

/* Each row is printed and freed at once, since all of them together could take much memory. */
static void print_part(struct summary *summary, const char *title, const struct table *table,
		       row_function *row, bool json)
{
	if (json)
		(void)printf(",\n \"%s\": [\n", title);
	else
		(void)printf("\n%s:%s\n", title, table->count > 0 ? "" : " none");
	for (size_t next = 0; next < table->count;) {
		const char *text = row(&summary->scratch, table, &next, json);

		(void)printf("  %s%s\n", text, json && next < table->count ? "," : "");
		summary_clear_scratch(summary);
	}
	(void)fputs(json ? " ]" : "", stdout);
}

static void print_json(struct summary *summary, bool ok)
{
	(void)printf("{\"ok\": %s, \"lines\": %zu, \"doubtful\": %zu, \"overlong\": %zu, "
		     "\"left_out\": %zu,\n \"caution\": \"" CAUTION "\"",
		     ok ? "true" : "false", summary->lines, summary->doubtful, summary->overlong,
		     summary->left_out);
	print_part(summary, "broken", &summary->nodes, broken_row, true);
	print_part(summary, "enforcing", &summary->enforcing, launch_row, true);
	print_part(summary, "relying", &summary->relying, launch_row, true);
	(void)puts("}");
}

static void print_text(const struct cli *cli, struct summary *summary)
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
	print_part(summary, "Broken nodes", &summary->nodes, broken_row, false);
	if (summary->nodes.count > 0)
		cli_print(cli, "  %s", CAUTION);
	print_part(summary, "Launches that enforcing would change", &summary->enforcing, launch_row,
		   false);
	print_part(summary, "Launches that rely on the plugin", &summary->relying, launch_row,
		   false);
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
	MG_EACH_TEXT (path, cli->operands) {
		const char *problem = summary_read(summary, path);

		if (problem)
			cli_say(cli, "cannot read %s: %s",
				mg_equal(path, "-") ? "standard input" : path, problem);
		ok &= !problem;
	}
	summary_finish(summary);
	if (cli->pool->failed)
		return EXIT_PROBLEM;
	ok &= summary->nodes.count == 0;
	if (cli_option(cli, "json"))
		print_json(summary, ok);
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
