// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/job.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <syslog.h>
#include <unistd.h>

const char *mg_line(struct mg_pool *pool, const char *text)
{
	return mg_format(pool, "mpiguard: %s\n", mg_printable(pool, text));
}

const char *mg_lines(const struct mg_list *texts)
{
	struct mg_buffer lines = { .pool = texts->pool };

	MG_EACH_TEXT (text, *texts)
		mg_append(&lines, "%s", mg_line(texts->pool, text));
	return mg_buffer_text(&lines);
}

const char *mg_problem_line(struct mg_pool *pool, bool is_error, const char *text, bool colour)
{
	const char *severity = is_error ? "error:" : "warning:";

	if (colour)
		severity = mg_format(pool, "\033[1;%dm%s\033[0m", is_error ? 31 : 33, severity);
	return mg_format(pool, "mpiguard: %s %s\n", severity, mg_printable(pool, text));
}

bool mg_wants_colour(int fd)
{
	return isatty(fd) && !mg_is_set(getenv("NO_COLOR")) && !mg_equal(getenv("TERM"), "dumb");
}

const char *mg_explain_changes(const struct mg_env *env, const struct mg_policy *policy)
{
	const char *would = policy->observe ? "would " : "";
	struct mg_list lines = { .pool = env->pool };

	if (!policy->explain)
		return "";
	MG_EACH (v, env) {
		const char *change = v->value ? mg_format(env->pool, "set %s=%s", v->name, v->value)
					      : mg_format(env->pool, "unset %s", v->name);

		if (v->reason && mg_variable_changed(v))
			mg_list_add(&lines,
				    mg_format(env->pool, "%s%s: %s", would, change, v->reason));
	}
	mg_list_extend(&lines, mg_items(env->remarks));
	return mg_lines(&lines);
}

static void complain(struct mg_buffer *lines, const struct mg_list *texts, const char *where,
		     bool is_error, bool colour)
{
	MG_EACH_TEXT (text, *texts) {
		const char *line = mg_format(lines->pool, "%s%s [setting-invalid]", where, text);

		mg_append(lines, "%s%s", mg_problem_line(lines->pool, is_error, line, colour),
			  is_error ? "mpiguard: " MG_SEE_ALSO "setting-invalid\n" : "");
	}
}

const char *mg_settings_complaints(const struct mg_settings *settings, const struct mg_env *env,
				   bool strict, bool colour)
{
	struct mg_policy policy = mg_settings_policy(settings);
	struct mg_buffer lines = { .pool = env->pool };

	if (!policy.active && !policy.explain)
		return "";
	/* The site's mistake is reported once for a job, not again by each of its steps. */
	if (!mg_env_get(env, "SLURM_JOB_ID"))
		complain(&lines, &settings->site_errors, "ignored in plugstack.conf: ", false,
			 colour);
	complain(&lines, &settings->overruled, "", false, colour);
	complain(&lines, &settings->user_errors, "", strict, colour);
	if (strict && settings->user_errors.count > 0 && policy.help)
		mg_append(&lines, "mpiguard: help: %s\n", mg_printable(env->pool, policy.help));
	return mg_buffer_text(&lines);
}

/* syslog(3) waits when the daemon is stuck, and would log under the host program's name. */
void mg_syslog(struct mg_pool *pool, int priority, const char *text)
{
	const struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = "/dev/log" };
	const char *line = mg_format(pool, "<%d>mpiguard[%ld]: %s", LOG_USER | priority,
				     (long)getpid(), mg_printable(pool, text));
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd >= 0)
		sendto(fd, line, strlen(line), MSG_DONTWAIT | MSG_NOSIGNAL,
		       (const struct sockaddr *)&address, sizeof(address));
	close(fd);
}
