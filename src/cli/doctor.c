// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli.h"

#include <unistd.h>

/* With --brief, a node's doctor prints at most this many findings, and then its facts. */
#define MOST_FINDINGS 64

static struct mg_finding no_answer(struct mg_pool *pool, const struct mg_child *child)
{
	const char *output = mg_buffer_text(&child->output);

	if (mg_after(output, "execve()"))
		return (struct mg_finding){ MG_PLUGIN_MISSING, MG_REFUSE,
					    .text = mg_format(pool, "%s is missing",
							      mg_own_path(pool)),
					    .fix = "install mpiguard there, at the same path" };
	return (struct mg_finding){ MG_CHECK_INCOMPLETE, MG_REFUSE,
				    .text = mg_format(pool, "not checked: %s",
						      mg_or(mg_before(pool, output, "\n"),
							    mg_child_failure(pool, child))),
				    .fix = "run mpiguard doctor on the node itself" };
}

/* One srun for each node, so that a dead one delays no other. Root needs no allocation. */
static struct mg_child visit(const struct cli *cli, const char *node, const char *const *envp)
{
	const char *partition = cli_option(cli, "partition");
	struct mg_list argv = { .pool = cli->pool };

	mg_list_extend(&argv, MG_WORDS(cli->slurm.srun, "--job-name=mpiguard", "--mpi=none",
				       "--quiet", "--ntasks=1", "--input=none", "--chdir=/",
				       geteuid() == 0 ? "--no-allocate" : "--immediate=5",
				       mg_format(cli->pool, "--nodelist=%s", node)));
	if (partition)
		mg_list_add(&argv, mg_format(cli->pool, "--partition=%s", partition));
	mg_list_extend(&argv, MG_WORDS(mg_own_path(cli->pool), "doctor", "--brief"));
	return (struct mg_child){ .argv = mg_items(argv), .envp = envp, .kill_if_late = true };
}

/* Adds the findings of each node's own doctor, and returns the facts of those that have none. */
static struct mg_survey visit_nodes(const struct cli *cli, struct mg_findings *faults,
				    const struct mg_list *names)
{
	struct mg_pool *pool = cli->pool;
	struct mg_env clean = mg_env_without_slurm_options(&cli->env);
	const char *const *envp = mg_env_array(&clean);
	struct mg_child *visits = mg_alloc(pool, names->count, sizeof(*visits));
	struct mg_survey healthy = { 0 };

	if (!visits)
		return healthy;
	for (size_t i = 0; i < names->count; i++)
		visits[i] = visit(cli, names->items[i], envp);
	mg_children_run(pool, visits, names->count, mg_now() + cli->timeout);
	for (size_t i = 0; i < names->count; i++) {
		const char *output = mg_buffer_text(&visits[i].output);
		struct mg_finding found[MOST_FINDINGS + 1] = { 0 };
		struct mg_facts facts = { 0 };

		mg_records_read(pool, mg_finding_fields, output, found, sizeof(*found),
				MOST_FINDINGS);
		if (!mg_after(output, MG_REPORT_END))
			found[0] = no_answer(pool, &visits[i]);
		mg_reports_read(pool, output, &facts, 1);
		facts.node = names->items[i];
		if (!found->text)
			MG_APPEND(pool, &healthy, facts);
		for (struct mg_finding *finding = found; finding->text; finding++) {
			finding->nodes = names->items[i];
			mg_findings_add(faults, *finding);
		}
	}
	return healthy;
}

/* Nodes that have the same fault share one finding. */
static void examine_nodes(struct cli *cli, struct mg_list *passed, const struct mg_list *names)
{
	struct mg_pool *pool = cli->pool;
	struct mg_findings faults = { .pool = pool };
	struct mg_list up = mg_nodes_up(&faults, &cli->slurm, names, mg_now() + cli->timeout);
	struct mg_survey survey = visit_nodes(cli, &faults, &up);
	struct mg_launch launch = mg_launch_new(MG_COMMAND_DOCTOR, &cli->env);
	struct mg_findings differences =
		mg_decide(&launch, &survey, &(struct mg_policy){ 0 }).findings;
	struct mg_groups causes = { .pool = pool };
	struct mg_list healthy = { .pool = pool };

	MG_EACH (node, &survey)
		mg_list_add(&healthy, node->node);
	if (healthy.count > 0)
		mg_list_add(passed, mg_format(pool, "%s: all checks pass",
					      mg_hostlist_fold(pool, &healthy)));
	mg_findings_extend(&cli->findings, &differences);
	for (size_t i = 0; i < faults.count; i++)
		mg_groups_add(&causes, faults.items[i].text, faults.items[i].nodes,
			      &faults.items[i]);
	for (size_t i = 0; i < causes.count; i++) {
		struct mg_finding finding = *(const struct mg_finding *)causes.items[i].first;

		finding.nodes = mg_hostlist_fold(pool, &causes.items[i].members);
		mg_findings_add(&cli->findings, finding);
	}
}

