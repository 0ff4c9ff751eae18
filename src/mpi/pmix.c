// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/mpi.h"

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
