// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * srun blocks Ctrl-C and SIGTERM, and answers them by signalling the step's tasks. While it waits
 * for the supervisor there are none, so the request would be lost. For that time the plugin takes
 * the signals itself: the kernel prefers the main thread, where hooks run, to srun's waiting one.
 */
#include "local.h"

static const int endings[ENDING_SIGNALS] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };

static void note(int number)
{
	local.interrupted = number;
}

/* On Linux sigprocmask() is per thread, and unlike pthread_sigmask() it is always in libc. */
void interrupts_take(void)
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

void interrupts_return(void)
{
	sigprocmask(SIG_SETMASK, &local.sruns_mask, NULL);
	for (size_t i = 0; i < ENDING_SIGNALS; i++)
		sigaction(endings[i], &local.sruns_actions[i], NULL);
}
