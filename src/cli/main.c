// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli.h"

#include <stdio.h>

static const struct cli_command *const commands[] = {
	&cli_check,  &cli_inspect, &cli_run,   &cli_wait,      &cli_doctor,
	&cli_enable, &cli_disable, &cli_probe, &cli_handshake,
};

static void print_overview(FILE *to)
{
	(void)fputs("Usage: mpiguard COMMAND [OPTION...]\n"
		    "Makes an MPI launch start correctly, or says which node is wrong and why.\n\n",
		    to);
	for (size_t i = 0; i < MG_COUNT(commands); i++)
		if (commands[i]->summary)
			(void)fprintf(to, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
	(void)fputs("\nEach command has --help. mpiguard --version gives the version.\n"
		    "Exit status: 0 fine, 1 a problem was found, 2 wrong usage.\n",
		    to);
}

static void print_help(const struct cli *cli)
{
	const struct cli_command *command = cli->command;

	cli_print(cli, "Usage: mpiguard %s [OPTION...] %s", command->name, command->operands);
	cli_print(cli, "%s.", mg_or(command->summary, "For mpiguard's own use"));
	cli_print(cli, "%s", "");
	for (const struct cli_option *option = command->options; option && option->name; option++)
		if (option->help)
			cli_print(cli, "  --%-18s %s",
				  mg_format(cli->pool, "%s %s", option->name,
					    mg_or(option->value, "")),
				  option->help);
	cli_print(cli, "  --%-18s %s", "help", "show this help");
}

/* Reads the option at `*word` and moves past it. Returns EXIT_FINE or EXIT_USAGE. */
static int read_option(struct cli *cli, char ***word)
{
	const char *text = *(*word)++;
	const char *name = mg_starts(text, "--") ? mg_before(cli->pool, text + 2, "=") : "";
	const char *value = mg_after(text, "=");

	if (mg_among(text, "-h --help")) {
		mg_env_set(&cli->options, "help", "", NULL);
		return EXIT_FINE;
	}
	for (const struct cli_option *option = cli->command->options; option && option->name;
	     option++) {
		if (!mg_equal(option->name, name))
			continue;
		if (option->value && !value && **word)
			value = *(*word)++;
		if (option->value ? !mg_is_set(value) : value != NULL)
			return cli_usage_error(cli, "--%s %s", name,
					       option->value ? "needs a value" : "takes no value");
		if (option->value && cli_option(cli, name))
			return cli_usage_error(cli, "--%s is given twice", name);
		mg_env_set(&cli->options, option->name, mg_or(value, ""), NULL);
		return EXIT_FINE;
	}
	return cli_usage_error(cli, "unknown option %s", text);
}

static int run_command(struct cli *cli, char **word)
{
	while (*word && !mg_equal(*word, "--")) {
		if (mg_starts(*word, "-") && (*word)[1]) {
			if (read_option(cli, &word) != EXIT_FINE)
				return EXIT_USAGE;
		} else if (cli->command->takes_command) {
			break;
		} else {
			mg_list_add(&cli->operands, *word++);
		}
	}
	mg_list_extend(&cli->operands, (const char *const *)word + mg_equal(*word, "--"));
	if (!cli_option(cli, "help"))
		return cli->command->run(cli);
	print_help(cli);
	return EXIT_FINE;
}

static int dispatch(struct cli *cli, char **words)
{
	if (mg_equal(*words, "--version")) {
		cli_print(cli, "mpiguard %s, built for Slurm %s", MG_VERSION, MG_SLURM_RELEASE);
		return EXIT_FINE;
	}
	if (!*words || mg_among(*words, "-h --help help")) {
		print_overview(*words ? stdout : stderr);
		return *words ? EXIT_FINE : EXIT_USAGE;
	}
	for (size_t i = 0; i < MG_COUNT(commands); i++) {
		if (mg_equal(*words, commands[i]->name)) {
			cli->command = commands[i];
			return run_command(cli, words + 1);
		}
	}
	return cli_usage_error(cli, "unknown command %s", *words);
}

int main(int argc, char **argv)
{
	struct mg_pool pool = { 0 };
	struct cli cli = { .pool = &pool,
			   .env = mg_env_of_process(&pool),
			   .options = mg_env_from(&pool, NULL),
			   .operands.pool = &pool,
			   .findings.pool = &pool };
	int status = dispatch(&cli, argv + (argc > 0));

	if (mg_pool_failed(&pool) || fflush(stdout) != 0 || ferror(stdout)) {
		(void)fputs(mg_pool_failed(&pool) ? "mpiguard: out of memory\n"
						  : "mpiguard: cannot write the output\n",
			    stderr);
		status = EXIT_PROBLEM;
	}
	mg_pool_clear(&pool);
	return status;
}
