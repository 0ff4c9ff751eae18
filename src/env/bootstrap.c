// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/edits.h"

#include <string.h>

#define BLANKS " \t\n"

/* What each launcher calls each bootstrap. */
static const struct choice {
	const char *variable;
	const char *slurm, *ssh, *rsh, *fork;
	bool only_if_set;
} choices[] = {
	{ "I_MPI_HYDRA_BOOTSTRAP", "slurm", "ssh", "rsh", "fork" },
	{ "HYDRA_BOOTSTRAP", "slurm", "ssh", "rsh", "fork" },
	/* MPICH reads this one first. */
	{ "HYDRA_LAUNCHER", "slurm", "ssh", "rsh", "fork", .only_if_set = true },
	{ "OMPI_MCA_plm", "slurm", "rsh", "rsh", "rsh" },
	{ "PRTE_MCA_plm", "slurm", "ssh", "ssh", "ssh" },
};

/* What Open MPI needs besides. These yield to the user's own values. */
static const struct {
	const char *bootstrap;
	const char *variable;
	const char *value;
} supplements[] = {
	{ "rsh", "OMPI_MCA_plm_rsh_agent", "rsh" },
	{ "rsh", "PRTE_MCA_plm_ssh_agent", "rsh" },
	/* It has no fork launcher, but starts every rank itself when it sees no allocation. */
	{ "fork", "OMPI_MCA_ras", "^slurm" },
	{ "fork", "PRTE_MCA_ras", "^slurm" },
};

void mg_bootstrap_foresee(struct mg_env *env)
{
	struct mg_list bootstraps = mg_split(env->pool, MG_HYDRA_BOOTSTRAPS, " ");
	struct mg_list hydra = mg_split(env->pool, MG_HYDRA_ARGUMENTS, " ");
	struct mg_list openmpi = mg_split(env->pool, MG_OPENMPI_ARGUMENTS, " ");

	for (size_t i = 0; i < openmpi.count; i++)
		mg_env_set(env, openmpi.items[i], MG_EXTERNAL_LAUNCHER, NULL);
	for (size_t i = 0; i < hydra.count && i < bootstraps.count; i++)
		if (mg_equal(mg_or(mg_env_get(env, bootstraps.items[i]), "slurm"), "slurm"))
			mg_env_set(env, hydra.items[i], MG_EXTERNAL_LAUNCHER, NULL);
}

void mg_bootstrap_restore(struct mg_env *env, const struct mg_env *sent)
{
	struct mg_list names = mg_env_names(env, MG_HYDRA_ARGUMENTS " " MG_OPENMPI_ARGUMENTS);

	for (size_t i = 0; i < names.count; i++) {
		const char *own = mg_own_value(sent, names.items[i]);

		if (own && mg_equal(mg_env_get(env, names.items[i]), MG_EXTERNAL_LAUNCHER)) {
			mg_env_set(env, names.items[i], own, "Slurm overwrote your value");
			mg_env_set(env, MG_FLAG_MOVED, "1", NULL);
		}
	}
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
	struct mg_list names = mg_env_names(env, variables);

	for (size_t i = 0; i < names.count; i++) {
		const char *value = mg_env_get(env, names.items[i]);
		const char *rest = without_flag(env->pool, mg_or(value, ""));

		if (mg_equal(rest, value))
			continue;
		mg_env_set(env, names.items[i], mg_or(rest, NULL), reason);
		mg_env_set(env, MG_FLAG_MOVED, "1", NULL);
	}
}

void mg_bootstrap_move_flag(struct mg_env *env)
{
	remove_flag(env, MG_HYDRA_ARGUMENTS,
		    "ssh would be given " MG_EXTERNAL_LAUNCHER ", which only srun understands");
}

static const char *value_for(const struct choice *choice, const char *bootstrap)
{
	if (mg_equal(bootstrap, "slurm"))
		return choice->slurm;
	if (mg_equal(bootstrap, "ssh"))
		return choice->ssh;
	return mg_equal(bootstrap, "rsh") ? choice->rsh : choice->fork;
}

static bool set_by_user(const struct mg_env *env, const struct mg_env *sent, const char *name)
{
	const char *value = mg_env_get(env, name);

	if (mg_among(name, MG_HYDRA_BOOTSTRAPS) && mg_equal(value, "slurm"))
		return mg_own_value(sent, name) != NULL;
	return value != NULL;
}

void mg_bootstrap_choose(struct mg_env *env, const struct mg_env *sent,
			 const struct mg_settings *settings)
{
	const char *bootstrap = settings->value[MG_BOOTSTRAP];
	bool by_site = settings->source[MG_BOOTSTRAP] == MG_FROM_SITE;
	const char *reason = mg_format(env->pool, "%s the %s bootstrap",
				       by_site ? "this site prefers" : "you asked for", bootstrap);

	if (mg_equal(bootstrap, "auto"))
		return;
	for (size_t i = 0; i < MG_COUNT(choices); i++) {
		const char *value = value_for(&choices[i], bootstrap);
		bool set = set_by_user(env, sent, choices[i].variable);

		if (set ? !by_site && !mg_equal(mg_env_get(env, choices[i].variable), value)
			: !choices[i].only_if_set)
			mg_env_make(env, choices[i].variable, value, reason);
	}
	for (size_t i = 0; i < MG_COUNT(supplements); i++)
		if (mg_equal(bootstrap, supplements[i].bootstrap) &&
		    !mg_env_get(env, supplements[i].variable))
			mg_env_make(env, supplements[i].variable, supplements[i].value, reason);
	if (!mg_equal(bootstrap, "slurm"))
		remove_flag(env, MG_OPENMPI_ARGUMENTS, reason);
}
