// SPDX-License-Identifier: GPL-2.0-or-later
#include "../checks/rules.h"

#define MOST_EXAMPLES 3

struct judge {
	struct mg_decision *decision;
	struct mg_case common;
	const char *unguarded; /* the nodes that would start their ranks despite a refusal */
	bool any_certain;
};

/* The one place where a finding about a launch gets its verdict. */
static enum mg_verdict verdict_of(const struct judge *judge, bool certain, bool escapable)
{
	const struct mg_policy *policy = judge->common.policy;
	enum mg_origin origin = judge->common.launch->origin;

	if (!certain)
		return MG_WARN;
	if (origin >= MG_COMMAND_CHECK)
		return MG_REFUSE;
	if (policy->check == MG_CHECK_WARN || (origin == MG_COMMAND_RUN && !policy->active))
		return MG_WARN;
	/* `run` becomes mpirun, and so cannot speak later. */
	if (escapable && policy->check != MG_CHECK_STRICT)
		return origin == MG_COMMAND_RUN ? MG_WARN : MG_HOLD;
	return judge->unguarded ? MG_WARN : MG_REFUSE;
}

static void add(struct judge *judge, struct mg_finding finding, bool certain, bool escapable)
{
	finding.verdict = verdict_of(judge, certain, escapable);
	if (finding.verdict == MG_HOLD) {
		mg_findings_add(&judge->decision->held, finding);
		return;
	}
	if (certain && judge->unguarded && !judge->any_certain)
		mg_list_add(&finding.details,
			    mg_format(judge->common.pool,
				      "the launch cannot be stopped: %s does not load mpiguard",
				      judge->unguarded));
	judge->any_certain |= certain;
	mg_findings_add(&judge->decision->findings, finding);
}

/* What the other nodes show of a fault. */
struct spread {
	struct mg_list examples;
	bool avoidable; /* the launch may put all its ranks on healthy nodes */
	bool nodes_differ;
};

static void add_fault(struct judge *judge, const struct mg_rule *rule, const struct mg_case *c,
		      struct mg_fault fault, struct spread spread)
{
	const struct mg_launch *launch = c->launch;
	bool changeable = launch->may_change || c->node->partial;
	bool held =
		spread.avoidable || fault.may_pass ||
		((launch->foreign_option || (launch->unsure && !fault.with_any_mpi)) &&
		 !rule->outside_task) ||
		(rule->kind == MG_DAEMON_MISSING && launch->may_change && !spread.nodes_differ) ||
		(fault.escapable && (!spread.nodes_differ || changeable));
	/* Where nodes cannot reach mpirun, the fault may be its host's. */
	bool some_nodes = spread.nodes_differ && rule->kind != MG_PORT_BLOCKED;
	/* Slurm cannot see mpirun's ranks, so nothing would end the others' wait for these. */
	bool unseen = fault.unseen ||
		      (launch->origin == MG_SRUN_DAEMONS && fault.escapable && spread.nodes_differ);

	if (fault.only_if_rare && !spread.nodes_differ)
		return;
	if (held && unseen && !spread.avoidable && mg_launch_by_srun(launch) &&
	    c->policy->check != MG_CHECK_STRICT)
		fault.certain = false;
	add(judge,
	    (struct mg_finding){ rule->kind, .nodes = c->range, fault.cause, spread.examples,
				 fault.fix, some_nodes },
	    fault.certain, held);
}

/* A node that runs another program says nothing about this one. */
static const char *subject(const struct mg_rule *rule, const struct mg_case *c)
{
	return rule->about_ranks ? mg_own_program(c->launch, c->node) : "";
}

