// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/decide.h"

#include <string.h>

#define BLANKS " \t\n"

void mg_predict_injected_variables(struct mg_env *env)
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

static bool set_by_user(const struct mg_env *env, const struct mg_env *sent, const char *name)
{
	const char *value = mg_env_get(env, name);

	if (mg_among(name, MG_HYDRA_BOOTSTRAPS) && mg_equal(value, "slurm"))
		return mg_own_value(sent, name) != NULL;
	return value != NULL;
}

/* In a job, Hydra would run the user's ssh with srun's options unless its bootstrap is named too.
 */
static void follow_remote_shell(struct mg_env *env, const struct mg_env *sent,
				const struct mg_launcher *launcher)
{
	const char *program = mg_env_first(env, launcher->variables[MG_OPTION_AGENT]);
	const char *bootstrap = launcher->bootstraps->name;

	if (program && mg_among(mg_basename(program), "ssh rsh") &&
	    mg_among(bootstrap, MG_HYDRA_BOOTSTRAPS) && !set_by_user(env, sent, bootstrap))
		mg_env_make(env, bootstrap, mg_basename(program), "you named its program");
}

void mg_bootstrap_choose(struct mg_env *env, const struct mg_env *sent,
			 const struct mg_policy *policy)
{
	bool by_site = policy->bootstrap_by_site;
	bool chosen = policy->bootstrap != MG_BOOTSTRAP_AUTO;
	const char *reason;

	for (size_t i = 0; (!chosen || by_site) && mg_launcher_at(i); i++)
		follow_remote_shell(env, sent, mg_launcher_at(i));
	if (!chosen)
		return;
	reason = mg_format(env->pool, "%s the %s bootstrap",
			   by_site ? "this site prefers" : "you asked for", policy->bootstrap_name);
	for (size_t i = 0; mg_launcher_at(i); i++) {
		for (const struct mg_bootstrap_variable *row = mg_launcher_at(i)->bootstraps;
		     row->name; row++) {
			const char *value = row->values[policy->bootstrap - MG_BOOTSTRAP_SLURM];
			bool replaces = !by_site && !row->only_if_unset &&
					!mg_equal(mg_env_get(env, row->name), value);

			if (value &&
			    (set_by_user(env, sent, row->name) ? replaces : !row->only_if_set))
				mg_env_make(env, row->name, value, reason);
		}
	}
	if (policy->bootstrap != MG_BOOTSTRAP_SLURM)
		remove_flag(env, MG_OPENMPI_ARGUMENTS, reason);
}
