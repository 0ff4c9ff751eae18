// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/pipeline.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SSH_FAILED 255
#define PAUSE_MS 300

/* "--" ends ssh's options, whatever the name. */
static struct mg_child ssh_child(const struct mg_list *shell, const struct mg_host *host,
				 const char *const *options, const char *const *envp,
				 const char *command)
{
	struct mg_list argv = { .pool = shell->pool };

	mg_list_extend(&argv, mg_items(*shell));
	if (host->user)
		mg_list_extend(&argv, MG_WORDS("-l", host->user));
	mg_list_extend(&argv, options);
	mg_list_extend(&argv, MG_WORDS("--", host->name, command));
	return (struct mg_child){ .argv = mg_items(argv), .envp = envp, .kill_if_late = true };
}

bool mg_ssh_redirects(const struct mg_launch *launch, const struct mg_host *host, double deadline)
{
	struct mg_pool *pool = launch->env.pool;
	struct mg_child ssh = ssh_child(&launch->mpirun.shell, host, MG_WORDS("-G"),
					mg_env_array(&launch->env), NULL);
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

/* Could mpirun's own ssh ask about a new key, or for a password? Ours runs in batch mode. */
static bool can_ask(void)
{
	int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (terminal >= 0)
		close(terminal);
	return terminal >= 0 || getenv("SSH_ASKPASS");
}

/* ssh's own words without the host's name, so that hosts with one fault share a message. */
static const char *login_error(struct mg_pool *pool, const char *output)
{
	struct mg_list lines = { .pool = pool };

	if (!mg_after(output, "Permission denied (") && !mg_after(output, "Host key verification"))
		return NULL;
	if (mg_after(output, "HAS CHANGED"))
		mg_list_add(&lines, "its host key has changed.");
	for (const char *const *start =
		     MG_WORDS("Permissions 0", "Host key verification", "Permission denied (");
	     *start; start++)
		if (strstr(output, *start))
			mg_list_add(&lines, mg_before(pool, strstr(output, *start), "\r\n"));
	return mg_join(&lines, " ");
}

static struct mg_facts answer_of(struct mg_pool *pool, const struct mg_child *child,
				 const char *name)
{
	struct mg_list names = mg_split(pool, name, "");
	struct mg_survey survey = mg_child_reports(child, &names);
	struct mg_facts facts = survey.count ? *survey.items : (struct mg_facts){ 0 };
	const char *output = mg_buffer_text(&child->output);
	/* ssh says this when it cannot connect at all, and not when the login is refused. */
	const char *rest = mg_after(output, "ssh: connect to host ");

	if (facts.failure && rest && exited_with(child, SSH_FAILED)) {
		facts.failure = MG_FAILED_NO_SSH;
		facts.failure_text =
			mg_lower(pool, mg_before(pool, mg_or(mg_after(rest, " "), rest), "\r\n"));
	} else if (facts.failure && exited_with(child, SSH_FAILED) && login_error(pool, output)) {
		facts.failure = MG_FAILED_NO_LOGIN;
		facts.failure_text = login_error(pool, output);
		facts.unsure = can_ask() && !mg_after(output, "HAS CHANGED");
	} else if (facts.failure && exited_with(child, MG_NOT_FOUND)) {
		facts.failure = MG_FAILED_NO_HELPER;
		facts.failure_text = "mpiguard is not installed there";
	}
	return facts;
}

static struct mg_child probe_child(const struct mg_pipeline *pipeline, struct mg_request request,
				   const struct mg_host *host, const char *const *envp,
				   double deadline)
{
	struct mg_pool *pool = pipeline->launch.env.pool;
	/* Where packets are dropped, ssh says so only if it gives up before we do. */
	int seconds = (int)(deadline - mg_now() - PAUSE_MS / 1000.0);
	const char *limit = mg_format(pool, "-oConnectTimeout=%d", seconds > 1 ? seconds : 1);
	struct mg_list words;

	request.node = host->name;
	words = mg_request_write(&request);
	return ssh_child(&pipeline->launch.mpirun.shell, host, MG_WORDS(limit, "-oBatchMode=yes"),
			 envp,
			 mg_format(pool, "env PATH=\"$PATH\":%s mpiguard probe %s",
				   mg_shell_word(pool, mg_dirname(pool, pipeline->context.helper)),
				   mg_join(&words, " ")));
}

struct mg_survey mg_ask_ssh(const struct mg_pipeline *pipeline, struct mg_request request,
			    const struct mg_hosts *hosts, double deadline)
{
	struct mg_pool *pool = pipeline->launch.env.pool;
	struct mg_facts *nodes = mg_alloc(pool, hosts->count, sizeof(*nodes));
	struct mg_child *round = mg_alloc(pool, hosts->count, sizeof(*round));
	size_t *pending = mg_alloc(pool, hosts->count, sizeof(*pending));
	const char *const *envp = mg_env_array(&pipeline->launch.env);
	size_t count = 0;

	if (!nodes || !round || !pending)
		return (struct mg_survey){ 0 };
	for (size_t i = 0; i < hosts->count; i++) {
		nodes[i].node = hosts->items[i].name;
		if (!hosts->items[i].is_local)
			pending[count++] = i;
	}
	for (bool first = true; count > 0 && (first || mg_now() < deadline); first = false) {
		size_t again = 0;

		for (size_t n = 0; n < count; n++)
			round[n] = probe_child(pipeline, request, &hosts->items[pending[n]], envp,
					       deadline);
		mg_children_run(pool, round, count, deadline);
		for (size_t n = 0; n < count; n++) {
			struct mg_facts *node = &nodes[pending[n]];

			/* Keep the previous answer if the deadline cut this attempt short. */
			if (first || round[n].end != MG_CHILD_LATE)
				*node = answer_of(pool, &round[n], hosts->items[pending[n]].name);
			if (node->failure == MG_FAILED_NO_SSH || node->callback == MG_BAD)
				pending[again++] = pending[n];
		}
		count = again;
		poll(NULL, 0, count > 0 ? PAUSE_MS : 0);
	}
	return (struct mg_survey){ .items = nodes, hosts->count, hosts->count };
}
