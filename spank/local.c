// SPDX-License-Identifier: GPL-2.0-or-later
/* srun. */
#include "plugin.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOTIFY_SECONDS 2

static struct mg_pipeline pipeline;
static pid_t parent;
static bool planned;
static bool refused;

static const char *parent_file(const char *name)
{
	return mg_format(&plugin.pool, "/proc/%ld/%s", (long)parent, name);
}

/* The call follows stepmgr and the working cluster. */
static const char *step_nodes(struct mg_pool *pool, const struct mg_step *step)
{
	slurm_step_id_t id = { .job_id = (uint32_t)strtoul(step->job, NULL, 10),
			       .step_id = step->id,
			       .step_het_comp = NO_VAL };
	slurm_step_layout_t *layout = slurm_job_step_layout_get(&id);
	const char *nodes = layout && layout->node_list ? mg_strdup(pool, layout->node_list) : NULL;

	if (layout)
		slurm_job_step_layout_free(layout);
	return nodes;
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
		.library_path = mg_strdup(pool, mg_or(getenv("LD_LIBRARY_PATH"), "")),
		.step_nodes = step_nodes,
		.cache = mg_format(pool, "/tmp/mpiguard-%lu", (unsigned long)geteuid()),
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

/* The job's --external-launcher was removed at its start, so its daemons still need it from us. */
static void restore_external_launcher(struct mg_env *env)
{
	if (mg_env_get(env, MG_FLAG_MOVED))
		mg_env_set(env, "SLURM_EXTERNAL_LAUNCHER",
			   mg_env_get(&pipeline.decision.edits, "SLURM_EXTERNAL_LAUNCHER"), NULL);
}

void local_init(void)
{
	struct mg_env env = mg_env_of_process(&plugin.pool);

	/* The gate's own srun is left exactly as it is. */
	if (mg_equal(mg_env_get(&env, MG_STEP_ROLE), "gate"))
		return;
	parent = getppid();
	pipeline.context = gather_context();
	mg_env_retract(&env, MG_MADE_FOR_ONE_STEP);
	mg_srun_plan(&pipeline, &plugin.settings, &env);
	planned = true;
	plugin.policy = pipeline.policy;
	/* Slurm reads the flags again, and bad values are reported then. */
	plugin.settings.user_errors = (struct mg_list){ .pool = &plugin.pool };
	if (pipeline.parent_is_launcher && pipeline.launch.launcher->hides_stderr)
		borrow_launchers_stderr();
	if (!plugin.policy.disabled)
		announce_changes(&pipeline.decision.edits, "srun");
	if (plugin.policy.active)
		announce_changes(&env, "srun");
	else
		restore_external_launcher(&env);
	mg_env_apply(&env);
	if (plugin.policy.active)
		mg_env_apply(&pipeline.decision.edits);
	announce_findings(&pipeline.decision.findings, "srun", NULL);
}

void local_after_options(void)
{
	struct mg_env env = mg_env_of_process(&plugin.pool);
	struct mg_env users;

	if (!planned)
		return;
	/* Some launchers wait for ever for an srun that has given up. */
	options_check(&env, !pipeline.launch.launcher);
	pipeline.policy = plugin.policy;
	/* By now srun has written variables that must not pass for the user's. */
	users = mg_env_copy(&pipeline.launch.env);
	mg_settings_send(&plugin.settings, &users);
	mg_job_send(&users, &plugin.policy, true);
	mg_env_apply(&users);
	mg_env_apply(&pipeline.decision.task_edits);
}

/* In a file opened with "2>", mpirun writes its own message over ours. */
static bool message_may_be_lost(void)
{
	const char *flags =
		mg_after(mg_read_file(&plugin.pool, parent_file("fdinfo/2"), 4096, NULL), "flags:");
	struct stat status;

	if (!pipeline.parent_is_launcher || !pipeline.launch.launcher->hides_stderr)
		return false;
	return plugin.message_fd == STDERR_FILENO || !flags ||
	       fstat(plugin.message_fd, &status) < 0 ||
	       (S_ISREG(status.st_mode) && !(strtol(flags, NULL, 8) & O_APPEND));
}

static void notify_job(const char *job, const struct mg_findings *findings)
{
	struct mg_pool *pool = &plugin.pool;
	struct mg_env env = mg_env_without_slurm_options(&pipeline.launch.env);

	mg_child_ask(MG_WORDS(mg_path_in(pool, mg_dirname(pool, pipeline.context.srun), "scontrol"),
			      "notify", job, mg_trim(pool, mg_findings_text(findings, false))),
		     &env, mg_now() + NOTIFY_SECONDS);
}

static bool read_step(spank_t spank, struct mg_step *step)
{
	char **argv = NULL;
	uint32_t job = 0;
	int argc = 0;

	if (spank_get_item(spank, S_JOB_ID, &job) ||
	    spank_get_item(spank, S_JOB_STEPID, &step->id) ||
	    spank_get_item(spank, S_JOB_NNODES, &step->nodes) ||
	    spank_get_item(spank, S_JOB_TOTAL_TASK_COUNT, &step->tasks) ||
	    spank_get_item(spank, S_JOB_ARGV, &argc, &argv))
		return false;
	step->job = mg_format(&plugin.pool, "%u", job);
	step->command = (const char *const *)argv;
	/* srun has just set this, also under --jobid. */
	step->job_nodes = mg_strdup(&plugin.pool, mg_or(getenv("SLURM_NODELIST"), ""));
	return argc > 0 && is_ordinary_step(step->id);
}

static void report(const struct mg_step *step, const struct mg_decision *decision)
{
	explain("%s", mg_decision_summary(decision, pipeline.nodes));
	announce_findings(
		&decision->findings, mg_format(&plugin.pool, "job %s step %u", step->job, step->id),
		decision->refuse ? "no rank was started; --mpi-check=warn launches anyway" : NULL);
	if (decision->findings.count > 0 && plugin.policy.active && message_may_be_lost())
		notify_job(step->job, &decision->findings);
}

/*
 * Leaving srun now would strand the step in the controller, and a signal can miss a node that is
 * still starting. So the step is launched, and its tasks end before they exec.
 */
static void refuse(const struct mg_step *step)
{
	setenv(MG_STEP_REFUSED, mg_format(&plugin.pool, "%s.%u", step->job, step->id), 1);
	/* slurmstepd would die there, and in a step of 7 nodes or more hold up the rest. */
	if (mg_findings_have(&pipeline.decision.findings, MG_PMIX_MISSING))
		slurm_drop_mpi_type();
}

/* After salloc -M this names the job's cluster. srun removes it from its environment at once. */
static void recover_cluster(void)
{
	struct mg_list original = mg_read_strings(&plugin.pool, "/proc/self/environ");

	for (size_t i = 0; i < original.count; i++)
		if (mg_starts(original.items[i], "SLURM_WORKING_CLUSTER="))
			mg_env_put(&pipeline.launch.env, original.items[i]);
}

void local_before_launch(spank_t spank)
{
	struct mg_step step = { 0 };

	if (!planned || plugin.policy.disabled || !read_step(spank, &step))
		return;
	recover_cluster();
	interrupts_take();
	mg_srun_gate(&pipeline, &step);
	interrupts_return();
	if (mg_pool_failed(&plugin.pool))
		return;
	if (interrupted)
		say(mg_line(&plugin.pool, "interrupted; no rank was started"));
	else
		report(&step, &pipeline.decision);
	refused = interrupted || pipeline.decision.refuse;
	if (refused)
		refuse(&step);
}

void local_exit(void)
{
	if (refused && pipeline.parent_is_launcher && pipeline.launch.launcher->outlives_daemons &&
	    getppid() == parent)
		kill(parent, SIGTERM);
}
