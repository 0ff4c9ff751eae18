// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/pipeline.h"

#include <limits.h>
#include <time.h>
#include <unistd.h>

#define JOB_SECONDS INT32_MAX
/* Gates take at most one in so many of the steps that MaxStepCount allows. */
#define STEPS_PER_GATE 100
#define MOST_HELD 16

/* Only a message needs the launcher's version, and only the launcher knows it. */
static void decide(struct mg_pipeline *pipeline)
{
	struct mg_launch *launch = &pipeline->launch;

	pipeline->decision = mg_decide(launch, &pipeline->survey, &pipeline->policy);
	if (!pipeline->parent_is_launcher ||
	    !mg_findings_have(&pipeline->decision.findings, MG_LAUNCHER_MISMATCH))
		return;
	launch->launcher_version = mg_env_first(&launch->env, launch->launcher->version_variable);
	if (!launch->launcher_version)
		mg_launcher_of_banner(launch->env.pool,
				      mg_child_ask(MG_WORDS(pipeline->context.parent, "--version"),
						   &launch->env, pipeline->deadline),
				      &launch->launcher_version);
	pipeline->decision = mg_decide(launch, &pipeline->survey, &pipeline->policy);
}

/* This host's facts stand for a node that is this host. */
static struct mg_facts here_as(const struct mg_pipeline *pipeline, const char *name)
{
	struct mg_facts facts = pipeline->survey.here;

	facts.node = name;
	facts.has_plugin = true;
	facts.failure = MG_NO_FAILURE;
	/* A login node only lends its view of the program. */
	if (pipeline->launch.origin == MG_SRUN_TASKS && !mg_equal(pipeline->targets.nodes, name))
		facts.of_node = (struct mg_node_facts){ 0 };
	if (!mg_starts(pipeline->launch.type, "pmix"))
		facts.pmix = MG_UNCHECKED;
	return facts;
}

static void add_here(struct mg_pipeline *pipeline)
{
	struct mg_facts here = here_as(pipeline, pipeline->survey.here.node);

	if (!pipeline->decision.hidden || pipeline->decision.hidden == MG_SKIP_COPIED_PROGRAM)
		MG_APPEND(pipeline->launch.env.pool, &pipeline->survey, here);
}

void mg_judge_answers(struct mg_pipeline *pipeline, struct mg_survey answers)
{
	MG_EACH (node, &answers)
		if (!node->complete && !node->failure)
			*node = here_as(pipeline, node->node);
	mg_announce_wait(pipeline, mg_now() + pipeline->policy.timeout);
	answers.here = pipeline->survey.here;
	pipeline->survey = answers;
	/* This host's copy of a program stands for the nodes'. */
	if (pipeline->launch.origin == MG_SRUN_DAEMONS ? pipeline->launch.ranks_here
						       : pipeline->launch.srun.bcast)
		add_here(pipeline);
	decide(pipeline);
}

/* The step's nodes are left out: only the controller knows them. */
static uint64_t step_key(const struct mg_pipeline *pipeline)
{
	const struct mg_launch *launch = &pipeline->launch;
	struct mg_pool *pool = launch->env.pool;
	struct mg_request request = mg_request_of(pipeline);
	uint64_t key = mg_request_key(pipeline, &request) ^
		       mg_sources_stamp(&launch->env, &pipeline->survey.here);

	key = mg_hash(mg_hash(key, mg_join(&request.words, "\n")), pipeline->context.parent);
	key = mg_hash(key, mg_record_write(pool, mg_facts_fields, &pipeline->survey.here, 0));
	return mg_hash(key, mg_format(pool, "%s %s %s %u %d %d %d %d %d %d %d", launch->step.job,
				      mg_or(launch->step.job_nodes, ""), launch->srun.node_options,
				      launch->step.nodes, launch->multi_rank,
				      launch->ranks_share_node, launch->maybe_idle,
				      launch->foreign_option || launch->unsure, launch->type_source,
				      pipeline->policy.pmi, pipeline->policy.check));
}

