// SPDX-License-Identifier: GPL-2.0-or-later
/* What a look at two nodes of a running step shows. */
#include "unit.h"

#include "../../src/program/process.h"
#include "mpiguard/running.h"

#include <unistd.h>

#define RANKS(list)                                                                                \
	"world 0,step 0,size 4,expected 2,offered pmi2,may_call_init true,likeness a,ranks " list
#define N1(doing) RANKS("0 1") ",doing " doing
#define N2(doing) RANKS("2 3") ",doing " doing
#define BUSY "running running"
#define SHARED ",addresses docker0=172.17.0.1"

/* A node without "ranks" has no world. */
static struct mg_look look_at(const char *mpi, const char *first, const char *second)
{
	struct mg_survey survey = { 0 };

	MG_APPEND(&pool, &survey, changed(mpi, "n1", first));
	MG_APPEND(&pool, &survey, changed(mpi, "n2", second));
	MG_EACH (node, &survey)
		node->worlds =
			node->ranks ? mg_record_write(&pool, mg_facts_fields, node, 0) : NULL;
	ck_assert_uint_eq(mg_look_at(&pool, survey, "1").count, 0);
	return mg_look_at(&pool, survey, NULL);
}

static const char *const jobs[][4] = {
	{ "mpich", N1(BUSY), N2(BUSY), "" },
	{ "mpich", RANKS("0 1"), RANKS("2"), "refused ranks-missing n2" },
	{ "mpich", N1("running stopped"), N2(BUSY), "refused ranks-missing n1" },
	{ "mpich", N1(BUSY), N2(BUSY) ",one_core 0", "refused ranks-on-one-core n2" },
	{ "mpich", N1(BUSY) ",crowded_core 0", N2(BUSY), "refused ranks-on-one-core n1" },
	{ "openmpi5", RANKS("0 1"), RANKS("2"), "refused pmi-mismatch n[1-2]" },
	{ "openmpi5", N1(BUSY) ",offered hydra", N2(BUSY), "refused launcher-mismatch n[1-2]" },
	{ "mpich", N1(BUSY) ",unanswered 10.0.n2:5", N2(BUSY), "refused port-blocked n2" },
	{ "mpich", N1(BUSY) ",unanswered 192.0.2.1:443", N2(BUSY),
	  "warned port-blocked 192.0.2.1" },
	{ "mpich", N1(BUSY) ",size 8,unsure true", N2(BUSY), "" },
	{ "only-linked", RANKS("0 1"), RANKS("2"), "" },
	{ "mpich", N1(BUSY) ",size 2", "", "warned nodes-idle n2" },
	{ "mpich", "world no launcher,size 1,expected 4,offered none,ranks 0", "",
	  "warned launcher-missing n1" },
	{ "mpich", "world no launcher,size 1,expected 1,offered none,ranks 0",
	  "world no launcher,ranks 0", "" },
	{ "intel", N1(BUSY) SHARED ",calls_itself true", N2(BUSY) SHARED,
	  "refused address-duplicate n[1-2]" },
	{ "intel", N1(BUSY) SHARED, N2(BUSY) SHARED, "warned address-duplicate n[1-2]" },
	{ "intel", N1(BUSY) SHARED ",linked true", N2(BUSY) SHARED ",linked true", "" },
};

START_TEST(why_judges_a_running_job)
{
	struct mg_look look = look_at(jobs[_i][0], jobs[_i][1], jobs[_i][2]);
	struct mg_decision decision = { .findings.pool = &pool };

	mg_judge_world(&decision.findings, look.items,
		       look.items->survey.count > 1 ? "n[1-2]" : "n1");
	mg_judge_nodes(&decision.findings, &look);
	mg_judge_connections(&decision.findings, &look);
	ck_assert_str_eq(verdicts(&decision), jobs[_i][3]);
}

static const struct {
	const char *mpi, *first, *second;
	enum mg_stuck evidence;
} survivors[] = {
	{ "mpich", N1("asking asking"), "", MG_STUCK },
	{ "mpich", N1("asking asking"), "starting 1", MG_NOT_STUCK },
	{ "mpich", N1("asking running"), "", MG_MAY_BE_STUCK },
	{ "mpich", N1("asking sleeping"), "", MG_NOT_STUCK },
	{ "mpich", N1("outside outside"), "", MG_NOT_STUCK },
	{ "mpich", N1("polling polling"), "", MG_NOT_STUCK },
	{ "mpich", "starting 2", "", MG_NOT_STUCK },
	{ "mpich", "", "", MG_NOT_STUCK },
	{ "openmpi5", N1("polling polling"), N2("polling polling"), MG_STUCK },
	{ "openmpi5", N1("polling running"), "", MG_MAY_BE_STUCK },
	{ "openmpi5", N1(BUSY), N2("asking running"), MG_STUCK },
	{ "openmpi5", N1("asking disk"), "", MG_NOT_STUCK },
};

