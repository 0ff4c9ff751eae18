// SPDX-License-Identifier: GPL-2.0-or-later
/* What an mpirun's installed files tell of how it will launch. `bin` is its directory. */
#include "mpiguard/probe.h"
#include "mpiguard/read.h"

/*
 * Open MPI 4 tells its daemons where it is only if it is called by its full path, or was built to.
 * ompi_info holds the options of its build. Where in doubt, assuming so can only hide a fault.
 */
bool mg_sets_prefix(const struct mg_launch *launch, const char *bin)
{
	MG_ELF_FILE info =
		mg_elf_open(launch->env.pool, mg_path_in(launch->env.pool, bin, "ompi_info"));
	struct mg_constants constants = mg_elf_constants(info);

	return !mg_constants_find(constants, "'--prefix=") ||
	       mg_constants_find(constants, "prefix-by-default") ||
	       !mg_equal(launch->launcher->protocol, "orte") || launch->mpirun.by_path ||
	       mg_env_first(&launch->env, "OPAL_PREFIX");
}

/* Open MPI 4 has each of its ways to learn of a job, and to start daemons, in a file. */
static bool lacks_component(struct mg_pool *pool, const char *bin, const char *framework)
{
	struct mg_list files =
		mg_glob(pool, bin, mg_format(pool, "../lib*/openmpi/mca_%s_*.so", framework));

	return files.count > 0 && !mg_after(mg_join(&files, " "), "_slurm.so");
}

void mg_read_slurm_support(struct mg_launch *launch, const struct mg_policy *policy,
			   const char *bin)
{
	const char *chosen = mg_env_first(&launch->env, launch->launcher->allocator_variable);
	struct mg_mpirun *mpirun = &launch->mpirun;
	struct mg_pool *pool = launch->env.pool;
	bool in_files = mg_equal(launch->launcher->protocol, "orte");
	long own_slots = mg_number(
		*mg_items(mg_task_counts(pool, mg_env_get(&launch->env, "SLURM_TASKS_PER_NODE"))));

	if (in_files && mg_equal(mpirun->bootstrap, "slurm") && lacks_component(pool, bin, "plm")) {
		mpirun->bootstrap = "ssh";
		mpirun->shell = mg_split(pool, "ssh", "");
	}
	/* Ranks that fit this node would all be here in any case. */
	launch->launcher_ignores_slurm =
		((mg_starts(chosen, "^") && mg_after(chosen, "slurm")) ||
		 (in_files && lacks_component(pool, bin, "ras"))) &&
		mg_hostlist_expand(pool, mg_env_get(&launch->env, "SLURM_JOB_NODELIST")).count >
			1 &&
		!mpirun->names_hosts && policy->bootstrap != MG_BOOTSTRAP_FORK &&
		(mpirun->ranks == 0 || mpirun->ranks > own_slots);
}
