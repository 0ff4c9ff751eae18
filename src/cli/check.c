// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli.h"

#include "mpiguard/probe.h"

#include <string.h>
#include <sys/param.h>

/*
 * A prolog or epilog has a job's variables, but cannot start a step. SLURM_SCRIPT_CONTEXT marks
 * those, but tasks inherit it from a TaskProlog or SrunProlog. While a TaskProlog runs, the task's
 * process is still called slurmstepd.
 */
static bool in_allocation(const struct cli *cli)
{
	const char *script = mg_env_get(&cli->env, "SLURM_SCRIPT_CONTEXT");
	long task = mg_number(mg_env_get(&cli->env, "SLURM_TASK_PID"));
	const char *name = mg_proc_file(cli->pool, mg_format(cli->pool, "/proc/%ld", task), "comm");
	bool in_task = task < 0 ? mg_equal(script, "prolog_task")
				: *name && !mg_starts(name, "slurmstepd");

	return cli->slurm.srun && !cli_option(cli, "local") &&
	       mg_env_get(&cli->env, "SLURM_JOB_ID") &&
	       mg_env_first(&cli->env, "SLURM_JOB_NODELIST SLURM_JOB_NODELIST_HET_GROUP_0") &&
	       (!script || (in_task && mg_among(script, "prolog_task prolog_srun")));
}

static const char *slurm_cell(const struct mg_facts *node)
{
	if (node->pmix == MG_UNCHECKED)
		return "-";
	return node->pmix == MG_GOOD ? mg_or(node->pmix_version, "loads") : "cannot load";
}

static const char *program_cell(struct mg_pool *pool, const struct mg_facts *node)
{
	if (node->kind == MG_PROGRAM_ABSENT)
		return "missing";
	if (node->missing)
		return "cannot load";
	if (node->kind == MG_PROGRAM_MPI)
		return mg_format(pool, "%s%s", mg_facts_mpi(pool, node),
				 node->incomplete ? ", incomplete" : "");
	if (!node->program)
		return "-";
	return node->kind == MG_PROGRAM_PLAIN ? "no MPI" : "unknown";
}

static void print_table(const struct cli *cli, const struct mg_survey *survey)
{
	struct mg_pool *pool = cli->pool;
	struct mg_groups rows = { .pool = pool };
	int width = (int)strlen("NODES");

	MG_EACH (node, survey)
		if (node->complete)
			mg_groups_add(&rows,
				      mg_format(pool, "%-28s %s", slurm_cell(node),
						program_cell(pool, node)),
				      node->node, node);
	for (size_t i = 0; i < rows.count; i++)
		width = MAX(width, (int)strlen(mg_hostlist_fold(pool, &rows.items[i].members)));
	cli_print(cli, "%-*s  %-28s %s", width, "NODES", "SLURM'S PMIX", "PROGRAM");
	for (size_t i = 0; i < rows.count; i++)
		cli_print(cli, "%-*s  %s", width, mg_hostlist_fold(pool, &rows.items[i].members),
			  rows.items[i].key);
}

static void print_json(const struct cli *cli, const struct mg_survey *survey, bool ok,
		       const char *deep)
{
	struct mg_list objects = { .pool = cli->pool };

	MG_EACH (node, survey)
		if (node->complete)
			mg_list_add(&objects, mg_facts_json(cli->pool, node));
	cli_print_json(cli, { "ok", .json = ok ? "true" : "false" },
		       { "nodes", .json = mg_json_array(&objects) }, { "deep", .json = deep });
}

static struct mg_survey survey_nodes(const struct cli *cli, struct mg_pipeline *pipeline)
{
	struct mg_targets *step = &pipeline->targets;
	struct mg_list groups;

