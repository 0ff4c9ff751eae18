// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/decide.h"

#include <inttypes.h>

/* How a task finds its step's PMI server. The marker shows that a step has set the others. */
static const struct {
	const char *type;
	const char *marker;
	const char *variables;
} pmi_servers[] = {
	{ "pmi2", "PMI_RANK", "PMI_FD PMI_PORT PMI_ID PMI_RANK PMI_SIZE PMI_JOBID SLURM_PMI2_*" },
	{ "pmix", "PMIX_NAMESPACE",
	  "PMIX_NAMESPACE PMIX_RANK PMIX_SERVER_URI* PMIX_SERVER_TMPDIR PMIX_SYSTEM_TMPDIR "
	  "PMIX_SECURITY_MODE PMIX_GDS_MODULE PMIX_PTL_MODULE PMIX_BFROP_BUFFER_TYPE PMIX_HOSTNAME "
	  "PMIX_VERSION PMIX_DSTORE_* SLURM_PMIX_MAPPING_SERV SLURM_PMIXP_ABORT_AGENT_PORT "
	  "OMPI_MCA_orte_precondition_transports" },
};

static const char *value_hash(const struct mg_env *env, const char *name)
{
	return mg_format(env->pool, "%08" PRIx32,
			 (uint32_t)(mg_hash(mg_hash(0, name), mg_env_get(env, name)) >> 32));
}

void mg_inherit_record(struct mg_env *env, const struct mg_env *sent)
{
	struct mg_list names = mg_env_names(env, MG_GIVEN_VARIABLES);
	struct mg_list given = { .pool = env->pool };

	for (size_t i = 0; i < names.count; i++)
		if (!mg_equal(mg_own_value(sent, names.items[i]), mg_env_get(env, names.items[i])))
			mg_list_add(&given, value_hash(env, names.items[i]));
	mg_env_set(env, MG_GIVEN, mg_or(mg_join(&given, ","), "none"), NULL);
}

bool mg_is_inherited(const struct mg_env *env, const char *name)
{
	const char *given = mg_env_get(env, MG_GIVEN);

	if (!mg_env_get(env, "SLURM_JOB_ID") || !mg_env_get(env, name))
		return false;
	/* salloc's shell has no record, nor has a job that started before mpiguard was enabled. */
	if (!given)
		return mg_among(name, MG_RESOURCE_VARIABLES) || mg_env_get(env, "SLURM_STEP_ID");
	return mg_after(given, value_hash(env, name)) != NULL;
}

void mg_drop_stale_contacts(struct mg_env *env, const char *type)
{
	for (size_t i = 0; i < MG_COUNT(pmi_servers); i++)
		if (!mg_starts(type, pmi_servers[i].type) && mg_env_get(env, pmi_servers[i].marker))
			mg_env_drop(env, pmi_servers[i].variables,
				    "it leads to the PMI server of an enclosing step");
}

/* MPI_Init of Open MPI 4 and earlier sets these, and any Open MPI that inherits them fails. */
#define RANK_VARIABLES                                                                             \
	"OMPI_MCA_ess OMPI_MCA_ess_base_* OMPI_MCA_orte_ess_* OMPI_MCA_orte_launch OMPI_MCA_pmix " \
	"OMPI_MCA_orte_hnp_uri OMPI_MCA_orte_local_daemon_uri "                                    \
	"OMPI_MCA_orte_precondition_transports OMPI_UNIVERSE_SIZE OMPI_MCA_orte_top_session_dir "  \
	"OMPI_MCA_orte_jobfam_session_dir OMPI_APP_CTX_NUM_PROCS ORTE_SCHIZO_DETECTION"

void mg_drop_rank_variables(struct mg_env *env)
{
	if (!mg_env_get(env, "OMPI_APP_CTX_NUM_PROCS") ||
	    !mg_among(mg_env_get(env, "OMPI_MCA_ess"), "singleton pmi ^singleton"))
		return;
	mg_env_drop(env, RANK_VARIABLES, "it belongs to the MPI program that this is started from");
	mg_drop_stale_contacts(env, NULL);
}

/* Is srun certain to fail on this variable, unless one of its options overrides it anyway? */
static bool stops_srun(const struct mg_env *env, const char *name)
{
	const char *tres = mg_env_get(env, "SLURM_TRES_PER_TASK");
	/* It is "cpu=2", or "cpu:2" in Slurm 23.11. */
	long tres_cpus = mg_number(mg_or(mg_after(tres, "cpu="), mg_after(tres, "cpu:")));
	long cpus = mg_number(mg_env_get(env, "SLURM_CPUS_PER_TASK"));
	bool per_gpu = mg_env_get(env, "SLURM_CPUS_PER_GPU");
	/* Slurm tells a batch script of its job's GPUs, and does not tell salloc's command. */
	bool no_gpus = mg_env_get(env, MG_SUBMITTED_BY_SBATCH) &&
		       !mg_env_first(env, "SLURM_JOB_GPUS SLURM_GPUS_ON_NODE");

	if (mg_among(name, "SLURM_MEM_PER_*"))
		return mg_env_names(env, "SLURM_MEM_PER_*").count > 1;
	if (mg_equal(name, "SLURM_CPUS_PER_TASK"))
		return per_gpu;
	if (!mg_equal(name, "SLURM_TRES_PER_TASK"))
		return no_gpus || (mg_equal(name, "SLURM_CPUS_PER_GPU") && tres_cpus > 0);
	if (mg_after(tres, "gres/"))
		return no_gpus && mg_after(tres, "gres/gpu");
	return tres_cpus > 0 &&
	       (per_gpu || mg_env_get(env, "SLURM_NTASKS_PER_GPU") ||
		(cpus != tres_cpus && mg_is_inherited(env, "SLURM_CPUS_PER_TASK")));
}

void mg_inherit_hide(struct mg_decision *decision, const struct mg_launch *launch)
{
	const struct mg_env *env = &launch->env;
	struct mg_list names = mg_env_names(env, mg_env_get(env, MG_FROM_PARENT));

	/* There the variables need not describe the job that the step is in. */
	if (launch->srun.other_job || mg_env_get(env, "SLURM_HET_SIZE"))
		return;
	for (size_t i = 0; i < names.count; i++)
		if (mg_is_inherited(env, names.items[i]) && stops_srun(env, names.items[i]))
			mg_set_for_srun(decision, names.items[i], NULL,
					"srun would fail on this value of the parent job");
}

void mg_inherit_clean(struct mg_env *env, bool batch)
{
	struct mg_list names = mg_env_names(env, MG_RESOURCE_VARIABLES);
	struct mg_list inherited = { .pool = env->pool };

	for (size_t i = 0; i < names.count; i++)
		if (mg_is_inherited(env, names.items[i]))
			mg_list_add(&inherited, names.items[i]);
	mg_env_set(env, MG_FROM_PARENT, mg_or(mg_join(&inherited, " "), NULL), NULL);
	mg_env_set(env, MG_SUBMITTED_BY_SBATCH, batch && inherited.count > 0 ? "1" : NULL, NULL);
	mg_drop_rank_variables(env);
	if (!mg_env_get(env, "SLURM_JOB_ID"))
		return;
	mg_drop_stale_contacts(env, NULL);
	mg_env_retract(env, "*");
	mg_env_drop(env, MG_FLAG_MOVED " " MG_HOLDS_JOB, NULL);
}