START_TEST(survivors_wait_only_if_none_does_anything_else)
{
	struct mg_look look = look_at(survivors[_i].mpi, survivors[_i].first, survivors[_i].second);

	ck_assert_int_eq(mg_survivors_wait(&look), survivors[_i].evidence);
}

#define CALLS ",unanswered 10.0.n2:1024"

static const struct {
	enum mg_finding_kind kind;
	const char *first, *second;
	enum mg_stuck evidence;
} confirmations[] = {
	{ MG_PORT_BLOCKED, N1(BUSY) CALLS, N2(BUSY) ",ports 1024", MG_STUCK },
	{ MG_PORT_BLOCKED, N1(BUSY) CALLS, N2(BUSY) ",ports 1025", MG_MAY_BE_STUCK },
	{ MG_PORT_BLOCKED, N1(BUSY) CALLS ",uses_rdma true", N2(BUSY) ",ports 1024",
	  MG_MAY_BE_STUCK },
	{ MG_PORT_BLOCKED, "unanswered 192.0.2.1:4000", "", MG_STUCK },
	{ MG_PORT_BLOCKED, N1(BUSY) ",linked true,unanswered 192.0.2.1:443", N2(BUSY),
	  MG_NOT_STUCK },
	{ MG_PORT_BLOCKED, N1(BUSY), N2(BUSY), MG_MAY_BE_STUCK },
	{ MG_PORT_BLOCKED, N1(BUSY), "starting 2", MG_NOT_STUCK },
	{ MG_PORT_BLOCKED, N1("sleeping sleeping"), N2(BUSY), MG_NOT_STUCK },
	{ MG_ADDRESS_DUPLICATE, N1(BUSY) ",calls_itself true", N2(BUSY), MG_STUCK },
	{ MG_ADDRESS_DUPLICATE, N1(BUSY) ",calls_itself true,linked true", N2(BUSY), MG_NOT_STUCK },
	{ MG_ADDRESS_DUPLICATE, N1(BUSY) ",calls_itself true,uses_rdma true", N2(BUSY),
	  MG_NOT_STUCK },
	{ MG_RDMA_UNUSABLE, N1(BUSY) ",uses_rdma true", N2(BUSY), MG_MAY_BE_STUCK },
	{ MG_RDMA_UNUSABLE, N1(BUSY), N2(BUSY), MG_NOT_STUCK },
	{ MG_MEMLOCK_LOW, N1(BUSY), N2(BUSY) ",uses_rdma true", MG_MAY_BE_STUCK },
	{ MG_MEMLOCK_LOW, N1(BUSY) ",uses_rdma true", N2(BUSY), MG_NOT_STUCK },
	{ MG_NODE_DIFFERS, N1(BUSY) CALLS, N2(BUSY) ",ports 1024", MG_NOT_STUCK },
};

START_TEST(a_held_finding_is_confirmed_by_what_it_predicted)
{
	struct mg_look look = look_at("intel", confirmations[_i].first, confirmations[_i].second);
	const char *seen;

	ck_assert_int_eq(mg_confirm(&(struct mg_finding){ confirmations[_i].kind, .nodes = "n2" },
				    &look, &(struct mg_launch){ .contact_port = 4000 }, &seen),
			 confirmations[_i].evidence);
}

static const struct {
	const char *mpi, *first, *second;
	enum mg_split split;
} splits[] = {
	{ "openmpi5", N1(BUSY), "", MG_SPLIT_FOUND },
	{ "openmpi5", RANKS("0"), RANKS("1"), MG_SPLIT_FOUND },
	{ "openmpi5", RANKS("0"), "", MG_SPLIT_POSSIBLE },
	{ "openmpi5", RANKS("0"), RANKS("1") ",likeness b", MG_SPLIT_NONE },
	{ "openmpi5", N1(BUSY) ",likeness a b", "", MG_SPLIT_NONE },
	{ "mpich", N1(BUSY), "", MG_SPLIT_NONE },
	{ "only-linked", N1(BUSY) ",offered none", "", MG_SPLIT_UNKNOWN },
	{ "openmpi5", N1(BUSY) ",may_call_init false", "", MG_SPLIT_UNKNOWN },
	{ "mpich", "starting 2", "", MG_SPLIT_UNKNOWN },
};

