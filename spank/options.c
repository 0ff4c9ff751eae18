// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin.h"

#include <stdlib.h>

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

static void add_errors(struct mg_findings *findings, const struct mg_list *texts, const char *where,
		       enum mg_verdict verdict)
{
	for (size_t i = 0; i < texts->count; i++)
		mg_findings_add(findings,
				(struct mg_finding){ .kind = MG_SETTING_INVALID,
						     .verdict = verdict,
						     .text = mg_format(&plugin.pool, "%s%s", where,
								       texts->items[i]) });
}

void options_check(const struct mg_env *env, bool strict)
{
	struct mg_findings findings = { .pool = &plugin.pool };
	struct mg_settings *settings = &plugin.settings;

	mg_settings_read_variables(settings, env);
	plugin.policy = mg_settings_policy(settings);
	if (plugin.policy.disabled)
		return;
	/* The site's mistake is reported once for a job, not again by each of its steps. */
	if (!mg_env_get(env, "SLURM_JOB_ID"))
		add_errors(&findings, &settings->site_errors,
			   "ignored in plugstack.conf: ", MG_WARN);
	add_errors(&findings, &settings->user_errors, "",
		   strict && plugin.policy.active ? MG_REFUSE : MG_WARN);
	announce_findings(&findings, "submission", NULL);
	/* Nothing has been allocated yet, and a return value would be ignored under "optional". */
	if (mg_findings_have_error(&findings))
		exit(1);
}

struct mg_env options_receive(struct mg_env *env)
{
	struct mg_env sent = mg_job_receive(env);

	mg_settings_receive(&plugin.settings, env);
	plugin.policy = mg_settings_policy(&plugin.settings);
	if (mg_env_first(env, MG_INTERFACE_SETTINGS))
		mg_env_set(&sent, MG_NODE_INTERFACES, mg_interfaces(&plugin.pool), NULL);
	return sent;
}