	if (pipeline->launch.origin == MG_COMMAND_LOCAL) {
		mg_plan(pipeline);
		return (struct mg_survey){ .items = &pipeline->survey.here, 1, 1 };
	}
	step->job = mg_env_get(&cli->env, "SLURM_JOB_ID");
	step->nodes = mg_env_get(&cli->env, "SLURM_JOB_NODELIST");
	groups = mg_group_values(&cli->env, "SLURM_JOB_NODELIST", step->job);
	if (groups.count > 0) {
		step->job = mg_env_first(&cli->env, "SLURM_JOB_ID_HET_GROUP_0 SLURM_JOB_ID");
		mg_target_groups(step, &groups);
	}
	/* The nodes get every variable. This tells the checks which a plain srun would lose. */
	pipeline->launch.srun.export = mg_env_first(&cli->env, "SRUN_EXPORT_ENV SLURM_EXPORT_ENV");
	mg_judge_answers(pipeline, mg_ask_ring(pipeline));
	return pipeline->survey;
}

/* Adds a finding if the plugin in plugstack.conf is missing or was built for another Slurm. */
static bool listed_plugin_fits(struct cli *cli)
{
	const struct mg_slurm *slurm = &cli->slurm;
	const struct mg_stack_line *line =
		slurm->plugstack ? mg_stack_read(cli->pool, slurm->plugstack).ours : NULL;

	/* Where PluginDir is unknown, nothing shows that a bare name is missing. */
	return !line || (line->path[0] != '/' && !slurm->plugin_dir) ||
	       mg_check_build(&cli->findings, slurm, line->path, mg_now() + cli->timeout);
}

static int check(struct cli *cli)
{
	struct mg_facts plugins = { 0 };
	struct mg_pipeline pipeline;
	struct mg_survey survey;
	double start = mg_now();
	bool json = cli_option(cli, "json");
	const char *deep = NULL;
	bool ok;

	if (!cli_prepare(cli, cli->operands.count > 0))
		return EXIT_USAGE;
	pipeline = cli_pipeline(cli, in_allocation(cli) ? MG_COMMAND_CHECK : MG_COMMAND_LOCAL,
				&cli->slurm, cli->timeout);
	/* `check python3` asks about that Python's MPI. */
	pipeline.policy.pmi = cli->operands.count == 1 ? MG_PMI_GUESS : MG_PMI_AUTO;
	pipeline.policy.must_see_program = true;
	mg_inspect_slurm_types(&plugins, cli->pool, cli->slurm.plugin_dir);
	if (cli->operands.count == 0)
		pipeline.launch.type = mg_among("pmix", plugins.slurm_types) ? "pmix" : NULL;
	survey = survey_nodes(cli, &pipeline);
	mg_findings_extend(&cli->findings, &pipeline.decision.findings);
	ok = pipeline.launch.origin != MG_COMMAND_LOCAL || listed_plugin_fits(cli);
	if (!json)
		print_table(cli, &survey);
	if (!json && survey.count > 0 && mg_chain_text(cli->pool, survey.items))
		cli_print(cli, "followed %s", mg_chain_text(cli->pool, survey.items));
	if (cli_option(cli, "deep") && cli->operands.count == 0)
		cli_say(cli, "no MPI was run: --deep needs the program whose MPI it is to test");
	else if (cli_option(cli, "deep"))
		deep = cli_test_mpi(cli, &pipeline, &survey, start);
	ok &= survey.count > 0 && !mg_findings_have_error(&cli->findings) &&
	      !mg_findings_have(&cli->findings, MG_CHECK_INCOMPLETE);
	if (json)
		print_json(cli, &survey, ok, deep);
	else
		cli_report(cli);
	return ok ? EXIT_FINE : EXIT_PROBLEM;
}

static const struct cli_option options[] = {
	{ "deep", NULL, "also start the program's MPI, pass messages, and try cures" },
	{ "json", NULL, "print one JSON object" },
	{ "local", NULL, "check only this node, even inside an allocation" },
	{ "timeout", "SECONDS", "give up after this long (default 10)" },
	{ "user", "NAME", "check as this user; root must give it with a PROGRAM" },
	{ 0 },
};

const struct cli_command cli_check = { "check", "[PROGRAM]",
				       "Check this node, or all nodes of the allocation", check,
				       options };
