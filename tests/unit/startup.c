// SPDX-License-Identifier: GPL-2.0-or-later
/* What srun does about a task that fails at start-up. */
#include "replay.h"

#include <sys/wait.h>

static const struct {
	struct replay launch;
	enum mg_watch watch;
} watches[] = {
	{ { "-N2 app", "mpich", "mpich mpich" }, MG_WATCH_END },
	{ { "-N2 app", "python-mpi", "python-mpi python-mpi" }, MG_WATCH_END },
	{ { "-N2 --mpi-check=local app", "mpich", "- -" }, MG_WATCH_END },
	{ { "-N2 --mpi=pmi2 app", "script", "- -" }, MG_WATCH_WARN },
	{ { "-N2 --mpi=pmi2 app", "farm", "- -" } },
	{ { "-N2 app", "python-mpi!weak", "python-mpi!weak python-mpi!weak" }, MG_WATCH_WARN },
	{ { "-N2 app", "script", "- -", .env = "SLURM_MPI_TYPE=pmi2" } },
	{ { "-N2 app", "script", "- -" } },
	{ { "-N2 --mpi=pmi2 app", "plain", "- -" } },
	{ { "-N2 --mpi=none app", "mpich", "- -" } },
	{ { "-N2 app", "python-guessed", "python-guessed python-guessed" } },
	{ { "-N2 app", "mpich", "- -", .env = "SLURM_HET_SIZE=2" }, MG_WATCH_END },
	{ { "-N2 app", "mpich", "mpich mpich", .env = "MPIGUARD_LIBRARY=/libmpi.so" },
	  MG_WATCH_WARN },
	{ { "-N2 -K0 app", "mpich", "mpich mpich" } },
	{ { "-N2 --mpi-check=warn app", "mpich", "mpich mpich" } },
	{ { "-N2 --mpi-check=off app", "mpich", "- -" } },
	{ { "-N2 app", "mpich", "mpich mpich", .site = "mode=observe" } },
	{ { "-N2 --no-kill app", "mpich", "no-libmpi no-libmpi" }, MG_WATCH_REPORT },
};

START_TEST(only_one_mpi_job_is_ever_ended)
{
	ck_assert_int_eq(replay(watches[_i].launch).decision.watch, watches[_i].watch);
}

/* n2 has a held finding. */
static const struct {
	struct mg_death death;
	const char *text;
	bool shows_held;
} deaths[] = {
	{ { .node = "n1", 3, W_EXITCODE(127, 0) }, "error: n1: rank 3 exited with 127", true },
	{ { .node = "n1", 0, W_EXITCODE(126, 0), 59 }, "[rank-died]", true },
	{ { .node = "n1", 0, SIGSEGV }, "died (Segmentation fault)" },
	{ { .node = "n2", 0, W_EXITCODE(1, 0) }, "exited with 1 ", true },
	{ { .node = "n1", 0, W_EXITCODE(1, 0) } },
	{ { .node = "n1", 0, SIGSEGV, 10 } },
	{ { .node = "n2", 0, SIGTERM } },
	{ { .node = "n2", 0, W_EXITCODE(127, 0), MG_STARTUP_SECONDS } },
};

START_TEST(which_failures_end_it)
{
	struct mg_decision decision = replay((struct replay){ "-N2 app", "mpich", "mpich no-libmpi",
							      .task_prolog = true })
					      .decision;
	struct mg_findings findings = { .pool = &pool };

	mg_judge_death(&findings, &decision, &deaths[_i].death);
	ck_assert_uint_eq(findings.count, deaths[_i].text != NULL);
	assert_has(mg_findings_text(&findings, false), mg_or(deaths[_i].text, ""));
	ck_assert(mg_death_shows_held(&decision, &deaths[_i].death) == deaths[_i].shows_held);
}

void add_startup_tests(TCase *tests)
{
	add_table_test(tests, only_one_mpi_job_is_ever_ended, watches);
	add_table_test(tests, which_failures_end_it, deaths);
}
