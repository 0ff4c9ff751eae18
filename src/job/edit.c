// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/job.h"

/* These load no code, and the helper's name lookups need them. */
#define UNPACKED "RES_OPTIONS LOCALDOMAIN HOSTALIASES SLURM_PROCID"

void mg_job_send(struct mg_env *env, const struct mg_policy *policy)
{
	struct mg_list names = mg_env_names(
		env, mg_format(env->pool, "%s " MG_GIVEN_VARIABLES, mg_injected_bootstraps));

	mg_env_drop(env, MG_OWN_VALUE "* " MG_STEP_MESSAGES, NULL);
	for (size_t i = 0; i < names.count && !policy->disabled; i++)
		if (!mg_is_inherited(env, names.items[i]))
			mg_env_set(env, mg_format(env->pool, MG_OWN_VALUE "%s", names.items[i]),
				   mg_env_get(env, names.items[i]), NULL);
	mg_env_drop(env, MG_GIVEN, NULL);
}

struct mg_env mg_job_receive(struct mg_env *env)
{
	struct mg_env sent = mg_env_copy(env);

	mg_env_drop(env, MG_OWN_VALUE "* " MG_PARENT_RECORDS " " MG_STEP_MESSAGES, NULL);
	if (mg_starts(mg_env_get(env, "SRUN_EXPORT_ENV"), MG_LATE_EXPORTS))
		mg_env_set(env, "SRUN_EXPORT_ENV", NULL, NULL);
	return sent;
}

const char *mg_own_value(const struct mg_env *sent, const char *name)
{
	return mg_env_get(sent, mg_format(sent->pool, MG_OWN_VALUE "%s", name));
}

void mg_edit_pmi(struct mg_env *env, const struct mg_env *sent)
{
	const char *type = mg_env_get(sent, MG_STEP_TYPE);
	struct mg_list settings = mg_env_names(sent, MG_STEP_SETTING "*");

	/* Intel MPI reads the type, so it stays; the record keeps it from a nested srun. */
	if (type) {
		mg_env_make(env, "SLURM_MPI_TYPE", type, NULL);
		mg_drop_stale_contacts(env, type);
	}
	MG_EACH_TEXT (setting, settings) {
		const char *name = mg_after(setting, MG_STEP_SETTING);

		if (!mg_env_get(env, name))
			mg_env_make(env, name, mg_env_get(sent, setting),
				    "the program's MPI needs it to work with Slurm's PMI");
	}
	mg_narrow_pmix(env, mg_env_get(sent, MG_STEP_PSEC), mg_env_get(sent, MG_STEP_GDS));
}

/* bash makes a function of each such variable. Without the command, mpirun runs as it would. */
static void intercept(struct mg_env *env, const struct mg_policy *policy)
{
	for (const char *const *name = MG_WORDS("mpirun", "mpiexec"); *name; name++) {
		const char *variable = mg_format(env->pool, "BASH_FUNC_%s%%%%", *name);
		const char *helper = mg_shell_word(env->pool, MG_BINDIR "/mpiguard");
		const char *before = mg_env_get(env, variable);
		const char *function = mg_format(
			env->pool,
			"() { if [ -x %s ]; then %s run --site %s -- %s \"$@\"; else command %s "
			"\"$@\"; fi; }",
			helper, helper,
			mg_shell_word(env->pool, mg_or(policy->site_arguments, " ")), *name, *name);

		if (!before || mg_after(before, " run --site "))
			mg_env_set(env, variable, policy->intercept ? function : NULL,
				   policy->intercept ? "intercept=mpirun" : "intercept=off");
	}
}

void mg_job_edit(struct mg_env *env, const struct mg_env *sent, const struct mg_policy *policy)
{
	mg_env_set(env, MG_FROM_PARENT, mg_env_get(sent, MG_FROM_PARENT), NULL);
	mg_env_set(env, MG_SUBMITTED_BY_SBATCH, mg_env_get(sent, MG_SUBMITTED_BY_SBATCH), NULL);
	mg_bootstrap_move_flag(env);
	/* A daemon must agree with its launcher, so it gets nothing that is new to that. */
	if (!mg_equal(mg_env_get(sent, MG_STEP_ROLE), "daemon")) {
		mg_env_retract(env, mg_made_for_mpis);
		if (policy->translate)
			mg_translate(env, (struct mg_translation){ 0 });
		mg_bootstrap_choose(env, sent, policy);
		mg_edit_pmi(env, sent);
		intercept(env, policy);
	}
	mg_avoid_interfaces(env, mg_env_get(sent, MG_STEP_AVOID));
}

const char *const *mg_env_pack(const struct mg_env *env)
{
	struct mg_list entries = mg_split(env->pool, MG_PACKED "=1", "");

	for (const char *const *entry = mg_env_array(env); *entry; entry++) {
		mg_list_add(&entries, mg_format(env->pool, MG_PACKED "%s", *entry));
		if (mg_among(mg_before(env->pool, *entry, "="), UNPACKED))
			mg_list_add(&entries, *entry);
	}
	return mg_items(entries);
}
