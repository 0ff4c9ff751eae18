// SPDX-License-Identifier: GPL-2.0-or-later
/* srun. It tells the supervisor what is happening, and the supervisor reads, checks and decides. */
#include "local.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

#define UNREAD_SECONDS 2

struct local local;

static void tell_number(const char *name, unsigned long number)
{
	supervisor_tell(name, mg_format(&plugin.pool, "%lu", number));
}

static void tell_environment(const char *const *entries)
{
	for (; *entries; entries++)
		supervisor_tell("variable", *entries);
}

static void tell_site(const slurm_conf_t *conf)
{
	tell_number("has_external_launcher", HAS_EXTERNAL_LAUNCHER);
	MG_EACH_TEXT (argument, plugin.settings.site_arguments)
		supervisor_tell("argument", argument);
	if (!conf)
		return;
	supervisor_tell("slurm_conf", mg_or(conf->slurm_conf, ""));
	supervisor_tell("plugin_dir", conf->plugindir);
	supervisor_tell("default_type", conf->mpi_default);
	supervisor_tell("task_prolog", conf->task_prolog);
	supervisor_tell("spool", conf->slurmd_spooldir);
	supervisor_tell("tmp_fs", conf->tmp_fs);
	tell_number("most_steps", conf->max_step_cnt);
	tell_number("private_tmp", slurm_has_private_tmp(conf));
	tell_number("slingshot", slurm_has_slingshot(conf));
	if (conf->srun_port_range && conf->srun_port_range[0] > 0) {
		tell_number("first_port", conf->srun_port_range[0]);
		tell_number("last_port", conf->srun_port_range[1]);
	}
}

/* The second half of the bootstrap repair: Hydra's srun gets back what was taken from the job. */
static void give_back_flag(struct mg_env *env, const char *const *argv)
{
	const char *parent = mg_read_link(
		&plugin.pool, mg_format(&plugin.pool, "/proc/%ld/exe", (long)local.parent));

	if (mg_env_get(env, "SLURM_EXTERNAL_LAUNCHER") ||
	    !mg_bootstrap_owes_flag(env, argv, parent))
		return;
	mg_env_set(env, "SLURM_EXTERNAL_LAUNCHER", "1",
		   "the MPI's daemons share the job's resources");
	mg_list_add(&local.later, "SLURM_EXTERNAL_LAUNCHER");
}

/* The launcher copies srun's messages from a pipe, and leaves the rest unread when it is ended. */
static void end_parent(void)
{
	double deadline = mg_now() + UNREAD_SECONDS;
	int unread = 0;

	while (mg_now() < deadline && ioctl(STDERR_FILENO, FIONREAD, &unread) == 0 && unread > 0)
		poll(NULL, 0, 5);
	if (getppid() == local.parent)
		kill(local.parent, SIGTERM);
}

static void finish(void)
{
	if (getpid() != local.srun)
		return;
	supervisor_finish();
	if (local.ends_parent)
		end_parent();
}

/* srun takes its type from the environment just after this hook, before it reads its options. */
void local_init(void)
{
	struct mg_list argv = mg_read_strings(&plugin.pool, "/proc/self/cmdline");
	struct mg_env env = mg_env_of_process(&plugin.pool);

	local.srun = getpid();
	local.parent = getppid();
	local.later.pool = &plugin.pool;
	mg_env_retract(&env, mg_made_for_one_step);
	give_back_flag(&env, mg_items(argv));
	local.users_env = env;
	mg_settings_read_variables(&plugin.settings, &env);
	plugin.policy = mg_settings_policy(&plugin.settings);
	mg_env_write(&env);
	mg_settings_place(&plugin.settings, mg_env_get(&env, "SLURM_JOB_PARTITION"));
	if (plugin.policy.disabled && !mg_env_get(&env, MG_STEP_ROLE))
		return;
	supervisor_start();
	/* Slurm does not call its own exit hook if srun gives up before it has a step. */
	(void)atexit(finish);
	tell_number("srun", (unsigned long)local.srun);
	tell_number("parent", (unsigned long)local.parent);
	tell_number("colour", mg_wants_colour(STDERR_FILENO));
	tell_site(slurm_config());
	tell_environment((const char *const *)environ);
	MG_EACH_TEXT (word, argv)
		supervisor_tell("word", word);
	supervisor_consult();
	if (local.interrupted) {
		say(MG_INTERRUPTED);
		exit(1);
	}
}

void local_after_options(void)
{
	struct mg_env users = mg_env_copy(&local.users_env);

	if (mg_equal(local.role, "gate"))
		return;
	/* Some launchers wait for ever for an srun that has given up. */
	options_check(&users, !mg_equal(local.role, "daemon"));
	if (plugin.policy.active)
		say(mg_explain_changes(&local.users_env, &plugin.policy));
	mg_settings_send(&plugin.settings, &users);
	mg_job_send(&users, &plugin.policy);
	mg_env_write(&users);
	/* This also overrules a role in --export. */
	setenv(MG_STEP_ROLE, mg_or(local.role, "task"), 1);
	MG_EACH_TEXT (entry, local.later)
		set_variable(entry);
	if (local.leaving)
		exit(1);
}

static void warn_unchecked(void)
{
	bool untyped = mg_equal(mg_or(getenv("SLURM_MPI_TYPE"), "none"), "none") && !local.role;
	struct utsname host = { 0 };

	if (plugin.policy.check == MG_CHECK_OFF || !(plugin.policy.active || plugin.policy.explain))
		return;
	uname(&host);
	say(mg_problem_line(
		&plugin.pool, false,
		mg_format(&plugin.pool, "%s: not checked: %s%s [check-incomplete]",
			  mg_before(&plugin.pool, host.nodename, "."), local.supervisor.failure,
			  untyped ? "; the step has no --mpi type, so the tasks will run separately"
				  : ""),
		mg_wants_colour(STDERR_FILENO)));
	say("mpiguard:   fix: see whether a file system hangs there, or have your administrator "
	    "run mpiguard doctor\n");
}

void local_before_launch(spank_t spank)
{
	uint32_t job = 0, nodes = 0, tasks = 0;
	char **argv = NULL;
	int argc = 0;

	if (spank_get_item(spank, S_JOB_ID, &job) ||
	    spank_get_item(spank, S_JOB_STEPID, &local.step) ||
	    spank_get_item(spank, S_JOB_NNODES, &nodes) ||
	    spank_get_item(spank, S_JOB_TOTAL_TASK_COUNT, &tasks) ||
	    spank_get_item(spank, S_JOB_ARGV, &argc, &argv) || !is_ordinary_step(local.step) ||
	    plugin.policy.disabled || mg_equal(local.role, "gate")) {
		supervisor_listen();
		return;
	}
	tell_number("job", job);
	tell_number("step", local.step);
	tell_number("nodes", nodes);
	tell_number("tasks", tasks);
	tell_environment((const char *const *)environ);
	/* In a heterogeneous step no NULL ends it. */
	for (int i = 0; i < argc && argv[i]; i++)
		supervisor_tell("word", argv[i]);
	supervisor_consult();
	if (local.interrupted && !local.refused) {
		say(MG_INTERRUPTED);
		obey(MG_DO_REFUSE,
		     mg_or(getenv("SLURM_JOB_ID"), mg_format(&plugin.pool, "%u", job)));
	}
	/* A step of one task is no MPI job that a check would have saved. */
	if (local.supervisor.failure && !local.refused && tasks > 1)
		warn_unchecked();
	supervisor_listen();
}
