// SPDX-License-Identifier: GPL-2.0-or-later
/* The part of Slurm that the plugin calls. The environment of the process serves as the job's. */
#include "host.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

slurm_conf_t slurm_conf;

void slurm_start(void)
{
	slurm_conf.slurm_conf = getenv("SLURM_CONF");
	slurm_conf.plugindir = getenv("HOST_PLUGIN_DIR");
	slurm_conf.task_epilog = "epilog";
	slurm_conf.max_step_cnt = 40000;
}

bool slurm_has_task_epilog(void)
{
	return slurm_conf.task_epilog;
}

spank_context_t spank_context(void)
{
	return host.context;
}

/* Slurm's enum of errors has no member for ESPANK_SUCCESS. */
// NOLINTBEGIN(clang-analyzer-optin.core.EnumCastOutOfRange)
spank_err_t spank_option_register(spank_t spank, struct spank_option *option)
{
	if (spank->option_count == MOST_OPTIONS)
		abort();
	spank->options[spank->option_count++] = *option;
	return ESPANK_SUCCESS;
}

static spank_err_t give_number(uint32_t *place, uint32_t number)
{
	*place = number;
	return ESPANK_SUCCESS;
}

spank_err_t spank_get_item(spank_t spank, spank_item_t item, ...)
{
	va_list places;
	void *place;

	va_start(places, item);
	place = va_arg(places, void *);
	if (item == S_JOB_ARGV)
		*va_arg(places, char ***) = spank->argv;
	va_end(places);
	switch (item) {
	case S_JOB_ID:
		return give_number(place, spank->job);
	case S_JOB_UID:
		return give_number(place, getuid());
	case S_JOB_STEPID:
		return give_number(place, spank->step);
	case S_JOB_NNODES:
		return give_number(place, spank->nodes);
	case S_JOB_LOCAL_TASK_COUNT:
	case S_JOB_TOTAL_TASK_COUNT:
		return give_number(place, spank->tasks);
	case S_TASK_GLOBAL_ID:
		return give_number(place, 0);
	case S_TASK_EXIT_STATUS:
		return give_number(place, (uint32_t)spank->task_status);
	case S_JOB_ARGV:
		return give_number(place, (uint32_t)spank->argc);
	case S_JOB_ENV:
		*(char ***)place = environ;
		return ESPANK_SUCCESS;
	default:
		abort();
	}
}

spank_err_t spank_getenv(spank_t spank, const char *name, char *value, int size)
{
	const char *found = getenv(name);

	if (spank->context != S_CTX_REMOTE)
		return ESPANK_NOT_REMOTE;
	if (!found)
		return ESPANK_ENV_NOEXIST;
	return snprintf(value, (size_t)size, "%s", found) < size ? ESPANK_SUCCESS : ESPANK_NOSPACE;
}

spank_err_t spank_setenv(spank_t spank, const char *name, const char *value, int overwrite)
{
	if (spank->context != S_CTX_REMOTE)
		return ESPANK_NOT_REMOTE;
	return setenv(name, value, overwrite) ? ESPANK_ERROR : ESPANK_SUCCESS;
}

spank_err_t spank_unsetenv(spank_t spank, const char *name)
{
	if (spank->context != S_CTX_REMOTE)
		return ESPANK_NOT_REMOTE;
	return unsetenv(name) ? ESPANK_ERROR : ESPANK_SUCCESS;
}
// NOLINTEND(clang-analyzer-optin.core.EnumCastOutOfRange)

static int announce_kill(uint32_t job, uint32_t step, uint16_t number)
{
	announce("step %u.%u gets signal %u from %s", job, step, number,
		 syscall(SYS_gettid) == getpid() ? "the main thread" : "a thread");
	return SLURM_SUCCESS;
}

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
int slurm_kill_job_step(slurm_step_id_t *id, uint16_t number, uint16_t flags)
{
	(void)flags;
	return announce_kill(id->job_id, id->step_id, number);
}
#elif SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0)
int slurm_kill_job_step(uint32_t job, uint32_t step, uint16_t number, uint16_t flags)
{
	(void)flags;
	return announce_kill(job, step, number);
}
#else
int slurm_kill_job_step(uint32_t job, uint32_t step, uint16_t number)
{
	return announce_kill(job, step, number);
}
#endif

/* The controller knows only the host's own step. */
slurm_step_layout_t *slurm_job_step_layout_get(slurm_step_id_t *id)
{
	slurm_step_layout_t *layout = NULL;

	if (id->job_id == host.job && id->step_id == host.step &&
	    (layout = calloc(1, sizeof(*layout))))
		layout->node_list = strdup("n1");
	return layout;
}

void slurm_job_step_layout_free(slurm_step_layout_t *layout)
{
	free(layout->node_list);
	free(layout);
}

int mpi_fini(void)
{
	return SLURM_SUCCESS;
}

int mpi_conf_recv_stepd(int fd)
{
	uint32_t size = 0;
	char type[16] = "";

	if (read(fd, &size, sizeof(size)) < 0 || size >= sizeof(type) || read(fd, type, size) < 0)
		abort();
	announce("the type is %s", type);
	return SLURM_SUCCESS;
}
