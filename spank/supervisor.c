// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The connection to the supervisor. Every wait for it has a deadline and ends at Ctrl-C, so the
 * supervisor may be missing, stuck, stopped or killed at any moment.
 */
#include "local.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>

#define TICK_MS 100
/* How long an exiting srun waits, unless the supervisor has said that it is busy. */
#define EXIT_SECONDS 2.0
/* A node that is still starting misses a kill, so that is repeated each second. */
#define MOST_KILLS 30
#define MOST_BYTES ((size_t)16 << 20)
#define CANNOT_START "cannot start " HELPER

static struct supervisor *const supervisor = &local.supervisor;
static const int endings[ENDING_SIGNALS] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };

static void note(int number)
{
	local.interrupted = number;
}

/*
 * srun blocks Ctrl-C and SIGTERM, and answers them by signalling the step's tasks. While it waits
 * for the supervisor there are none, so the request would be lost. For that time the plugin takes
 * the signals itself: the kernel prefers the main thread, where hooks run, to srun's waiting one.
 * On Linux sigprocmask() is per thread, and unlike pthread_sigmask() it is always in libc.
 */
static void interrupts_take(void)
{
	const struct sigaction ours = { .sa_handler = note };
	sigset_t taken;

	local.interrupted = 0;
	sigemptyset(&taken);
	for (size_t i = 0; i < ENDING_SIGNALS; i++) {
		sigaction(endings[i], NULL, &local.sruns_actions[i]);
		if (local.sruns_actions[i].sa_handler == SIG_IGN)
			continue;
		sigaction(endings[i], &ours, NULL);
		sigaddset(&taken, endings[i]);
	}
	sigprocmask(SIG_UNBLOCK, &taken, &local.sruns_mask);
}

static void interrupts_return(void)
{
	sigprocmask(SIG_SETMASK, &local.sruns_mask, NULL);
	for (size_t i = 0; i < ENDING_SIGNALS; i++)
		sigaction(endings[i], &local.sruns_actions[i], NULL);
}

void supervisor_tell(const char *name, const char *value)
{
	if (supervisor->failure || !value)
		return;
	mg_append_bytes(&supervisor->unsent, name, strlen(name));
	mg_append_bytes(&supervisor->unsent, "=", 1);
	mg_append_bytes(&supervisor->unsent, value, strlen(value) + 1);
}

static void send_signal(int number)
{
	if (supervisor->pid > 0)
		kill(supervisor->pid, number);
}

static void give_up(const char *why)
{
	supervisor->failure = why;
	send_signal(SIGKILL);
}

/* It counts ticks and not time, so that the time for which srun was suspended does not count. */
static bool await(short events, double seconds)
{
	for (long ticks = (long)(seconds * 1000 / TICK_MS); ticks > 0 && !local.interrupted;
	     ticks--)
		if (poll(&(struct pollfd){ supervisor->socket, events }, 1, TICK_MS) > 0)
			return true;
	return false;
}

static bool await_or_give_up(short events)
{
	if (!await(events, supervisor->patience) && !local.interrupted)
		give_up("no answer in time");
	return !supervisor->failure && !local.interrupted;
}

/* Tells whether the supervisor still has its end open. */
static bool receive(void)
{
	char chunk[4096];
	ssize_t got = recv(supervisor->socket, chunk, sizeof(chunk), MSG_DONTWAIT);

	if (got > 0)
		mg_append_bytes(&supervisor->received, chunk, (size_t)got);
	return got > 0 || (got < 0 && errno == EAGAIN);
}

/* Takes the next command that has arrived whole, and gives its value. NULL if there is none. */
static const char *next_command(enum mg_command *command)
{
	const char *word = mg_buffer_text(&supervisor->received) + supervisor->obeyed;

	if (supervisor->obeyed + strlen(word) >= supervisor->received.length)
		return NULL;
	supervisor->obeyed += strlen(word) + 1;
	for (*command = 0; !mg_starts(word, mg_command_words[*command]);)
		++*command;
	return word + strlen(mg_command_words[*command]);
}

/* A supervisor that has died is noticed when its answer is read. */
static void send_event(void)
{
	struct mg_buffer *event = &supervisor->unsent;
	ssize_t sent = 0;

	mg_append_bytes(event, MG_END_OF_EVENT, sizeof(MG_END_OF_EVENT));
	for (size_t at = 0; at < event->length && sent >= 0 && await_or_give_up(POLLOUT);
	     at += (size_t)sent)
		sent = send(supervisor->socket, event->data + at, event->length - at,
			    MSG_DONTWAIT | MSG_NOSIGNAL);
	event->length = 0;
}

/* A process closes its socket a moment before it can be waited for. */
static const char *how_it_ended(void)
{
	siginfo_t end = { 0 };

	for (int i = 0; i < TICK_MS && !end.si_pid; i++)
		if (waitid(P_PID, (id_t)supervisor->pid, &end, WEXITED | WNOHANG | WNOWAIT) < 0 ||
		    (!end.si_pid && poll(NULL, 0, 1) < 0))
			break;
	if (!end.si_pid)
		return supervisor->pid < 0 ? CANNOT_START : HELPER " closed its connection";
	if (end.si_code == CLD_EXITED && end.si_status == MG_WRONG_USAGE)
		return HELPER " is of an earlier release than the plugin, which is " MG_VERSION;
	return mg_status_text(&plugin.pool, HELPER,
			      end.si_code == CLD_EXITED ? W_EXITCODE(end.si_status, 0)
							: end.si_status);
}

