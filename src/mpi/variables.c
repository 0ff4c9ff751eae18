// SPDX-License-Identifier: GPL-2.0-or-later
/* Edits to the variables that the MPIs and their PMI clients read in a task. */
#include "mpiguard/job.h"

const char mg_rank_marker[] = "OMPI_MCA_ess";
const char mg_made_for_one_step[] = "SLURM_MPI_TYPE SLURM_PMIX_* I_MPI_PMI* MPIR_CVAR_*";
const char mg_made_for_mpis[] = "PRTE_MCA_* OMPI_MCA_* PMIX_MCA_* I_MPI_* HYDRA_* MPIR_CVAR_*";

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
	    !mg_among(mg_env_get(env, mg_rank_marker), "singleton pmi ^singleton"))
		return;
	mg_env_drop(env, RANK_VARIABLES, "it belongs to the MPI program that this is started from");
	mg_drop_stale_contacts(env, NULL);
}

void mg_avoid_interfaces(struct mg_env *env, const char *interfaces)
{
	/* A list replaces Open MPI's own, so that comes first. */
	if (mg_is_set(interfaces) && mg_env_names(env, "OMPI_MCA_btl_tcp_if_*").count == 0)
		mg_env_make(env, "OMPI_MCA_btl_tcp_if_exclude",
			    mg_format(env->pool, "127.0.0.1/8,sppp,%s", interfaces),
			    "several nodes have the same address there");
}

/*
 * A PMIx client takes the server's list of components as its own choice, and complains about or
 * dies of one that it lacks. "none" would turn authentication off.
 */
static void narrow(struct mg_env *env, const char *name, const char *offer, const char *client)
{
	struct mg_list offered = mg_split(env->pool, mg_env_get(env, offer), ",");
	struct mg_list shared = { .pool = env->pool };

	if (!client || mg_env_get(env, name))
		return;
	for (size_t i = 0; i < offered.count; i++)
		if (mg_among(offered.items[i], client) && !mg_equal(offered.items[i], "none"))
			mg_list_add(&shared, offered.items[i]);
	if (shared.count > 0 && shared.count < offered.count)
		mg_env_make(env, name, mg_join(&shared, ","),
			    mg_format(env->pool, "the program's PMIx lacks part of Slurm's %s",
				      mg_join(&offered, ",")));
}

void mg_narrow_pmix(struct mg_env *env, const char *client_psec, const char *client_gds)
{
	narrow(env, "PMIX_MCA_psec", "PMIX_SECURITY_MODE", client_psec);
	narrow(env, "PMIX_MCA_gds", "PMIX_GDS_MODULE", client_gds);
}
