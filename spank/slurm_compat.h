// SPDX-License-Identifier: GPL-2.0-or-later
/* All that the plugin takes from Slurm beyond the SPANK calls, and all that differs by release. */
#ifndef MPIGUARD_SLURM_COMPAT_H
#define MPIGUARD_SLURM_COMPAT_H

#include <slurm/slurm.h>
#include <slurm/spank.h>

#include <stdbool.h>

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

/* Not the batch, extern or interactive step. */
static inline bool is_ordinary_step(uint32_t step)
{
	return step <= SLURM_MAX_NORMAL_STEP_ID;
}

#endif
