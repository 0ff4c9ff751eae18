// SPDX-License-Identifier: GPL-2.0-or-later
#include "supervisor.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* For the tasks of a refused step to end by themselves. */
#define REFUSAL_SECONDS 3.0

/* The plugin passes on Ctrl-C and the like as SIGINT, and has then refused the step itself. */
static volatile sig_atomic_t interrupted;

static void note_interrupt(int number)
{
	interrupted = number;
}

static void take_signals(void)
{
	sigset_t ignored;

	sigaction(SIGINT,
		  &(struct sigaction){ .sa_handler = note_interrupt, .sa_flags = SA_RESTART },
		  NULL);
	/* The first two warn a job of its end. mg_become() unblocks them for children. */
	sigemptyset(&ignored);
	sigaddset(&ignored, SIGUSR1);
	sigaddset(&ignored, SIGUSR2);
	sigaddset(&ignored, SIGPIPE);
	sigprocmask(SIG_SETMASK, &ignored, NULL);
}

static unsigned number_in(const struct event *event, const char *name)
{
	return (unsigned)strtoul(mg_or(mg_env_get(&event->values, name), "0"), NULL, 10);
}

static const char *ask_for_nodes(const struct mg_pipeline *pipeline, const struct mg_step *step)
{
	return mg_ask_plugin(pipeline->launch.env.pool, MG_DO_ASK_NODES, step->job);
}

static bool ask_for_other_plugins(struct mg_pool *pool)
{
	return mg_ask_plugin(pool, MG_DO_ASK_PLUGINS, NULL);
}

static struct mg_context context_of(const struct event *start, const char *helper)
{
	const struct mg_env *values = &start->values;

	return (struct mg_context){
		.helper = helper,
		.srun = mg_read_link(values->pool, mg_format(values->pool, "/proc/%u/exe",
							     number_in(start, "srun"))),
		.plugin_dir = mg_env_get(values, "plugin_dir"),
		.library_path = mg_or(mg_env_get(&start->env, "LD_LIBRARY_PATH"), ""),
		.default_type = mg_env_get(values, "default_type"),
		.cache = mg_format(values->pool, "/tmp/mpiguard-%lu", (unsigned long)geteuid()),
		.cancelled = &interrupted,
		.argv = mg_items(start->words),
		.site = { .known = mg_env_get(values, "slurm_conf"),
			  .has_external_launcher = number_in(start, "has_external_launcher"),
			  .task_prolog = mg_env_first(values, "task_prolog"),
			  .private_tmp = number_in(start, "private_tmp"),
			  .most_steps = number_in(start, "most_steps"),
			  .first_port = number_in(start, "first_port"),
			  .last_port = number_in(start, "last_port"),
			  .spool = mg_env_get(values, "spool"),
			  .tmp_fs = mg_env_get(values, "tmp_fs"),
			  .slurm_conf = mg_env_first(values, "slurm_conf"),
			  .slingshot = number_in(start, "slingshot") },
		.busy = mg_command_busy,
		.other_plugins = ask_for_other_plugins,
		.step_nodes = ask_for_nodes,
	};
}

/* NULL if there is none, or the controller does not answer. */
static const char *default_partition(const struct supervisor *supervisor, const struct mg_env *env)
{
	struct mg_child scontrol =
		mg_slurm_run(env, supervisor->pipeline.context.srun,
			     MG_WORDS("scontrol", "--all", "--oneliner", "show", "partition"),
			     mg_now() + mg_settings_policy(&supervisor->settings).timeout);

	MG_EACH_TEXT (line, mg_split(env->pool, scontrol.output.data, "\n"))
		if (mg_equal(mg_slurm_field(env->pool, line, "Default"), "YES"))
			return mg_slurm_field(env->pool, line, "PartitionName");
	return NULL;
}

/* For partitions=. A step stays in its job's partitions, and a new job may name its own. */
static const char *partitions_of(const struct supervisor *supervisor, const struct mg_env *env)
{
	struct mg_settings unused = mg_settings_of_site(env->pool, NULL, 0);
	struct mg_srun srun = mg_read_srun(supervisor->pipeline.context.argv, env, &unused).srun;
	const char *job = mg_env_get(env, "SLURM_JOB_ID");
	const char *usual = mg_env_first(env, "SLURM_PARTITION");
	struct mg_list names = mg_group_values(env, "SLURM_JOB_PARTITION", job);

	if (srun.other_job)
		return NULL;
	if (job && names.count == 0)
		mg_list_split(&names, mg_env_get(env, "SLURM_JOB_PARTITION"), "");
	if (names.count == 0)
		names = srun.partitions;
	for (size_t i = 0; i < names.count; i++) {
		if (!*names.items[i] && !usual)
			usual = mg_or(default_partition(supervisor, env), "?");
		names.items[i] = mg_or(names.items[i], usual);
	}
	return mg_join(&names, ",");
}

