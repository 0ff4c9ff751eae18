// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/report.h"

#include <string.h>

static void add(struct mg_buffer *line, const char *key, const char *value)
{
	bool quoted;

	if (!mg_is_set(value))
		return;
	quoted = strpbrk(value, " \"\\") || !mg_equal(value, mg_printable(line->pool, value));
	mg_append(line, " %s=%s", key, quoted ? "\"" : "");
	for (; *value; value++) {
		if (*value == '"' || *value == '\\' || (unsigned char)*value < ' ')
			mg_append(line, "\\x%02x", *value);
		else
			mg_append_bytes(line, value, 1);
	}
	mg_append(line, "%s", quoted ? "\"" : "");
}

#define BLAME_OF(name, word, blame) blame,

static bool is_nodes_own(const struct mg_finding *finding)
{
	static const enum mg_blame blames[] = { MG_FINDINGS(BLAME_OF) };

	return blames[finding->kind] == MG_BLAMES_NODE ||
	       (blames[finding->kind] == MG_BLAMES_ODD_NODE && finding->some_nodes);
}

const char *mg_log_text(const struct mg_log_entry *entry, const struct mg_findings *findings)
{
	struct mg_buffer line = { .pool = findings->pool };

	mg_append(&line, "action=%s%s", entry->action,
		  entry->would_refuse ? " enforce=refuse" : "");
	add(&line, "job", entry->job);
	add(&line, "step", entry->step);
	add(&line, "user", entry->user);
	add(&line, "program", entry->program);
	add(&line, "nodes", entry->nodes);
	add(&line, "change", entry->changes);
	MG_EACH (finding, findings) {
		add(&line, "finding", mg_finding_names[finding->kind]);
		add(&line, "at", finding->nodes);
		add(&line, "broken", is_nodes_own(finding) ? finding->nodes : NULL);
	}
	add(&line, "message", findings->count > 0 ? findings->items->text : NULL);
	return mg_buffer_text(&line);
}
