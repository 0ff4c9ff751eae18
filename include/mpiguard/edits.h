// SPDX-License-Identifier: GPL-2.0-or-later
/* What mpiguard changes in a job's environment. All of it is pure: it edits a struct mg_env. */
#ifndef MPIGUARD_EDITS_H
#define MPIGUARD_EDITS_H

#include "mpiguard/settings.h"

#define MG_EXTERNAL_LAUNCHER "--external-launcher"

/* Set in a job whose Hydra variables have lost the flag, so that its daemons always get it back. */
#define MG_FLAG_MOVED "SLURM_MPIGUARD_MOVED"

/* What a nested srun takes back, if mpiguard set it for the enclosing step. */
#define MG_MADE_FOR_ONE_STEP "SLURM_MPI_TYPE I_MPI_PMI_LIBRARY"

/* Messages from srun to the tasks of one step. Any SLURM_ variable survives every --export mode. */
#define MG_STEP_MESSAGES "SLURM_MPIGUARD_STEP_*"
#define MG_STEP_ROLE "SLURM_MPIGUARD_STEP_ROLE"	      /* "gate" or "daemon" */
#define MG_STEP_REFUSED "SLURM_MPIGUARD_STEP_REFUSED" /* JOB.STEP */
#define MG_STEP_TYPE "SLURM_MPIGUARD_STEP_TYPE"	      /* the MPI type, if mpiguard chose it */
#define MG_STEP_PMI_LIBRARY "SLURM_MPIGUARD_STEP_PMI_LIBRARY"
#define MG_STEP_PSEC "SLURM_MPIGUARD_STEP_PSEC" /* the PMIx components of the program's client */
#define MG_STEP_GDS "SLURM_MPIGUARD_STEP_GDS"

/* job.c: the whole of it, in order. */

/*
 * In a client: tell the tasks the user's settings, and which values are the user's own.
 * `overwrites` is for salloc and srun, which replace the user's launcher arguments; sbatch does
 * not.
 */
void mg_job_send(struct mg_env *env, const struct mg_settings *settings, bool overwrites);
/*
 * In a task: read what mg_job_send() and srun sent, and remove it from `env`. The result holds it.
 * These changes are bookkeeping, to be applied in every mode.
 */
struct mg_env mg_job_receive(struct mg_env *env, struct mg_settings *settings);
/* In a task, or for salloc's command: every change that the user can see. */
void mg_job_edit(struct mg_env *env, const struct mg_env *sent, const struct mg_settings *settings);
/* Narrows PMIX_MCA_psec and PMIX_MCA_gds to what the server in `env` offers and the client has. */
void mg_narrow_pmix(struct mg_env *env, const char *client_psec, const char *client_gds);
/* The value that the user had given a variable before Slurm touched it, or NULL. */
const char *mg_own_value(const struct mg_env *sent, const char *name);

/* bootstrap.c */

/* The variables that Slurm 23.11 and later write. */
#define MG_HYDRA_ARGUMENTS "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS HYDRA_LAUNCHER_EXTRA_ARGS"
#define MG_OPENMPI_ARGUMENTS "OMPI_MCA_plm_slurm_args PRTE_MCA_plm_slurm_args"
#define MG_HYDRA_BOOTSTRAPS "I_MPI_HYDRA_BOOTSTRAP HYDRA_BOOTSTRAP"

/* Writes them as salloc is about to. */
void mg_bootstrap_foresee(struct mg_env *env);
/* Puts back the user's own arguments where Slurm has overwritten them. */
void mg_bootstrap_restore(struct mg_env *env, const struct mg_env *sent);
/* Takes the flag out of Hydra's arguments. */
void mg_bootstrap_move_flag(struct mg_env *env);
/* Points launchers at the chosen bootstrap. A site's default yields to a user's variables. */
void mg_bootstrap_choose(struct mg_env *env, const struct mg_env *sent,
			 const struct mg_settings *settings);

/* translate.c */

/* Gives Open MPI 4's launch settings their Open MPI 5 twins. */
void mg_translate(struct mg_env *env);

/* inherit.c */

/* The variables that Slurm sets to describe a job or step, but that users also set on purpose. */
#define MG_RESOURCE_VARIABLES                                                                      \
	"SLURM_MEM_PER_NODE SLURM_MEM_PER_CPU SLURM_MEM_PER_GPU SLURM_CPUS_PER_TASK "              \
	"SLURM_TRES_PER_TASK SLURM_CPUS_PER_GPU"
#define MG_STEP_VARIABLES "SLURM_CPU_BIND* SLURM_MEM_BIND* SLURM_MPI_TYPE"

/* Records which of those came from Slurm. */
void mg_inherit_record(struct mg_env *env, const struct mg_env *sent);
/* Does the variable still hold what Slurm gave the enclosing job or step? */
bool mg_is_inherited(const struct mg_env *env, const char *name);
/* For a job submitted from inside another: drops what describes the parent. */
void mg_inherit_clean(struct mg_env *env);
/* Drops the addresses of an enclosing step's PMI servers, except those that `type` has renewed. */
void mg_drop_stale_contacts(struct mg_env *env, const char *type);

#endif