/* After salloc -M this names the job's cluster. srun removes it from its environment at once. */
static void recover_cluster(struct supervisor *supervisor)
{
	struct mg_list original =
		mg_read_strings(supervisor->pool, mg_format(supervisor->pool, "/proc/%ld/environ",
							    (long)supervisor->srun));

	MG_EACH_TEXT (entry, original)
		if (mg_starts(entry, "SLURM_WORKING_CLUSTER="))
			mg_env_put(&supervisor->pipeline.launch.env, entry);
}

/* A launch has one line in the log, though it is judged twice. */
static void record(struct supervisor *supervisor, const struct mg_findings *findings, bool refusal)
{
	const char *line;

	if (supervisor->logged)
		return;
	supervisor->logged = true;
	if (refusal)
		mg_command_busy(MG_RECORD_SECONDS);
	line = mg_log_launch(&supervisor->pipeline, findings, supervisor->changes, NULL);
	if (!line || !refusal)
		return;
	mg_command(MG_DO_SET, mg_format(supervisor->pool, MG_STEP_LOG "=%s", line));
	recover_cluster(supervisor);
	mg_notify_site(&supervisor->pipeline, findings);
	mg_comment_on_job(&supervisor->pipeline, findings);
	supervisor->stopped = true;
	mg_findings_extend(&supervisor->causes, findings);
}

/* What srun does before it reads its options, and just after. */
static void send_plan(struct supervisor *supervisor, const struct mg_env *env)
{
	const struct mg_pipeline *pipeline = &supervisor->pipeline;
	const struct mg_decision *decision = &pipeline->decision;
	const struct mg_launch *launch = &pipeline->launch;

	supervisor->changes = mg_changes_of(pipeline);
	supervisor->marks_reach_all =
		!launch->srun.heterogeneous ||
		mg_starts(mg_env_get(&decision->edits, "SRUN_EXPORT_ENV"), MG_LATE_EXPORTS);
	if (launch->launcher)
		mg_command(MG_DO_ROLE, "daemon");
	if (mg_stderr_is_hidden(supervisor))
		mg_say(supervisor,
		       mg_settings_complaints(&supervisor->settings, env, false, false));
	mg_say(supervisor, mg_explain_changes(&decision->edits, &pipeline->policy));
	if (pipeline->policy.active) {
		mg_command_edits(MG_DO_SET, &decision->edits, "*");
		mg_command_edits(MG_DO_SET_LATER, &decision->task_edits, "*");
	} else {
		mg_command_edits(MG_DO_SET_LATER, &decision->task_edits, MG_STEP_MESSAGES);
	}
	if (decision->refuse &&
	    (launch->srun.heterogeneous || mg_findings_have(&decision->findings, MG_STEP_BLOCKED)))
		mg_command(MG_DO_LEAVE, NULL);
	if (!supervisor->marks_reach_all)
		mg_watch_listen(supervisor, MG_DO_SET_LATER);
}

/* A look at the program that cannot change srun's options is taken while srun makes the step. */
static void plan(struct supervisor *supervisor, const struct mg_env *env)
{
	struct mg_pipeline *pipeline = &supervisor->pipeline;
	bool look_later;

	mg_srun_read(pipeline, &supervisor->settings, env);
	look_later = !mg_srun_must_look_first(pipeline);
	if (!look_later)
		mg_srun_look(pipeline);
	send_plan(supervisor, env);
	if (look_later) {
		mg_command(MG_DO_DONE, NULL);
		(void)fflush(stdout);
		mg_srun_look(pipeline);
		mg_command_edits(MG_DO_SET, &pipeline->decision.task_edits, MG_STEP_MESSAGES);
	}
	mg_say_findings(supervisor, &pipeline->decision.findings, NULL);
	if (mg_findings_have_error(&pipeline->decision.findings))
		record(supervisor, &pipeline->decision.findings, pipeline->decision.refuse);
	if (!look_later)
		mg_command(MG_DO_DONE, NULL);
}

