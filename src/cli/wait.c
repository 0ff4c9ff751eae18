// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli.h"

#include "mpiguard/probe.h"

#define HIGHEST_PORT 65535

static int wait_for_hosts(struct cli *cli)
{
	struct mg_hosts hosts = mg_hosts_new(&cli->findings, NULL);
	const char *hostfile = cli_option(cli, "hostfile");
	const char *port_text = cli_option(cli, "port");
	long port = port_text ? mg_number(port_text) : 0;
	double timeout = cli_timeout(cli);
	double deadline = mg_now() + timeout;
	struct mg_launch launch = mg_launch_new(MG_COMMAND_LOCAL, &cli->env);
	struct mg_survey failed;

	if (timeout < 0)
		return EXIT_USAGE;
	if (port_text && (port < 1 || port > HIGHEST_PORT))
		return cli_usage_error(cli, "\"%s\" is not a port; give 1 to %d", port_text,
				       HIGHEST_PORT);
	if (!hostfile && cli->operands.count == 0)
		return cli_usage_error(cli, "name some hosts, or a --hostfile");
	for (size_t i = 0; i < cli->operands.count; i++)
		mg_hosts_add_list(&hosts, cli->operands.items[i]);
	if (cli_report(cli) != EXIT_FINE)
		return EXIT_USAGE;
	if (hostfile)
		mg_hosts_add_file(&hosts, hostfile);
	if (hosts.count == 0 && !mg_findings_have_error(&cli->findings))
		mg_findings_add(&cli->findings,
				(struct mg_finding){
					.kind = MG_HOSTFILE_INVALID,
					.verdict = MG_REFUSE,
					.text = mg_format(cli->pool, "%s names no host",
							  mg_or(hostfile, "the command line")) });
	if (cli_report(cli) != EXIT_FINE)
		return EXIT_PROBLEM;
	failed = mg_hosts_wait(
		cli->pool, hosts.items, hosts.count,
		&(struct mg_wait){ deadline, (int)port, .progress = cli_show_progress });
	cli->findings = mg_decide(&launch, &failed, &(struct mg_policy){ 0 }).findings;
	return cli_report(cli);
}

static const struct cli_option options[] = {
	{ "hostfile", "FILE", "also wait for the hosts in this MPI hostfile" },
	{ "port", "PORT", "also wait until each accepts a TCP connection there" },
	{ "timeout", "SECONDS", "give up after this long (default 10)" },
	{ 0 },
};

const struct cli_command cli_wait = { "wait", "[HOST...]", "Wait until every host resolves",
				      wait_for_hosts, options };
