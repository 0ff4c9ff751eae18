// SPDX-License-Identifier: GPL-2.0-or-later
/* Asks each check's rule, gathers the nodes that have the same cause, and gives the verdicts. */
#include "mpiguard/checks.h"

#define MOST_EXAMPLES 3

enum mode {
	WARNING,   /* check=warn */
	ENFORCING, /* in srun */
	RUNNING,   /* `run` becomes mpirun, and so cannot speak later */
	STRICT	   /* check=strict, and the commands that only look */
};

static const enum mg_verdict verdicts[][STRICT + 1] = {
	[MG_DOUBTFUL] = { MG_WARN, MG_WARN, MG_WARN, MG_WARN },
	[MG_POSSIBLE] = { MG_HOLD, MG_HOLD, MG_HOLD, MG_HOLD },
	[MG_SUSPECTED_HANG] = { MG_WARN, MG_WARN, MG_WARN, MG_REFUSE },
	[MG_SUSPECTED] = { MG_WARN, MG_HOLD, MG_WARN, MG_REFUSE },
	[MG_CERTAIN_FAULT] = { MG_WARN, MG_REFUSE, MG_REFUSE, MG_REFUSE },
};

struct judge {
	struct mg_case common;
	enum mode mode;
	const char *unguarded; /* the nodes that would start their ranks despite a refusal */
	bool any_serious;
};

static enum mode mode_of(const struct mg_launch *launch, const struct mg_policy *policy)
{
	if (launch->origin >= MG_COMMAND_CHECK)
		return STRICT;
	if (policy->check == MG_CHECK_WARN || (launch->origin == MG_COMMAND_RUN && !policy->active))
		return WARNING;
	if (policy->check == MG_CHECK_STRICT)
		return STRICT;
	return launch->origin == MG_COMMAND_RUN ? RUNNING : ENFORCING;
}

static void add(struct judge *judge, const struct mg_checker *check, struct mg_fault fault)
{
	struct mg_decision *decision = judge->common.decision;
	struct mg_finding finding = { check->kind,	verdicts[fault.certainty][judge->mode],
				      fault.nodes,	fault.cause,
				      fault.details,	fault.fix,
				      fault.some_nodes, fault.few_nodes,
				      fault.file };
	bool serious = finding.verdict == MG_REFUSE ||
		       (finding.verdict == MG_WARN && fault.certainty >= MG_SUSPECTED);

	if (!fault.cause)
		return;
	finding.details.pool = judge->common.pool;
	if (serious && judge->unguarded) {
		finding.verdict = MG_WARN;
		if (!judge->any_serious)
			mg_list_add(
				&finding.details,
				mg_format(judge->common.pool,
					  "the launch cannot be stopped: %s does not load mpiguard",
					  judge->unguarded));
	}
	judge->any_serious |= serious;
	mg_findings_add(finding.verdict == MG_HOLD ? &decision->held : &decision->findings,
			finding);
}

/* The gate is not the real step, so what is certain there may be only suspected of the launch. */
static enum mg_certainty weigh(const struct mg_checker *check, const struct mg_case *c,
			       const struct mg_fault *fault, bool avoidable)
{
	const struct mg_launch *launch = c->launch;
	bool task_may_differ = launch->foreign_option || (launch->unsure && !fault->with_any_mpi);
	bool may_be_cured = !c->nodes_differ || launch->may_change || c->node->partial;
	/* Slurm cannot see mpirun's ranks, so nothing would end the others' wait for these. */
	bool silent = fault->hangs_silently || (launch->origin == MG_SRUN_DAEMONS &&
						fault->task_may_cure && c->nodes_differ);
	bool suspected = fault->certainty == MG_SUSPECTED ||
			 (task_may_differ && check->subject != MG_ABOUT_NODE) ||
			 (fault->task_may_cure && may_be_cured);

	if (fault->certainty == MG_DOUBTFUL || !(suspected || avoidable))
		return fault->certainty;
	return silent && !avoidable ? MG_SUSPECTED_HANG : MG_SUSPECTED;
}

/* A node that runs another program says nothing about this one. */
static const char *program_judged(const struct mg_checker *check, const struct mg_case *c)
{
	return check->subject == MG_ABOUT_RANKS ? mg_own_program(c->launch, c->node) : "";
}