static void apply(struct judge *judge, const struct mg_rule *rule, const struct mg_facts *nodes,
		  size_t count)
{
	struct mg_case c = judge->common;
	struct mg_groups causes = { .pool = c.pool };
	struct mg_groups healthy = { .pool = c.pool };
	struct mg_list examples = { .pool = c.pool };
	struct mg_list passed = { .pool = c.pool }; /* the programs that some node can run */
	bool avoidable = false;

	for (size_t i = 0; i < count; i++) {
		struct mg_fault fault;

		c.node = &nodes[i];
		fault = rule->find(&c);
		if (fault.cause || fault.instead)
			mg_groups_add(fault.cause ? &causes : &healthy,
				      mg_or(fault.cause, fault.instead), c.node->node, c.node);
		avoidable |= !fault.cause && rule->about_ranks && c.launch->maybe_idle;
		if (!fault.cause && c.node->complete && !mg_list_has(&passed, subject(rule, &c)))
			mg_list_add(&passed, subject(rule, &c));
	}
	if (causes.count == 0)
		return;
	for (size_t i = 0; i < healthy.count && i < MOST_EXAMPLES; i++)
		mg_list_add(&examples,
			    mg_format(c.pool, "found on %s: %s",
				      mg_hostlist_fold(c.pool, &healthy.items[i].members),
				      healthy.items[i].key));
	for (size_t i = 0; i < causes.count; i++) {
		struct mg_fault fault;
		bool nodes_differ;

		c.node = causes.items[i].first;
		nodes_differ = mg_list_has(&passed, subject(rule, &c));
		c.others_will_do =
			nodes_differ ||
			(rule->outside_task &&
			 mg_hostlist_expand(c.pool, mg_or(c.launch->step.job_nodes, "")).count >
				 count);
		c.range = mg_hostlist_fold(c.pool, &causes.items[i].members);
		fault = rule->find(&c);
		add_fault(judge, rule, &c, fault,
			  (struct spread){ examples, avoidable, nodes_differ });
	}
}

static void apply_all(struct judge *judge, const struct mg_rule *rules,
		      const struct mg_facts *nodes, size_t count)
{
	for (const struct mg_rule *rule = rules; rule->find; rule++)
		apply(judge, rule, nodes, count);
}

/*
 * srun loads the pmix plugin too. Where that cannot load, a step of that type ends before it is
 * made, and a program that needs the type could not be given it.
 */
static void judge_srun_host(struct judge *judge, const struct mg_facts *here)
{
	const struct mg_launch *launch = judge->common.launch;
	bool matters = launch->step.job
			       ? !judge->decision->skip && !judge->decision->hidden &&
					 !mg_among(mg_type_family(launch->type), here->speaks)
			       : mg_starts(judge->decision->type, "pmix");

	judge->common.own_host = true;
	if (here->pmix == MG_BAD && matters)
		apply(judge, mg_rules, here, 1);
	if (launch->step.job && !mg_is_lone_task(launch))
		apply_all(judge, mg_no_report_rules, here, 1);
	judge->common.own_host = false;
}

/* If mpirun's ranks may all run elsewhere, this host can tell only which MPI the program uses. */
static void judge_command_host(struct judge *judge, struct mg_facts here, bool nodes_answered)
{
	const struct mg_launch *launch = judge->common.launch;
	bool elsewhere = launch->origin == MG_COMMAND_RUN && !launch->ranks_here;

	apply_all(judge, mg_no_report_rules, &here, 1);
	if (elsewhere) {
		here = mg_facts_of_program(&here);
		here.missing = here.incomplete = NULL;
	}
	if (!nodes_answered && (!elsewhere || here.kind == MG_PROGRAM_MPI)) {
		apply_all(judge, mg_rules, &here, 1);
		apply_all(judge, mg_mismatch_rules, &here, 1);
		apply_all(judge, mg_node_rules, &here, 1);
	}
}

