// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli.h"

static const char *launch_line(const struct cli *cli, const struct mg_facts *facts)
{
	struct mg_pool *pool = cli->pool;
	const char *type =
		cli->slurm.srun ? mg_choose_type(pool, facts, cli->slurm.default_type) : NULL;
	struct mg_list words = { .pool = pool };

	if (!facts->family)
		return NULL;
	MG_EACH_TEXT (operand, cli->operands)
		mg_list_add(&words, mg_shell_word(pool, operand));
	return mg_format(pool, "%s -n N %s",
			 type ? mg_format(pool, "srun --mpi=%s", type)
			      : mg_shell_word(pool, mg_or(facts->mpirun, "mpirun")),
			 mg_join(&words, " "));
}

static const char *describe_mpi(struct mg_pool *pool, const struct mg_facts *facts)
{
	if (facts->kind == MG_PROGRAM_PLAIN)
		return "none";
	if (facts->kind != MG_PROGRAM_MPI)
		return "unknown; MPIGUARD_LIBRARY can name its library";
	return mg_format(pool, "%s%s", mg_facts_mpi(pool, facts),
			 facts->guessed ? " (if it loads that at run time)" : "");
}

static void print_row(const struct cli *cli, const char *label, const char *value)
{
	if (value)
		cli_print(cli, "%-9s%s", label, value);
}

static void print_text(const struct cli *cli, const struct mg_facts *facts)
{
	if (!facts->program)
		return;
	print_row(cli, "chain", mg_chain_text(cli->pool, facts));
	print_row(cli, "program", facts->program);
	print_row(cli, "MPI", describe_mpi(cli->pool, facts));
	print_row(cli, "library", facts->library);
	if (facts->family)
		print_row(cli, "PMIx",
			  facts->client_path
				  ? mg_format(cli->pool, "%s (%s)",
					      mg_or(facts->client_version, "unknown version"),
					      facts->client_path)
				  : "none linked");
	print_row(cli, "speaks", facts->speaks);
	print_row(cli, "launch", launch_line(cli, facts));
	print_row(cli, "caution", facts->pmi2_fault);
}

static int inspect(struct cli *cli)
{
	struct mg_pipeline pipeline;
	const struct mg_facts *facts = &pipeline.survey.here;

	if (cli->operands.count == 0)
		return cli_usage_error(cli, "name a program");
	if (!cli_prepare(cli, true))
		return EXIT_USAGE;
	pipeline = cli_pipeline(cli, MG_COMMAND_LOCAL, &cli->slurm, cli->timeout);
	pipeline.policy.pmi = cli->operands.count == 1 ? MG_PMI_GUESS : MG_PMI_AUTO;
	mg_plan(&pipeline);
	cli->findings = pipeline.decision.findings;
	if (cli_option(cli, "json")) {
		cli_print_json(cli, { "facts", .json = mg_facts_json(cli->pool, facts) },
			       { "launch", launch_line(cli, facts) });
	} else {
		print_text(cli, facts);
		cli_report(cli);
	}
	return !facts->complete || pipeline.decision.refuse ? EXIT_PROBLEM : EXIT_FINE;
}

static const struct cli_option options[] = {
	{ "json", NULL, "print one JSON object" },
	{ "timeout", "SECONDS", "give up after this long (default 10)" },
	{ "user", "NAME", "look as this user; root must give it" },
	{ 0 },
};

const struct cli_command cli_inspect = { "inspect", "PROGRAM",
					 "Show a program's MPI and how to launch it here", inspect,
					 options };
