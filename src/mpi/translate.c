// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Open MPI 5 ignores the launch settings of Open MPI 4, so a stale one does no harm there. Its
 * PRTE_MCA_ twin can stop mpirun, and is therefore made only where nothing can conflict with it.
 */
#include "mpiguard/job.h"

#define OLD "OMPI_MCA_"
#define NEW "PRTE_MCA_"

#define YES "1 true t yes y enabled"
#define POSITIVE "1* 2* 3* 4* 5* 6* 7* 8* 9*"
#define OWN_POLICIES NEW "rmaps* " NEW "hwloc_default_* " NEW "map* " NEW "rank* " NEW "bind*"
#define SLURMS_OWN OLD "plm_slurm_args " OLD "orte_precondition_transports"

/* Where a twin is safe. */
enum scope {
	NOWHERE,
	ANYWHERE,
	WITHOUT_POLICY_OPTIONS,
	WITH_HOSTFILE
};

static const char *const out_of_scope[] = {
	[NOWHERE] = "it could stop a launch that works without it",
	[WITHOUT_POLICY_OPTIONS] = "it could conflict with mpirun's options, unless mpiguard run "
				   "sees that none of them places the ranks",
	[WITH_HOSTFILE] = "that takes mpiguard run outside a job, with a default hostfile that "
			  "has room for the ranks and an agent that exists",
};

/* The first row that matches a setting decides. tests/cluster/translate.bats reads the names. */
static const struct row {
	const char *old;
	const char *instead; /* how to ask Open MPI 5 for the same */
	enum scope scope;
	const char *new;
	const char *values; /* those that are safe */
	const char *unless; /* other variables that make the same choice */
	const char *gives;  /* the twin's value, if it is not the same */
} rows[] = {
	{ "rmaps_base_mapping_policy", "mpirun --map-by", WITHOUT_POLICY_OPTIONS,
	  "rmaps_default_mapping_policy", "slot node", OWN_POLICIES },
	/* Added to any mapping but by slot or by node, this puts every rank on the first node. */
	{ "rmaps_base_oversubscribe", "mpirun --map-by slot:oversubscribe", WITHOUT_POLICY_OPTIONS,
	  "rmaps_default_mapping_policy", YES, OWN_POLICIES " " OLD "rmaps_base_no_oversubscribe",
	  ":oversubscribe" },
	{ "rmaps_base_ranking_policy", "mpirun --rank-by", ANYWHERE, "rmaps_default_ranking_policy",
	  "slot node", OWN_POLICIES },
	{ "hwloc_base_binding_policy", "mpirun --bind-to", WITHOUT_POLICY_OPTIONS,
	  "hwloc_default_binding_policy", "none", OWN_POLICIES },
	{ "orte_allowed_exit_without_sync", NEW "prte_allowed_exit_without_sync", ANYWHERE,
	  "prte_allowed_exit_without_sync", YES, NULL, "1" },
	/* Kubeflow's MPI Operator describes its workers with these four. */
	{ "orte_default_hostfile", "mpirun --hostfile", WITH_HOSTFILE, "prte_default_hostfile",
	  "*" },
	{ "orte_set_default_slots", NEW "prte_set_default_slots", WITH_HOSTFILE,
	  "prte_set_default_slots", POSITIVE },
	{ "plm_rsh_agent", NEW "plm_ssh_agent", WITH_HOSTFILE, "plm_ssh_agent", "*",
	  NEW "plm_rsh_agent " NEW "prte_ssh_agent" },
	{ "plm_rsh_args", NEW "plm_ssh_args", WITH_HOSTFILE, "plm_ssh_args", "*",
	  NEW "plm_rsh_args" },
	{ "plm", "--mpi-bootstrap or " NEW "plm" },
	{ "ras", NEW "ras" },
	{ "orte_rsh_agent", NEW "plm_ssh_agent" },
	{ "orte_default_dash_host", "mpirun --host" },
	{ "orte_max_vm_size", "mpirun --max-vm-size" },
	{ "orte_tmpdir_base", NEW "prte_tmpdir_base" },
	{ "oob_tcp_if_include", NEW "prte_if_include" },
	{ "oob_tcp_if_exclude", NEW "prte_if_exclude" },
	{ "rmaps_base_no_oversubscribe", "mpirun --nooversubscribe" },
	{ "rmaps_base_no_schedule_local", "mpirun --nolocal" },
	{ "rmaps*", "mpirun --map-by" },
	{ "hwloc_base_*", "mpirun --bind-to" },
	{ "orte_* " OLD "plm_* " OLD "ras_* " OLD "oob_* " OLD "ess* " OLD "routed* " OLD "odls_*",
	  "a " NEW " setting from prte_info --all" },
};

/* Returns NULL, or why the setting was left alone. `given` holds none of our twins. */
static const char *make_twin(struct mg_env *env, const struct mg_env *given, const struct row *row,
			     const char *name)
{
	struct mg_pool *pool = env->pool;
	const char *twin = mg_format(pool, NEW "%s", row->new);
	const char *value = mg_env_get(given, name);
	struct mg_list own =
		mg_env_names(given, mg_format(pool, "%s %s", twin, mg_or(row->unless, "")));

	if (own.count > 0)
		return mg_format(pool, "%s is set", own.items[0]);
	if (!mg_among(mg_lower(pool, value), row->values))
		return mg_format(pool, "\"%s\" is not among the values that are safe to pass on",
				 value);
	value = mg_or(row->gives, value);
	if (mg_equal(value, ":oversubscribe"))
		value = mg_format(pool, "%s%s", mg_or(mg_env_get(env, twin), "slot"), value);
	mg_env_make(env, twin, value, mg_format(pool, "Open MPI 5 ignores %s", name));
	return NULL;
}

void mg_translate(struct mg_env *env, struct mg_translation known)
{
	struct mg_pool *pool = env->pool;
	struct mg_env given = mg_env_copy(known.given ? known.given : env);
	struct mg_list seen = mg_split(pool, SLURMS_OWN, " ");
	const bool safe[] = { [ANYWHERE] = true,
			      [WITHOUT_POLICY_OPTIONS] = known.without_policy_options,
			      [WITH_HOSTFILE] = known.with_hostfile };

	for (const struct row *row = rows; row < rows + MG_COUNT(rows); row++) {
		MG_EACH_TEXT (name, mg_env_names(&given, mg_format(pool, OLD "%s", row->old))) {
			const char *why;

			if (mg_list_has(&seen, name) || !mg_env_first(&given, name))
				continue;
			mg_list_add(&seen, name);
			why = safe[row->scope] ? make_twin(env, &given, row, name)
					       : out_of_scope[row->scope];
			if (why)
				mg_list_add(&env->remarks,
					    mg_format(pool,
						      "%s is not translated: %s; Open MPI 5's own "
						      "form is %s",
						      name, why, row->instead));
		}
	}
}
