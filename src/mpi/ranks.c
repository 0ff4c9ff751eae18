// SPDX-License-Identifier: GPL-2.0-or-later
/* The variables that each launcher gives its ranks. */
#include "mpiguard/read.h"

const char mg_set_for_each_rank[] =
	"SLURM* PMI* TMPDIR APPTAINER* SINGULARITY* MPI_LOCAL* HYDI_* HYDRA_* PRTE_* OMPI_*";

struct mg_list mg_task_counts(struct mg_pool *pool, const char *text)
{
	struct mg_list counts = { .pool = pool };

	MG_EACH_TEXT (run, mg_split(pool, text, ",")) {
		const char *count = mg_before(pool, run, "(");
		long nodes = mg_number(mg_before(pool, mg_or(mg_after(run, "(x"), "1"), ")"));

		if (mg_number(count) < 0 || nodes < 0 ||
		    counts.count + (size_t)nodes > MG_HOST_LIMIT)
			return (struct mg_list){ .pool = pool };
		while (nodes-- > 0)
			mg_list_add(&counts, count);
	}
	return counts;
}

/* SLURM_NODEID follows the order of a heterogeneous step's components, and the counts do not. */
static int tasks_on_this_node(const struct mg_env *env)
{
	struct mg_list counts =
		mg_task_counts(env->pool, mg_env_get(env, "SLURM_STEP_TASKS_PER_NODE"));
	struct mg_list nodes =
		mg_hostlist_expand(env->pool, mg_env_get(env, "SLURM_STEP_NODELIST"));

	for (size_t i = 0; i < nodes.count && i < counts.count; i++)
		if (mg_equal(nodes.items[i], mg_env_get(env, "SLURMD_NODENAME")))
			return (int)mg_number(counts.items[i]);
	return 0;
}

int mg_ranks_expected_here(const struct mg_facts *facts, const struct mg_env *env)
{
	if (mg_equal(facts->world, MG_NO_LAUNCHER))
		return (int)mg_number(mg_env_first(env, "SLURM_NTASKS SLURM_JOB_NUM_NODES"));
	if (!mg_starts(facts->world, "mpirun"))
		return tasks_on_this_node(env);
	return (int)mg_number(mg_env_first(env, "OMPI_COMM_WORLD_LOCAL_SIZE MPI_LOCALNRANKS"));
}

/* The nearest launcher counts: an mpirun's ranks also have the variables of its step. */
void mg_read_rank(struct mg_facts *facts, const struct mg_env *env)
{
	const char *rank = mg_env_first(env, "OMPI_COMM_WORLD_RANK PMI_RANK SLURM_PROCID");

	/* The interactive step's number is too long to pass for one. */
	facts->step = mg_number(mg_env_get(env, "SLURM_STEP_ID")) >= 0
			      ? mg_env_get(env, "SLURM_STEP_ID")
			      : NULL;
	facts->size = (int)mg_number(mg_or(
		mg_env_first(env, "OMPI_COMM_WORLD_SIZE PMI_SIZE SLURM_STEP_NUM_TASKS"), "1"));
	facts->ranks = mg_number(rank) >= 0 ? rank : "0";
	facts->world = mg_or(facts->step, MG_NO_LAUNCHER);
	if (mg_env_get(env, "OMPI_COMM_WORLD_RANK")) {
		facts->offered = mg_env_first(env, "OMPI_MCA_orte_hnp_uri") ? "orte" : "prte";
		facts->world = mg_format(env->pool, "mpirun %s",
					 mg_or(mg_env_get(env, "PMIX_NAMESPACE"), ""));
	} else if (mg_env_get(env, "MPI_LOCALRANKID")) {
		facts->offered = "hydra";
		facts->world =
			mg_format(env->pool, "mpirun %s %d", mg_or(facts->step, ""), facts->size);
	} else if (mg_env_get(env, "PMIX_RANK")) {
		facts->offered = "pmix";
	} else {
		facts->offered = mg_env_get(env, "PMI_FD")
					 ? "pmi2"
					 : mg_or(mg_env_get(env, "SLURM_MPI_TYPE"), "none");
	}
}

/* The kernel keeps only 15 characters of a name, which cuts those of Hydra's proxies. */
bool mg_is_daemon_process(const char *name)
{
	return mg_launcher_of_daemon(name) || mg_starts(name, "hydra_");
}

/*
 * Hydra's srun takes the site's default type. It stays, because a program that knows only PMIx runs
 * by it, with one rank on each node. MPICH 5 aborts when it sees that PMIx beside Hydra's PMI.
 */
void mg_prefer_launchers_pmi(struct mg_env *ranks, const struct mg_launch *launch)
{
	if (mg_equal(launch->launcher->protocol, "hydra") &&
	    (mg_starts(launch->type, "pmix") || mg_env_get(&launch->env, "PMIX_NAMESPACE")) &&
	    !mg_env_first(&launch->env,
			  "MPIR_CVAR_PMI_VERSION MPIR_PARAM_PMI_VERSION MPICH_PMI_VERSION"))
		mg_env_make(ranks, "MPIR_CVAR_PMI_VERSION", "1", "MPICH would find two PMIs");
}
