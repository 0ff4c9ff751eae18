// SPDX-License-Identifier: GPL-2.0-or-later
/* The helper that srun runs on its own host and, as the gate, on each node. */
#include "cli.h"

#include "mpiguard/file.h"
#include "mpiguard/inspect.h"

#include <unistd.h>

static int probe(struct cli *cli)
{
	struct mg_request request = mg_request_read(cli->pool, mg_list_array(&cli->operands));
	long position = request.in_step ? mg_number(mg_env_get(&cli->env, "SLURM_PROCID")) : 0;
	struct mg_facts facts = mg_probe(&request, &cli->env);

	if (position < 0)
		position = 0;
	return mg_write_all(STDOUT_FILENO, mg_report_write(cli->pool, &facts, (size_t)position))
		       ? EXIT_FINE
		       : EXIT_PROBLEM;
}

const struct cli_command cli_probe = { "probe", "[KEY=VALUE...]", NULL, probe };
