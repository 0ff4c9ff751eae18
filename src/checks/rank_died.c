// SPDX-License-Identifier: GPL-2.0-or-later
/* A task has ended during start-up, and the other ranks wait for it. */
#include "mpiguard/running.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>

/*
 * While any task does something else, the others may be waiting for that one. A rank that spins may
 * be computing, with the one that ended past its MPI_Finalize. But once all have started MPI, a
 * rank that still asks for another's address asks for that of one which never did.
 */
enum mg_stuck mg_survivors_wait(const struct mg_look *look)
{
	bool polls =
		look->count > 0 && mg_mpi_named(look->items->survey.items->family)->polls_in_fence;
	size_t waiting = look->doing[MG_ASKING] + (polls ? look->doing[MG_POLLING] : 0);

	if (look->ranks == 0 || look->starting > 0 ||
	    waiting + look->doing[MG_RUNNING] < look->ranks)
		return MG_NOT_STUCK;
	return waiting == look->ranks || (polls && look->doing[MG_ASKING] > 0) ? MG_STUCK
									       : MG_MAY_BE_STUCK;
}

bool mg_death_matters(const struct mg_decision *decision, const struct mg_death *death)
{
	return decision->watch & (death->status ? MG_WATCH_FAILURE : MG_WATCH_EXIT);
}

/*
 * Somebody's signal says nothing about the program. But SIGKILL is also how Slurm ends all tasks
 * when one calls MPI_Abort, and it may come before that rank's own exit.
 */
static bool has_failed(int status)
{
	int number = WTERMSIG(status);

	return WIFEXITED(status)
		       ? status != 0
		       : number == SIGSEGV || number == SIGBUS || number == SIGILL ||
				 number == SIGFPE || number == SIGABRT || number == SIGKILL;
}

static bool names_its_node(struct mg_pool *pool, const struct mg_finding *finding,
			   const struct mg_death *death)
{
	struct mg_list nodes = mg_hostlist_expand(pool, finding->nodes);

	return mg_list_has(&nodes, death->node);
}

bool mg_is_held_for(const struct mg_decision *decision, const struct mg_death *death)
{
	/* It is the rank that calls a blocked node, or one without RDMA, which fails. */
	bool anywhere = death->status == W_EXITCODE(MG_CANNOT_EXECUTE, 0) ||
			death->status == W_EXITCODE(MG_NOT_FOUND, 0) ||
			mg_findings_have(&decision->held, MG_PORT_BLOCKED) ||
			mg_findings_have(&decision->held, MG_RDMA_UNUSABLE);

	MG_EACH (held, &decision->held)
		if (names_its_node(decision->held.pool, held, death))
			return true;
	return anywhere && decision->held.count > 0;
}

bool mg_death_shows_held(const struct mg_decision *decision, const struct mg_death *death)
{
	return has_failed(death->status) && mg_is_held_for(decision, death);
}

/* Would this fault make a task end in that way? A failed exec ends with its errno. */
static bool would_end_so(enum mg_finding_kind kind, int status)
{
	int code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
	int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;

	switch (kind) {
	case MG_PROGRAM_MISSING:
	case MG_DAEMON_MISSING:
		return code == ENOENT || code == EACCES || code == MG_CANNOT_EXECUTE ||
		       code == MG_NOT_FOUND;
	case MG_LIBRARY_MISSING:
	case MG_SYMBOL_MISSING:
		return code == MG_NOT_FOUND;
	case MG_FILE_TRUNCATED:
	case MG_CPU_TOO_OLD:
		return code == MG_NOT_FOUND || number == SIGBUS || number == SIGILL;
	default:
		return kind == MG_NO_SPACE && has_failed(status);
	}
}

void mg_confirm_by_death(struct mg_findings *confirmed, const struct mg_decision *decision,
			 const struct mg_death *death)
{
	MG_EACH (held, &decision->held)
		if (would_end_so(held->kind, death->status) &&
		    names_its_node(confirmed->pool, held, death))
			mg_findings_add(confirmed, *held);
}

static const char *how_it_ended(struct mg_pool *pool, int status)
{
	if (WIFEXITED(status))
		return mg_format(pool, "exited with %d", WEXITSTATUS(status));
	return mg_format(pool, "died (%s%s)", strsignal(WTERMSIG(status)),
			 WTERMSIG(status) == SIGKILL ? ", perhaps for lack of memory" : "");
}

/*
 * Under pmix a rank may finish long before the others, so status 0 is no fault. There the evidence
 * is also weaker than under PMI-1 and PMI-2, where it is a read of the launcher's own socket.
 */
void mg_judge_death(struct mg_findings *findings, const struct mg_decision *decision,
		    const struct mg_launch *launch, const struct mg_death *death,
		    enum mg_stuck evidence)
{
	struct mg_pool *pool = findings->pool;
	bool by_pmix = launch->launcher ? launch->launcher->daemon_everywhere
					: mg_starts(launch->type, "pmix");
	bool ends = evidence == MG_STUCK && (decision->watch & MG_WATCH_ENDS) &&
		    (death->status || !by_pmix);
	/* A node counts the tasks of its own component. */
	const char *who = launch->launcher	       ? "mpirun's daemon"
			  : launch->srun.heterogeneous ? "a rank"
						       : mg_format(pool, "rank %d", death->task);

	if (evidence < (death->status ? MG_MAY_BE_STUCK : MG_STUCK))
		return;
	mg_findings_add(
		findings,
		(struct mg_finding){ MG_RANK_DIED, ends ? MG_REFUSE : MG_WARN, death->node,
				     mg_format(pool, "%s %s at start-up, and %s", who,
					       how_it_ended(pool, death->status),
					       evidence == MG_STUCK
						       ? "the other ranks are waiting for it"
						       : "if it had not finished with MPI, the "
							 "others will wait for ever"),
				     .fix = mg_format(pool,
						      "see what it printed; if only that node has "
						      "the fault, submit with --exclude=%s",
						      death->node) });
}