/* Counts one more step of a kind against the job, unless it has had all that it may. */
static bool take_step(const struct mg_pipeline *pipeline, const char *kind, long most)
{
	struct mg_pool *pool = pipeline->launch.env.pool;
	const char *cache = pipeline->context.cache;
	uint64_t key = mg_hash(mg_hash(0, kind), mg_leading_job(&pipeline->launch.step));
	long taken =
		mg_number(mg_or(mg_cache_find(pool, cache, &key, 1, time(NULL), JOB_SECONDS), "0"));

	if (taken >= most || taken >= pipeline->launch.site.most_steps / STEPS_PER_GATE)
		return false;
	/*
	 * The count is dated one second ahead, so that it is evicted last. Without the file, the
	 * step's number is the only count that there is.
	 */
	return mg_cache_store(cache, key, mg_format(pool, "%ld", taken + 1), time(NULL) + 1) ||
	       pipeline->launch.step.id < 2 * MG_GATES_PER_JOB;
}

/* The controller is asked for the step's nodes only if they are not simply the job's. */
static void find_nodes(struct mg_pipeline *pipeline)
{
	const struct mg_step *step = &pipeline->launch.step;
	struct mg_pool *pool = pipeline->launch.env.pool;
	/* Slurm's count is then of one component, and the controller gives the nodes of all. */
	bool several = pipeline->launch.srun.heterogeneous;
	const char *range = step->job_nodes;

	if (pipeline->targets.nodes)
		return;
	pipeline->targets.job = mg_leading_job(step);
	if (step->components.count > 0) {
		mg_target_components(pipeline);
		return;
	}
	if (several || mg_hostlist_expand(pool, range).count != step->nodes)
		range = pipeline->context.step_nodes(pipeline, step);
	if (several || mg_hostlist_expand(pool, range).count == step->nodes)
		pipeline->targets.nodes = range;
}

/* Under this key the cache has the job's nodes whose PMIx needs no further look. */
static uint64_t pmix_key(const struct mg_launch *launch)
{
	return mg_hash(mg_hash(1, mg_leading_job(&launch->step)), launch->type);
}

static struct mg_list known_nodes(const struct mg_pipeline *pipeline)
{
	struct mg_pool *pool = pipeline->launch.env.pool;
	uint64_t key = pmix_key(&pipeline->launch);

	return mg_hostlist_expand(pool, mg_or(mg_cache_find(pool, pipeline->context.cache, &key, 1,
							    time(NULL), JOB_SECONDS),
					      ""));
}

static bool are_known(const struct mg_list *known, const char *range)
{
	struct mg_list all = mg_hostlist_expand(known->pool, mg_or(range, ""));

	mg_list_extend(&all, mg_items(*known));
	return mg_is_set(range) &&
	       mg_equal(mg_hostlist_fold(all.pool, &all), mg_hostlist_fold(all.pool, known));
}

/* The controller is asked for the step's nodes only while some of the job's are not known. */
static bool has_new_pmix_node(struct mg_pipeline *pipeline)
{
	const struct mg_launch *launch = &pipeline->launch;
	struct mg_list known = known_nodes(pipeline);

	if (launch->step.components.count == 0 && are_known(&known, launch->step.job_nodes))
		return false;
	find_nodes(pipeline);
	return !are_known(&known, pipeline->targets.nodes);
}

/* A node that did not answer has been warned of. A broken one is asked again each time. */
static void remember_pmix(const struct mg_pipeline *pipeline)
{
	const struct mg_survey *survey = &pipeline->survey;
	struct mg_list known = known_nodes(pipeline);

	for (size_t i = 0; i < survey->count && !pipeline->decision.skip; i++)
		if (survey->items[i].pmix != MG_BAD && !survey->items[i].slurmd_stale &&
		    !survey->items[i].slurm_dir_full)
			mg_list_add(&known, survey->items[i].node);
	mg_cache_store(pipeline->context.cache, pmix_key(&pipeline->launch),
		       mg_hostlist_fold(known.pool, &known), time(NULL) + 1);
}

