// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/edits.h"

#define OWN "SLURM_MPIGUARD_OWN_"

void mg_job_send(struct mg_env *env, const struct mg_settings *settings, bool overwrites)
{
	struct mg_list names = mg_env_names(env, MG_HYDRA_ARGUMENTS
					    " " MG_OPENMPI_ARGUMENTS " " MG_HYDRA_BOOTSTRAPS
					    " " MG_RESOURCE_VARIABLES " " MG_STEP_VARIABLES);

	mg_env_drop(env, OWN "* " MG_STEP_MESSAGES, NULL);
	mg_settings_send(settings, env);
	for (size_t i = 0; i < names.count && !mg_setting_is(settings, MG_DISABLE, "1"); i++) {
		const char *value = mg_env_get(env, names.items[i]);

		if (!overwrites &&
		    mg_among(names.items[i], MG_HYDRA_ARGUMENTS " " MG_OPENMPI_ARGUMENTS))
			continue;
		if (!mg_equal(value, MG_EXTERNAL_LAUNCHER) && !mg_is_inherited(env, names.items[i]))
			mg_env_set(env, mg_format(env->pool, OWN "%s", names.items[i]), value,
				   NULL);
	}
}

struct mg_env mg_job_receive(struct mg_env *env, struct mg_settings *settings)
{
	struct mg_env sent = mg_env_copy(env);

	mg_settings_receive(settings, env);
	mg_env_drop(env, OWN "* " MG_STEP_MESSAGES, NULL);
	return sent;
}

const char *mg_own_value(const struct mg_env *sent, const char *name)
{
	return mg_env_get(sent, mg_format(sent->pool, OWN "%s", name));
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

static void edit_pmi(struct mg_env *env, const struct mg_env *sent)
{
	const char *type = mg_env_get(sent, MG_STEP_TYPE);
	const char *library = mg_env_get(sent, MG_STEP_PMI_LIBRARY);

	/* Intel MPI reads the type, so it stays; the record keeps it from a nested srun. */
	if (type) {
		mg_env_make(env, "SLURM_MPI_TYPE", type, NULL);
		mg_drop_stale_contacts(env, type);
	}
	if (library && !mg_env_get(env, "I_MPI_PMI_LIBRARY"))
		mg_env_make(env, "I_MPI_PMI_LIBRARY", library,
			    "this Intel MPI reaches Slurm only through that library");
	mg_narrow_pmix(env, mg_env_get(sent, MG_STEP_PSEC), mg_env_get(sent, MG_STEP_GDS));
}

void mg_job_edit(struct mg_env *env, const struct mg_env *sent, const struct mg_settings *settings)
{
	mg_bootstrap_restore(env, sent);
	mg_bootstrap_move_flag(env);
	/* A daemon must agree with its launcher, so it gets nothing that is new to that. */
	if (!mg_equal(mg_env_get(sent, MG_STEP_ROLE), "daemon")) {
		mg_env_retract(env, "PRTE_MCA_* OMPI_MCA_* PMIX_MCA_* I_MPI_* HYDRA_*");
		if (mg_setting_is(settings, MG_TRANSLATE, "on"))
			mg_translate(env);
		mg_bootstrap_choose(env, sent, settings);
		edit_pmi(env, sent);
	}
}
