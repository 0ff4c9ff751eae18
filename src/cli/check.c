// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli.h"

#include "mpiguard/file.h"
#include "mpiguard/hostlist.h"
#include "mpiguard/inspect.h"
#include "mpiguard/rules.h"

#include <string.h>

struct survey {
	struct mg_facts *nodes;
	size_t count;
	bool whole; /* every node reported */
};

/* A prolog or epilog has a job's variables, but cannot start a step. */
static bool in_allocation(const struct cli *cli, const struct mg_slurm *slurm)
{
	return slurm->srun && !cli_option(cli, "local") && mg_env_get(&cli->env, "SLURM_JOB_ID") &&
	       mg_env_get(&cli->env, "SLURM_JOB_NODELIST") &&
	       !mg_env_get(&cli->env, "SLURM_SCRIPT_CONTEXT");
}

static struct survey survey_job(struct cli *cli, const struct mg_slurm *slurm,
				const struct mg_request *request, double deadline)
{
	struct mg_pool *pool = cli->pool;
	struct mg_list names =
		mg_hostlist_expand(pool, mg_env_get(&cli->env, "SLURM_JOB_NODELIST"));
	struct mg_gate gate = { slurm->srun, mg_env_get(&cli->env, "SLURM_JOB_ID"), NULL,
				names.count };
	struct mg_list command = mg_request_command(request, mg_own_path(pool));
	struct mg_child step = mg_gate_child(&gate, &command, &cli->env);
	struct survey survey = { mg_alloc(pool, names.count, sizeof(*survey.nodes)), names.count };
	const char *failure;

	if (!survey.nodes)
		return (struct survey){ 0 };
	mg_child_run(pool, &step, deadline);
	failure = mg_child_reports(pool, &step, survey.nodes, survey.count);
	if (failure)
		mg_judge_silence(&cli->findings, &names, survey.nodes, survey.count, failure);
	survey.whole = !failure;
	return survey;
}

static const char *slurm_cell(struct mg_pool *pool, const struct mg_facts *node)
{
	static const char *const handshakes[] = { "", ", handshake ok", ", handshake failed",
						  ", handshake unsure" };

	if (node->pmix == MG_UNCHECKED)
		return "-";
	if (node->pmix != MG_GOOD)
		return "cannot load";
	return mg_format(pool, "%s%s", mg_or(node->pmix_version, "loads"),
			 handshakes[node->handshake]);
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

static void print_table(const struct cli *cli, const struct survey *survey)
{
	struct mg_pool *pool = cli->pool;
	struct mg_groups rows = { .pool = pool };
	struct mg_list ranges = { .pool = pool };
	int width = (int)strlen("NODES");

	for (const struct mg_facts *node = survey->nodes; node < survey->nodes + survey->count;
	     node++)
		if (node->complete)
			mg_groups_add(&rows,
				      mg_format(pool, "%-28s %s", slurm_cell(pool, node),
						program_cell(pool, node)),
				      node->node, node);
	for (size_t i = 0; i < rows.count; i++) {
		const char *range = mg_hostlist_fold(pool, &rows.items[i].members);

		mg_list_add(&ranges, range);
		if ((int)strlen(range) > width)
			width = (int)strlen(range);
	}
	cli_print(cli, "%-*s  %-28s %s", width, "NODES", "SLURM'S PMIX", "PROGRAM");
	for (size_t i = 0; i < ranges.count; i++)
		cli_print(cli, "%-*s  %s", width, ranges.items[i], rows.items[i].key);
}

static void print_json(const struct cli *cli, const struct survey *survey, int status)
{
	struct mg_list objects = { .pool = cli->pool };

	for (size_t i = 0; i < survey->count; i++)
		if (survey->nodes[i].complete)
			mg_list_add(&objects, mg_facts_json(cli->pool, &survey->nodes[i]));
	cli_print(cli, "{\"ok\": %s, \"nodes\": [%s], \"findings\": %s}",
		  status == EXIT_FINE ? "true" : "false", mg_join(&objects, ", "),
		  mg_findings_json(&cli->findings));
}

static struct mg_request make_request(const struct cli *cli, const struct mg_slurm *slurm,
				      double timeout)
{
	struct mg_request request = cli_request(cli, slurm);
	struct mg_facts plugins = { 0 };

	request.deep = cli_option(cli, "deep") ? "yes" : NULL;
	request.timeout = mg_format(cli->pool, "%.3f", timeout);
	mg_inspect_slurm_types(&plugins, cli->pool, slurm->plugin_dir);
	if (cli->operands.count == 0)
		request.type = mg_among("pmix", plugins.slurm_types) ? "pmix" : NULL;
	return request;
}

static int check(struct cli *cli)
{
	struct mg_launch launch = { .program = *mg_list_array(&cli->operands), .several = true };
	double timeout = cli_timeout(cli);
	struct mg_request request;
	struct mg_facts here;
	struct survey survey;
	struct mg_slurm slurm;
	int status;

	if (timeout < 0 || cli_become_user(cli, cli->operands.count > 0) != EXIT_FINE)
		return EXIT_USAGE;
	slurm = mg_slurm_find(&cli->env);
	request = make_request(cli, &slurm, timeout);
	launch.by_hand = !in_allocation(cli, &slurm);
	if (launch.by_hand) {
		here = cli_probe_here(cli, &request, mg_now() + timeout);
		survey = (struct survey){ &here, 1, here.complete };
	} else {
		survey = survey_job(cli, &slurm, &request, mg_now() + timeout);
	}
	mg_judge(&cli->findings, &launch, survey.nodes, survey.count);
	status = survey.whole && !mg_findings_have_error(&cli->findings) ? EXIT_FINE : EXIT_PROBLEM;
	if (cli_option(cli, "json")) {
		print_json(cli, &survey, status);
	} else {
		print_table(cli, &survey);
		cli_report(cli);
	}
	return status;
}

static const struct cli_option options[] = {
	{ "deep", NULL, "also connect a real PMIx client to a server from Slurm's libpmix" },
	{ "json", NULL, "print one JSON object" },
	{ "local", NULL, "check only this node, even inside an allocation" },
	{ "timeout", "SECONDS", "give up after this long (default 10)" },
	{ "user", "NAME", "check as this user; root must give it with a PROGRAM" },
	{ 0 },
};

const struct cli_command cli_check = { "check", "[PROGRAM]",
				       "Check this node, or all nodes of the allocation", check,
				       options };
