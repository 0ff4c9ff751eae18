// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The supervisor watches the step start. A look at its own host costs nothing. A look at the other
 * nodes is a step, so it takes a reason. Nothing is ended before two looks in a row have agreed.
 */
#include "supervisor.h"

#include "mpiguard/probe.h"
#include "mpiguard/running.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

/* If all tasks end within this time, srun exits and nothing is looked at. */
#define GRACE_SECONDS 1.0
/* A job that srun made for this step ends with it, and then takes no comment. */
#define COMMENT_SECONDS 0.5
/* A slow prolog can start a node's tasks long after srun has launched them. */
#define LISTEN_SECONDS (5 * MG_STARTUP_SECONDS)
/* A connection that is merely slow has been made by then. */
#define CONNECTION_SECONDS 2.5
#define FIRST_GLANCE_SECONDS 0.125
/* The longest pause between looks that cost nothing, or that are likely to find something. */
#define SHORT_PAUSE 2.5

/* One thing that is looked for. The pauses double, so that a step is seldom looked at for long. */
struct question {
	double due; /* INFINITY while there is no reason, and once it is answered */
	double pause;
	double end;
	enum mg_stuck last;
	bool warned;
};

struct watch {
	struct supervisor *supervisor;
	struct question gone, held, split;
	struct mg_death death;
	unsigned finished_nodes;
	double show_held; /* when a failure makes the held findings due, or INFINITY */
	bool shown_held;
	struct mg_findings confirmed; /* held findings that explain how a task ended */
	struct mg_findings errors;    /* by which the step is ended */
};

static struct question ask_after(bool wanted, double seconds)
{
	return (struct question){ wanted ? mg_now() + seconds : INFINITY, seconds,
				  mg_now() + MG_STARTUP_SECONDS };
}

static void ask_again(struct question *question, double longest_pause)
{
	question->pause = MIN(2 * question->pause, longest_pause);
	question->due =
		mg_now() + question->pause < question->end ? mg_now() + question->pause : INFINITY;
}

/* The weaker of this look's evidence and the last one's. */
static enum mg_stuck twice(struct question *question, enum mg_stuck evidence)
{
	enum mg_stuck both = MIN(question->last, evidence);

	question->last = evidence;
	return both;
}

static struct mg_request request_of(const struct watch *watch, struct mg_pool *pool)
{
	const struct mg_launch *launch = &watch->supervisor->pipeline.launch;
	struct mg_request request = mg_request_new(pool);

	request.job = mg_leading_job(&launch->step);
	request.step = mg_format(pool, "%u", launch->step.id);
	request.daemons = launch->daemons;
	return request;
}

static struct mg_look look_here(const struct watch *watch, struct mg_pool *pool, bool glance)
{
	const struct mg_launch *launch = &watch->supervisor->pipeline.launch;
	struct mg_request request = request_of(watch, pool);
	struct mg_facts here = { mg_node_name(&launch->env), .complete = true };
	struct mg_survey nodes = { 0 };

	request.glance = glance;
	mg_inspect_job(&here, &request, pool);
	MG_APPEND(pool, &nodes, here);
	return mg_look_at(pool, nodes, NULL);
}

/* It is incomplete if no step may be added. */
static struct mg_look look_everywhere(const struct watch *watch, const struct mg_look *here)
{
	struct mg_pipeline *pipeline = &watch->supervisor->pipeline;
	struct mg_survey nodes = mg_look_at_step(pipeline, request_of(watch, here->pool));

	if (mg_equal(pipeline->targets.nodes, here->nodes.items->node))
		return *here;
	if (nodes.count > 0 && pipeline->launch.ranks_here)
		MG_APPEND(here->pool, &nodes, *here->nodes.items);
	return mg_look_at(here->pool, nodes, NULL);
}

