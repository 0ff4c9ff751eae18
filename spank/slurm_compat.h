// SPDX-License-Identifier: GPL-2.0-or-later
/* All that the plugin takes from Slurm beyond the SPANK calls, and all that differs by release. */
#pragma once

#include <slurm/slurm.h>
#include <slurm/spank.h>

#include <fcntl.h>
#include <stdbool.h>
#include <unistd.h>

/* Earlier releases inject nothing, and their srun has no such option. */
#define HAS_EXTERNAL_LAUNCHER (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0))

/*
 * The configuration that the process has already read, which is right for configless clusters too
 * and costs no request. Its layout is public, and Slurm loads no plugin built for another release.
 * Being weak, its absence costs the checks that need it rather than the whole plugin.
 */
extern slurm_conf_t slurm_conf __attribute__((weak));

static inline const char *slurm_plugin_dir(void)
{
	return &slurm_conf ? slurm_conf.plugindir : NULL;
}

static inline const char *slurm_default_type(void)
{
	return &slurm_conf ? slurm_conf.mpi_default : NULL;
}

/*
 * Makes the step that srun is about to launch one of --mpi=none. Slurm has no public way, so this
 * uses two of its own functions: one unloads the MPI plugin, and one loads the type that it reads
 * from a descriptor. They work alike from 22.05 to 26.05; read a later release before allowing it.
 */
extern int mpi_fini(void) __attribute__((weak));
extern int mpi_conf_recv_stepd(int fd) __attribute__((weak));

static inline void slurm_drop_mpi_type(void)
{
	const struct {
		uint32_t name_size;
		char name[4];
		uint32_t settings_size;
	} none = { 4, { 'n', 'o', 'n', 'e' }, 0 };
	int ends[2];

	if (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 6, 0) || !mpi_fini ||
	    !mpi_conf_recv_stepd || pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return;
	if (write(ends[1], &none, sizeof(none)) == sizeof(none)) {
		mpi_fini();
		mpi_conf_recv_stepd(ends[0]);
	}
	close(ends[0]);
	close(ends[1]);
}

/* Not the batch, extern or interactive step. */
static inline bool is_ordinary_step(uint32_t step)
{
	return step <= SLURM_MAX_NORMAL_STEP_ID;
}
