// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Preloaded into the lab's slurmctld. Its main thread starts batch jobs, and sleeps for a second
 * between looks; no setting shortens that. This wakes it early, as POSIX lets any such wait do.
 */
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#define TICK_NS 20000000L
#define SECOND_NS 1000000000L

/* slurmctld reads this from slurm.conf only on its first scheduling pass, which it delays. */
extern int batch_sched_delay __attribute__((weak));

__attribute__((constructor)) static void schedule_from_the_start(void)
{
	if (&batch_sched_delay)
		batch_sched_delay = 0;
}

int pthread_cond_timedwait(pthread_cond_t *restrict condition, pthread_mutex_t *restrict mutex,
			   const struct timespec *restrict until)
{
	struct timespec soon;

	(void)clock_gettime(CLOCK_REALTIME, &soon);
	soon.tv_nsec += TICK_NS;
	soon.tv_sec += soon.tv_nsec / SECOND_NS;
	soon.tv_nsec %= SECOND_NS;
	if (gettid() != getpid() || soon.tv_sec >= until->tv_sec)
		return pthread_cond_clockwait(condition, mutex, CLOCK_REALTIME, until);
	pthread_cond_clockwait(condition, mutex, CLOCK_REALTIME, &soon);
	return 0;
}
