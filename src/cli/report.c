// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli.h"
#include "summary.h"

#include <stdio.h>
#include <stdlib.h>

#define CAUTION "Any user can write to syslog, so check the nodes first. Nothing was drained."

/* Entries that are still to be printed. */
struct rows {
	const struct entry *next, *end;
};

/* Gives the next row as text or as JSON, and moves past its entries. */
typedef const char *row_function(struct mg_pool *pool, struct rows *rows, bool json);

/* NULL for 0. */
static const char *time_text(struct mg_pool *pool, time_t time, bool json)
{
	char text[64];
	struct tm parts;

	return time && localtime_r(&time, &parts) &&
			       strftime(text, sizeof(text), json ? "%FT%T%z" : "%F %R", &parts)
		       ? mg_strdup(pool, text)
		       : NULL;
}

/* A command for root that shows the fault and runs no user's code, or NULL. */
static const char *confirmation(struct mg_pool *pool, const struct entry *fault, const char *range)
{
	const char *finding = fault->key[FINDING];
	const char *nodes = mg_shell_word(pool, range);
	const char *srun =
		mg_format(pool, "srun --no-allocate --mpi=none --chdir=/ --nodelist=%s", nodes);
	const char *user = mg_shell_word(pool, fault->user);
	const char *file = *fault->file == '/' ? mg_shell_word(pool, fault->file) : NULL;

	if (mg_among(finding, "pmix-missing slurmd-stale rdma-unusable memlock-low"))
		return mg_format(pool, "mpiguard doctor %s", nodes);
	if (file && mg_equal(finding, "no-space"))
		return mg_format(pool, "%s df --output=avail,iavail,target %s", srun, file);
	if (!*fault->user)
		return NULL;
	if (file &&
	    mg_among(finding, "program-missing library-missing daemon-missing folder-missing"))
		return mg_format(pool, "%s runuser --user=%s -- ls -Ld %s", srun, user, file);
	if (*fault->program != '/' ||
	    mg_among(finding, "daemon-missing host-unresolved port-blocked transport-missing"))
		return NULL;
	return mg_format(pool, "%s mpiguard check --local --user=%s %s", srun, user,
			 mg_shell_word(pool, fault->program));
}

static void add_detail(struct mg_buffer *text, const char *name, const char *value)
{
	if (mg_is_set(value))
		mg_append(text, "\n    %-8s %s", name, mg_printable(text->pool, value));
}

/* The nodes that share a finding and a file, and among them those that share a count. */
static const char *fault_row(struct mg_pool *pool, struct rows *rows, bool json)
{
	struct entry fault = *rows->next;
	const char *finding = fault.key[FINDING];
	struct mg_groups by_count = { .pool = pool };
	struct mg_list names = { .pool = pool };
	struct mg_list counts = { .pool = pool };
	struct mg_buffer text = { .pool = pool };
	const char *range, *drain = NULL;

	for (; rows->next < rows->end && mg_equal(rows->next->key[FINDING], finding) &&
	       mg_equal(rows->next->file, fault.file);
	     rows->next++) {
		const struct entry *node = rows->next;

		mg_list_add(&names, node->key[NODES]);
		mg_groups_add(&by_count, mg_format(pool, "%zu", node->count), node->key[NODES],
			      NULL);
		summary_merge(&fault, &(struct entry){ .first = node->first, .last = node->last });
	}
	MG_EACH (group, &by_count) {
		const char *nodes = mg_hostlist_fold(pool, &group->members);

		mg_list_add(&counts, json ? MG_JSON(pool, { "nodes", nodes },
						    { "count", .json = group->key })
					  : mg_format(pool, "\n  %7s  %s", group->key, nodes));
	}
	range = mg_hostlist_fold(pool, &names);
	if (fault.broken)
		drain = mg_format(pool,
				  "scontrol update NodeName=%s State=DRAIN Reason='mpiguard: %s'",
				  mg_shell_word(pool, range), finding);
	if (json)
		return MG_JSON(pool, { "finding", finding }, { "nodes", range }, { "drain", drain },
			       { "counts", .json = mg_json_array(&counts) },
			       { "file", mg_or(fault.file, NULL) },
			       { "first", time_text(pool, fault.first, true) },
			       { "last", time_text(pool, fault.last, true) },
			       { "confirm", confirmation(pool, &fault, range) });
	mg_append(&text, "%s%s", finding, mg_join(&counts, ""));
	add_detail(&text, "file:", fault.file);
	add_detail(&text, "first:", time_text(pool, fault.first, false));
	add_detail(&text, "last:", time_text(pool, fault.last, false));
	add_detail(&text, "confirm:", confirmation(pool, &fault, range));
	add_detail(&text, "drain:", drain);
	return mg_buffer_text(&text);
}