static void judge_nesting(struct judge *judge)
{
	const struct mg_launch *launch = judge->common.launch;

	if (launch->nested && !launch->skip && launch->step.tasks > 1)
		add(judge,
		    (struct mg_finding){
			    .kind = MG_NESTED_LAUNCHER,
			    .text = mg_format(
				    judge->common.pool,
				    "srun starts %s %u times, and each starts a whole job",
				    launch->nested, launch->step.tasks),
			    .details.pool = judge->common.pool,
			    .fix = "run either srun PROGRAM or mpirun PROGRAM" },
		    false, false);
}

/* A spawned process needs a step of its own, which waits for this one's CPUs. */
static void judge_spawning(struct judge *judge, const struct mg_facts *here)
{
	const struct mg_launch *launch = judge->common.launch;
	struct mg_pool *pool = judge->common.pool;

	if (here->spawns && launch->origin == MG_SRUN_TASKS && launch->step.job && !launch->skip &&
	    mg_among(mg_type_family(launch->type), "pmi2 pmix"))
		add(judge,
		    (struct mg_finding){
			    MG_SPAWN_NEEDS_MPIRUN,
			    .text = mg_format(
				    pool,
				    "%s can call MPI_Comm_spawn, which hangs or fails under srun",
				    mg_or(here->name, "the program")),
			    .details.pool = pool,
			    .fix = mg_format(pool,
					     "if it does, start it with %s inside sbatch or salloc",
					     mg_or(here->mpirun, "mpirun")) },
		    false, false);
}

static void judge_blocking(struct judge *judge)
{
	const struct mg_launch *launch = judge->common.launch;

	if (!launch->step.job && launch->srun.exclusive && mg_waits_for_parent(launch))
		add(judge,
		    (struct mg_finding){ MG_STEP_BLOCKED,
					 .text = "this srun would wait for ever: it runs inside a "
						 "step that holds all of the job's CPUs",
					 .details.pool = judge->common.pool,
					 .fix = "give the outer srun --overlap, or run its script "
						"without srun" },
		    true, false);
}

/* Slurm looks in the system's own directories for a program, if a task has no PATH. */
static const char *variable_left_behind(const struct mg_launch *launch, const struct mg_facts *here)
{
	const struct mg_mpi *mpi = mg_mpi_named(here->family);

	if (mg_leaves_behind(launch, "PATH") && here->name && !mg_after(here->name, "/") &&
	    !mg_among(here->program, "/bin/* /usr/bin/* /usr/local/bin/* /sbin/* /usr/sbin/*"))
		return "PATH";
	return mg_leaves_behind(launch, "HOME") && mg_among(here->version, mpi->needs_home) ? "HOME"
											    : NULL;
}

/* A TaskProlog may still set it. */
static void judge_export(struct judge *judge, const struct mg_facts *here)
{
	const struct mg_launch *launch = judge->common.launch;
	struct mg_pool *pool = judge->common.pool;
	const char *name = launch->launcher ? NULL : variable_left_behind(launch, here);

	if (name && (launch->step.job || !mg_launch_by_srun(launch)))
		add(judge,
		    (struct mg_finding){
			    MG_VARIABLE_MISSING,
			    .nodes = launch->step.job_nodes,
			    mg_format(pool,
				      "%s needs %s, which --export=%s keeps from srun's tasks",
				      here->name, name, launch->srun.export),
			    { pool },
			    "give srun --export=ALL, or put export SLURM_EXPORT_ENV=ALL in the "
			    "job's script" },
		    true, true);
}

static void judge_blindness(struct judge *judge)
{
	if (judge->common.launch->blind)
		add(judge,
		    (struct mg_finding){
			    MG_LAUNCHER_NO_SLURM,
			    .text = "this mpirun has no Slurm support, or has it switched off, so "
				    "it sees only this node of the job",
			    .details.pool = judge->common.pool,
			    .fix = "start the program with srun, give mpirun a --hostfile, or "
				   "unset its ras setting" },
		    true, false);
}