START_TEST(a_split_takes_two_identical_copies_that_have_started_mpi)
{
	struct mg_look look = look_at(splits[_i].mpi, splits[_i].first, splits[_i].second);
	struct mg_findings findings = { .pool = &pool };

	ck_assert_int_eq(mg_judge_split(&findings, &look, MG_WARN), splits[_i].split);
	ck_assert_uint_eq(findings.count, splits[_i].split == MG_SPLIT_FOUND);
}

START_TEST(only_a_ranks_own_sockets_count)
{
	struct process rank = { scratch_dir(), env_of("PMIX_SERVER_URI2=s.1;tcp4://127.0.0.1:16"),
				.is_rank = true };
	struct mg_facts facts = { 0 };

	write_file(scratch_dir(), "fd/empty", "");
	for (int inode = 5; inode < 9; inode++)
		ck_assert_int_eq(symlink(mg_format(&pool, "socket:[%d]", inode),
					 mg_format(&pool, "%s/fd/%d", rank.dir, inode)),
				 0);
	mg_inspect_sockets(&facts, &(struct processes){ &rank, 1 },
			   " 0: 0:1 0A00000A:0400 02 0:0 0:0 00000001 5 0 7\n"
			   " 1: 0:1 0A00000A:0401 02 0:0 0:0 00000000 5 0 8\n"
			   " 2: 0:1 0A00000A:0402 02 0:0 0:0 00000001 5 0 9\n"
			   " 3: 0:1 0A00000A:0402 01 0:0 0:0 00000000 5 0 10\n"
			   " 4: 0100007F:1 0100007F:0010 01 0:0 0:0 00000000 5 0 6\n"
			   " 5: 00000000:0400 00000000:0000 0A 0:0 0:0 00000000 5 0 5\n"
			   " 6: 010011AC:0400 010011AC:9021 06 0:0 0:0 00000000 0 0 0\n",
			   &pool);
	ck_assert_str_eq(facts.unanswered, "10.0.0.10:1024");
	ck_assert_str_eq(facts.ports, "1024");
	ck_assert(rank.has_pmix && rank.listens && facts.calls_itself && !facts.linked);
}

/* What /proc has for a thread: its wchan, and its system call with that call's arguments. */
static const struct {
	const char *wchan, *call, *other_thread;
	enum mg_activity activity;
} threads[] = {
	{ "unix_stream_read_generic", "0 0x11 0x1 0x3ff", "do_epoll_wait", MG_ASKING },
	{ "unix_stream_read_generic", "", "do_epoll_wait", MG_ASKING },
	{ "unix_stream_read_generic", "0 0x5 0x1 0x3ff", "do_epoll_wait", MG_SLEEPING },
	{ "futex_wait_queue", "202 0x1 0x189 0x0 0x0", "do_epoll_wait", MG_ASKING },
	{ "futex_wait_queue", "202 0x1 0x189 0x0 0x7ffe", "do_epoll_wait", MG_SLEEPING },
	{ "futex_wait_queue", "202 0x1 0x189 0x0 0x0", "hrtimer_nanosleep", MG_SLEEPING },
	{ "futex_wait_queue", "202 0x1 0x189 0x0 0x0", "0", MG_SLEEPING },
	{ "hrtimer_nanosleep", "230 0x0", "do_epoll_wait", MG_SLEEPING },
};

START_TEST(a_rank_that_waits_for_its_own_work_does_not_wait_for_pmi)
{
	struct process rank = { scratch_dir(), env_of("PMI_FD=17"), .has_pmix = true };

	write_file(rank.dir, "status", "Name:\tapp\nState:\tS (sleeping)\n");
	write_file(rank.dir, "wchan", threads[_i].wchan);
	write_file(rank.dir, "syscall", threads[_i].call);
	write_file(rank.dir, "task/2/wchan", threads[_i].other_thread);
	mg_find_activities(&pool, &(struct processes){ &rank, 1 });
	ck_assert_int_eq(rank.activity, threads[_i].activity);
}

void add_running_tests(TCase *tests)
{
	add_table_test(tests, why_judges_a_running_job, jobs);
	add_table_test(tests, survivors_wait_only_if_none_does_anything_else, survivors);
	add_table_test(tests, a_held_finding_is_confirmed_by_what_it_predicted, confirmations);
	add_table_test(tests, a_split_takes_two_identical_copies_that_have_started_mpi, splits);
	tcase_add_test(tests, only_a_ranks_own_sockets_count);
	add_table_test(tests, a_rank_that_waits_for_its_own_work_does_not_wait_for_pmi, threads);
}
