// SPDX-License-Identifier: GPL-2.0-or-later
/* srun. */
#include "plugin.h"

#include "mpiguard/file.h"
#include "mpiguard/step.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOTIFY_SECONDS 2

static struct mg_step step;
static pid_t parent;
static bool planned;
static bool refused;

static const char *parent_file(const char *name)
{
	return mg_format(&plugin.pool, "/proc/%ld/%s", (long)parent, name);
}

static struct mg_context gather_context(void)
{
	struct mg_pool *pool = &plugin.pool;
	struct mg_list argv = mg_read_strings(pool, "/proc/self/cmdline");
	struct mg_list parent_argv = { .pool = pool };
	struct mg_list parent_env = { .pool = pool };
	const char *parent_path = mg_realpath(pool, parent_file("exe"));

	if (mg_launcher_of_executable(parent_path)) {
		parent_argv = mg_read_strings(pool, parent_file("cmdline"));
		parent_env = mg_read_strings(pool, parent_file("environ"));
	}
	return (struct mg_context){
		.helper = MG_BINDIR "/mpiguard",
		.srun = mg_own_path(pool),
		.plugin_dir = slurm_plugin_dir(),
		.default_type = slurm_default_type(),
		.argv = mg_list_array(&argv),
		.parent = parent_path,
		.parent_argv = mg_list_array(&parent_argv),
		.parent_env = mg_list_array(&parent_env),
		.memory = mg_format(pool, "/tmp/mpiguard-%lu", (unsigned long)geteuid()),
		.cancelled = &interrupted,
		.has_external_launcher = HAS_EXTERNAL_LAUNCHER,
	};
}