/* Prints and logs a warning now. An error is kept, since it ends the watch. */
static void tell(struct watch *watch, struct question *question, const struct mg_findings *found)
{
	if (mg_findings_have_error(found)) {
		mg_findings_extend(&watch->errors, found);
	} else if (found->count > 0 && !question->warned) {
		question->warned = true;
		/* Only the launches of MPI programs are logged, and this has turned out to be one.
		 */
		watch->supervisor->pipeline.survey.here.kind = MG_PROGRAM_MPI;
		mg_say_findings(watch->supervisor, found, NULL);
		mg_repeat_findings(watch->supervisor, found);
		mg_log_launch(&watch->supervisor->pipeline, found, NULL, NULL);
	}
}

static void show_held(struct watch *watch)
{
	const struct supervisor *supervisor = watch->supervisor;

	watch->show_held = INFINITY;
	watch->shown_held = true;
	mg_say(supervisor,
	       mg_line(supervisor->pool,
		       "the step failed at start-up; this was found before it, and may be why:"));
	mg_say_findings(supervisor, &supervisor->pipeline.decision.held, NULL);
	mg_repeat_findings(supervisor, &supervisor->pipeline.decision.held);
}

static void look_for_survivors(struct watch *watch, struct mg_pool *pool)
{
	const struct mg_pipeline *pipeline = &watch->supervisor->pipeline;
	bool is_mpi = mg_facts_surely_mpi(&pipeline->survey.here);
	struct mg_findings found = { .pool = watch->supervisor->pool };
	struct mg_look look = look_here(watch, pool, false);
	enum mg_stuck evidence, agreed;

	if (look.ranks + look.starting == 0 || mg_survivors_wait(&look))
		look = look_everywhere(watch, &look);
	evidence = look.complete ? mg_survivors_wait(&look)
		   : is_mpi	 ? MG_MAY_BE_STUCK
				 : MG_NOT_STUCK;
	agreed = twice(&watch->gone, evidence);
	mg_judge_death(&found, &pipeline->decision, &pipeline->launch, &watch->death, agreed);
	if (found.count > 0 && !watch->shown_held &&
	    mg_is_held_for(&pipeline->decision, &watch->death))
		show_held(watch);
	tell(watch, &watch->gone, &found);
	if (evidence == MG_STUCK || (evidence && watch->death.status && !watch->gone.warned))
		ask_again(&watch->gone, GRACE_SECONDS);
	else if (look.starting > 0 && (is_mpi || look.ranks > 0))
		ask_again(&watch->gone, SHORT_PAUSE);
	else
		ask_again(&watch->gone, INFINITY);
	/* After status 0, ranks that have all started MPI and do not wait are simply finishing. */
	if (agreed == MG_STUCK ||
	    (!watch->death.status && look.starting == 0 && evidence != MG_STUCK))
		watch->gone.due = INFINITY;
}

static void look_for_held(struct watch *watch, struct mg_pool *pool)
{
	const struct mg_pipeline *pipeline = &watch->supervisor->pipeline;
	struct mg_findings found = { .pool = watch->supervisor->pool };
	struct mg_look here = look_here(watch, pool, false);
	struct mg_look look = look_everywhere(watch, &here);
	struct mg_finding finding = { 0 };
	enum mg_stuck evidence = MG_NOT_STUCK;
	enum mg_stuck agreed;

	MG_EACH (held, &pipeline->decision.held) {
		const char *seen = NULL;
		enum mg_stuck own = look.complete
					    ? mg_confirm(held, &look, &pipeline->launch, &seen)
					    : MG_NOT_STUCK;

		if (own <= evidence)
			continue;
		evidence = own;
		finding = *held;
		finding.details = mg_split(found.pool, seen, "");
	}
	agreed = twice(&watch->held, evidence);
	finding.verdict = agreed == MG_STUCK && (pipeline->decision.watch & MG_WATCH_ENDS)
				  ? MG_REFUSE
				  : MG_WARN;
	if (agreed)
		mg_findings_add(&found, finding);
	tell(watch, &watch->held, &found);
	ask_again(&watch->held, (evidence && !watch->held.warned) || look.starting > 0
					? CONNECTION_SECONDS
					: INFINITY);
}

