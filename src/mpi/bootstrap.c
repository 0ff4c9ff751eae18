// SPDX-License-Identifier: GPL-2.0-or-later
/* How each launcher is told to reach other nodes, and the repair of what Slurm tells it. */
#include "mpiguard/job.h"

#include <string.h>

#define BLANKS " \t\n"

/* The variables that Slurm 23.11 and later write. */
#define HYDRA_ARGUMENTS "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS HYDRA_LAUNCHER_EXTRA_ARGS"
#define OPENMPI_ARGUMENTS "OMPI_MCA_plm_slurm_args PRTE_MCA_plm_slurm_args"

const char mg_injected_bootstraps[] = "I_MPI_HYDRA_BOOTSTRAP HYDRA_BOOTSTRAP";

/* The variables that select a bootstrap. */
static const struct selector {
	const char *name;
	const char *values[4];	     /* for slurm, ssh, rsh and fork; NULL leaves it alone */
	const char *shell_variables; /* those by which a user names this launcher's remote shell */
	bool only_if_set;
	bool only_if_unset;
} selectors[] = {
	/* Open MPI has no fork launcher, but starts all ranks itself if it sees no job. */
	{ "OMPI_MCA_plm", { "slurm", "rsh", "rsh", "rsh" } },
	{ "OMPI_MCA_plm_rsh_agent", { NULL, NULL, "rsh" }, .only_if_unset = true },
	{ "OMPI_MCA_ras", { NULL, NULL, NULL, "^slurm" }, .only_if_unset = true },
	{ "PRTE_MCA_plm", { "slurm", "ssh", "ssh", "ssh" } },
	{ "PRTE_MCA_plm_ssh_agent", { NULL, NULL, "rsh" }, .only_if_unset = true },
	{ "PRTE_MCA_ras", { NULL, NULL, NULL, "^slurm" }, .only_if_unset = true },
	{ "I_MPI_HYDRA_BOOTSTRAP",
	  { "slurm", "ssh", "rsh", "fork" },
	  "I_MPI_HYDRA_BOOTSTRAP_EXEC" },
	{ "HYDRA_BOOTSTRAP",
	  { "slurm", "ssh", "rsh", "fork" },
	  "HYDRA_LAUNCHER_EXEC HYDRA_BOOTSTRAP_EXEC" },
	/* MPICH prefers this one to HYDRA_BOOTSTRAP. */
	{ "HYDRA_LAUNCHER", { "slurm", "ssh", "rsh", "fork" }, .only_if_set = true },
};

void mg_predict_injected_variables(struct mg_env *env)
{
	struct mg_list bootstraps = mg_split(env->pool, mg_injected_bootstraps, " ");
	struct mg_list hydra = mg_split(env->pool, HYDRA_ARGUMENTS, " ");

	MG_EACH_TEXT (name, mg_split(env->pool, OPENMPI_ARGUMENTS, " "))
		mg_env_set(env, name, MG_EXTERNAL_LAUNCHER, NULL);
	for (size_t i = 0; i < hydra.count && i < bootstraps.count; i++)
		if (mg_equal(mg_or(mg_env_get(env, bootstraps.items[i]), "slurm"), "slurm"))
			mg_env_set(env, hydra.items[i], MG_EXTERNAL_LAUNCHER, NULL);
}

/* Every other byte stays as it is, spacing and quotes included. */
static const char *without_flag(struct mg_pool *pool, const char *text)
{
	struct mg_buffer kept = { .pool = pool };
	bool leading = false;

	while (*text) {
		size_t gap = strspn(text, BLANKS);
		size_t word = strcspn(text + gap, BLANKS);
		size_t skip = leading ? gap : 0;

		if (mg_equal(mg_strndup(pool, text + gap, word), MG_EXTERNAL_LAUNCHER)) {
			leading = kept.length == 0;
		} else {
			mg_append_bytes(&kept, text + skip, gap + word - skip);
			leading = false;
		}
		text += gap + word;
	}
	return mg_buffer_text(&kept);
}

static void remove_flag(struct mg_env *env, const char *variables, const char *reason)
{
	MG_EACH_TEXT (name, mg_env_names(env, variables)) {
		const char *value = mg_env_get(env, name);
		const char *rest = without_flag(env->pool, mg_or(value, ""));

		if (mg_equal(rest, value))
			continue;
		mg_env_set(env, name, mg_or(rest, NULL), reason);
		mg_env_set(env, MG_FLAG_MOVED, "1", NULL);
	}
}

void mg_bootstrap_move_flag(struct mg_env *env)
{
	remove_flag(env, HYDRA_ARGUMENTS,
		    "ssh would be given " MG_EXTERNAL_LAUNCHER ", which only srun understands");
}

/* A site's wrapper may stand between Hydra and srun, so a proxy's own first option counts too. */
bool mg_bootstrap_owes_flag(const struct mg_env *env, const char *const *argv, const char *parent)
{
	bool by_hydra = mg_equal(mg_basename(parent), "mpiexec.hydra");

	for (; *argv; argv++)
		by_hydra |= mg_among(mg_basename(*argv),
				     "hydra_pmi_proxy hydra_bstrap_proxy pmi_proxy") &&
			    mg_among(argv[1], "--control-port --upstream-host");
	return by_hydra && mg_env_get(env, MG_FLAG_MOVED);
}

static bool set_by_user(const struct mg_env *env, const struct mg_env *sent, const char *name)
{
	const char *value = mg_env_get(env, name);

	if (mg_among(name, mg_injected_bootstraps) && mg_equal(value, "slurm"))
		return mg_own_value(sent, name) != NULL;
	return value != NULL;
}

/* In a job, Hydra gives the user's ssh the options of srun, unless the bootstrap is named too. */
static void follow_remote_shell(struct mg_env *env, const struct mg_env *sent,
				const struct selector *row)
{
	const char *shell = mg_basename(mg_env_first(env, row->shell_variables));

	if (mg_among(shell, "ssh rsh") && !set_by_user(env, sent, row->name))
		mg_env_make(env, row->name, shell, "you named its program");
}

void mg_bootstrap_choose(struct mg_env *env, const struct mg_env *sent,
			 const struct mg_policy *policy)
{
	bool by_site = policy->bootstrap_by_site;
	bool chosen = policy->bootstrap != MG_BOOTSTRAP_AUTO;
	const char *reason;

	for (size_t i = 0; (!chosen || by_site) && i < MG_COUNT(selectors); i++)
		follow_remote_shell(env, sent, &selectors[i]);
	if (!chosen)
		return;
	reason = mg_format(env->pool, "%s the %s bootstrap",
			   by_site ? "this site prefers" : "you asked for", policy->bootstrap_name);
	for (const struct selector *row = selectors; row < selectors + MG_COUNT(selectors); row++) {
		const char *value = row->values[policy->bootstrap - MG_BOOTSTRAP_SLURM];
		bool replaces = !by_site && !row->only_if_unset &&
				!mg_equal(mg_env_get(env, row->name), value);

		if (value && (set_by_user(env, sent, row->name) ? replaces : !row->only_if_set))
			mg_env_make(env, row->name, value, reason);
	}
	if (policy->bootstrap != MG_BOOTSTRAP_SLURM)
		remove_flag(env, OPENMPI_ARGUMENTS, reason);
}
