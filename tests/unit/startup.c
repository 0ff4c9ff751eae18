// SPDX-License-Identifier: GPL-2.0-or-later
/* What the supervisor looks for while a step starts, and what it does when a task has gone. */
#include "replay.h"

#include "mpiguard/running.h"

#include <sys/wait.h>

#define GONE (MG_WATCH_FAILURE | MG_WATCH_EXIT)
#define ENDS MG_WATCH_ENDS
#define SPLIT MG_WATCH_SPLIT

static const struct {
	struct replay launch;
	unsigned watch;
} watches[] = {
	{ { "-N2 app", "mpich", "mpich mpich" }, GONE | ENDS },
	{ { "-N2 app", "python-mpi", "python-mpi python-mpi" }, GONE | ENDS },
	{ { "-N2 --mpi-check=local app", "mpich", "- -" }, GONE | ENDS },
	{ { "-N2 --wait=60 app", "mpich", "mpich mpich" }, GONE },
	{ { "-N2 app", "mpich", "mpich mpich", .env = "SLURM_WAIT=0" }, GONE },
	{ { "-N2 --mpi=pmi2 app", "script", "- -" }, GONE | SPLIT | ENDS },
	{ { "-N2 --mpi=pmi2 app", "farm", "- -" } },
	{ { "-N2 app", "farm", "- -" } },
	{ { "-N2 app", "script", "- -", .env = "SLURM_MPI_TYPE=pmi2" },
	  MG_WATCH_FAILURE | SPLIT | ENDS },
	{ { "-N2 app", "script", "- -" }, SPLIT | ENDS },
	{ { "-N2 app", "plain", "- -" }, SPLIT | ENDS },
	{ { "-N2 --mpi-pmi=off app", "plain", "- -" } },
	{ { "-N2 --mpi-check=warn app", "plain", "- -" }, SPLIT },
	{ { "-n1 app", "plain", "-" } },
	{ { "-N2 --mpi=none app", "mpich", "- -" } },
	{ { "-N2 app", "script", "- -", .env = "SLURM_MPI_TYPE=none" } },
	{ { "-N2 -K0 app", "mpich", "mpich mpich" } },
	{ { "-N2 --mpi-check=warn app", "mpich", "mpich mpich" } },
	{ { "-N2 --mpi-check=off app", "mpich", "- -" } },
	{ { "-N2 app", "mpich", "mpich mpich", .site = "mode=observe" } },
	{ { "-N2 --no-kill app", "mpich", "no-libmpi no-libmpi" }, MG_WATCH_HELD },
};

START_TEST(a_farm_and_a_step_that_the_user_steers_are_not_ended)
{
	ck_assert_uint_eq(replay(watches[_i].launch).decision.watch, watches[_i].watch);
}

/* n2 has a held finding. */
static const struct {
	const char *type;
	struct mg_death death;
	enum mg_stuck evidence;
	const char *text;
	bool shows_held;
} deaths[] = {
	{ "pmi2",
	  { .node = "n1", 3, W_EXITCODE(127, 0) },
	  MG_STUCK,
	  "error: n1: rank 3 exited with 127",
	  true },
	{ "pmix",
	  { .node = "n1", 0, W_EXITCODE(1, 0) },
	  MG_STUCK,
	  "error: n1: rank 0 exited with 1 " },
	{ "pmix", { .node = "n2", 0, SIGKILL }, MG_STUCK, "error: n2: rank 0 died (Killed", true },
	{ "pmix", { .node = "n2", 0, SIGTERM }, MG_NOT_STUCK },
	{ "pmix", { .node = "n2", 0, SIGSEGV }, MG_MAY_BE_STUCK, "warning: n2: rank 0 died", true },
	{ "pmix", { .node = "n1", 0, SIGSEGV }, MG_NOT_STUCK },
	{ "pmi2", { .node = "n2" }, MG_STUCK, "error: n2: rank 0 exited with 0" },
	{ "pmix", { .node = "n1" }, MG_STUCK, "warning: n1: rank 0 exited with 0" },
	{ "pmix", { .node = "n1" }, MG_MAY_BE_STUCK },
};

START_TEST(only_evidence_that_the_others_wait_ends_a_step)
{
	struct mg_pipeline step = replay(
		(struct replay){ "-N2 app", "mpich", "mpich no-libmpi", .task_prolog = true });
	struct mg_findings findings = { .pool = &pool };

	step.launch.type = deaths[_i].type;
	mg_judge_death(&findings, &step.decision, &step.launch, &deaths[_i].death,
		       deaths[_i].evidence);
	ck_assert_uint_eq(findings.count, deaths[_i].text != NULL);
	assert_has(mg_findings_text(&findings, false), mg_or(deaths[_i].text, ""));
	ck_assert(mg_death_shows_held(&step.decision, &deaths[_i].death) == deaths[_i].shows_held);
}

/* n2 lacks a library that a TaskProlog may have supplied. */
static const struct {
	struct mg_death death;
	size_t confirmed;
} failures[] = {
	{ { .node = "n2", 1, W_EXITCODE(127, 0) }, 1 },
	{ { .node = "n1", 0, W_EXITCODE(127, 0) }, 0 },
	{ { .node = "n2", 1, W_EXITCODE(1, 0) }, 0 },
	{ { .node = "n2", 1, SIGSEGV }, 0 },
};

START_TEST(a_held_finding_is_confirmed_only_by_the_end_that_it_would_cause)
{
	struct mg_pipeline step = replay(
		(struct replay){ "-N2 app", "mpich", "mpich no-libmpi", .task_prolog = true });
	struct mg_findings confirmed = { .pool = &pool };

	mg_confirm_by_death(&confirmed, &step.decision, &failures[_i].death);
	ck_assert_uint_eq(confirmed.count, failures[_i].confirmed);
}

void add_startup_tests(TCase *tests)
{
	add_table_test(tests, a_held_finding_is_confirmed_only_by_the_end_that_it_would_cause,
		       failures);
	add_table_test(tests, a_farm_and_a_step_that_the_user_steers_are_not_ended, watches);
	add_table_test(tests, only_evidence_that_the_others_wait_ends_a_step, deaths);
}
