// SPDX-License-Identifier: GPL-2.0-or-later
/* The mpiguard command: one file for each subcommand, and what they share. */
#ifndef MPIGUARD_CLI_H
#define MPIGUARD_CLI_H

#include "mpiguard/env.h"
#include "mpiguard/facts.h"
#include "mpiguard/finding.h"

enum {
	EXIT_FINE,
	EXIT_PROBLEM,
	EXIT_USAGE
};

struct cli_option {
	const char *name;  /* without dashes */
	const char *value; /* its placeholder in the help, or NULL for a switch */
	const char *help;
};

struct cli {
	struct mg_pool *pool;
	struct mg_env env;
	const struct cli_command *command;
	struct mg_env options; /* by name; a switch has the value "" */
	struct mg_list operands;
	struct mg_findings findings;
};

struct cli_command {
	const char *name;
	const char *operands;
	const char *summary; /* NULL keeps it out of the help */
	int (*run)(struct cli *cli);
	const struct cli_option *options; /* ends with a NULL name; may be NULL */
	bool takes_command;		  /* options end at the first operand */
};

extern const struct cli_command cli_probe;

/* The value of an option, or NULL if it was not given. */
const char *cli_option(const struct cli *cli, const char *name);
/* Prints the complaint and where to find help. Returns EXIT_USAGE. */
int cli_usage_error(const struct cli *cli, const char *format, ...) MG_PRINTF(2, 3);
/* One line on stdout, made safe for a terminal. */
void cli_print(const struct cli *cli, const char *format, ...) MG_PRINTF(2, 3);
/* One line on stderr that starts with "mpiguard:". */
void cli_say(const struct cli *cli, const char *format, ...) MG_PRINTF(2, 3);
/* Prints the findings so far on stderr, and forgets them. Returns the exit status they call for. */
int cli_report(struct cli *cli);

#endif