static void ask_nodes(struct mg_pipeline *pipeline, bool for_new_node)
{
	struct mg_launch *launch = &pipeline->launch;
	bool own_host;

	find_nodes(pipeline);
	own_host = mg_equal(pipeline->targets.nodes, mg_node_name(&launch->env));
	mg_announce_wait(pipeline, pipeline->deadline);
	if (!pipeline->targets.nodes) {
		pipeline->survey.here.failure = MG_FAILED_ERROR;
		pipeline->survey.here.failure_text = "the controller did not give the step's nodes";
		decide(pipeline);
	} else if (own_host && launch->origin == MG_SRUN_TASKS) {
		mg_judge_here(pipeline, MG_NOT_SKIPPED);
	} else if (own_host) {
		struct mg_facts own =
			mg_ask_here(pipeline, mg_request_of(pipeline), pipeline->deadline);
		struct mg_survey answer = { 0 };

		own.has_plugin = true;
		MG_APPEND(launch->env.pool, &answer, own);
		mg_judge_answers(pipeline, answer);
	} else if (take_step(pipeline, "gate", for_new_node ? LONG_MAX : MG_GATES_PER_JOB)) {
		launch->may_change |= launch->site.task_prolog ||
				      (pipeline->context.other_plugins &&
				       pipeline->context.other_plugins(launch->env.pool));
		mg_judge_answers(pipeline, mg_ask_ring(pipeline));
	} else {
		mg_judge_here(pipeline, MG_SKIP_GATE_LIMIT);
	}
}

/* A repeat of the launch holds the same findings. */
static const char *cache_entry(const struct mg_decision *decision)
{
	struct mg_buffer text = { .pool = decision->held.pool };

	mg_append(&text, "%s %s\n", decision->remember == MG_SKIP_PASSED ? "passed" : "warned",
		  mg_or(decision->avoid, ""));
	for (size_t i = 0; i < decision->held.count; i++)
		mg_append(
			&text, "%s",
			mg_record_write(text.pool, mg_finding_fields, &decision->held.items[i], i));
	return mg_buffer_text(&text);
}

static void use_cache_entry(struct mg_pipeline *pipeline, const char *text)
{
	struct mg_decision *decision = &pipeline->decision;
	struct mg_finding held[MOST_HELD] = { 0 };

	mg_records_read(decision->held.pool, mg_finding_fields, text, held, sizeof(*held),
			MOST_HELD);
	/* A record has only the severity, which is the same for a refusal. */
	for (size_t i = 0; i < MOST_HELD && held[i].text; i++) {
		held[i].verdict = MG_HOLD;
		mg_findings_add(&decision->held, held[i]);
	}
	decision->avoid =
		mg_or(mg_before(decision->held.pool, mg_or(mg_after(text, " "), ""), "\n"), NULL);
	decision->skip = mg_starts(text, "passed") ? MG_SKIP_PASSED : MG_SKIP_WARNED;
	decision->watch =
		mg_watch_of(&pipeline->launch, &pipeline->survey.here, &pipeline->policy, decision);
}

void mg_judge_here(struct mg_pipeline *pipeline, enum mg_skip why)
{
	add_here(pipeline);
	decide(pipeline);
	pipeline->decision.skip = why;
}

/* Decides without a gate, if earlier gates of the job have told enough. Tells whether they have. */
static bool use_earlier_gates(struct mg_pipeline *pipeline, uint64_t key, bool uses_pmix)
{
	struct mg_decision *decision = &pipeline->decision;
	const char *before = mg_cache_find(pipeline->launch.env.pool, pipeline->context.cache, &key,
					   1, time(NULL), MG_CACHE_SECONDS);

	if (before)
		use_cache_entry(pipeline, before);
	else if (uses_pmix && decision->hidden && decision->hidden != MG_SKIP_COPIED_PROGRAM)
		decision->skip = MG_SKIP_PMIX_KNOWN;
	return decision->skip;
}

