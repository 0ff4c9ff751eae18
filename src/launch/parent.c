// SPDX-License-Identifier: GPL-2.0-or-later
#include "supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NOTIFY_SECONDS 2
#define LAST_LINE_SECONDS 5
#define PAUSE_MS 5

static const char *proc_file(const struct supervisor *supervisor, const char *name)
{
	return mg_format(supervisor->pool, "/proc/%ld/%s", (long)supervisor->parent, name);
}

void mg_read_parent(struct supervisor *supervisor)
{
	struct mg_context *context = &supervisor->pipeline.context;
	struct mg_pool *pool = supervisor->pool;
	struct mg_list argv = { .pool = pool };
	struct mg_list env = { .pool = pool };

	context->parent = mg_read_link(pool, proc_file(supervisor, "exe"));
	if (mg_launcher_of_executable(context->parent)) {
		argv = mg_read_strings(pool, proc_file(supervisor, "cmdline"));
		env = mg_read_strings(pool, proc_file(supervisor, "environ"));
	}
	context->parent_argv = mg_items(argv);
	context->parent_env = mg_items(env);
}

/* It is open only for a moment, because whoever reads a pipe waits for all of its writers. */
static int open_parents_stderr(const struct supervisor *supervisor)
{
	int fd;

	if (!mg_stderr_is_hidden(supervisor))
		return -1;
	fd = open(proc_file(supervisor, "fd/2"),
		  O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	/* Opening must not wait for a pipe's reader, but a message must wait for room in it. */
	if (fd >= 0)
		(void)fcntl(fd, F_SETFL, O_APPEND);
#ifdef SYS_pidfd_getfd
	/* A socket, or another user's pipe, cannot be opened again. */
	if (fd < 0) {
		int handle = (int)syscall(SYS_pidfd_open, supervisor->parent, 0);

		fd = (int)syscall(SYS_pidfd_getfd, handle, STDERR_FILENO, 0);
		close(handle);
	}
#endif
	return fd;
}

bool mg_stderr_is_hidden(const struct supervisor *supervisor)
{
	return supervisor->pipeline.parent_is_launcher &&
	       supervisor->pipeline.launch.launcher->hides_stderr;
}

/* Open MPI sends its srun's stderr to /dev/null, so we write to mpirun's own. */
void mg_say(const struct supervisor *supervisor, const char *text)
{
	int fd = *text ? open_parents_stderr(supervisor) : -1;

	if (fd >= 0) {
		(void)fflush(stdout);
		mg_write_all(fd, text);
		close(fd);
	} else if (*text) {
		mg_command(MG_DO_PRINT, text);
	}
}

void mg_say_findings(const struct supervisor *supervisor, const struct mg_findings *findings,
		     const char *ending)
{
	const struct mg_policy *policy = &supervisor->pipeline.policy;

	if (findings->count > 0 && (!policy->observe || policy->explain))
		mg_say(supervisor, mg_format(supervisor->pool, "%s%s%s",
					     mg_findings_text(findings, supervisor->colour),
					     ending ? mg_line(supervisor->pool, ending) : "",
					     mg_help_line(findings, policy->help)));
}

/* In a file opened with "2>", mpirun writes its own message over ours. */
static bool message_may_be_lost(const struct supervisor *supervisor)
{
	const char *info = mg_proc_file(supervisor->pool, proc_file(supervisor, "fdinfo"), "2");
	long flags = strtol(mg_or(mg_after(info, "flags:"), "0"), NULL, 8);
	int fd = open_parents_stderr(supervisor);
	struct stat status;
	bool is_file = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);

	close(fd);
	return fd < 0 || (is_file && !(flags & O_APPEND));
}

void mg_repeat_findings(const struct supervisor *supervisor, const struct mg_findings *findings)
{
	const struct mg_pipeline *pipeline = &supervisor->pipeline;

	if (findings->count == 0 || !pipeline->policy.active || !mg_stderr_is_hidden(supervisor) ||
	    !message_may_be_lost(supervisor))
		return;
	mg_command_busy(NOTIFY_SECONDS);
	mg_slurm_run(&pipeline->launch.env, pipeline->context.srun,
		     MG_WORDS("scontrol", "notify", pipeline->launch.step.job,
			      mg_trim(supervisor->pool, mg_findings_text(findings, false))),
		     mg_now() + NOTIFY_SECONDS);
}

/* Open MPI blames the network or Slurm's version once srun has gone, so we speak after it. */
static void have_last_line(const struct supervisor *supervisor)
{
	double deadline = mg_now() + LAST_LINE_SECONDS;
	int fd = open_parents_stderr(supervisor);

	if (fd < 0 || fork() != 0)
		return;
	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	while (mg_now() < deadline && kill(supervisor->parent, 0) == 0)
		poll(NULL, 0, PAUSE_MS);
	mg_write_all(
		fd, mg_line(supervisor->pool,
			    "mpirun's own advice does not apply; the cause is the error above it"));
	_exit(0);
}

void mg_dismiss_parent(const struct supervisor *supervisor)
{
	if (supervisor->pipeline.parent_is_launcher &&
	    supervisor->pipeline.launch.launcher->outlives_daemons)
		mg_command(MG_DO_END_PARENT, NULL);
	have_last_line(supervisor);
}
