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

#define SYSTEM_FILES "/usr/* /lib* /opt/* /bin/* /sbin/* /etc/*"
/* Each node has its own, so only a node on which the user put a file there has it. */
#define LOCAL_FILES "/tmp/* /var/tmp/* /dev/shm/*"

/* The key that says how much a finding holds against its nodes, or NULL if that is nothing. */
static const char *blame_key(const struct mg_finding *finding)
{
	enum mg_blame blame = mg_finding_blames[finding->kind];
	const char *file = finding->file;

	if ((blame == MG_BLAMES_NODE && file) ||
	    (blame == MG_BLAMES_ODD_NODE && finding->some_nodes))
		return "broken";
	if (blame != MG_BLAMES_BY_FILE || !finding->some_nodes || mg_among(file, LOCAL_FILES))
		return NULL;
	return finding->few_nodes && file && (!strchr(file, '/') || mg_among(file, SYSTEM_FILES))
		       ? "broken"
		       : "suspect";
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
		if (blame_key(finding))
			add(&line, blame_key(finding), finding->nodes);
		add(&line, "file", finding->file);
	}
	add(&line, "message", findings->count > 0 ? findings->items->text : NULL);
	return mg_buffer_text(&line);
}