/* Tells whether it has more to say. */
static bool follow(enum mg_command command, const char *value)
{
	const char *answer = obey(command, value);

	if (command == MG_DO_RELEASE && !mg_equal(value, MG_VERSION))
		give_up(mg_format(&plugin.pool,
				  HELPER " is of release %s, and the plugin of release " MG_VERSION,
				  value));
	if (command == MG_NO_COMMAND)
		give_up(HELPER " sent something that is not a command");
	if (command == MG_DO_WAIT)
		supervisor->patience = strtod(value, NULL) + MG_SPARE_SECONDS;
	if (answer) {
		supervisor_tell("answer", answer);
		send_event();
	}
	return command != MG_DO_DONE;
}

void supervisor_consult(void)
{
	enum mg_command command;
	bool going = true;

	supervisor->patience = plugin.policy.timeout + MG_SPARE_SECONDS;
	interrupts_take();
	if (!supervisor->failure)
		send_event();
	while (going && !supervisor->failure && !local.interrupted) {
		const char *value = next_command(&command);

		if (value)
			going = follow(command, value);
		else if (supervisor->received.length > MOST_BYTES || plugin.pool.failed)
			give_up(HELPER " says more than srun can hold");
		else if (await_or_give_up(POLLIN) && !receive())
			give_up(how_it_ended());
	}
	interrupts_return();
	/* It then stops waiting for the gate. */
	if (local.interrupted && !supervisor->failure)
		send_signal(SIGINT);
}

/* srun's threads are running by now, so the commands that change its environment are ignored. */
static void follow_in_thread(enum mg_command command, const char *value)
{
	char *seconds;

	if (command == MG_DO_PRINT || command == MG_DO_END_PARENT)
		obey(command, value);
	if (command == MG_DO_WAIT)
		supervisor->busy_until = (long)(mg_now() + strtod(value, NULL) + MG_SPARE_SECONDS);
	if (command != MG_DO_END)
		return;
	supervisor->job_to_end = (uint32_t)strtoul(value, &seconds, 10);
	supervisor->next_kill = mg_now() + strtod(seconds, NULL);
	supervisor->task_failed = mg_ends(value, MG_TASK_FAILED);
	supervisor->kills_left = MOST_KILLS;
}

static void listen_until_it_ends(void)
{
	struct pollfd socket = { supervisor->failure ? -1 : supervisor->socket, POLLIN };
	enum mg_command command;

	while (socket.fd >= 0 || (supervisor->kills_left > 0 && !supervisor->exiting)) {
		for (const char *value; socket.fd >= 0 && (value = next_command(&command));)
			follow_in_thread(command, value);
		if (supervisor->kills_left > 0 && mg_now() >= supervisor->next_kill) {
			if (!supervisor->exiting)
				slurm_end_step(supervisor->job_to_end, local.step,
					       supervisor->task_failed);
			supervisor->kills_left--;
			supervisor->next_kill = mg_now() + 1;
		}
		if (poll(&socket, 1, supervisor->job_to_end ? TICK_MS : -1) > 0 && !receive())
			socket.fd = -1;
	}
}

/*
 * fork() would cost each launch a millisecond. vfork() holds its caller until the helper has been
 * loaded, which may hang, so it is called by a thread that srun can do without.
 */
static void *attend(void *unused)
{
	/* NOLINTNEXTLINE(*.vfork,*-unsafe-functions,cert-msc*) */
	pid_t pid = vfork();

	if (pid == 0) {
		supervisor->pid = getpid(); /* NOLINT(clang-analyzer-unix.Vfork) */
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		/* It gets srun's environment as data, so that it loads no library of the user's. */
		mg_become(MG_WORDS(HELPER, "supervise"), (const char *[]){ NULL },
			  (int[]){ supervisor->its_end, supervisor->its_end, -1, -1 });
	}
	supervisor->pid = pid;
	close(supervisor->its_end);
	(void)TEMP_FAILURE_RETRY(sem_wait(&supervisor->launched));
	listen_until_it_ends();
	if (pid > 0)
		waitpid(pid, NULL, 0);
	return unused;
}

void supervisor_start(void)
{
	sigset_t all, sruns;
	int ends[2];

	supervisor->unsent.pool = supervisor->received.pool = &plugin.pool;
	supervisor->failure = CANNOT_START;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return;
	/* If srun's stdin or stdout is closed, the socket must not take its place. */
	supervisor->socket = fcntl(ends[0], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	supervisor->its_end = ends[1];
	close(ends[0]);
	sem_init(&supervisor->launched, 0, 0);
	/* All signals are left to srun's own threads. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &sruns);
	supervisor->has_thread = pthread_create(&supervisor->thread, NULL, attend, NULL) == 0;
	sigprocmask(SIG_SETMASK, &sruns, NULL);
	if (supervisor->has_thread)
		supervisor->failure = NULL;
}

void supervisor_listen(void)
{
	if (supervisor->has_thread)
		sem_post(&supervisor->launched);
}

/* With no event named, poll() tells only that the other end has been closed. */
static bool await_its_end(void)
{
	bool ended = await(0, EXIT_SECONDS);

	while (!ended && !local.interrupted && mg_now() < (double)supervisor->busy_until)
		ended = await(0, EXIT_SECONDS);
	return ended;
}

void supervisor_finish(void)
{
	struct timespec deadline = { 0 };

	if (!supervisor->has_thread)
		return;
	supervisor->exiting = true;
	supervisor_listen();
	shutdown(supervisor->socket, SHUT_WR);
	interrupts_take();
	if (!supervisor->failure && await_its_end()) {
		(void)clock_gettime(CLOCK_REALTIME, &deadline);
		deadline.tv_sec += (time_t)MG_SPARE_SECONDS;
	}
	interrupts_return();
	if (pthread_timedjoin_np(supervisor->thread, NULL, &deadline) != 0)
		pthread_detach(supervisor->thread);
}
