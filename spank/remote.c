// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * slurmstepd. remote_task() runs in each task, as the user, just before exec: it edits the
 * environment, or ends a refused task. The other two run as root.
 */
#include "plugin.h"

#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <syslog.h>
#include <unistd.h>

#define VALUE_LIMIT 128
#define PAUSE_SECONDS 2
#define RECALL_SECONDS 5

static bool from_srun;
static bool is_gate;
static double started;
static char thread_name[16];

/* One of our own short values from the job's environment, or NULL. */
static const char *job_value(spank_t spank, const char *name)
{
	char value[VALUE_LIMIT];

	return spank_getenv(spank, name, value, sizeof(value)) ? NULL
							       : mg_strdup(&plugin.pool, value);
}

static void take_other_name(void)
{
	prctl(PR_GET_NAME, thread_name);
	prctl(PR_SET_NAME, "mpiguard");
}

static void take_own_name(void)
{
	prctl(PR_SET_NAME, thread_name);
}

void remote_init(spank_t spank)
{
	uint32_t step = 0;

	started = mg_now();
	from_srun = !spank_get_item(spank, S_JOB_STEPID, &step) && is_ordinary_step(step);
	is_gate = from_srun && mg_equal(job_value(spank, MG_STEP_ROLE), "gate");
	if (is_gate)
		gate_init(spank);
	/*
	 * An srun that was cancelled during the gate launches the step and kills it at once.
	 * proctrack/linuxproc signals no task that still has slurmstepd's name.
	 */
	if (from_srun && job_value(spank, MG_STEP_PAUSE))
		pthread_atfork(take_other_name, take_own_name, NULL);
}

/*
 * In a step of srun's, Slurm sets the address to where the launch came from. slurmstepd connects
 * there for the step's output too, on ports that srun names. In a batch step it is the user's word.
 */
void remote_task_exit(spank_t spank)
{
	static int last_status;
	struct mg_death death = { .seconds = (int)(mg_now() - started) };
	const char *watch;
	uint32_t task = 0;

	if (!from_srun || death.seconds >= MG_STARTUP_SECONDS ||
	    spank_get_item(spank, S_TASK_EXIT_STATUS, &death.status) || death.status == 0 ||
	    death.status == last_status || !(watch = job_value(spank, MG_STEP_WATCH)))
		return;
	last_status = death.status;
	spank_get_item(spank, S_TASK_GLOBAL_ID, &task);
	death.task = (int)task;
	death.node = job_value(spank, "SLURMD_NODENAME");
	death.token = mg_after(watch, ":");
	if (death.token && !death.token[strspn(death.token, "0123456789abcdef")])
		mg_death_send(&plugin.pool, job_value(spank, "SLURM_LAUNCH_NODE_IPADDR"),
			      mg_before(&plugin.pool, watch, ":"), &death);
}

static void apply(spank_t spank, struct mg_env *env)
{
	for (size_t i = 0; i < env->count && !mg_pool_failed(&plugin.pool); i++) {
		const struct mg_variable *variable = &env->items[i];

		if (!mg_variable_changed(variable))
			continue;
		if (variable->value)
			spank_setenv(spank, variable->name, variable->value, 1);
		else
			spank_unsetenv(spank, variable->name);
	}
	mg_env_settle(env);
}

static void edit_job(spank_t spank, struct mg_env *env, const struct mg_env *sent)
{
	uint32_t task = 0;

	mg_job_edit(env, sent, &plugin.policy);
	mg_inherit_record(env, sent);
	spank_get_item(spank, S_TASK_GLOBAL_ID, &task);
	if (task == 0)
		announce_changes(env);
	if (plugin.policy.active)
		apply(spank, env);
}

/* In a heterogeneous job, the variable names the leader. */
static bool is_refused(const struct mg_env *sent, uint32_t job, uint32_t step)
{
	return mg_among(mg_env_get(sent, MG_STEP_REFUSED),
			mg_format(&plugin.pool, "%u.%u %ld.%u", job, step,
				  mg_number(mg_env_get(sent, "SLURM_JOB_ID")), step));
}

/* A broken node's own log is where its administrator looks. */
static _Noreturn void end_refused_task(const struct mg_env *sent)
{
	const char *line = mg_env_get(sent, MG_STEP_LOG);

	if (mg_equal(mg_env_get(sent, "SLURM_LOCALID"), "0") &&
	    mg_log_blames(&plugin.pool, line, mg_node_name(sent)))
		mg_syslog(&plugin.pool, LOG_ERR, mg_format(&plugin.pool, "event=node %s", line));
	_exit(1);
}

static void recall_refusal(const struct mg_env *env, uint32_t job)
{
	struct mg_child helper = { MG_WORDS(MG_BINDIR "/mpiguard", "record",
					    mg_format(&plugin.pool, "--job=%u", job)),
				   mg_env_pack(env), .kill_if_late = true };

	if (mg_child_run(&plugin.pool, &helper, mg_now() + RECALL_SECONDS))
		say(mg_buffer_text(&helper.output));
}

void remote_task(spank_t spank)
{
	char **entries = NULL;
	uint32_t job = 0;
	uint32_t step = 0;
	struct mg_env env;
	struct mg_env sent;

	if (spank_get_item(spank, S_JOB_ENV, &entries) != ESPANK_SUCCESS ||
	    spank_get_item(spank, S_JOB_ID, &job) != ESPANK_SUCCESS ||
	    spank_get_item(spank, S_JOB_STEPID, &step) != ESPANK_SUCCESS ||
	    step == SLURM_EXTERN_CONT)
		return;
	env = mg_env_from(&plugin.pool, (const char *const *)entries);
	if (is_gate)
		gate_task(spank, &env);
	sent = options_receive(&env);
	/* srun has said why. Every task of the step ends here, so none is left waiting. */
	if (is_refused(&sent, job, step))
		end_refused_task(&sent);
	if (mg_env_get(&sent, MG_STEP_PAUSE))
		sleep(PAUSE_SECONDS);
	apply(spank, &env);
	if (!plugin.policy.disabled)
		edit_job(spank, &env, &sent);
	if (step == SLURM_BATCH_SCRIPT && plugin.policy.active && plugin.policy.recover &&
	    mg_env_get(&env, "SLURM_RESTART_COUNT"))
		recall_refusal(&env, job);
}
