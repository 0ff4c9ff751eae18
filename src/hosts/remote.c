// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/file.h"
#include "mpiguard/hostlist.h"
#include "mpiguard/hosts.h"

#include <poll.h>
#include <sys/wait.h>

#define SSH_FAILED 255
#define NO_SUCH_COMMAND 127
#define PAUSE_MS 300

/* "--" ends ssh's options, whatever the name. */
static struct mg_child ssh_child(const struct mg_list *shell, const struct mg_host *host,
				 const char *option, const char *const *envp, const char *command)
{
	struct mg_list argv = { .pool = shell->pool };

	mg_list_extend(&argv, mg_list_array(shell));
	if (host->user)
		mg_list_extend(&argv, MG_WORDS("-l", host->user));
	mg_list_extend(&argv, MG_WORDS(option, "--", host->name, command));
	return (struct mg_child){ .argv = mg_list_array(&argv),
				  .envp = envp,
				  .kill_if_late = true };
}

bool mg_ssh_redirects(const struct mg_list *shell, const struct mg_host *host,
		      const struct mg_env *env, double deadline)
{
	struct mg_pool *pool = env->pool;
	struct mg_child ssh = ssh_child(shell, host, "-G", mg_env_array(env), NULL);
	const char *settings =
		mg_child_run(pool, &ssh, deadline) ? mg_buffer_text(&ssh.output) : "";
	const char *target = mg_after(settings, "\nhostname ");

	return mg_after(settings, "\nproxyjump ") || mg_after(settings, "\nproxycommand ") ||
	       (target && !mg_equal(mg_lower(pool, mg_before(pool, target, "\n")),
				    mg_lower(pool, host->name)));
}

static bool exited_with(const struct mg_child *child, int status)
{
	return child->end == MG_CHILD_FAILED && WIFEXITED(child->status) &&
	       WEXITSTATUS(child->status) == status;
}

/* Why ssh could not connect at all, as against not being let in, or NULL. */
static const char *not_up(struct mg_pool *pool, const struct mg_child *child)
{
	const char *rest = mg_after(mg_buffer_text(&child->output), "ssh: connect to host ");

	if (!rest || !exited_with(child, SSH_FAILED))
		return NULL;
	return mg_lower(pool, mg_before(pool, mg_or(mg_after(rest, " "), rest), "\r\n"));
}

static void explain_silence(struct mg_hosts *hosts, const struct mg_child *children,
			    const struct mg_facts *nodes)
{
	struct mg_pool *pool = hosts->findings->pool;
	struct mg_groups causes = { .pool = pool };

	for (size_t i = 0; i < hosts->count; i++) {
		struct mg_facts unused = { 0 };
		const char *why = not_up(pool, &children[i]);

		if (hosts->items[i].is_local || nodes[i].complete)
			continue;
		if (why)
			why = mg_format(pool, "cannot connect: %s", why);
		else if (exited_with(&children[i], NO_SUCH_COMMAND))
			why = "not checked: mpiguard is not installed there";
		else
			why = mg_format(pool, "not checked: %s",
					mg_child_reports(pool, &children[i], &unused, 1));
		mg_groups_add(&causes, why, hosts->items[i].name, &children[i]);
	}
	for (size_t i = 0; i < causes.count; i++) {
		bool down = not_up(pool, causes.items[i].first) != NULL;

		mg_findings_add(
			hosts->findings,
			(struct mg_finding){
				.kind = down ? MG_HOST_UNREACHABLE : MG_CHECK_INCOMPLETE,
				.error = down,
				.nodes = mg_hostlist_fold(pool, &causes.items[i].members),
				.text = causes.items[i].key,
				.fix = down ? "start sshd there, or allow more time with --timeout"
					    : NULL });
	}
}

/* ssh hands its command to a shell, so the request travels as letters and digits. */
static const char *remote_command(struct mg_pool *pool, struct mg_request request, const char *node)
{
	request.node = node;
	return mg_format(pool, "env PATH=\"$PATH\":%s mpiguard probe %s",
			 mg_shell_word(pool, mg_dirname(pool, mg_own_path(pool))),
			 mg_request_word(&request));
}

void mg_ssh_probe(struct mg_hosts *hosts, const struct mg_list *shell, struct mg_request request,
		  struct mg_facts *nodes, const struct mg_env *env, double deadline)
{
	struct mg_pool *pool = env->pool;
	struct mg_child *last = mg_alloc(pool, hosts->count, sizeof(*last));
	struct mg_child *round = mg_alloc(pool, hosts->count, sizeof(*round));
	size_t *pending = mg_alloc(pool, hosts->count, sizeof(*pending));
	const char *const *envp = mg_env_array(env);
	size_t count = 0;

	if (!last || !round || !pending)
		return;
	for (size_t i = 0; i < hosts->count; i++) {
		last[i] = ssh_child(shell, &hosts->items[i], "-oBatchMode=yes", envp,
				    remote_command(pool, request, hosts->items[i].name));
		last[i].end = MG_CHILD_LATE;
		if (!hosts->items[i].is_local)
			pending[count++] = i;
	}
	while (count > 0 && mg_now() < deadline) {
		size_t again = 0;

		for (size_t n = 0; n < count; n++)
			round[n] = last[pending[n]];
		mg_children_run(pool, round, count, deadline);
		for (size_t n = 0; n < count; n++) {
			size_t i = pending[n];

			/* An attempt that the deadline cut short says less than the last. */
			if (round[n].end == MG_CHILD_LATE)
				continue;
			last[i] = round[n];
			nodes[i] = (struct mg_facts){ 0 };
			mg_child_reports(pool, &last[i], &nodes[i], 1);
			if (not_up(pool, &last[i]) || nodes[i].callback == MG_BAD)
				pending[again++] = i;
		}
		count = again;
		poll(NULL, 0, count > 0 ? PAUSE_MS : 0);
	}
	explain_silence(hosts, last, nodes);
}
