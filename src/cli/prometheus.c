// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The report for node_exporter's textfile collector. All are gauges, since they count the lines of
 * one period. Users and programs are no labels, because there is no limit to their number.
 */
#include "summary.h"

#include <stdio.h>

static void declare(const char *name, const char *help)
{
	(void)printf("# HELP mpiguard_%s %s\n# TYPE mpiguard_%s gauge\n", name, help, name);
}

static void print_total(const char *name, const char *help, size_t total)
{
	declare(name, help);
	(void)printf("mpiguard_%s %zu\n", name, total);
}

static size_t sum(const struct table *table)
{
	size_t total = 0;

	MG_EACH (entry, table)
		total += entry->count;
	return total;
}

/* The names of nodes and findings hold nothing that a label would have to escape. */
static void print_node(const char *name, const struct entry *node, long long value)
{
	(void)printf("mpiguard_%s{node=\"%s\",finding=\"%s\",state=\"%s\"} %lld\n", name,
		     node->key[NODES], node->key[FINDING], node->broken ? "broken" : "suspect",
		     value);
}

void summary_print_metrics(const struct summary *summary)
{
	print_total("log_lines", "Lines of the plugin that were read.", summary->lines);
	print_total("mentions_left_out", "Mentions past the report's limits.", summary->left_out);
	print_total("launches_relying", "Launches that the plugin changed.",
		    sum(&summary->relying));
	print_total("launches_enforcing_would_change",
		    "Launches that enforcing would change or refuse.", sum(&summary->enforcing));
	declare("launches_stopped", "Launches that were stopped, by their first finding.");
	for (enum mg_finding_kind kind = 0; kind < MG_FINDING_KINDS; kind++)
		(void)printf("mpiguard_launches_stopped{finding=\"%s\"} %zu\n",
			     mg_finding_names[kind], summary->refusals[kind]);
	declare("node_fault_launches", "Launches that met a fault on a node.");
	MG_EACH (node, &summary->nodes)
		print_node("node_fault_launches", node, (long long)node->count);
	declare("node_fault_timestamp_seconds", "When a launch last met that fault.");
	MG_EACH (node, &summary->nodes)
		if (node->last)
			print_node("node_fault_timestamp_seconds", node, node->last);
}
