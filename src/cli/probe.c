// SPDX-License-Identifier: GPL-2.0-or-later
/* The helper that srun runs on its own host and, as the gate, on each node. */
#include "cli.h"

#include "mpiguard/probe.h"

#include <unistd.h>

static int probe(struct cli *cli)
{
	struct mg_request request = mg_request_read(cli->pool, mg_list_array(&cli->operands));
	long position = request.in_step ? mg_number(mg_env_get(&cli->env, "SLURM_PROCID")) : 0;
	struct mg_facts facts = mg_answer(&request, &cli->env);

	if (position < 0)
		position = 0;
	return mg_write_all(STDOUT_FILENO,
			    mg_record_write(cli->pool, mg_facts_fields, &facts, (size_t)position))
		       ? EXIT_FINE
		       : EXIT_PROBLEM;
}

const struct cli_command cli_probe = { "probe", "[KEY=VALUE...]", NULL, probe };

static int handshake(struct cli *cli)
{
	const char *error = mg_handshake_part(mg_list_array(&cli->operands), &cli->env);

	if (error)
		mg_write_all(STDOUT_FILENO, mg_format(cli->pool, "\n%s\n", error));
	/* libpmix's threads are still running, and its destructors would wait for them. */
	_exit(error ? EXIT_PROBLEM : EXIT_FINE);
}

const struct cli_command cli_handshake = { "handshake", "WORD...", NULL, handshake };
