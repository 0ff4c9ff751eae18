// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/report.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <syslog.h>
#include <unistd.h>

/* syslog(3) waits when the daemon is stuck, and would log under the host program's name. */
void mg_syslog(struct mg_pool *pool, int priority, const char *text)
{
	const struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = "/dev/log" };
	const char *line = mg_format(pool, "<%d>mpiguard[%ld]: %s", LOG_USER | priority,
				     (long)getpid(), mg_printable(pool, text));
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return;
	sendto(fd, line, strlen(line), MSG_DONTWAIT | MSG_NOSIGNAL,
	       (const struct sockaddr *)&address, sizeof(address));
	close(fd);
}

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

/* As against a fault of the job, such as a program that was built for another CPU. */
static bool is_nodes_own(const struct mg_finding *finding)
{
	const char *name = mg_finding_names[finding->kind];

	return mg_among(name, "pmix-missing slurmd-stale") ||
	       (finding->some_nodes &&
		mg_among(name, "library-missing daemon-missing component-missing file-truncated "
			       "no-space transport-missing host-unresolved port-blocked"));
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
	for (size_t i = 0; i < findings->count; i++) {
		const struct mg_finding *finding = &findings->items[i];

		add(&line, "finding", mg_finding_names[finding->kind]);
		add(&line, "at", finding->nodes);
		add(&line, "broken", is_nodes_own(finding) ? finding->nodes : NULL);
	}
	add(&line, "message", findings->count > 0 ? findings->items->text : NULL);
	return mg_buffer_text(&line);
}

bool mg_log_blames(struct mg_pool *pool, const char *text, const char *node)
{
	while ((text = mg_after(text, " broken="))) {
		struct mg_list nodes = mg_hostlist_expand(pool, mg_before(pool, text, " "));

		if (mg_list_has(&nodes, node))
			return true;
	}
	return false;
}
