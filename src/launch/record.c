// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/pipeline.h"

#include <pwd.h>
#include <syslog.h>
#include <unistd.h>

static const struct {
	const char *variables;
	const char *name;
} change_names[] = {
	{ "SLURM_EXPORT_ENV SRUN_EXPORT_ENV", "export" },
	{ "SLURM_OVERLAP", "overlap" },
	{ MG_RESOURCE_VARIABLES, "inherit" },
	{ mg_rank_marker, "inherit" },
};

static bool translates(const struct mg_pipeline *pipeline)
{
	struct mg_env env = mg_env_copy(&pipeline->launch.env);

	mg_env_retract(&env, mg_translated_settings);
	mg_env_settle(&env);
	mg_translate(&env, (struct mg_translation){ 0 });
	MG_EACH (variable, &env)
		if (mg_variable_changed(variable))
			return pipeline->policy.translate;
	return false;
}

const char *mg_changes_of(const struct mg_pipeline *pipeline)
{
	const struct mg_launch *launch = &pipeline->launch;
	const struct mg_env *edits = &pipeline->decision.edits;
	struct mg_list changes = { .pool = launch->env.pool };

	if (launch->type_source == MG_TYPE_CHOSEN)
		mg_list_add(&changes, mg_format(changes.pool, "type:%s", launch->type));
	for (size_t i = 0; i < edits->count; i++)
		for (size_t n = 0; n < MG_COUNT(change_names); n++)
			if (mg_variable_changed(&edits->items[i]) &&
			    mg_among(edits->items[i].name, change_names[n].variables) &&
			    !mg_starts(edits->items[i].value, MG_LATE_EXPORTS) &&
			    !(launch->launcher &&
			      mg_among(edits->items[i].name, "SLURM_OVERLAP SLURM_MEM_PER_*")) &&
			    !mg_list_has(&changes, change_names[n].name))
				mg_list_add(&changes, change_names[n].name);
	if (launch->launcher && launch->launcher->ignores_old_settings && translates(pipeline))
		mg_list_add(&changes, "translate");
	return mg_or(mg_join(&changes, ","), NULL);
}

struct mg_log_entry mg_log_entry_of(const struct mg_pipeline *pipeline)
{
	const struct mg_launch *launch = &pipeline->launch;
	struct mg_pool *pool = launch->env.pool;
	char text[4096];
	struct passwd user;
	struct passwd *found = NULL;

	getpwuid_r(geteuid(), &user, text, sizeof(text), &found);
	return (struct mg_log_entry){
		.job = mg_or(launch->step.job, mg_env_get(&launch->env, "SLURM_JOB_ID")),
		.step = launch->step.job ? mg_format(pool, "%u", launch->step.id) : NULL,
		.user = found ? mg_strdup(pool, user.pw_name)
			      : mg_format(pool, "%lu", (unsigned long)geteuid()),
		.program =
			mg_or(pipeline->survey.here.program,
			      launch->programs.count > 0 ? *launch->programs.items->words : NULL),
		.nodes = mg_or(pipeline->targets.nodes, launch->step.job_nodes),
	};
}

static bool enforcing_would_refuse(const struct mg_pipeline *pipeline)
{
	struct mg_policy enforcing = pipeline->policy;
	struct mg_decision decision;

	enforcing.check = MG_CHECK_ENFORCE;
	decision = mg_decide(&pipeline->launch, &pipeline->survey, &enforcing);
	return mg_findings_have_error(&decision.findings);
}

static const char *action_of(const struct mg_findings *findings, const char *changes, bool observe)
{
	if (mg_findings_have_error(findings))
		return observe ? "would-refuse" : "refused";
	if (observe)
		return changes ? "would-change" : "would-warn";
	return findings->count > 0 ? "warned" : "changed";
}

const char *mg_log_launch(const struct mg_pipeline *pipeline, const struct mg_findings *findings,
			  const char *changes, const char *outcome)
{
	bool error = outcome || mg_findings_have_error(findings);
	struct mg_log_entry entry;
	const char *text;

	if (!error &&
	    ((!changes && findings->count == 0) ||
	     (!pipeline->launch.launcher && pipeline->survey.here.kind != MG_PROGRAM_MPI &&
	      !mg_starts(pipeline->launch.type, "pmix"))))
		return NULL;
	entry = mg_log_entry_of(pipeline);
	entry.changes = changes;
	entry.would_refuse = !error && findings->count > 0 &&
			     pipeline->policy.check == MG_CHECK_WARN &&
			     enforcing_would_refuse(pipeline);
	entry.action = mg_or(outcome, action_of(findings, changes, pipeline->policy.observe));
	text = mg_log_text(&entry, findings);
	mg_syslog(findings->pool,
		  error			? LOG_ERR
		  : findings->count > 0 ? LOG_WARNING
					: LOG_INFO,
		  mg_format(findings->pool, "event=launch %s", text));
	return text;
}
