// SPDX-License-Identifier: GPL-2.0-or-later
/* Prints a finding's row of docs/findings.md. */
#include "cli.h"

#include <string.h>

#define WIDTH 78

static void print_paragraph(const struct cli *cli, const char *title, const char *text)
{
	const char *line = " ";

	cli_print(cli, "%s:", title);
	MG_EACH_TEXT (word, mg_split(cli->pool, text, " ")) {
		if (strlen(line) + 1 + strlen(word) > WIDTH) {
			cli_print(cli, "%s", line);
			line = " ";
		}
		line = mg_format(cli->pool, "%s %s", line, word);
	}
	cli_print(cli, "%s", line);
}

static int explain_finding(const struct cli *cli, const char *name)
{
	for (enum mg_finding_kind kind = 0; kind < MG_FINDING_KINDS; kind++) {
		if (mg_equal(name, mg_finding_names[kind])) {
			print_paragraph(cli, "Cause", mg_explanations[kind].cause);
			print_paragraph(cli, "Fix", mg_explanations[kind].fix);
			return EXIT_FINE;
		}
	}
	return cli_usage_error(
		cli, "there is no finding called %s; mpiguard explain lists them all", name);
}

static int explain(struct cli *cli)
{
	/* A name may be copied from a message with its brackets. */
	struct mg_list names =
		mg_split(cli->pool, mg_lower(cli->pool, mg_join(&cli->operands, " ")), "[] \t\r");

	if (names.count > 1)
		return cli_usage_error(cli,
				       "name one finding, as in: mpiguard explain pmix-missing");
	if (names.count == 1)
		return explain_finding(cli, *names.items);
	for (enum mg_finding_kind kind = 0; kind < MG_FINDING_KINDS; kind++)
		cli_print(cli, "%s", mg_finding_names[kind]);
	return EXIT_FINE;
}

const struct cli_command cli_explain = {
	"explain", "[FINDING]", "Give the cause and the fix of a finding, or list the findings",
	explain
};
