// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The entry points and the flags. Every hook returns success: Slurm ignores an optional plugin's
 * failure, and drains a node for a required one's. There is no hook in slurmd, nor in a prolog or
 * epilog.
 */
#include "plugin.h"

#include <stdlib.h>

SPANK_PLUGIN(mpiguard, 1)

struct plugin plugin;

void say(const char *text)
{
	mg_write_all(STDERR_FILENO, text);
}

/* A bad value is only noted here, and reported with the others by options_check(). */
static int take_flag(int which, const char *value, int remote)
{
	/* Tasks learn the settings from variables: 23.11 loses remote options under --export. */
	if (!remote)
		mg_settings_offer(&plugin.settings, (enum mg_setting)which, MG_FROM_FLAG,
				  mg_setting_table[which].values ? mg_or(value, "") : "1");
	return 0;
}

static void register_options(spank_t spank)
{
	for (int which = 0; which < MG_SETTING_COUNT; which++) {
		const struct mg_setting_info *info = &mg_setting_table[which];
		struct spank_option option = { .name = (char *)info->flag,
					       .arginfo = (char *)info->values,
					       .usage = (char *)info->help,
					       .has_arg = info->values != NULL,
					       .val = which,
					       .cb = take_flag };

		if (info->flag)
			spank_option_register(spank, &option);
	}
}

void options_check(const struct mg_env *env, bool strict)
{
	plugin.policy = mg_settings_policy(&plugin.settings);
	strict &= plugin.policy.active;
	say(mg_settings_complaints(&plugin.settings, env, strict, mg_wants_colour(STDERR_FILENO)));
	/* Nothing has been allocated yet, and a return value would be ignored under "optional". */
	if (strict && plugin.settings.user_errors.count > 0)
		exit(1);
}

int slurm_spank_init(spank_t spank, int count, char **args)
{
	spank_context_t context = spank_context();

	if (context != S_CTX_LOCAL && context != S_CTX_ALLOCATOR && context != S_CTX_REMOTE)
		return ESPANK_SUCCESS;
	plugin.settings =
		mg_settings_of_site(&plugin.pool, (const char *const *)args, (size_t)count);
	register_options(spank);
	if (context == S_CTX_LOCAL)
		local_init();
	else if (context == S_CTX_REMOTE)
		remote_init(spank);
	return ESPANK_SUCCESS;
}

int slurm_spank_init_post_opt(spank_t spank, int count, char **args)
{
	(void)spank, (void)count, (void)args;
	if (spank_context() == S_CTX_LOCAL)
		local_after_options();
	else if (spank_context() == S_CTX_ALLOCATOR)
		allocator_after_options();
	return ESPANK_SUCCESS;
}

int slurm_spank_local_user_init(spank_t spank, int count, char **args)
{
	(void)count, (void)args;
	local_before_launch(spank);
	return ESPANK_SUCCESS;
}

int slurm_spank_task_init(spank_t spank, int count, char **args)
{
	(void)count, (void)args;
	remote_task(spank);
	return ESPANK_SUCCESS;
}

int slurm_spank_task_exit(spank_t spank, int count, char **args)
{
	(void)count, (void)args;
	remote_task_exit(spank);
	return ESPANK_SUCCESS;
}
