// SPDX-License-Identifier: GPL-2.0-or-later
/* srun's context. local.c has the hooks, and supervisor.c the connection to the supervisor. */
#pragma once

#include "mpiguard/channel.h"
#include "plugin.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#define ENDING_SIGNALS 4

/* Once `launched` is posted, `thread` alone uses the pool, the buffers and the step's end. */
struct supervisor {
	_Atomic pid_t pid; /* positive once it has been started */
	int socket, its_end;
	const char *failure; /* why the launch goes on without it, or NULL */
	double patience;     /* how long its next command may take */
	struct mg_buffer unsent;
	struct mg_buffer received;
	size_t obeyed; /* how much of that */
	pthread_t thread;
	bool has_thread;
	sem_t launched;
	atomic_bool exiting;
	atomic_long busy_until;
	uint32_t job_to_end;
	bool task_failed;
	int kills_left;
	double next_kill;
};

struct local {
	pid_t srun; /* its children inherit the atexit() handler */
	pid_t parent;
	struct supervisor supervisor;
	struct mg_env users_env; /* as it was before srun wrote its variables there */
	struct mg_list later;	 /* what MG_DO_SET_LATER has named */
	const char *role;
	uint32_t step;
	bool leaving;
	bool refused;
	atomic_bool ends_parent;
	volatile sig_atomic_t interrupted;
	struct sigaction sruns_actions[ENDING_SIGNALS];
	sigset_t sruns_mask;
};

extern struct local local;

/* supervisor.c */

void supervisor_start(void);
/* Adds a word to the next event, unless the value is NULL. */
void supervisor_tell(const char *name, const char *value);
/* Sends the event, and obeys until the supervisor is done, has failed, or the user interrupts. */
void supervisor_consult(void);
/* From here on a thread prints what it says, and ends the step if it asks for that. */
void supervisor_listen(void);
/* Tells it that srun is exiting, and lets it finish. */
void supervisor_finish(void);

/* commands.c */

/* Carries out a command that concerns srun or Slurm. Returns the answer if it is a question. */
const char *obey(enum mg_command command, const char *value);
/* Sets NAME=VALUE, or unsets NAME. */
void set_variable(const char *text);
