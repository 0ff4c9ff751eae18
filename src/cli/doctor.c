// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli.h"

#include <unistd.h>

/* One node's doctor answers another's with at most so many findings, and then an empty report. */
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
static struct mg_child visit(const struct cli *cli, const struct mg_slurm *slurm, const char *node,
			     const char *const *envp)
{
	const char *partition = cli_option(cli, "partition");
	struct mg_list argv = { .pool = cli->pool };

	mg_list_extend(&argv, MG_WORDS(slurm->srun, "--job-name=mpiguard", "--mpi=none", "--quiet",
				       "--ntasks=1", "--input=none", "--chdir=/",
				       geteuid() == 0 ? "--no-allocate" : "--immediate=5",
				       mg_format(cli->pool, "--nodelist=%s", node)));
	if (partition)
		mg_list_add(&argv, mg_format(cli->pool, "--partition=%s", partition));
	mg_list_extend(&argv, MG_WORDS(mg_own_path(cli->pool), "doctor", "--brief"));
	return (struct mg_child){ .argv = mg_list_array(&argv),
				  .envp = envp,
				  .kill_if_late = true };
}

static void examine_nodes(struct cli *cli, struct mg_list *passed, const struct mg_slurm *slurm,
			  const struct mg_list *names, const char *const *envp, double deadline)
{
	struct mg_pool *pool = cli->pool;
	struct mg_child *visits = mg_alloc(pool, names->count, sizeof(*visits));
	struct mg_groups causes = { .pool = pool };
	struct mg_list healthy = { .pool = pool };

	if (!visits)
		return;
	for (size_t i = 0; i < names->count; i++)
		visits[i] = visit(cli, slurm, names->items[i], envp);
	mg_children_run(pool, visits, names->count, deadline);
	for (size_t i = 0; i < names->count; i++) {
		const char *output = mg_buffer_text(&visits[i].output);
		struct mg_finding *found = mg_alloc(pool, MOST_FINDINGS + 1, sizeof(*found));

		if (!found)
			return;
		mg_records_read(pool, mg_finding_fields, output, found, sizeof(*found),
				MOST_FINDINGS);
		if (!mg_after(output, MG_REPORT_END))
			found[0] = no_answer(pool, &visits[i]);
		if (!found->text)
			mg_list_add(&healthy, names->items[i]);
		for (; found->text; found++)
			mg_groups_add(&causes, found->text, names->items[i], found);
	}
	if (healthy.count > 0)
		mg_list_add(passed, mg_format(pool, "%s: all checks pass",
					      mg_hostlist_fold(pool, &healthy)));
	for (size_t i = 0; i < causes.count; i++) {
		struct mg_finding finding = *(const struct mg_finding *)causes.items[i].first;

		finding.nodes = mg_hostlist_fold(pool, &causes.items[i].members);
		mg_findings_add(&cli->findings, finding);
	}
}

static const char *partition_nodes(const struct cli *cli, const struct mg_slurm *slurm,
				   const char *const *envp, double deadline)
{
	struct mg_child sinfo = { .argv = MG_WORDS(mg_slurm_command(cli->pool, slurm, "sinfo"),
						   "--noheader", "--format=%N",
						   mg_format(cli->pool, "--partition=%s",
							     cli_option(cli, "partition"))),
				  .envp = envp,
				  .kill_if_late = true };
	bool answered = mg_child_run(cli->pool, &sinfo, deadline);
	struct mg_list lines = mg_split(cli->pool, mg_buffer_text(&sinfo.output), "\n");

	return answered && lines.count > 0 ? lines.items[lines.count - 1] : NULL;
}

static const char *source_of(const struct mg_settings *settings, enum mg_setting which)
{
	return settings->source[which] == MG_FROM_SITE ? "plugstack.conf" : "default";
}

static void print_settings(const struct cli *cli, const struct mg_stack_line *line)
{
	struct mg_settings settings =
		mg_settings_of_site(cli->pool, line->args.items, line->args.count);

	for (enum mg_setting which = 0; which < MG_SETTING_COUNT; which++)
		if (mg_setting_table[which].site_key)
			cli_print(cli, "setting: %s=%s (%s)", mg_setting_table[which].site_key,
				  mg_or(settings.value[which], ""), source_of(&settings, which));
}