static const char *launch_row(struct mg_pool *pool, struct rows *rows, bool json)
{
	const struct entry *entry = rows->next++;
	const char *count = mg_format(pool, "%zu", entry->count);
	const char *const *key = entry->key;

	if (json)
		return MG_JSON(pool, { "user", mg_or(key[USER], NULL) },
			       { "program", mg_or(key[PROGRAM], NULL) }, { "action", key[ACTION] },
			       { "what", mg_or(key[WHAT], NULL) }, { "count", .json = count },
			       { "last", time_text(pool, entry->last, true) });
	return mg_printable(pool, mg_format(pool, "%7s  %-8s  %s  %s %s", count,
					    mg_or(key[USER], "-"), mg_or(key[PROGRAM], "-"),
					    key[ACTION], mg_or(key[WHAT], "-")));
}

static struct rows rows_of(const struct table *table, size_t first, size_t end)
{
	return (struct rows){ table->items + first, table->items + end };
}

/* Each row is printed and freed at once, since all of them together could take much memory. */
static void print_parts(struct summary *summary, bool json)
{
	const struct table *nodes = &summary->nodes;
	struct {
		const char *key, *title;
		struct rows rows;
		row_function *row;
	} parts[] = {
		{ "broken", "Broken nodes", rows_of(nodes, 0, summary->broken_count), fault_row },
		{ "suspect",
		  "Nodes on which only one user has met a fault, which may be that user's own",
		  rows_of(nodes, summary->broken_count, nodes->count), fault_row },
		{ "refused", "Launches that were stopped",
		  rows_of(&summary->refused, 0, summary->refused.count), launch_row },
		{ "enforcing", "Launches that enforcing would change",
		  rows_of(&summary->enforcing, 0, summary->enforcing.count), launch_row },
		{ "relying", "Launches that rely on the plugin",
		  rows_of(&summary->relying, 0, summary->relying.count), launch_row },
	};

	for (size_t i = 0; i < MG_COUNT(parts); i++) {
		struct rows *rows = &parts[i].rows;

		if (json)
			(void)printf(",\n \"%s\": [\n", parts[i].key);
		else
			(void)printf("\n%s:%s\n", parts[i].title,
				     rows->next < rows->end ? "" : " none");
		while (rows->next < rows->end) {
			const char *text = parts[i].row(&summary->scratch, rows, json);

			(void)printf("  %s%s\n", text, json && rows->next < rows->end ? "," : "");
			summary_clear_scratch(summary);
		}
		if (json)
			(void)fputs(" ]", stdout);
		else if (i == 0 && summary->broken_count > 0)
			(void)puts("  " CAUTION);
	}
}

static void print_json(struct summary *summary, bool ok)
{
	(void)printf("{\"ok\": %s, \"lines\": %zu, \"doubtful\": %zu, \"overlong\": %zu, "
		     "\"left_out\": %zu, \"undated\": %zu,\n \"caution\": \"" CAUTION "\"",
		     ok ? "true" : "false", summary->lines, summary->doubtful, summary->overlong,
		     summary->left_out, summary->undated);
	print_parts(summary, true);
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
	if (summary->since && summary->undated > 0)
		cli_print(cli, "Lines without a time, which --since cannot leave out: %zu",
			  summary->undated);
	print_parts(summary, false);
}

static int summarise(struct cli *cli)
{
	struct summary *summary = mg_alloc(cli->pool, 1, sizeof(*summary));
	const char *since = cli_option(cli, "since");
	bool ok = true;

	if (!summary)
		return EXIT_PROBLEM;
	/* Without TZ, libc looks at this file again for every line. */
	setenv("TZ", ":/etc/localtime", 0);
	summary->pool = cli->pool;
	summary->now = time(NULL);
	summary->since = since ? log_since(since, summary->now) : 0;
	if (since && !summary->since)
		return cli_usage_error(
			cli,
			"--since takes an age such as 30m, 12h or 7d, a date such as "
			"2026-12-01, or a date and a time; %s is none of those",
			since);
	if (cli_option(cli, "json") && cli_option(cli, "prometheus"))
		return cli_usage_error(cli, "give --json or --prometheus, not both");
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
	/* A broken node must not keep the metrics that show it from being published. */
	ok &= summary->broken_count == 0 || cli_option(cli, "prometheus");
	if (cli_option(cli, "prometheus"))
		summary_print_metrics(summary);
	else if (cli_option(cli, "json"))
		print_json(summary, ok);
	else
		print_text(cli, summary);
	return ok ? EXIT_FINE : EXIT_PROBLEM;
}

static const struct cli_option options[] = {
	{ "json", NULL, "print one JSON object" },
	{ "prometheus", NULL, "print metrics for node_exporter's textfile collector" },
	{ "since", "TIME",
	  "leave out older lines: 30m, 12h, 7d, 2026-12-01 or '2026-12-01 10:00'" },
	{ 0 },
};

const struct cli_command cli_log_report = {
	"report", "[FILE...]", "Sum up the plugin's log lines, from files or standard input",
	summarise, options
};
