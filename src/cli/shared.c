// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"
/* What a check needs besides the variables that decide which program and libraries load. */
#define CHECK_VARIABLES                                                                            \
	"MPIGUARD_* PMIX_MCA_* SLURM_CONF SLURM_CONF_SERVER SLURM_JOB_ID SLURM_JOB_NODELIST "      \
	"SLURM_SCRIPT_CONTEXT SLURM_TASK_PID SLURMD_NODENAME"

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

/* The user can read the environment of their own processes, and root's may hold secrets. */
static void keep_check_variables(struct mg_env *env)
{
	const char *loading = mg_loading_variables(env->pool);

	MG_EACH (v, env)
		if (!mg_among(v->name, CHECK_VARIABLES) && !mg_among(v->name, loading))
			v->value = NULL;
}

/* Returns an exit status. */
static int become_user(struct cli *cli, bool has_program)
{
	const char *name = cli_option(cli, "user");
	const struct passwd *user = NULL;

	if (name)
		user = mg_id(name) >= 0 ? getpwuid((uid_t)mg_id(name)) : getpwnam(name);
	if (name && !user)
		return cli_usage_error(cli, "there is no user %s", name);
	if (has_program && geteuid() == 0 && (!user || user->pw_uid == 0))
		return cli_usage_error(
			cli, "root looks at a program only as somebody else; give --user NAME");
	if (!user || user->pw_uid == geteuid())
		return EXIT_FINE;
	keep_check_variables(&cli->env);
	mg_env_set(&cli->env, "HOME", mg_strdup(cli->pool, user->pw_dir), NULL);
	mg_env_set(&cli->env, "USER", mg_strdup(cli->pool, user->pw_name), NULL);
	if (initgroups(user->pw_name, user->pw_gid) < 0 || setgid(user->pw_gid) < 0 ||
	    setuid(user->pw_uid) < 0)
		return cli_usage_error(cli, "only root can act as %s", name);
	return EXIT_FINE;
}

bool cli_prepare(struct cli *cli, bool has_program)
{
	cli->timeout = cli_timeout(cli);
	if (cli->timeout < 0 || become_user(cli, has_program) != EXIT_FINE)
		return false;
	cli->slurm = mg_slurm_find(&cli->env);
	return true;
}

struct mg_pipeline cli_pipeline(const struct cli *cli, enum mg_origin origin,
				const struct mg_slurm *slurm, double timeout)
{
	struct mg_pipeline pipeline = {
		.context = { mg_own_path(cli->pool), slurm->srun, slurm->plugin_dir,
			     slurm->srun ? mg_slurm_library_path(&cli->env) : NULL,
			     .progress = cli_show_progress },
		.policy = { .active = true,
			    .library =
				    mg_env_first(&cli->env, mg_setting_table[MG_LIBRARY].variable),
			    .timeout = timeout },
		.launch = mg_launch_new(origin, &cli->env),
		.deadline = mg_now() + timeout,
	};

	pipeline.launch.type = slurm->default_type;
	pipeline.launch.multi_rank = pipeline.launch.ranks_share_node = true;
	pipeline.launch.site.spool = slurm->spool;
	pipeline.launch.site.tmp_fs = slurm->tmp_fs;
	for (const char *const *word = mg_items(cli->operands); *word; word += *word != NULL) {
		struct mg_list words = mg_program_words(cli->pool, &word);

		if (words.count > 0)
			MG_APPEND(cli->pool, &pipeline.launch.programs,
				  (struct mg_program){ words.items });
	}
	return pipeline;
}

void cli_show_progress(size_t ready, size_t count, double seconds_left)
{
	if (!isatty(STDERR_FILENO))
		return;
	(void)fputs(CLEAR_LINE, stderr);
	if (count > 0)
		(void)fprintf(stderr, "mpiguard: %zu of %zu hosts are ready; %.0f s left", ready,
			      count, seconds_left > 0 ? seconds_left : 0);
}

bool cli_has_slurm(const struct cli *cli)
{
	if (!cli->slurm.srun)
		cli_say(cli, "there is no srun in PATH; add Slurm's bin directory to it");
	else if (!cli->slurm.conf)
		cli_say(cli,
			"there is no slurm.conf here; set SLURM_CONF, or on a configless cluster "
			"run this on the controller");
	return cli->slurm.conf != NULL;
}
