// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/hosts.h"

/* Each launcher's variables, strongest first. */
static const struct source {
	const char *daemon;
	const char *bootstrap;
	const char *agent;
	const char *agent_args;
	const char *hostfile;
	const char *hosts;
} sources[] = {
	{ "hydra_bstrap_proxy", "I_MPI_HYDRA_BOOTSTRAP", "I_MPI_HYDRA_BOOTSTRAP_EXEC",
	  "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS", "I_MPI_HYDRA_HOST_FILE" },
	{ "hydra_pmi_proxy", "HYDRA_LAUNCHER HYDRA_BOOTSTRAP",
	  "HYDRA_LAUNCHER_EXEC HYDRA_BOOTSTRAP_EXEC", "HYDRA_LAUNCHER_EXTRA_ARGS",
	  "HYDRA_HOST_FILE" },
	{ "orted", "OMPI_MCA_plm", "OMPI_MCA_plm_rsh_agent OMPI_MCA_orte_rsh_agent",
	  "OMPI_MCA_plm_rsh_args", "OMPI_MCA_orte_default_hostfile",
	  "OMPI_MCA_orte_default_dash_host" },
	{ "prted", "PRTE_MCA_plm", "PRTE_MCA_plm_ssh_agent PRTE_MCA_plm_rsh_agent",
	  "PRTE_MCA_plm_ssh_args PRTE_MCA_plm_rsh_args", "PRTE_MCA_prte_default_hostfile" },
};

#define OTHER_SCHEDULERS "PBS_JOBID LSB_JOBID PE_HOSTFILE"

static const char *first_set(const struct mg_env *env, const char *names)
{
	struct mg_list list = mg_split(env->pool, names, " ");

	for (size_t i = 0; i < list.count; i++)
		if (mg_is_set(mg_env_get(env, list.items[i])))
			return mg_env_get(env, list.items[i]);
	return NULL;
}

static const char *bootstrap_of(const struct mg_launcher *launcher, const char *chosen,
				const struct mg_env *env)
{
	if (!chosen && mg_env_get(env, "SLURM_JOBID"))
		return "slurm";
	if (!chosen)
		return first_set(env, OTHER_SCHEDULERS) ? "other" : "ssh";
	/* Open MPI 4's launcher is called rsh, and uses ssh. */
	return launcher->style == MG_OPEN_MPI && mg_among(chosen, "rsh ^slurm") ? "ssh" : chosen;
}

static void add_words(struct mg_list *list, const char *text, const char *separators)
{
	struct mg_list words = mg_split(list->pool, text, separators);

	mg_list_extend(list, mg_list_array(&words));
}

struct mg_route mg_route_of(const struct mg_launcher *launcher, const struct mg_mpirun *mpirun,
			    const struct mg_env *env)
{
	struct mg_pool *pool = env->pool;
	const struct source *source = sources;
	struct mg_route route = { .shell.pool = pool,
				  .hosts = mpirun->hosts,
				  .hostfiles = mpirun->hostfiles };
	const char *agent;

	while (source < sources + MG_COUNT(sources) - 1 &&
	       !mg_among(source->daemon, launcher->daemons))
		source++;
	route.bootstrap = bootstrap_of(
		launcher, mg_or(mpirun->bootstrap, first_set(env, source->bootstrap)), env);
	agent = mg_or(mpirun->agent, mg_or(first_set(env, source->agent), route.bootstrap));
	/* Open MPI takes a list of agents, "ssh : rsh", and uses the first that exists. */
	add_words(&route.shell, mg_before(pool, agent, ":"), " \t");
	add_words(&route.shell, mg_or(mpirun->agent_args, first_set(env, source->agent_args)),
		  " \t");
	if (route.hosts.count > 0 || route.hostfiles.count > 0)
		return route;
	/* In a job, Open MPI reads no default hostfile. */
	if (launcher->style == MG_HYDRA || !mg_env_get(env, "SLURM_JOBID")) {
		add_words(&route.hostfiles, first_set(env, source->hostfile), "");
		add_words(&route.hosts, first_set(env, source->hosts), "");
	}
	if (route.hostfiles.count == 0 && mg_env_get(env, "SLURM_JOBID"))
		add_words(&route.hosts, mg_env_get(env, "SLURM_JOB_NODELIST"), "");
	return route;
}

bool mg_route_fills_hosts(const struct mg_mpirun *mpirun, const struct mg_hosts *hosts,
			  const struct mg_env *env)
{
	const char *implied =
		first_set(env, "PRTE_MCA_prte_set_default_slots OMPI_MCA_orte_set_default_slots");
	/* An entry without a count has one slot, or for some launchers one for each core. */
	bool counted = !hosts->slots_implied || mg_equal(hosts->launcher->name, "MPICH") ||
		       (hosts->launcher->style == MG_OPEN_MPI &&
			(mpirun->hosts.count > 0 || mg_equal(implied, "1")));

	if (mpirun->placed)
		return false;
	if (mpirun->ranks == 0 || hosts->count == 1)
		return true;
	if (mpirun->ranks_per_host > 0)
		return mpirun->ranks > mpirun->ranks_per_host * ((long)hosts->count - 1);
	if (mpirun->hosts.count == 0 && mpirun->hostfiles.count == 0 &&
	    mg_env_get(env, "SLURM_JOBID"))
		return mg_mpirun_fills_job(mpirun, env);
	return counted && !mpirun->per_node && mpirun->ranks >= hosts->slots;
}
