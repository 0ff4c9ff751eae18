// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What a rank is doing. A rank that waits in a collective call spins, and looks like one that
 * computes. One that waits for the others through PMI can be told apart.
 */
#include "process.h"

#include <poll.h>
#include <stdlib.h>

#define GLANCES 10
#define PAUSE_MS 10
/* Open MPI sleeps for 0.1 ms at a time in a fence, which made over 600 switches in that time. */
#define POLLING_SWITCHES 150
/* A rank that is refused and calls again at once made over 5,000 attempts. */
#define FAILING_ATTEMPTS 50

struct counters {
	long switches;
	const char *transfers;
	bool napped;
	int ran; /* at so many glances */
};

const char *mg_proc_status(const struct process *process, const char *key)
{
	struct mg_pool *pool = process->env.pool;

	return mg_before(pool, mg_or(mg_after(mg_proc_file(pool, process->dir, "status"), key), ""),
			 "\n");
}

static long switches_of(const struct process *process)
{
	return strtol(mg_proc_status(process, "\nvoluntary_ctxt_switches:"), NULL, 10);
}

/* Does the thread sleep in that function? Its call's argument is compared, unless Yama hides it. */
static bool sleeps_in(struct mg_pool *pool, const char *dir, const char *function, size_t argument,
		      long value)
{
	struct mg_list call = mg_split(pool, mg_proc_file(pool, dir, "syscall"), " ");

	return mg_after(mg_proc_file(pool, dir, "wchan"), function) &&
	       (call.count <= argument || strtol(call.items[argument], NULL, 16) == value);
}

/* A PMIx call waits, with no time limit, for the library's own thread, which waits for events. */
static bool waits_for_pmix(const struct process *process)
{
	struct mg_pool *pool = process->env.pool;

	if (!process->has_pmix || !sleeps_in(pool, process->dir, "futex", 4, 0))
		return false;
	MG_EACH_TEXT (thread, mg_glob(pool, process->dir, "task/*"))
		if (!sleeps_in(pool, thread, "futex", 4, 0) &&
		    !mg_among(mg_proc_file(pool, thread, "wchan"), "do_epoll_wait ep_poll*"))
			return false;
	return true;
}

static enum mg_activity activity_of(const struct process *process, const struct counters *before)
{
	struct mg_pool *pool = process->env.pool;
	const char *state = mg_proc_status(process, "\nState:\t");
	long socket = mg_number(mg_env_get(&process->env, "PMI_FD"));
	long switches = switches_of(process) - before->switches;

	if (mg_among(state, "T* t* D*"))
		return *state == 'D' ? MG_IN_KERNEL : MG_STOPPED;
	if (switches == 0 && !before->ran &&
	    ((socket >= 0 && sleeps_in(pool, process->dir, "unix_stream", 1, socket)) ||
	     waits_for_pmix(process)))
		return MG_ASKING;
	if (switches >= POLLING_SWITCHES && before->napped && process->has_pmix &&
	    mg_equal(before->transfers, mg_proc_file(pool, process->dir, "io")))
		return MG_POLLING;
	/* One that wakes now and then, as to look for a file, is caught running at some glances. */
	if (!before->ran || (before->ran <= GLANCES / 2 && switches < POLLING_SWITCHES))
		return MG_SLEEPING;
	return process->has_pmix || process->listens || process->uses_rdma ? MG_RUNNING
									   : MG_OUTSIDE;
}

/* AttemptFails is the seventh number in the second line about TCP. */
static long failed_attempts(struct mg_pool *pool)
{
	const char *line =
		mg_after(mg_after(mg_proc_file(pool, "/proc/net", "snmp"), "\nTcp:"), "\nTcp:");
	struct mg_list numbers = mg_split(pool, line, " ");

	return numbers.count > 6 ? strtol(numbers.items[6], NULL, 10) : 0;
}

bool mg_find_activities(struct mg_pool *pool, struct processes *processes)
{
	struct counters *before = mg_alloc(pool, processes->count, sizeof(*before));
	long failed = failed_attempts(pool);

	for (size_t i = 0; before && i < processes->count; i++)
		before[i] = (struct counters){ switches_of(&processes->items[i]),
					       mg_proc_file(pool, processes->items[i].dir, "io") };
	for (int glance = 0; before && processes->count > 0 && glance < GLANCES; glance++) {
		poll(NULL, 0, PAUSE_MS);
		for (size_t i = 0; i < processes->count; i++) {
			const char *place = mg_proc_file(pool, processes->items[i].dir, "wchan");

			before[i].napped |= mg_after(place, "nanosleep") != NULL;
			before[i].ran +=
				mg_starts(mg_proc_status(&processes->items[i], "\nState:\t"), "R");
		}
	}
	for (size_t i = 0; before && i < processes->count; i++)
		processes->items[i].activity = activity_of(&processes->items[i], &before[i]);
	return failed_attempts(pool) - failed >= FAILING_ATTEMPTS;
}
