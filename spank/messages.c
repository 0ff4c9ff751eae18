// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin.h"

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

void announce_changes(const struct mg_env *env)
{
	struct mg_list lines = plugin.policy.explain ? mg_env_explain(env) : (struct mg_list){ 0 };

	for (size_t i = 0; i < lines.count; i++)
		explain("%s%s",
			plugin.policy.observe && i < lines.count - env->remarks.count ? "would "
										      : "",
			lines.items[i]);
}

void announce_findings(const struct mg_findings *findings, const char *ending)
{
	struct mg_pool *pool = &plugin.pool;

	if (findings->count > 0 && (!plugin.policy.observe || plugin.policy.explain))
		say(mg_format(pool, "%s%s%s",
			      mg_findings_text(findings, mg_wants_colour(plugin.message_fd)),
			      ending ? mg_line(pool, ending) : "",
			      mg_help_line(findings, plugin.policy.help)));
}