static void remember(const struct mg_pipeline *pipeline, uint64_t key, bool uses_pmix)
{
	if (*pipeline->context.cancelled || pipeline->decision.cancelled)
		return;
	if (pipeline->decision.remember && !pipeline->decision.skip)
		mg_cache_store(pipeline->context.cache, key, cache_entry(&pipeline->decision),
			       time(NULL));
	if (uses_pmix)
		remember_pmix(pipeline);
}

/* Identical steps that start together share one gate: the first runs it, and the others wait. */
void mg_gate_step(struct mg_pipeline *pipeline)
{
	bool uses_pmix = pipeline->launch.origin == MG_SRUN_TASKS &&
			 mg_starts(pipeline->launch.type, "pmix");
	bool has_new_node;
	uint64_t key;
	int turn;

	/* Without Slurm's internals, nothing keeps the site's TaskEpilog out of the gate's step. */
	if (pipeline->policy.check == MG_CHECK_LOCAL || !pipeline->launch.site.known) {
		mg_judge_here(pipeline, pipeline->launch.site.known ? MG_SKIP_LOCAL_ONLY
								    : MG_SKIP_NO_INTERNALS);
		return;
	}
	key = step_key(pipeline);
	has_new_node = uses_pmix && has_new_pmix_node(pipeline);
	if (!has_new_node && use_earlier_gates(pipeline, key, uses_pmix))
		return;
	mg_announce_wait(pipeline, pipeline->deadline);
	turn = mg_cache_take_turn(pipeline->context.cache,
				  mg_hash(key, has_new_node ? pipeline->targets.nodes : NULL),
				  pipeline->deadline);
	pipeline->deadline = mg_now() + pipeline->policy.timeout;
	has_new_node = has_new_node && has_new_pmix_node(pipeline);
	if (!*pipeline->context.cancelled &&
	    (has_new_node || !use_earlier_gates(pipeline, key, uses_pmix))) {
		ask_nodes(pipeline, has_new_node);
		remember(pipeline, key, uses_pmix);
	}
	if (turn >= 0)
		close(turn);
}

/* The plugin answers no question once the step has started. */
static const char *ask_scontrol(const struct mg_pipeline *pipeline, const struct mg_step *step)
{
	struct mg_pool *pool = pipeline->launch.env.pool;
	struct mg_child scontrol =
		mg_slurm_run(&pipeline->launch.env, pipeline->context.srun,
			     MG_WORDS("scontrol", "--oneliner", "show", "step",
				      mg_format(pool, "%s.%u", step->job, step->id)),
			     pipeline->deadline);
	struct mg_list ranges = { .pool = pool };

	MG_EACH_TEXT (line, mg_split(pool, scontrol.output.data, "\n"))
		mg_list_split(&ranges, mg_slurm_field(pool, line, "NodeList"), "");
	return mg_or(mg_join(&ranges, ","),
		     mg_after(scontrol.output.data, " not found") ? "" : NULL);
}

struct mg_survey mg_look_at_step(struct mg_pipeline *pipeline, struct mg_request request)
{
	pipeline->deadline = mg_now() + pipeline->policy.timeout;
	pipeline->context.step_nodes = ask_scontrol;
	find_nodes(pipeline);
	if (!mg_is_set(pipeline->targets.nodes) || !pipeline->launch.site.known ||
	    mg_equal(pipeline->targets.nodes, mg_node_name(&pipeline->launch.env)) ||
	    !take_step(pipeline, "look", LONG_MAX))
		return (struct mg_survey){ 0 };
	return mg_ask_step(pipeline, request);
}
