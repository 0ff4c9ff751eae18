// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin.h"

#include <syslog.h>

/* Not slurm_error(), which would put the host program's name before each line. */
void say(const char *text)
{
	mg_write_all(plugin.message_fd, text);
}

void explain(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (plugin.policy.explain)
		say(mg_line(&plugin.pool, mg_vformat(&plugin.pool, format, args)));
	va_end(args);
}

void announce_changes(const struct mg_env *env, const char *context)
{
	struct mg_list lines = mg_env_explain(env);
	size_t changes = lines.count - env->remarks.count;

	for (size_t i = 0; i < lines.count; i++) {
		bool not_made = plugin.policy.observe && i < changes;

		explain("%s%s", not_made ? "would " : "", lines.items[i]);
		if (not_made)
			mg_syslog(&plugin.pool, LOG_INFO,
				  mg_format(&plugin.pool, "%s: would %s", context, lines.items[i]));
	}
}

void announce_findings(const struct mg_findings *findings, const char *context, const char *ending)
{
	struct mg_pool *pool = &plugin.pool;

	if (findings->count == 0)
		return;
	mg_findings_log(findings, plugin.policy.observe
					  ? mg_format(pool, "%s: would report", context)
					  : context);
	if (!plugin.policy.observe || plugin.policy.explain)
		say(mg_format(pool, "%s%s",
			      mg_findings_text(findings, mg_wants_colour(plugin.message_fd)),
			      ending ? mg_line(pool, ending) : ""));
}
