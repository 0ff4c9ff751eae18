// SPDX-License-Identifier: GPL-2.0-or-later
/* Does for one mpirun what the plugin does for a job, and then becomes that mpirun. */
#include "cli.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static int prepare(struct cli *cli, const struct mg_settings *settings, double timeout)
{
	struct mg_pipeline pipeline =
		cli_pipeline(cli, MG_COMMAND_RUN, &(struct mg_slurm){ 0 }, timeout);
	struct mg_findings findings;

	pipeline.policy = mg_settings_policy(settings);
	pipeline.policy.timeout = timeout;
	mg_mpirun_check(&pipeline, cli->operands.items, &cli->env, &cli->findings);
	mg_write_all(STDERR_FILENO, mg_explain_changes(&cli->env, &pipeline.policy));
	mg_findings_extend(&cli->findings, &pipeline.decision.findings);
	findings = cli->findings;
	mg_log_launch(&pipeline, &findings, NULL, NULL);
	if (cli_report(cli) != EXIT_FINE) {
		cli_say(cli, "nothing was started; MPIGUARD_CHECK=warn launches anyway");
		mg_write_all(STDERR_FILENO, mg_help_line(&findings, pipeline.policy.help));
		pipeline.context.srun = mg_slurm_find(&cli->env).srun;
		mg_notify_site(&pipeline, &findings);
		mg_comment_on_job(&pipeline, &findings);
		mg_write_all(STDERR_FILENO, mg_requeue_job(&pipeline, &findings, NULL));
		return EXIT_PROBLEM;
	}
	if (pipeline.policy.active)
		mg_env_write(&cli->env);
	return EXIT_FINE;
}

static int run(struct cli *cli)
{
	struct mg_list site = mg_split(cli->pool, cli_option(cli, "site"), " ");
	struct mg_settings settings = mg_settings_of_site(cli->pool, site.items, site.count);
	double timeout;
	int error;

	mg_settings_read_variables(&settings, &cli->env);
	mg_settings_place(&settings, mg_env_get(&cli->env, "SLURM_JOB_PARTITION"));
	if (cli->operands.count == 0)
		return cli_usage_error(cli,
				       "give the command, as in: mpiguard run -- mpirun ./app");
	if (!mg_settings_policy(&settings).disabled) {
		if (settings.user_errors.count > 0)
			return cli_usage_error(cli, "%s", settings.user_errors.items[0]);
		timeout = cli_option(cli, "timeout") ? cli_timeout(cli)
						     : mg_settings_policy(&settings).timeout;
		if (timeout < 0)
			return EXIT_USAGE;
		if (prepare(cli, &settings, timeout) != EXIT_FINE)
			return EXIT_PROBLEM;
	}
	execvp(cli->operands.items[0], (char *const *)cli->operands.items);
	error = errno;
	cli_say(cli, "cannot run %s: %s", cli->operands.items[0], strerror(error));
	return error == ENOENT ? MG_NOT_FOUND : MG_CANNOT_EXECUTE;
}

static const struct cli_option options[] = {
	{ "timeout", "SECONDS",
	  "time for the hosts and the checks, never for the job (default 10)" },
	{ "site", "ARGUMENTS", NULL },
	{ 0 },
};

const struct cli_command cli_run = {
	"run", "-- mpirun ...", "Prepare and check a launch, then run it",
	run,   options,		.takes_command = true
};