static void add_comparison(struct judge *judge, struct mg_comparison result)
{
	bool by_command = judge->common.launch->origin >= MG_COMMAND_CHECK;

	/* A command has no later moment to hold it for. */
	if (by_command ? result.finding.kind == MG_NODE_DIFFERS
		       : result.unseen && judge->common.policy->check != MG_CHECK_STRICT)
		result.certain = false;
	if (result.finding.text)
		add(judge, result.finding, result.certain, result.escapable);
}

static void compare_nodes(struct judge *judge, const struct mg_survey *survey)
{
	const struct mg_launch *launch = judge->common.launch;
	struct mg_comparison mpis = mg_compare_mpis(launch, survey);

	add_comparison(judge, mpis);
	if (!mpis.finding.text && launch->several) {
		add_comparison(judge, mg_compare_builds(launch, survey));
		add_comparison(judge, mg_compare_settings(launch, survey));
	}
	add_comparison(judge, mg_compare_ports(launch, survey));
	add_comparison(judge, mg_compare_addresses(launch, survey, &judge->decision->avoid));
}

/* With pmi=off any type stands. One that could not be chosen is reported as that. */
static const char *type_to_judge(const struct mg_launch *launch, const struct mg_facts *here,
				 const struct mg_policy *policy)
{
	if (launch->origin == MG_SRUN_TASKS && launch->type_source == MG_TYPE_DEFAULT &&
	    !mg_counts_as_one_job(launch, here, policy))
		return NULL;
	return (launch->origin == MG_SRUN_TASKS || launch->origin == MG_COMMAND_WHY) &&
			       launch->several && policy->pmi != MG_PMI_OFF && here->pmix != MG_BAD
		       ? launch->type
		       : NULL;
}

void mg_judge(struct mg_decision *decision, const struct mg_launch *launch,
	      const struct mg_survey *survey, const struct mg_policy *policy)
{
	struct mg_pool *pool = launch->env.pool;
	struct judge judge = { decision,
			       { pool, launch, type_to_judge(launch, &survey->here, policy),
				 .policy = policy, .range = "" } };
	struct mg_list unguarded = { .pool = pool };
	bool answered = false;

	for (size_t i = 0; i < survey->count; i++) {
		const struct mg_facts *node = &survey->nodes[i];

		answered |= node->complete;
		decision->cancelled |= node->failure == MG_FAILED_CANCELLED;
		judge.common.mpi_lost |= node->missing && !node->library;
		/* Where the plugin is loaded, it answers for a helper that fails. */
		if ((node->complete || node->failure == MG_FAILED_ERROR) && !node->has_plugin &&
		    mg_launch_by_srun(launch))
			mg_list_add(&unguarded, node->node);
	}
	judge.unguarded = mg_or(mg_hostlist_fold(pool, &unguarded), NULL);
	judge_nesting(&judge);
	judge_spawning(&judge, &survey->here);
	judge_blocking(&judge);
	judge_export(&judge, launch->origin == MG_COMMAND_CHECK && survey->count > 0
				     ? survey->nodes
				     : &survey->here);
	apply_all(&judge, mg_rules, survey->nodes, survey->count);
	apply_all(&judge, mg_mismatch_rules, survey->nodes, survey->count);
	apply_all(&judge, mg_node_rules, survey->nodes, survey->count);
	compare_nodes(&judge, survey);
	judge_blindness(&judge);
	if (mg_launch_by_srun(launch))
		judge_srun_host(&judge, &survey->here);
	else
		judge_command_host(&judge, survey->here, answered);
	apply_all(&judge, mg_no_report_rules, survey->nodes, survey->count);
	/* srun's host could not tell the type, and what it lacks is the cause. */
	if (survey->here.missing && !launch->unsure &&
	    mg_findings_have(&decision->findings, MG_PMI_MISMATCH))
		mg_findings_extend(&decision->findings, &decision->held);
	if (!judge.any_certain && !decision->cancelled)
		decision->remember = decision->findings.count ? MG_SKIP_WARNED : MG_SKIP_PASSED;
}
