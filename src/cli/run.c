// SPDX-License-Identifier: GPL-2.0-or-later
/* Does for one mpirun what the plugin does for a job, and then becomes that mpirun. */
#include "preflight.h"

#include "mpiguard/edits.h"
#include "mpiguard/file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define CANNOT_EXECUTE 126
#define NOT_FOUND 127

static void identify(struct attempt *a)
{
	struct mg_child banner = { .kill_if_late = true };

	a->env = mg_env_copy(&a->cli->env);
	a->argv = mg_unwrap(a->cli->operands.items, &a->env);
	a->path = mg_which(a->pool, a->argv[0], mg_env_get(&a->env, "PATH"));
	if (!a->path || !mg_is_launcher_command(a->path))
		return;
	banner.argv = MG_WORDS(a->path, "--version");
	banner.envp = mg_env_array(&a->env);
	mg_child_run(a->pool, &banner, a->deadline);
	a->launch.launcher = mg_launcher_of_banner(a->pool, mg_buffer_text(&banner.output),
						   &a->launch.launcher_version);
	if (a->launch.launcher)
		a->mpirun = mg_mpirun_read(a->argv, a->launch.launcher->style, &a->env);
}

/* Without the plugin nothing gives the flag back to srun, so it goes only if srun is not used. */
static void reconcile(struct attempt *a, const struct mg_settings *settings)
{
	struct mg_env *env = &a->cli->env;
	struct mg_env seen;
	const char *bootstrap;

	mg_env_retract(env, mg_setting_is(settings, MG_TRANSLATE, "on") ? "PRTE_MCA_*" : "");
	if (mg_setting_is(settings, MG_TRANSLATE, "on"))
		mg_translate(env);
	mg_bootstrap_choose(env, env, settings);
	seen = mg_env_copy(env);
	mg_unwrap(a->cli->operands.items, &seen);
	if (a->launch.launcher)
		bootstrap = mg_route_of(a->launch.launcher, &a->mpirun, &seen).bootstrap;
	else
		bootstrap = mg_or(mg_env_get(&seen, "HYDRA_LAUNCHER"),
				  mg_env_get(&seen, "I_MPI_HYDRA_BOOTSTRAP"));
	if (bootstrap && !mg_equal(bootstrap, "slurm"))
		mg_bootstrap_move_flag(env);
	a->env = mg_env_copy(env);
	mg_unwrap(a->cli->operands.items, &a->env);
}

static void explain(const struct cli *cli, const struct mg_env *env,
		    const struct mg_settings *settings)
{
	struct mg_list lines = mg_env_explain(env);

	for (size_t i = 0; i < lines.count && mg_setting_is(settings, MG_EXPLAIN, "1"); i++)
		cli_say(cli, "%s", lines.items[i]);
}

static int prepare(struct cli *cli, const struct mg_settings *settings, double timeout)
{
	struct attempt attempt = { cli, cli->pool, mg_now() + timeout, .launch.by_hand = true };

	identify(&attempt);
	reconcile(&attempt, settings);
	explain(cli, &cli->env, settings);
	if (attempt.launch.launcher && !mg_setting_is(settings, MG_CHECK, "off"))
		preflight(&attempt);
	if (mg_setting_is(settings, MG_CHECK, "warn") || !mg_settings_active(settings))
		mg_findings_soften(&cli->findings);
	mg_findings_log(&cli->findings, "run");
	if (cli_report(cli) != EXIT_FINE) {
		cli_say(cli, "nothing was started; MPIGUARD_CHECK=warn launches anyway");
		return EXIT_PROBLEM;
	}
	if (mg_settings_active(settings))
		mg_env_apply(&cli->env);
	return EXIT_FINE;
}

static int run(struct cli *cli)
{
	struct mg_settings settings = mg_settings_of_site(cli->pool, NULL, 0);
	double timeout;
	int error;

	mg_settings_read_variables(&settings, &cli->env);
	if (cli->operands.count == 0)
		return cli_usage_error(cli,
				       "give the command, as in: mpiguard run -- mpirun ./app");
	if (mg_setting_is(&settings, MG_DISABLE, "0")) {
		if (settings.user_errors.count > 0)
			return cli_usage_error(cli, "%s", settings.user_errors.items[0]);
		timeout = cli_timeout(cli);
		if (timeout < 0)
			return EXIT_USAGE;
		if (prepare(cli, &settings, timeout) != EXIT_FINE)
			return EXIT_PROBLEM;
	}
	execvp(cli->operands.items[0], (char *const *)cli->operands.items);
	error = errno;
	cli_say(cli, "cannot run %s: %s", cli->operands.items[0], strerror(error));
	return error == ENOENT ? NOT_FOUND : CANNOT_EXECUTE;
}

static const struct cli_option options[] = {
	{ "timeout", "SECONDS",
	  "time for the hosts and the checks, never for the job (default 10)" },
	{ 0 },
};

const struct cli_command cli_run = {
	"run", "-- mpirun ...", "Prepare and check a launch, then run it",
	run,   options,		.takes_command = true
};
