// SPDX-License-Identifier: GPL-2.0-or-later
/* All that the plugin takes from Slurm's internals, and all that differs by release. */
#pragma once

#include "mpiguard/base.h"

#include <slurm/slurm.h>
#include <slurm/spank.h>

#include <fcntl.h>
#include <unistd.h>

#define SLURM_SINCE(year, month) (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(year, month, 0))

/* Earlier releases inject nothing, and their srun has no such option. */
#define HAS_EXTERNAL_LAUNCHER SLURM_SINCE(23, 11)

/* The internals work alike from 22.05 to 26.05. Read a later release before allowing it. */
#ifdef MG_NO_SLURM_INTERNALS
#define USES_INTERNALS false
#else
#define USES_INTERNALS (SLURM_SINCE(22, 5) && !SLURM_SINCE(26, 6))
#endif

/*
 * The configuration that the process has already read, which is right for configless clusters too
 * and costs no request. Its layout is public, and Slurm loads no plugin built for another release.
 * Being weak, its absence costs the checks that need it rather than the whole plugin.
 */
extern slurm_conf_t slurm_conf __attribute__((weak));
/* One unloads the MPI plugin, and one loads the type that it reads from a descriptor. */
extern int mpi_fini(void) __attribute__((weak));
extern int mpi_conf_recv_stepd(int fd) __attribute__((weak));

static inline slurm_conf_t *slurm_config(void)
{
	return USES_INTERNALS ? &slurm_conf : NULL;
}

/* Makes the step that srun is about to launch one of --mpi=none. */
static inline void slurm_drop_mpi_type(void)
{
	const struct {
		uint32_t name_size;
		char name[4];
		uint32_t settings_size;
	} none = { 4, { 'n', 'o', 'n', 'e' }, 0 };
	int ends[2];

	if (!USES_INTERNALS || !mpi_fini || !mpi_conf_recv_stepd ||
	    pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return;
	if (write(ends[1], &none, sizeof(none)) == sizeof(none)) {
		mpi_fini();
		mpi_conf_recv_stepd(ends[0]);
	}
	close(ends[0]);
	close(ends[1]);
}

/* For this slurmstepd, and so for its one step. No option of a step does that. */
static inline void slurm_skip_task_epilog(void)
{
	if (slurm_config())
		slurm_config()->task_epilog = NULL;
}

static inline bool slurm_has_private_tmp(const slurm_conf_t *conf)
{
#if SLURM_SINCE(25, 11)
	return mg_is_set(conf->namespace_plugin) && !mg_ends(conf->namespace_plugin, "none");
#else
	return mg_ends(conf->job_container_plugin, "tmpfs");
#endif
}

/* Earlier releases have no option by which a step does without a VNI. */
static inline bool slurm_has_slingshot(const slurm_conf_t *conf)
{
	return SLURM_SINCE(23, 2) && mg_ends(conf->switch_type, "hpe_slingshot");
}

/* With the flag, srun's status is that of the task which failed by itself. */
static inline void slurm_end_step(uint32_t job, uint32_t step, bool task_failed)
{
#if SLURM_SINCE(25, 11)
	slurm_kill_job_step(
		&(slurm_step_id_t){ .job_id = job, .step_id = step, .step_het_comp = NO_VAL },
		SIGKILL, task_failed ? KILL_NO_SIG_FAIL : 0);
#elif SLURM_SINCE(23, 11)
	slurm_kill_job_step(job, step, SIGKILL, task_failed ? KILL_NO_SIG_FAIL : 0);
#else
	(void)task_failed;
	slurm_kill_job_step(job, step, SIGKILL);
#endif
}

/* Not the batch, extern or interactive step. */
static inline bool is_ordinary_step(uint32_t step)
{
	return step <= SLURM_MAX_NORMAL_STEP_ID;
}
