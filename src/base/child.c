// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/base.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define AT_ONCE 64
/* A wait that takes longer than twice this was not spent waiting: the job was suspended. */
#define LONGEST_POLL 0.5

/* The child keeps a reading end of its own pipe, so that being abandoned cannot raise SIGPIPE. */
static void start(struct mg_child *child)
{
	int ends[2], output;

	child->end = MG_CHILD_FAILED;
	child->status = W_EXITCODE(MG_NOT_FOUND, 0);
	if (!child->argv[0] || pipe2(ends, O_CLOEXEC) < 0)
		return;
	output = child->drops_output ? -1 : ends[1];
	child->pid = fork();
	if (child->pid == 0)
		mg_become(child->argv, child->envp,
			  (int[]){ child->input ? child->input : -1, output, output, ends[0] });
	close(ends[1]);
	if (child->pid < 0) {
		close(ends[0]);
		return;
	}
	child->fd = ends[0];
	child->end = MG_CHILD_LATE;
}

/* A child that is left running would block for ever once its pipe is full. */
static void discard_output(int fd)
{
	char chunk[4096];

	if (fork() != 0)
		return;
	setsid();
	dup2(fd, STDIN_FILENO);
	mg_close_from(STDOUT_FILENO);
	while (TEMP_FAILURE_RETRY(read(STDIN_FILENO, chunk, sizeof(chunk))) > 0)
		continue;
	_exit(0);
}

static void abandon(struct mg_child *child)
{
	if (child->end == MG_CHILD_LATE && !child->kill_if_late)
		discard_output(child->fd);
	close(child->fd);
	child->fd = -1;
	if (child->kill_if_late)
		kill(-child->pid, SIGKILL);
}

/* A child closes its output a moment before it can be waited for. */
static void reap(struct mg_child *child, double deadline)
{
	const struct timespec moment = { .tv_nsec = 50000 };
	pid_t ended;

	while ((ended = waitpid(child->pid, &child->status, WNOHANG)) == 0 && mg_now() < deadline)
		nanosleep(&moment, NULL);
	if (ended == 0) {
		abandon(child);
		return;
	}
	/* Where SIGCHLD is ignored the status is lost, and only the output counts. */
	if (ended < 0)
		child->status = 0;
	child->end = child->status == 0 ? MG_CHILD_OK : MG_CHILD_FAILED;
	close(child->fd);
	child->fd = -1;
}

static bool saw_all_markers(struct mg_child *child)
{
	const char *text = mg_buffer_text(&child->output);
	const char *rest;

	while (child->end_marker && (rest = mg_after(text + child->searched, child->end_marker))) {
		child->searched = (size_t)(rest - text);
		if (--child->end_marker_count == 0)
			return true;
	}
	return false;
}

static void read_output(struct mg_child *child, double deadline)
{
	char chunk[16384];
	ssize_t got = TEMP_FAILURE_RETRY(read(child->fd, chunk, sizeof(chunk)));

	if (got <= 0) {
		reap(child, deadline);
	} else if (child->output.length + (size_t)got > MG_OUTPUT_LIMIT) {
		child->end = MG_CHILD_FLOODED;
		abandon(child);
	} else {
		mg_append_bytes(&child->output, chunk, (size_t)got);
		if (saw_all_markers(child)) {
			child->end = MG_CHILD_OK;
			abandon(child);
		}
	}
}

/* Waits for output from those of the first `count` that run. Returns how many still do. */
static size_t poll_children(struct mg_child *children, size_t count, double deadline)
{
	struct mg_child *running[AT_ONCE];
	struct pollfd fds[AT_ONCE];
	double left = deadline - mg_now();
	size_t watched = 0;
	size_t remaining = 0;

	for (size_t i = 0; i < count && watched < AT_ONCE; i++) {
		if (children[i].fd < 0)
			continue;
		running[watched] = &children[i];
		fds[watched++] = (struct pollfd){ .fd = children[i].fd, .events = POLLIN };
	}
	if (watched > 0 && left > 0)
		poll(fds, watched, (int)((left < LONGEST_POLL ? left : LONGEST_POLL) * 1000) + 1);
	for (size_t i = 0; i < watched; i++) {
		if (fds[i].revents)
			read_output(running[i], deadline);
		remaining += running[i]->fd >= 0;
	}
	return remaining;
}

void mg_children_run(struct mg_pool *pool, struct mg_child *children, size_t count, double deadline)
{
	size_t started = 0;
	size_t running = 0;

	for (size_t i = 0; i < count; i++) {
		children[i].output = (struct mg_buffer){ .pool = pool };
		children[i].end = MG_CHILD_LATE;
		children[i].fd = -1;
	}
	while ((started < count || running > 0) && mg_now() < deadline &&
	       !(children->cancelled && *children->cancelled)) {
		double before;

		for (; started < count && running < AT_ONCE; running++)
			start(&children[started++]);
		before = mg_now();
		running = poll_children(children, started, deadline);
		if (running > 0 && mg_now() - before > 2 * LONGEST_POLL)
			deadline += mg_now() - before;
	}
	for (size_t i = 0; i < started; i++)
		if (children[i].fd >= 0)
			abandon(&children[i]);
}

void mg_children_reap(void)
{
	while (waitpid(-1, NULL, WNOHANG) > 0)
		continue;
}

bool mg_child_run(struct mg_pool *pool, struct mg_child *child, double deadline)
{
	mg_children_run(pool, child, 1, deadline);
	return child->end == MG_CHILD_OK;
}

const char *mg_child_failure(struct mg_pool *pool, const struct mg_child *child)
{
	const char *name = mg_or(child->argv[0], "a helper");

	if (child->end == MG_CHILD_LATE)
		return "no answer in time";
	if (child->end == MG_CHILD_FLOODED)
		return mg_format(pool, "%s wrote more than %zu MB", name, MG_OUTPUT_LIMIT >> 20);
	return mg_status_text(pool, name, child->status);
}

const char *mg_child_ask(const char *const *argv, const struct mg_env *env, double deadline)
{
	struct mg_child child = { .argv = argv, .envp = mg_env_array(env), .kill_if_late = true };
	bool ok = mg_child_run(env->pool, &child, deadline);

	return mg_or(mg_buffer_text(&child.output), ok ? "" : mg_child_failure(env->pool, &child));
}
