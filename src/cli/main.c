// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli.h"

#include <getopt.h>
#include <stdio.h>

#define MOST_OPTIONS 8
/* What getopt_long() returns for an operand, and for our first option. */
#define OPERAND 1
#define FIRST_OPTION 256

static const struct cli_command *const commands[] = {
	&cli_check,	 &cli_inspect, &cli_run,	  &cli_wait,   &cli_why,
	&cli_explain,	 &cli_doctor,  &cli_enable,	  &cli_set,    &cli_disable,
	&cli_log_report, &cli_probe,   &cli_gate,	  &cli_canary, &cli_canary_rank,
	&cli_supervise,	 &cli_recall,  &cli_watch_script,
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

static int take_option(struct cli *cli, int found, const char *word)
{
	int which = (found == '?' || found == ':' ? optopt : found) - FIRST_OPTION;
	const struct cli_option *option = which >= 0 ? &cli->command->options[which] : NULL;

	if (!option && found != 'h')
		return cli_usage_error(cli, "unknown option %s%s", word,
				       cli->operands.count > 0
					       ? "; put -- before a program that has options"
					       : "");
	if (option && (found == '?' || (option->value && (found == ':' || !*optarg))))
		return cli_usage_error(cli, "--%s %s", option->name,
				       option->value ? "needs a value" : "takes no value");
	if (option && option->value && cli_option(cli, option->name))
		return cli_usage_error(cli, "--%s is given twice", option->name);
	mg_env_set(&cli->options, option ? option->name : "help", mg_or(optarg, ""), NULL);
	return EXIT_FINE;
}

/* `words` starts with the command's name. */
static int run_command(struct cli *cli, int count, char **words)
{
	const struct cli_option *own = cli->command->options;
	struct option options[MOST_OPTIONS + 2] = { { "help", no_argument, NULL, 'h' } };
	const char *letters = cli->command->takes_command ? "+:h" : "-:h";
	int found;

	for (int i = 0; own && own[i].name && i < MOST_OPTIONS; i++)
		options[i + 1] = (struct option){ own[i].name,
						  own[i].value ? required_argument : no_argument,
						  NULL, FIRST_OPTION + i };
	for (int at = 1; (found = getopt_long(count, words, letters, options, NULL)) >= 0;
	     at = optind) {
		if (found == OPERAND)
			mg_list_add(&cli->operands, optarg);
		else if (take_option(cli, found, words[at]) != EXIT_FINE)
			return EXIT_USAGE;
	}
	mg_list_extend(&cli->operands, (const char *const *)words + optind);
	if (!cli_option(cli, "help"))
		return cli->command->run(cli);
	print_help(cli);
	return EXIT_FINE;
}

static int dispatch(struct cli *cli, int count, char **words)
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
			return run_command(cli, count, words);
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
	int status = dispatch(&cli, argc - 1, argv + (argc > 0));

	if (pool.failed || fflush(stdout) != 0 || ferror(stdout)) {
		(void)fputs(pool.failed ? "mpiguard: out of memory\n"
					: "mpiguard: cannot write the output\n",
			    stderr);
		status = EXIT_PROBLEM;
	}
	mg_pool_clear(&pool);
	return status;
}
