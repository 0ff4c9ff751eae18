// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli.h"

#include "mpiguard/probe.h"

#include <sys/time.h>
#include <unistd.h>

#define HIGHEST_PORT 65535

static const char *late_message;

static void give_up(int number)
{
	(void)number;
	mg_write_all(STDERR_FILENO, late_message);
	_exit(EXIT_PROBLEM);
}

/* Reading a pipe blocks until its writer has opened and closed it, so a timer ends the wait. */
static void read_hostfile(struct mg_hosts *hosts, const char *path, double seconds)
{
	struct mg_findings late = { .pool = hosts->findings->pool };
	long micros = (long)(seconds * 1e6) + 1;
	struct itimerval timer = { .it_value = { micros / 1000000, micros % 1000000 } };

	MG_ADD_FINDING(
		&late, MG_HOSTFILE_INVALID, MG_REFUSE,
		mg_format(late.pool, "cannot read %s: its writer did not finish in time", path),
		"write the hosts and close it, or allow more time with --timeout");
	late_message = mg_findings_text(&late, mg_wants_colour(STDERR_FILENO));
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = give_up }, NULL);
	if (mg_is_stream(path))
		setitimer(ITIMER_REAL, &timer, NULL);
	mg_hosts_add_file(hosts, path);
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
}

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
	MG_EACH_TEXT (operand, cli->operands)
		mg_hosts_add_list(&hosts, operand);
	if (cli_report(cli) != EXIT_FINE)
		return EXIT_USAGE;
	if (hostfile)
		read_hostfile(&hosts, hostfile, timeout);
	if (hosts.count == 0 && !mg_findings_have_error(&cli->findings))
		MG_ADD_FINDING(&cli->findings, MG_HOSTFILE_INVALID, MG_REFUSE,
			       mg_format(cli->pool, "%s names no host",
					 mg_or(hostfile, "the command line")),
			       NULL);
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