static struct mg_step step_of(const struct supervisor *supervisor, const struct event *made)
{
	const struct mg_env *env = &made->env;
	long nodes = mg_number(mg_env_get(env, "SLURM_JOB_NUM_NODES"));
	long tasks = mg_number(mg_env_get(env, "SLURM_NTASKS"));
	struct mg_step step = { .job = mg_env_get(&made->values, "job"),
				/* srun has just set this, also under --jobid. */
				.job_nodes = mg_or(mg_env_get(env, "SLURM_NODELIST"), ""),
				.type = mg_env_first(env, "SLURM_MPI_TYPE"),
				.memlock = mg_or(mg_env_get(env, "SLURM_RLIMIT_MEMLOCK"), "none"),
				.id = number_in(made, "step"),
				.nodes = number_in(made, "nodes"),
				.tasks = number_in(made, "tasks"),
				.command = mg_items(made->words) };

	step.components = mg_group_values(env, "SLURM_JOB_ID", step.job);
	/* Slurm describes only one of the components, and has the totals in variables. */
	if (supervisor->pipeline.launch.srun.heterogeneous) {
		/* Only a kill of its leader reaches all of a heterogeneous job. */
		step.job = mg_or(mg_env_get(env, "SLURM_JOB_ID"), step.job);
		step.nodes = nodes > 0 ? (unsigned)nodes : step.nodes;
		step.tasks = tasks > step.nodes ? (unsigned)tasks : step.nodes;
	}
	return step;
}

static void refuse(const struct supervisor *supervisor)
{
	const struct mg_findings *findings = &supervisor->pipeline.decision.findings;

	mg_command(MG_DO_REFUSE, supervisor->pipeline.launch.step.job);
	/* slurmstepd would die there, and in a step of 7 nodes or more hold up the rest. */
	if (supervisor->marks_reach_all && (mg_findings_have(findings, MG_PMIX_MISSING) ||
					    mg_findings_have(findings, MG_SLURMD_STALE) ||
					    mg_findings_have(findings, MG_NO_SPACE)))
		mg_command(MG_DO_DROP_TYPE, NULL);
}

/*
 * The launch goes on, also if a flag that only Slurm understood has lifted an earlier refusal. A
 * job that asked for requeueing is told that a warning about some of its nodes is not enough.
 */
static void decline_requeue(struct supervisor *supervisor)
{
	bool some_nodes = false;

	supervisor->stopped = false;
	supervisor->causes.count = 0;
	MG_EACH (finding, &supervisor->pipeline.decision.findings)
		some_nodes |= finding->some_nodes;
	if (some_nodes)
		mg_say(supervisor,
		       mg_requeue_job(&supervisor->pipeline, &supervisor->causes, NULL));
}

static void report(struct supervisor *supervisor)
{
	const struct mg_pipeline *pipeline = &supervisor->pipeline;
	const struct mg_decision *decision = &pipeline->decision;
	const char *ending = !supervisor->marks_reach_all
				     ? "ending the step; --mpi-check=warn launches anyway"
			     : pipeline->launch.launcher
				     ? "no rank was started; MPIGUARD_CHECK=warn launches anyway"
				     : "no rank was started; --mpi-check=warn launches anyway";

	if (pipeline->policy.explain)
		mg_say(supervisor, mg_explain_decision(decision, &pipeline->survey.here,
						       pipeline->targets.nodes));
	mg_say_findings(supervisor, &decision->findings, decision->refuse ? ending : NULL);
	mg_repeat_findings(supervisor, &decision->findings);
	if (!decision->refuse)
		decline_requeue(supervisor);
	if (decision->avoid)
		supervisor->changes =
			mg_format(supervisor->pool, "%s%sinterfaces",
				  mg_or(supervisor->changes, ""), supervisor->changes ? "," : "");
	record(supervisor, &decision->findings, decision->refuse);
}

/* What the tasks learn from the gate. Only now is the number of nodes known, for the fence. */
static void edit_step(struct supervisor *supervisor, struct mg_env *env)
{
	const struct mg_pipeline *pipeline = &supervisor->pipeline;

	mg_edit_fence(env, &pipeline->launch, &pipeline->survey.here);
	mg_say(supervisor, mg_explain_changes(env, &pipeline->policy));
	if (mg_holds_whole_job(&pipeline->launch))
		mg_env_set(env, MG_HOLDS_JOB, pipeline->launch.step.job, NULL);
	mg_env_set(env, MG_STEP_AVOID, pipeline->decision.avoid, NULL);
	/* A message that came during the gate may be a cancellation. */
	if (pipeline->targets.nodes && mg_ask_plugin(supervisor->pool, MG_DO_ASK_UNREAD, NULL))
		mg_env_set(env, MG_STEP_PAUSE, "1", NULL);
	mg_command_edits(MG_DO_SET, env, pipeline->policy.active ? "*" : MG_STEP_MESSAGES);
	mg_watch_listen(supervisor, MG_DO_SET);
}