static const char *partition_nodes(const struct cli *cli, const char *partition)
{
	struct mg_child sinfo =
		mg_slurm_run(&cli->env, cli->slurm.srun,
			     MG_WORDS("sinfo", "--noheader", "--format=%N",
				      mg_format(cli->pool, "--partition=%s", partition)),
			     mg_now() + cli->timeout);
	struct mg_list lines = mg_split(cli->pool, mg_buffer_text(&sinfo.output), "\n");

	return sinfo.end == MG_CHILD_OK && lines.count > 0 ? lines.items[lines.count - 1] : NULL;
}

/* Prints the settings that our line gives, or with --json makes them members of an object. */
static void show_settings(const struct cli *cli, const struct mg_stack_line *line,
			  struct mg_json_member *member)
{
	struct mg_settings settings =
		mg_settings_of_site(cli->pool, line->args.items, line->args.count);

	for (enum mg_setting which = 0; which < MG_SETTING_COUNT; which++) {
		const char *key = mg_setting_table[which].site_key;
		const char *value = mg_or(settings.value[which], "");
		const char *source =
			settings.source[which] == MG_FROM_SITE ? "plugstack.conf" : "default";

		if (key && cli_option(cli, "json"))
			*member++ = (struct mg_json_member){
				key,
				.json = MG_JSON(cli->pool, { "value", value }, { "source", source })
			};
		else if (key)
			cli_print(cli, "setting: %s=%s (%s)", key, value, source);
	}
}

static int print_results(struct cli *cli, const struct mg_stack_line *line,
			 const struct mg_list *passed)
{
	struct mg_json_member settings[MG_SETTING_COUNT + 1] = { 0 };
	bool ok = !mg_findings_have_error(&cli->findings);

	if (line)
		show_settings(cli, line, settings);
	if (cli_option(cli, "json")) {
		cli_print_json(cli, { "ok", .json = ok ? "true" : "false" },
			       { "plugin", line ? mg_slurm_plugin(&cli->slurm, line->path) : NULL },
			       { "settings", .json = mg_json_object(cli->pool, settings) },
			       { "passed", .json = mg_json_strings(cli->pool, passed) });
		return ok ? EXIT_FINE : EXIT_PROBLEM;
	}
	MG_EACH_TEXT (name, *passed)
		cli_print(cli, "ok: %s", name);
	return cli_report(cli);
}

static int doctor(struct cli *cli)
{
	const char *range = mg_join(&cli->operands, ",");
	const char *partition = cli_option(cli, "partition");
	struct mg_list passed = { .pool = cli->pool };
	struct mg_stack stack;
	struct mg_facts facts;
	struct mg_list names;

	if (!cli_prepare(cli, false))
		return EXIT_USAGE;
	if (!cli_has_slurm(cli))
		return EXIT_PROBLEM;
	if (!*range && partition && !(range = partition_nodes(cli, partition)))
		return cli_usage_error(cli, "sinfo gives no nodes for partition %s", partition);
	names = mg_hostlist_expand(cli->pool, range);
	if (*range && names.count == 0)
		return cli_usage_error(cli, "%s is not a list of nodes", range);
	stack = mg_stack_read(cli->pool, cli->slurm.plugstack);
	facts = mg_check_health(&cli->findings, &passed, &cli->slurm, &stack);
	if (cli_option(cli, "brief")) {
		facts.node = mg_node_name(&cli->env);
		for (size_t i = 0; i < cli->findings.count; i++)
			mg_write_all(STDOUT_FILENO, mg_record_write(cli->pool, mg_finding_fields,
								    &cli->findings.items[i], i));
		mg_write_all(STDOUT_FILENO, mg_record_write(cli->pool, mg_facts_fields, &facts, 0));
		return EXIT_FINE;
	}
	if (names.count > 0)
		examine_nodes(cli, &passed, &names);
	return print_results(cli, stack.ours, &passed);
}

static const struct cli_option options[] = {
	{ "json", NULL, "print one JSON object" },
	{ "partition", "NAME", "also examine this partition's nodes" },
	{ "timeout", "SECONDS", "time for all of those nodes (default 10)" },
	{ "brief", NULL, NULL },
	{ 0 },
};

const struct cli_command cli_doctor = { "doctor", "[NODELIST]",
					"Check the installation, here and on the nodes named",
					doctor, options };
