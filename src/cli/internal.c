// SPDX-License-Identifier: GPL-2.0-or-later
/* The commands that only mpiguard itself runs. */
#include "cli.h"

#include "mpiguard/canary.h"

#include <errno.h>
#include <unistd.h>

static int supervise(struct cli *cli)
{
	mg_supervise(cli->pool, program_invocation_name);
	return EXIT_FINE;
}

const struct cli_command cli_supervise = { "supervise", "", NULL, supervise };

static int recall(struct cli *cli)
{
	struct mg_env env = mg_env_unpack(&cli->env);
	const char *srun = mg_slurm_find(&env).srun;
	const char *text = srun ? mg_recall_refusal(&env, srun) : NULL;

	if (text)
		cli_print(cli, "mpiguard: %s", text);
	return EXIT_FINE;
}

const struct cli_command cli_recall = { "recall", "", NULL, recall };

static int watch_script(struct cli *cli)
{
	struct mg_env env = mg_env_unpack(&cli->env);

	mg_watch_script(&env);
	return EXIT_FINE;
}

const struct cli_command cli_watch_script = { "watch-script", "", NULL, watch_script };

static int answer(struct cli *cli, struct mg_request request)
{
	struct mg_env env = mg_env_unpack(&cli->env);
	long position = request.in_step ? mg_number(mg_env_get(&env, "SLURM_PROCID")) : 0;
	struct mg_slurm slurm = request.read_config ? mg_slurm_find(&env) : (struct mg_slurm){ 0 };
	struct mg_facts facts;

	request.plugin_dir = mg_or(request.plugin_dir, slurm.plugin_dir);
	if (request.choosing && mg_equal(request.type, "none"))
		request.type = mg_or(slurm.default_type, request.type);
	facts = mg_answer(&request, &env);
	facts.default_type = slurm.default_type;
	return mg_write_all(STDOUT_FILENO, mg_record_write(cli->pool, mg_facts_fields, &facts,
							   position < 0 ? 0 : (size_t)position))
		       ? EXIT_FINE
		       : EXIT_PROBLEM;
}

static int probe(struct cli *cli)
{
	return answer(cli, mg_request_read(cli->pool, mg_items(cli->operands)));
}

const struct cli_command cli_probe = { "probe", "[KEY=VALUE...]", NULL, probe };

/* Runs without the site's task hooks, so it loads and runs nothing that the user names. */
static int gate(struct cli *cli)
{
	struct mg_request request = mg_request_read(cli->pool, mg_items(cli->operands));

	request.read_config = false;
	return answer(cli, request);
}

const struct cli_command cli_gate = { "gate", "-- [KEY=VALUE...]", NULL, gate };

static int canary(struct cli *cli)
{
	struct mg_request request = mg_request_read(cli->pool, mg_items(cli->operands));

	mg_canary_task(&request, &cli->env);
	return EXIT_PROBLEM;
}

const struct cli_command cli_canary = { "canary", "[KEY=VALUE...]", NULL, canary };

static int canary_rank(struct cli *cli)
{
	struct mg_request request = mg_request_read(cli->pool, mg_items(cli->operands));

	/* The MPI's threads may still be running, and its destructors would wait for them. */
	_exit(mg_canary_rank(&request, &cli->env) ? EXIT_FINE : EXIT_PROBLEM);
}

const struct cli_command cli_canary_rank = { "canary-rank", "[KEY=VALUE...]", NULL, canary_rank };