/* Tells whether the step is refused. */
static bool judge_step(struct supervisor *supervisor, struct event *made)
{
	struct mg_pipeline *pipeline = &supervisor->pipeline;
	struct mg_step step = step_of(supervisor, made);
	struct mg_env flags = mg_env_copy(&made->env);
	bool cancelled;

	/* Slurm has read the flags by now, and may have understood more of them. */
	mg_settings_receive(&supervisor->settings, &flags);
	pipeline->policy = mg_settings_policy(&supervisor->settings);
	recover_cluster(supervisor);
	mg_srun_gate(pipeline, &step);
	cancelled = pipeline->decision.cancelled && pipeline->policy.active;
	if (interrupted || supervisor->pool->failed)
		return interrupted;
	if (cancelled || pipeline->decision.refuse)
		refuse(supervisor);
	if (cancelled)
		mg_say(supervisor, MG_INTERRUPTED);
	else
		report(supervisor);
	if (!cancelled && !pipeline->decision.refuse)
		edit_step(supervisor, &made->env);
	return cancelled || pipeline->decision.refuse;
}

static void supervise_step(struct supervisor *supervisor, struct event *made)
{
	const struct mg_pipeline *pipeline = &supervisor->pipeline;
	bool refused = judge_step(supervisor, made);

	mg_command(MG_DO_DONE, NULL);
	/* A cli_filter may have changed --export unseen, so some tasks may start in any case. */
	if (refused && pipeline->launch.srun.heterogeneous)
		mg_end_step(supervisor, supervisor->marks_reach_all ? REFUSAL_SECONDS : 0, true);
	if (refused || mg_watch(supervisor))
		mg_dismiss_parent(supervisor);
}

/* MPICH's mpiexec would wait for ever for an srun that has given up before it had a step. */
static void explain_missing_step(struct supervisor *supervisor)
{
	const struct mg_pipeline *pipeline = &supervisor->pipeline;
	struct mg_findings findings = { .pool = supervisor->pool };

	if (!pipeline->policy.active || !pipeline->parent_is_launcher ||
	    !pipeline->launch.launcher->outlives_daemons)
		return;
	mg_judge_unmade_step(&findings, &pipeline->launch);
	mg_say_findings(supervisor, &findings, NULL);
	mg_dismiss_parent(supervisor);
	record(supervisor, &findings, true);
}

/* A requeue revokes the step's credential, and srun would complain of that as it launches. */
static void let_srun_finish(void)
{
	mg_srun_is_exiting(-1, mg_now() + REFUSAL_SECONDS);
}

void mg_supervise(struct mg_pool *pool, const char *helper)
{
	struct supervisor supervisor = { pool, .causes.pool = pool, .listener = -1 };
	struct event event;

	take_signals();
	mg_command(MG_DO_RELEASE, MG_VERSION);
	event = mg_next_event(pool);
	if (!event.arrived)
		return;
	if (mg_srun_is_gate(mg_items(event.words), &event.env)) {
		mg_command(MG_DO_ROLE, "gate");
		mg_command(MG_DO_DONE, NULL);
		return;
	}
	supervisor.srun = (pid_t)number_in(&event, "srun");
	supervisor.parent = (pid_t)number_in(&event, "parent");
	supervisor.colour = number_in(&event, "colour");
	supervisor.settings =
		mg_settings_of_site(pool, event.arguments.items, event.arguments.count);
	supervisor.pipeline.context = context_of(&event, helper);
	mg_read_parent(&supervisor);
	if (*supervisor.settings.value[MG_PARTITIONS]) {
		const char *partitions = partitions_of(&supervisor, &event.env);

		mg_settings_place(&supervisor.settings, partitions);
		mg_command(MG_DO_PLACE, partitions);
		(void)fflush(stdout);
	}
	plan(&supervisor, &event.env);
	event = mg_next_event(pool);
	if (event.words.count > 0)
		supervise_step(&supervisor, &event);
	else
		explain_missing_step(&supervisor);
	if (supervisor.stopped && supervisor.pipeline.policy.recover) {
		mg_command_busy(MG_RECORD_SECONDS);
		mg_say(&supervisor,
		       mg_requeue_job(&supervisor.pipeline, &supervisor.causes, let_srun_finish));
	}
}
