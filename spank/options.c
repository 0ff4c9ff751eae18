// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin.h"

#include <stdlib.h>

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

void options_register(spank_t spank)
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