static const char *settings_json(struct mg_pool *pool, const struct mg_stack_line *line)
{
	struct mg_settings settings = mg_settings_of_site(pool, line->args.items, line->args.count);
	struct mg_list members = { .pool = pool };

	for (enum mg_setting which = 0; which < MG_SETTING_COUNT; which++)
		if (mg_setting_table[which].site_key)
			mg_list_add(
				&members,
				mg_format(pool, "\"%s\": {\"value\": %s, \"source\": \"%s\"}",
					  mg_setting_table[which].site_key,
					  mg_json_string(pool, mg_or(settings.value[which], "")),
					  source_of(&settings, which)));
	return mg_join(&members, ", ");
}

static int print_json(const struct cli *cli, const struct mg_slurm *slurm,
		      const struct mg_stack_line *line, const struct mg_list *passed)
{
	struct mg_pool *pool = cli->pool;
	struct mg_list quoted = { .pool = pool };
	bool failed = mg_findings_have_error(&cli->findings);

	for (size_t i = 0; i < passed->count; i++)
		mg_list_add(&quoted, mg_json_string(pool, passed->items[i]));
	cli_print(cli,
		  "{\"ok\": %s, \"plugin\": %s, \"settings\": {%s}, \"passed\": [%s], "
		  "\"findings\": %s}",
		  failed ? "false" : "true",
		  mg_json_string(pool, line ? mg_slurm_plugin(pool, slurm, line->path) : NULL),
		  line ? settings_json(pool, line) : "", mg_join(&quoted, ", "),
		  mg_findings_json(&cli->findings));
	return failed ? EXIT_PROBLEM : EXIT_FINE;
}

static int print_results(struct cli *cli, const struct mg_slurm *slurm,
			 const struct mg_list *passed)
{
	struct mg_stack stack = mg_stack_read(cli->pool, slurm->plugstack);
	const struct mg_stack_line *line = mg_stack_our_line(&stack);

	if (cli_option(cli, "json"))
		return print_json(cli, slurm, line, passed);
	if (line)
		print_settings(cli, line);
	for (size_t i = 0; i < passed->count; i++)
		cli_print(cli, "ok: %s", passed->items[i]);
	return cli_report(cli);
}

static int doctor(struct cli *cli)
{
	struct mg_env clean = mg_env_without_slurm_options(&cli->env);
	const char *const *envp = mg_env_array(&clean);
	const char *range = mg_join(&cli->operands, ",");
	struct mg_list passed = { .pool = cli->pool };
	double timeout = cli_timeout(cli);
	struct mg_slurm slurm;
	struct mg_list names;

	if (timeout < 0)
		return EXIT_USAGE;
	if (!cli_find_slurm(cli, &slurm))
		return EXIT_PROBLEM;
	if (!*range && cli_option(cli, "partition") &&
	    !(range = partition_nodes(cli, &slurm, envp, mg_now() + timeout)))
		return cli_usage_error(cli, "sinfo gives no nodes for partition %s",
				       cli_option(cli, "partition"));
	names = mg_hostlist_expand(cli->pool, range);
	if (*range && names.count == 0)
		return cli_usage_error(cli, "%s is not a list of nodes", range);
	mg_check_health(&cli->findings, &passed, &slurm, &cli->env);
	if (cli_option(cli, "brief")) {
		for (size_t i = 0; i < cli->findings.count; i++)
			mg_write_all(STDOUT_FILENO, mg_record_write(cli->pool, mg_finding_fields,
								    &cli->findings.items[i], i));
		mg_write_all(STDOUT_FILENO,
			     mg_record_write(cli->pool, mg_facts_fields,
					     &(struct mg_facts){ .complete = true }, 0));
		return EXIT_FINE;
	}
	if (names.count > 0)
		names = mg_nodes_up(&cli->findings, &slurm, &names, envp, mg_now() + timeout);
	if (names.count > 0)
		examine_nodes(cli, &passed, &slurm, &names, envp, mg_now() + timeout);
	return print_results(cli, &slurm, &passed);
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