/* One task on this host shows a one-rank job. It takes another task to show that it is no farm. */
static void look_for_split(struct watch *watch, struct mg_pool *pool)
{
	const struct mg_pipeline *pipeline = &watch->supervisor->pipeline;
	enum mg_verdict verdict = pipeline->policy.check == MG_CHECK_STRICT ? MG_REFUSE : MG_WARN;
	struct mg_findings found = { .pool = watch->supervisor->pool };
	struct mg_look look = look_here(watch, pool, true);
	enum mg_split split = mg_judge_split(&found, &look, verdict);
	bool alone = split == MG_SPLIT_POSSIBLE && look.starting == 0 &&
		     pipeline->policy.check != MG_CHECK_LOCAL;

	if (alone) {
		watch->split.pause = MAX(watch->split.pause, GRACE_SECONDS);
		look = look_everywhere(watch, &look);
		split = mg_judge_split(&found, &look, verdict);
	}
	tell(watch, &watch->split, &found);
	if (watch->split.warned)
		mg_comment_on_job(pipeline, &found);
	ask_again(&watch->split, alone ? INFINITY : SHORT_PAUSE);
	if (split >= MG_SPLIT_NONE)
		watch->split.due = INFINITY;
}

/* The first failure is the one to name. It also replaces an earlier exit with 0. */
static void read_reports(struct watch *watch)
{
	const struct mg_launch *launch = &watch->supervisor->pipeline.launch;
	const struct mg_decision *decision = &watch->supervisor->pipeline.decision;
	double end = mg_now() + GRACE_SECONDS;
	struct mg_death death;

	while (mg_now() < end && mg_read_task_report(watch->supervisor, &death)) {
		if (death.node && !watch->shown_held && mg_death_shows_held(decision, &death))
			watch->show_held = MIN(watch->show_held, mg_now() + GRACE_SECONDS);
		if (death.node && watch->confirmed.count == 0)
			mg_confirm_by_death(&watch->confirmed, decision, &death);
		if (death.node && mg_death_matters(decision, &death) &&
		    (!watch->death.node || (death.status && !watch->death.status))) {
			watch->death = death;
			watch->gone = ask_after(true, GRACE_SECONDS);
		}
		watch->finished_nodes += death.is_last;
	}
	/* A busy node is slow to close a step, but no task is left that could be waiting. */
	if (watch->finished_nodes >= launch->step.nodes && !launch->srun.heterogeneous)
		watch->gone.due = INFINITY;
}

void mg_end_step(const struct supervisor *supervisor, double seconds, bool task_failed)
{
	mg_command(MG_DO_END,
		   mg_format(supervisor->pool, "%s %.1f%s", supervisor->pipeline.launch.step.job,
			     seconds, task_failed ? MG_TASK_FAILED : ""));
	(void)fflush(stdout);
}

/* The plugin keeps the time, so neither the controller nor notify= can delay the step's end. */
static void end_and_record(const struct watch *watch)
{
	struct supervisor *supervisor = watch->supervisor;
	const struct mg_pipeline *pipeline = &supervisor->pipeline;
	struct mg_findings all = { .pool = supervisor->pool };

	mg_say_findings(supervisor, &watch->errors,
			pipeline->launch.launcher
				? "ending the step; MPIGUARD_CHECK=warn leaves it running"
				: "ending the step; --mpi-check=warn leaves it running");
	mg_repeat_findings(supervisor, &watch->errors);
	if (watch->shown_held && watch->errors.items->kind == MG_RANK_DIED)
		mg_findings_extend(&all, &pipeline->decision.held);
	mg_findings_extend(&all, &watch->errors);
	mg_command_busy(MG_RECORD_SECONDS);
	mg_end_step(supervisor, COMMENT_SECONDS, watch->death.status);
	mg_log_launch(pipeline, &all, NULL, "ended");
	mg_comment_on_job(pipeline, &all);
	mg_end_step(supervisor, 0, watch->death.status);
	mg_notify_site(pipeline, &all);
	supervisor->stopped = true;
	mg_findings_extend(&supervisor->causes, watch->errors.items->kind == MG_RANK_DIED
							? &watch->confirmed
							: &watch->errors);
}

