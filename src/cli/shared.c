// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli.h"

#include "mpiguard/file.h"
#include "mpiguard/rules.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

double cli_timeout(const struct cli *cli)
{
	const struct mg_setting_info *info = &mg_setting_table[MG_TIMEOUT];
	const char *text = mg_or(cli_option(cli, "timeout"),
				 mg_or(mg_env_get(&cli->env, info->variable), info->initial));
	double seconds = mg_parse_seconds(mg_trim(cli->pool, text));

	if (seconds < 0)
		cli_usage_error(cli,
				"\"%s\" is not a timeout; give seconds, above 0 and at most a day",
				text);
	return seconds;
}

int cli_become_user(struct cli *cli, bool has_program)
{
	const char *name = cli_option(cli, "user");
	const struct passwd *user = NULL;

	if (name)
		user = mg_number(name) >= 0 ? getpwuid((uid_t)mg_number(name)) : getpwnam(name);
	if (name && !user)
		return cli_usage_error(cli, "there is no user %s", name);
	if (has_program && geteuid() == 0 && (!user || user->pw_uid == 0))
		return cli_usage_error(
			cli, "root looks at a program only as somebody else; give --user NAME");
	if (!user || user->pw_uid == geteuid())
		return EXIT_FINE;
	mg_env_set(&cli->env, "HOME", mg_strdup(cli->pool, user->pw_dir), NULL);
	mg_env_set(&cli->env, "USER", mg_strdup(cli->pool, user->pw_name), NULL);
	if (initgroups(user->pw_name, user->pw_gid) < 0 || setgid(user->pw_gid) < 0 ||
	    setuid(user->pw_uid) < 0)
		return cli_usage_error(cli, "only root can act as %s", name);
	return EXIT_FINE;
}

struct mg_request cli_request(const struct cli *cli, const struct mg_slurm *slurm)
{
	struct mg_request request = mg_request_new(cli->pool);

	request.plugin_dir = slurm->plugin_dir;
	request.library_path = slurm->srun ? mg_slurm_library_path(&cli->env) : NULL;
	request.type = slurm->default_type;
	request.choosing = "yes";
	request.library = mg_or(mg_env_get(&cli->env, mg_setting_table[MG_LIBRARY].variable), NULL);
	mg_request_set_command(&request, mg_list_array(&cli->operands), NULL);
	return request;
}

struct mg_facts cli_probe_here(struct cli *cli, const struct mg_request *request, double deadline)
{
	struct mg_list argv = mg_request_command(request, mg_own_path(cli->pool));
	struct mg_child probe = { .argv = mg_list_array(&argv), .envp = mg_env_array(&cli->env) };
	struct mg_facts facts = { 0 };
	const char *failure;

	mg_child_run(cli->pool, &probe, deadline);
	failure = mg_child_reports(cli->pool, &probe, &facts, 1);
	if (failure)
		mg_judge_silence(&cli->findings, &(struct mg_list){ 0 }, NULL, 0, failure);
	return facts;
}

static void show_progress(size_t ready, size_t count, double seconds_left)
{
	(void)fprintf(stderr, CLEAR_LINE "mpiguard: %zu of %zu hosts are ready; %.0f s left", ready,
		      count, seconds_left > 0 ? seconds_left : 0);
}

void cli_wait_for(struct cli *cli, struct mg_hosts *hosts, int port, double deadline)
{
	bool on_terminal = isatty(STDERR_FILENO);
	struct mg_wait how = { deadline, port, .progress = on_terminal ? show_progress : NULL };

	mg_hosts_wait(hosts->items, hosts->count, &how);
	if (on_terminal)
		(void)fputs(CLEAR_LINE, stderr);
	mg_hosts_judge(&cli->findings, hosts->items, hosts->count, port);
}

bool cli_find_slurm(const struct cli *cli, struct mg_slurm *slurm)
{
	*slurm = mg_slurm_find(&cli->env);
	if (!slurm->srun)
		cli_say(cli, "there is no srun in PATH; add Slurm's bin folder to it");
	else if (!slurm->conf)
		cli_say(cli,
			"there is no slurm.conf here; set SLURM_CONF, or on a configless cluster "
			"run this on the controller");
	return slurm->conf != NULL;
}
