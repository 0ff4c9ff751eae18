// SPDX-License-Identifier: GPL-2.0-or-later
/* Slurm cannot see where start-up ends, so all of this is kept narrow. */
#include "mpiguard/decide.h"

#include <string.h>
#include <sys/wait.h>

/* A crash counts as one at start-up only for this long. */
#define CRASH_SECONDS 10

/* A task farm may name a type too, so the type alone never ends a step. */
static enum mg_watch watch_for_job(const struct mg_launch *launch, const struct mg_facts *here,
				   const struct mg_policy *policy)
{
	const char *type = mg_type_family(launch->type);

	if (launch->origin != MG_SRUN_TASKS || !launch->multi_rank || mg_equal(type, "none") ||
	    launch->srun.keeps_going || mg_facts_is_farm(here))
		return MG_WATCH_NOTHING;
	/* A job's --mpi-library reaches all of its scripts. */
	if (mg_facts_surely_mpi(here) && !policy->library && mg_among(type, here->speaks))
		return MG_WATCH_END;
	return (launch->type_source == MG_TYPE_FLAG || launch->type_source == MG_TYPE_CHOSEN) &&
			       here->kind != MG_PROGRAM_PLAIN && !mg_among(type, here->rejects)
		       ? MG_WATCH_WARN
		       : MG_WATCH_NOTHING;
}

enum mg_watch mg_watch_of(const struct mg_launch *launch, const struct mg_facts *here,
			  const struct mg_policy *policy, const struct mg_decision *decision)
{
	enum mg_watch watch = watch_for_job(launch, here, policy);

	if (!policy->active || policy->check == MG_CHECK_OFF || policy->check == MG_CHECK_WARN ||
	    decision->refuse || launch->skip)
		return MG_WATCH_NOTHING;
	return !watch && decision->held.count > 0 ? MG_WATCH_REPORT : watch;
}

static bool did_not_start(const struct mg_death *death)
{
	return WIFEXITED(death->status) && (WEXITSTATUS(death->status) == MG_CANNOT_EXECUTE ||
					    WEXITSTATUS(death->status) == MG_NOT_FOUND);
}

static bool crashed(const struct mg_death *death)
{
	int number = WIFSIGNALED(death->status) ? WTERMSIG(death->status) : 0;

	return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE;
}

static bool on_held_node(const struct mg_decision *decision, const struct mg_death *death)
{
	for (size_t i = 0; i < decision->held.count; i++) {
		struct mg_pool pool = { 0 };
		struct mg_list nodes = mg_hostlist_expand(&pool, decision->held.items[i].nodes);
		bool found = mg_list_has(&nodes, death->node);

		mg_pool_clear(&pool);
		if (found)
			return true;
	}
	return false;
}

/* Somebody's signal says nothing about the program. */
static bool failed_early(const struct mg_death *death)
{
	return death->seconds < MG_STARTUP_SECONDS && death->status != 0 &&
	       (WIFEXITED(death->status) || crashed(death) || WTERMSIG(death->status) == SIGABRT);
}

bool mg_death_shows_held(const struct mg_decision *decision, const struct mg_death *death)
{
	return failed_early(death) && decision->held.count > 0 &&
	       (did_not_start(death) || on_held_node(decision, death));
}

void mg_judge_death(struct mg_findings *findings, const struct mg_decision *decision,
		    const struct mg_death *death)
{
	struct mg_pool *pool = findings->pool;
	const char *how =
		WIFEXITED(death->status)
			? mg_format(pool, "exited with %d", WEXITSTATUS(death->status))
			: mg_format(pool, "died (%s)", strsignal(WTERMSIG(death->status)));

	bool ends = decision->watch == MG_WATCH_END;

	if (decision->watch < MG_WATCH_WARN || !failed_early(death) ||
	    !(did_not_start(death) || (crashed(death) && death->seconds < CRASH_SECONDS) ||
	      on_held_node(decision, death)))
		return;
	mg_findings_add(
		findings,
		(struct mg_finding){
			MG_RANK_DIED, ends ? MG_REFUSE : MG_WARN, death->node,
			mg_format(pool, "%s %s at start-up, and %s",
				  death->task < 0 ? "a rank"
						  : mg_format(pool, "rank %d", death->task),
				  how,
				  ends ? "the others would wait for it for ever"
				       : "if this is one MPI job, the others will wait for ever"),
			.fix = mg_format(pool,
					 "see what it printed; if only that node has the fault, "
					 "submit with --exclude=%s",
					 death->node) });
}
