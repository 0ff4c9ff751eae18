// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli.h"

#include <stdio.h>
#include <unistd.h>

const char *cli_option(const struct cli *cli, const char *name)
{
	return mg_env_get(&cli->options, name);
}

void cli_print(const struct cli *cli, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	(void)puts(mg_printable(cli->pool, mg_vformat(cli->pool, format, args)));
	va_end(args);
}

static void to_stderr(const char *text)
{
	(void)fflush(stdout);
	(void)fputs(text, stderr);
}

void cli_say(const struct cli *cli, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	to_stderr(mg_line(cli->pool, mg_vformat(cli->pool, format, args)));
	va_end(args);
}

int cli_usage_error(const struct cli *cli, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	cli_say(cli, "%s", mg_vformat(cli->pool, format, args));
	va_end(args);
	cli_say(cli, "see mpiguard %s%s--help", cli->command ? cli->command->name : "",
		cli->command ? " " : "");
	return EXIT_USAGE;
}

int cli_report(struct cli *cli)
{
	int status = mg_findings_have_error(&cli->findings) ? EXIT_PROBLEM : EXIT_FINE;

	to_stderr(mg_findings_text(&cli->findings, mg_wants_colour(STDERR_FILENO)));
	cli->findings.count = 0;
	return status;
}