static void apply(struct judge *judge, const struct mg_checker *check,
		  const struct mg_survey *nodes)
{
	struct mg_case c = judge->common;
	struct mg_groups causes = { .pool = c.pool };
	struct mg_groups healthy = { .pool = c.pool };
	struct mg_list examples = { .pool = c.pool };
	struct mg_groups runnable = { .pool = c.pool }; /* the programs that some node can run */
	bool avoidable = false; /* the launch may put all its ranks on healthy nodes */

	MG_EACH (node, nodes) {
		struct mg_fault fault;

		c.node = node;
		fault = check->rule(&c);
		if (fault.cause || fault.instead)
			mg_groups_add(fault.cause ? &causes : &healthy,
				      mg_or(fault.cause, fault.instead), node->node, node);
		avoidable |=
			!fault.cause && check->subject == MG_ABOUT_RANKS && c.launch->maybe_idle;
		if (!fault.cause && node->complete)
			mg_groups_add(&runnable, program_judged(check, &c), node->node, node);
	}
	for (size_t i = 0; causes.count > 0 && i < healthy.count && i < MOST_EXAMPLES; i++)
		mg_list_add(&examples,
			    mg_format(c.pool, "found on %s: %s",
				      mg_hostlist_fold(c.pool, &healthy.items[i].members),
				      healthy.items[i].key));
	MG_EACH (cause, &causes) {
		const struct mg_group *others;
		struct mg_fault fault;

		c.node = cause->first;
		others = mg_groups_find(&runnable, program_judged(check, &c));
		c.healthy = others ? others->first : NULL;
		c.range = mg_hostlist_fold(c.pool, &cause->members);
		c.nodes_differ = others != NULL;
		c.others_will_do =
			c.nodes_differ ||
			(check->subject == MG_ABOUT_NODE &&
			 mg_hostlist_expand(c.pool, c.launch->step.job_nodes).count > nodes->count);
		fault = check->rule(&c);
		fault.certainty = weigh(check, &c, &fault, avoidable);
		fault.nodes = c.range;
		fault.details = examples;
		fault.some_nodes = c.nodes_differ && !fault.may_be_elsewhere;
		fault.few_nodes = others && others->members.count >= cause->members.count;
		add(judge, check, fault);
	}
}

/*
 * srun loads the pmix plugin too. Where that cannot load, a step of that type ends before it is
 * made, and a program that needs the type could not be given it.
 */
static bool matters_on_sruns_host(const struct mg_checker *check, const struct mg_case *c)
{
	const struct mg_launch *launch = c->launch;

	if (check != &mg_check_pmix_missing || c->node->pmix != MG_BAD)
		return check->needs_no_report && launch->step.job && !mg_is_lone_task(launch);
	if (!launch->step.job)
		return mg_starts(c->decision->type, "pmix");
	return !c->decision->skip && !c->decision->hidden &&
	       !mg_among(mg_type_family(launch->type), c->node->speaks);
}

/* For a command, this host stands in if no node has answered. */
static void judge_this_host(struct judge *judge, bool nodes_answered)
{
	const struct mg_launch *launch = judge->common.launch;
	struct mg_facts here = judge->common.survey->here;
	/* If mpirun's ranks may all run elsewhere, it can tell only which MPI the program uses. */
	bool elsewhere = launch->origin == MG_COMMAND_RUN && !launch->ranks_here;
	bool stands_in = !nodes_answered && (!elsewhere || here.kind == MG_PROGRAM_MPI);

	judge->common.own_host = mg_launch_by_srun(launch);
	if (elsewhere) {
		here.of_node = (struct mg_node_facts){ 0 };
		here.missing = here.incomplete = NULL;
	}
	for (const struct mg_checker *const *check = mg_checks; *check; check++)
		if (judge->common.own_host
			    ? matters_on_sruns_host(*check, &judge->common)
			    : (*check)->needs_no_report ||
				      (stands_in && (*check)->subject != MG_ABOUT_LAUNCH))
			apply(judge, *check, &(struct mg_survey){ .items = &here, 1, 1 });
}

/* With pmi=off any type stands. One that could not be chosen is reported as that. */
static const char *type_to_judge(const struct mg_launch *launch, const struct mg_facts *here,
				 const struct mg_policy *policy)
{
	if (launch->origin == MG_SRUN_TASKS && launch->type_source == MG_TYPE_DEFAULT &&
	    !mg_counts_as_one_job(launch, here, policy))
		return NULL;
	return (launch->origin == MG_SRUN_TASKS || launch->origin == MG_COMMAND_WHY) &&
			       launch->multi_rank && policy->pmi != MG_PMI_OFF &&
			       here->pmix != MG_BAD
		       ? launch->type
		       : NULL;
}

void mg_judge(struct mg_decision *decision, const struct mg_launch *launch,
	      const struct mg_survey *survey, const struct mg_policy *policy)
{
	struct mg_pool *pool = launch->env.pool;
	struct judge judge = { { pool, launch, policy, survey, decision,
				 type_to_judge(launch, &survey->here, policy),
				 .node = &survey->here },
			       mode_of(launch, policy) };
	struct mg_list unguarded = { .pool = pool };
	bool answered = false;

	MG_EACH (node, survey) {
		answered |= node->complete;
		decision->cancelled |= node->failure == MG_FAILED_CANCELLED;
		judge.common.mpi_lost |= node->missing && !node->library;
		/* Where the plugin is loaded, it answers for a helper that fails. */
		if ((node->complete || node->failure == MG_FAILED_ERROR) && !node->has_plugin &&
		    mg_launch_by_srun(launch))
			mg_list_add(&unguarded, node->node);
	}
	judge.unguarded = mg_or(mg_hostlist_fold(pool, &unguarded), NULL);
	for (const struct mg_checker *const *check = mg_checks; *check; check++)
		if ((*check)->subject == MG_ABOUT_LAUNCH)
			add(&judge, *check, (*check)->rule(&judge.common));
		else
			apply(&judge, *check, survey);
	judge_this_host(&judge, answered);
	/* srun's host could not tell the type, and what it lacks is the cause. */
	if (survey->here.missing && !launch->unsure &&
	    mg_findings_have(&decision->findings, MG_PMI_MISMATCH))
		mg_findings_extend(&decision->findings, &decision->held);
	if (!judge.any_serious && !decision->cancelled)
		decision->remember = decision->findings.count ? MG_SKIP_WARNED : MG_SKIP_PASSED;
}