/* Open MPI sends its srun's stderr to /dev/null, so we write to mpirun's own. */
static void borrow_launchers_stderr(void)
{
	int fd = open(parent_file("fd/2"), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

	if (fd >= 0)
		plugin.message_fd = fd;
}

/* Switched off or only observing: all that is owed is to make good an enclosing job's edits. */
static void keep_promises(const struct mg_env *steering)
{
	struct mg_env env = mg_env_of_process(&plugin.pool);

	mg_env_retract(&env, MG_MADE_FOR_ONE_STEP);
	if (mg_env_get(&env, MG_FLAG_MOVED))
		mg_env_set(&env, "SLURM_EXTERNAL_LAUNCHER",
			   mg_env_get(steering, "SLURM_EXTERNAL_LAUNCHER"), NULL);
	mg_env_apply(&env);
}

void local_init(void)
{
	struct mg_env steering = mg_env_of_process(&plugin.pool);
	struct mg_findings findings = { .pool = &plugin.pool };
	struct mg_context context;

	/* The gate's own srun is left exactly as it is. */
	if (mg_equal(mg_env_get(&steering, MG_STEP_ROLE), "gate"))
		return;
	parent = getppid();
	context = gather_context();
	mg_step_plan(&step, &context, &plugin.settings, &steering);
	planned = true;
	if (step.parent_is_launcher && step.launcher->style == MG_OPEN_MPI)
		borrow_launchers_stderr();
	plugin.settings = step.settings;
	plugin.settings.user_errors = (struct mg_list){ .pool = &plugin.pool };
	if (mg_setting_is(&plugin.settings, MG_DISABLE, "0"))
		announce_changes(&steering, "srun");
	if (mg_settings_active(&plugin.settings))
		mg_env_apply(&steering);
	else
		keep_promises(&steering);
	if (!mg_setting_is(&plugin.settings, MG_CHECK, "off"))
		mg_step_judge_own_host(&step, &findings);
	announce_findings(&findings, "srun", NULL);
}

void local_after_options(void)
{
	struct mg_env env = mg_env_of_process(&plugin.pool);
	struct mg_env users;

	if (!planned)
		return;
	/* Some launchers wait for ever for an srun that has given up. */
	options_check(&env, !step.launcher);
	options_anchor_library();
	/* By now srun has written variables that must not pass for the user's. */
	users = mg_env_copy(&step.env);
	mg_job_send(&users, &plugin.settings, true);
	mg_env_apply(&users);
	mg_step_send(&step, &env);
	mg_env_apply(&env);
}

/* In a file opened with "2>", mpirun writes its own message over ours. */
static bool message_may_be_lost(void)
{
	const char *flags =
		mg_after(mg_read_file(&plugin.pool, parent_file("fdinfo/2"), 4096, NULL), "flags:");
	struct stat status;

	if (!step.parent_is_launcher || step.launcher->style != MG_OPEN_MPI)
		return false;
	return plugin.message_fd == STDERR_FILENO || !flags ||
	       fstat(plugin.message_fd, &status) < 0 ||
	       (S_ISREG(status.st_mode) && !(strtol(flags, NULL, 8) & O_APPEND));
}

static void notify_job(const char *job)
{
	struct mg_pool *pool = &plugin.pool;
	struct mg_env env = mg_env_without_slurm_options(&step.env);
	struct mg_child scontrol = {
		.argv = MG_WORDS(mg_path_in(pool, mg_dirname(pool, step.context.srun), "scontrol"),
				 "notify", job,
				 mg_trim(pool, mg_findings_text(&step.findings, false))),
		.envp = mg_env_array(&env),
		.kill_if_late = true
	};

	mg_child_run(pool, &scontrol, mg_now() + NOTIFY_SECONDS);
}

static bool read_placement(spank_t spank, struct mg_placement *placement)
{
	const char *own_job = mg_env_get(&step.env, "SLURM_JOB_ID");
	char **argv = NULL;
	uint32_t job = 0;
	int argc = 0;

	if (spank_get_item(spank, S_JOB_ID, &job) ||
	    spank_get_item(spank, S_JOB_STEPID, &placement->step) ||
	    spank_get_item(spank, S_JOB_NNODES, &placement->nodes) ||
	    spank_get_item(spank, S_JOB_TOTAL_TASK_COUNT, &placement->tasks) ||
	    spank_get_item(spank, S_JOB_ARGV, &argc, &argv))
		return false;
	placement->job = mg_format(&plugin.pool, "%u", job);
	placement->command = (const char *const *)argv;
	/* Under --jobid the variable may describe another job. */
	if (mg_equal(own_job, placement->job))
		placement->job_nodes = mg_env_get(&step.env, "SLURM_JOB_NODELIST");
	return argc > 0 && is_ordinary_step(placement->step);
}

/* Tells the user what the gate found, and returns whether the step is to be refused. */
static bool conclude(const struct mg_placement *placement)
{
	const struct mg_settings *settings = &plugin.settings;
	bool failed;

	if (mg_setting_is(settings, MG_CHECK, "warn"))
		mg_findings_soften(&step.findings);
	failed = mg_findings_have_error(&step.findings) && mg_settings_active(settings);
	announce_findings(
		&step.findings,
		mg_format(&plugin.pool, "job %s step %u", placement->job, placement->step),
		failed ? "no rank was started; --mpi-check=warn launches anyway" : NULL);
	if (step.findings.count > 0 && mg_settings_active(settings) && message_may_be_lost())
		notify_job(placement->job);
	return failed;
}

/*
 * Leaving srun now would strand the step in the controller, and a signal can miss a node that is
 * still starting. So the step is launched, and its tasks end before they exec.
 */
static void refuse(const struct mg_placement *placement)
{
	setenv(MG_STEP_REFUSED, mg_format(&plugin.pool, "%s.%u", placement->job, placement->step),
	       1);
	/* slurmstepd would die there, and in a step of 7 nodes or more hold up the rest. */
	if (mg_findings_have(&step.findings, MG_PMIX_MISSING))
		slurm_drop_mpi_type();
}

/* After salloc -M this names the job's cluster. srun removes it from its environment at once. */
static void recover_cluster(void)
{
	struct mg_list original = mg_read_strings(&plugin.pool, "/proc/self/environ");

	for (size_t i = 0; i < original.count; i++)
		if (mg_starts(original.items[i], "SLURM_WORKING_CLUSTER="))
			mg_env_put(&step.env, original.items[i]);
}

void local_before_launch(spank_t spank)
{
	struct mg_placement placement = { 0 };
	const char *note;

	if (!planned || mg_setting_is(&plugin.settings, MG_DISABLE, "1") ||
	    mg_setting_is(&plugin.settings, MG_CHECK, "off") || !read_placement(spank, &placement))
		return;
	recover_cluster();
	interrupts_take();
	note = mg_step_gate(&step, &placement);
	interrupts_return();
	if (mg_pool_failed(&plugin.pool))
		return;
	if (interrupted)
		say(mg_line(&plugin.pool, "interrupted; no rank was started"));
	else if (note)
		explain("%s", note);
	refused = interrupted || conclude(&placement);
	if (refused)
		refuse(&placement);
}

void local_exit(void)
{
	if (refused && step.parent_is_launcher && step.launcher->outlives_daemons &&
	    getppid() == parent)
		kill(parent, SIGTERM);
}
