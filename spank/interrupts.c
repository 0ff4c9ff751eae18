// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * srun answers Ctrl-C or SIGTERM by signalling the step's tasks. During the gate there are none, so
 * the request would be lost and the launch would go on. For that time the plugin takes the signals
 * itself: the kernel prefers the main thread, where the hook runs, to srun's waiting one.
 */
#include "plugin.h"

#include <poll.h>
#include <sys/socket.h>

static const int endings[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
static struct sigaction sruns_actions[MG_COUNT(endings)];
static sigset_t sruns_mask;

volatile sig_atomic_t interrupted;

static void note(int number)
{
	interrupted = number;
}

/* On Linux sigprocmask() is per thread, and unlike pthread_sigmask() it is always in libc. */
void interrupts_take(void)
{
	const struct sigaction ours = { .sa_handler = note };
	sigset_t taken;

	sigemptyset(&taken);
	for (size_t i = 0; i < MG_COUNT(endings); i++) {
		sigaction(endings[i], NULL, &sruns_actions[i]);
		if (sruns_actions[i].sa_handler == SIG_IGN)
			continue;
		sigaction(endings[i], &ours, NULL);
		sigaddset(&taken, endings[i]);
	}
	sigprocmask(SIG_UNBLOCK, &taken, &sruns_mask);
}

void interrupts_return(void)
{
	sigprocmask(SIG_SETMASK, &sruns_mask, NULL);
	for (size_t i = 0; i < MG_COUNT(endings); i++)
		sigaction(endings[i], &sruns_actions[i], NULL);
}

bool interrupts_unread(void)
{
	struct mg_list files = mg_glob(&plugin.pool, "/proc/self/fd", "*");

	for (size_t i = 0; i < files.count; i++) {
		struct pollfd port = { (int)mg_number(mg_basename(files.items[i])), POLLIN };
		socklen_t size = sizeof(int);
		int listens = 0;

		getsockopt(port.fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size);
		if (listens && poll(&port, 1, 0) > 0)
			return true;
	}
	return false;
}
