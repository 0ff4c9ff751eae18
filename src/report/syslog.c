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

void mg_findings_log(const struct mg_findings *findings, const char *context)
{
	for (size_t i = 0; i < findings->count; i++) {
		const struct mg_finding *finding = &findings->items[i];

		mg_syslog(findings->pool, finding->verdict == MG_WARN ? LOG_WARNING : LOG_ERR,
			  mg_format(findings->pool, "%s: %s: %s", context,
				    mg_severities[finding->verdict],
				    mg_finding_headline(findings->pool, finding)));
	}
}
