// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Slurm tells srun's plugins nothing of a task's end, so the nodes report early failures to a port
 * here. If all tasks fail, srun ends by itself and nothing changes. If it is still waiting a moment
 * later, the rest are stuck in MPI_Init.
 */
#include "supervisor.h"

#include <fcntl.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define GRACE_SECONDS 1.0
/* Other ranks may be writing their core files too. */
#define CORE_SECONDS 4.0
/* A job that srun made for this step ends with it, and then takes no comment. */
#define COMMENT_SECONDS 0.5
/* A slow prolog can start a node's tasks long after srun has launched them. */
#define LISTEN_SECONDS (5 * MG_STARTUP_SECONDS)
/* srun needs a few ports of SrunPortRange itself. */
#define FEWEST_PORTS 16
#define MOST_TRIES 64
#define REPORT_LIMIT 1024

struct watch {
	struct mg_findings died;
	bool shows_held;
	double end;
	bool has_failure;
};

/* An IPv6 socket takes IPv4 too, but a kernel may have none. */
static int listen_in(unsigned first_port, unsigned last_port, unsigned *port)
{
	const int type = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;
	struct sockaddr_in6 address = { .sin6_family = AF_INET6 };
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET6, type, 0);

	if (fd >= 0)
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
	else
		fd = socket(address.sin6_family = AF_INET, type, 0);
	for (unsigned i = 0; fd >= 0 && i < MOST_TRIES; i++) {
		/* The port is at the same place in both kinds of address. */
		address.sin6_port =
			htons((uint16_t)(first_port +
					 ((unsigned)getpid() + i) % (last_port - first_port + 1)));
		if (bind(fd, (struct sockaddr *)&address, size) == 0 &&
		    listen(fd, SOMAXCONN) == 0 &&
		    getsockname(fd, (struct sockaddr *)&address, &size) == 0) {
			*port = ntohs(address.sin6_port);
			return fd;
		}
	}
	if (fd >= 0)
		close(fd);
	return -1;
}

/* getrandom() is newer than the C library of some sites. */
static bool read_random(uint64_t *number)
{
	int fd = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
	bool whole = read(fd, number, sizeof(*number)) == sizeof(*number);

	close(fd);
	return whole;
}

void mg_watch_listen(struct supervisor *supervisor, enum mg_command setter)
{
	const struct mg_site *site = &supervisor->pipeline.launch.site;
	uint64_t secret;
	unsigned port;

	if (supervisor->listener >= 0 || !supervisor->pipeline.decision.watch ||
	    (site->last_port && site->last_port - site->first_port < FEWEST_PORTS) ||
	    !read_random(&secret) ||
	    (supervisor->listener = listen_in(site->first_port, site->last_port, &port)) < 0)
		return;
	supervisor->token = mg_format(supervisor->pool, "%016" PRIx64, secret);
	mg_command(setter,
		   mg_format(supervisor->pool, MG_STEP_WATCH "=%u:%s", port, supervisor->token));
}

/* Reads one report, and tells whether one was waiting. Anybody may connect to the port. */
static bool read_report(const struct supervisor *supervisor, struct watch *watch)
{
	const struct mg_pipeline *pipeline = &supervisor->pipeline;
	int fd = accept4(supervisor->listener, NULL, NULL, SOCK_CLOEXEC);
	char text[REPORT_LIMIT] = "";
	struct mg_death death = { 0 };

	if (fd < 0)
		return false;
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 1 }, sizeof(struct timeval));
	(void)!recv(fd, text, sizeof(text) - 1, MSG_WAITALL);
	close(fd);
	if (mg_after(text, supervisor->token))
		mg_records_read(supervisor->pool, mg_death_fields, text, &death, sizeof(death), 1);
	if (!death.node || !mg_equal(death.token, supervisor->token))
		return true;
	/* A node counts the tasks of its own component. */
	if (pipeline->launch.srun.heterogeneous)
		death.task = -1;
	watch->shows_held |= mg_death_shows_held(&pipeline->decision, &death);
	if (watch->died.count == 0)
		mg_judge_death(&watch->died, &pipeline->decision, &death);
	if (!watch->has_failure && (watch->died.count > 0 || watch->shows_held)) {
		watch->has_failure = true;
		watch->end = mg_now() + (WCOREDUMP(death.status) ? CORE_SECONDS : GRACE_SECONDS);
	}
	return true;
}

void mg_end_step(const struct supervisor *supervisor, double seconds)
{
	mg_command(MG_DO_END, mg_format(supervisor->pool, "%s %.1f",
					supervisor->pipeline.launch.step.job, seconds));
	(void)fflush(stdout);
}

/* The plugin keeps the time, so neither the controller nor notify= can delay the step's end. */
static void end_and_record(const struct supervisor *supervisor, const struct mg_findings *findings)
{
	mg_command_busy(MG_RECORD_SECONDS);
	mg_end_step(supervisor, COMMENT_SECONDS);
	mg_log_launch(&supervisor->pipeline, findings, NULL, true);
	mg_comment_on_job(&supervisor->pipeline, findings);
	mg_end_step(supervisor, 0);
	mg_notify_site(&supervisor->pipeline, findings);
}

bool mg_watch(struct supervisor *supervisor)
{
	struct watch watch = { .died.pool = supervisor->pool, .end = mg_now() + LISTEN_SECONDS };
	struct mg_findings findings = { .pool = supervisor->pool };
	bool exiting = false;

	if (supervisor->listener < 0)
		return false;
	while (!exiting && mg_now() < watch.end) {
		exiting = mg_srun_is_exiting(supervisor->listener, watch.end);
		for (double end = mg_now() + GRACE_SECONDS;
		     mg_now() < end && read_report(supervisor, &watch);)
			continue;
	}
	close(supervisor->listener);
	if (watch.shows_held) {
		mg_say(supervisor,
		       mg_line(supervisor->pool, "the step failed at start-up; this was found "
						 "before it, and may be why:"));
		mg_findings_extend(&findings, &supervisor->pipeline.decision.held);
	}
	if (!exiting)
		mg_findings_extend(&findings, &watch.died);
	mg_say_findings(supervisor, &findings,
			mg_findings_have_error(&findings)
				? "ending the step; --kill-on-bad-exit=0 leaves it running"
				: NULL);
	mg_repeat_findings(supervisor, &findings);
	if (mg_findings_have_error(&findings))
		end_and_record(supervisor, &findings);
	return watch.shows_held;
}