/* For a step that has ended by itself. While it runs, its other tasks may be doing useful work. */
static void record_failure(const struct watch *watch)
{
	struct supervisor *supervisor = watch->supervisor;

	supervisor->stopped = true;
	supervisor->causes = watch->confirmed;
	if (watch->confirmed.count == 0 || !supervisor->pipeline.policy.active)
		return;
	mg_command_busy(MG_RECORD_SECONDS);
	mg_log_launch(&supervisor->pipeline, &watch->confirmed, NULL, "failed");
	mg_comment_on_job(&supervisor->pipeline, &watch->confirmed);
	mg_notify_site(&supervisor->pipeline, &watch->confirmed);
}

static double next_due(const struct watch *watch)
{
	return MIN(MIN(watch->gone.due, watch->held.due), MIN(watch->split.due, watch->show_held));
}

/* A look at a large node takes much memory, so it is given back unless a finding holds some. */
static void take_turn(struct watch *watch)
{
	struct mg_pool scratch = { 0 };

	if (mg_now() >= watch->show_held)
		show_held(watch);
	else if (mg_now() >= watch->gone.due)
		look_for_survivors(watch, &scratch);
	else if (mg_now() >= watch->held.due)
		look_for_held(watch, &scratch);
	else if (mg_now() >= watch->split.due)
		look_for_split(watch, &scratch);
	if (watch->errors.count > 0)
		end_and_record(watch);
	mg_pool_clear(&scratch);
}

static struct watch start_watch(struct supervisor *supervisor)
{
	const struct mg_pipeline *pipeline = &supervisor->pipeline;
	struct mg_list nodes =
		mg_hostlist_expand(supervisor->pool, pipeline->launch.step.job_nodes);
	bool tasks_here = mg_list_has(&nodes, mg_node_name(&pipeline->launch.env)) ||
			  mg_env_get(&pipeline->launch.env, "SLURMD_NODENAME");
	bool confirmable = false;

	MG_EACH (held, &pipeline->decision.held)
		confirmable |= mg_can_be_confirmed(held);
	return (struct watch){ supervisor,
			       ask_after(false, 0),
			       ask_after(confirmable && (pipeline->decision.watch & MG_WATCH_HELD),
					 CONNECTION_SECONDS),
			       ask_after(tasks_here && (pipeline->decision.watch & MG_WATCH_SPLIT),
					 FIRST_GLANCE_SECONDS),
			       .show_held = INFINITY,
			       .confirmed.pool = supervisor->pool,
			       .errors.pool = supervisor->pool };
}

bool mg_watch(struct supervisor *supervisor)
{
	struct watch watch = start_watch(supervisor);
	double listen_until = mg_now() + (supervisor->listener >= 0 ? LISTEN_SECONDS : 0);
	bool exiting = false;

	while (!exiting && watch.errors.count == 0 &&
	       (next_due(&watch) < INFINITY || mg_now() < listen_until)) {
		exiting = mg_srun_is_exiting(supervisor->listener, next_due(&watch) < INFINITY
									   ? next_due(&watch)
									   : listen_until);
		read_reports(&watch);
		if (!exiting)
			take_turn(&watch);
	}
	if (watch.show_held < INFINITY)
		show_held(&watch);
	close(supervisor->listener);
	if (exiting && watch.shown_held && watch.errors.count == 0)
		record_failure(&watch);
	return watch.errors.count > 0 ||
	       (watch.shown_held &&
		mg_findings_have(&supervisor->pipeline.decision.held, MG_DAEMON_MISSING));
}
