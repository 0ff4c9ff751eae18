// SPDX-License-Identifier: GPL-2.0-or-later
/* Faults of nodes and of the network, on recorded facts with one thing changed. */
#include "unit.h"

#include "mpiguard/checks.h"

static struct mg_decision decide(const char *daemon, bool prolog, struct mg_facts *nodes,
				 size_t count)
{
	struct mg_env env = env_of("");
	struct mg_launch launch = mg_launch_new(daemon ? MG_SRUN_DAEMONS : MG_SRUN_TASKS, &env);

	launch.launcher = mg_launcher_of_daemon(daemon);
	launch.type = daemon ? "none" : mg_before(&pool, nodes->speaks, " ");
	launch.step = (struct mg_step){ "7", .nodes = (unsigned)count };
	launch.multi_rank = launch.ranks_share_node = true;
	launch.may_change = prolog;
	return mg_decide(&launch, &(struct mg_survey){ *nodes, nodes, count },
			 &(struct mg_policy){ .active = true });
}

#define BLOCKED "peer n3,peer_reached bad"

static const struct {
	const char *facts;
	const char *changes; /* on n2 */
	const char *result;
	const char *daemon;
	bool prolog;
} faults[] = {
	{ "mpich", "", "" },
	{ "mpich", "slurm_dir_full /spool", "refused no-space n2" },
	{ "openmpi5", "session_dir_full /tmp", "warned no-space n2" },
	{ "openmpi5", "session_dir_full /tmp", "warned no-space n2", "prted", true },
	{ "mpich", "shared_memory_full /dev/shm", "held no-space n2" },
	{ "mpich", "shared_memory_full /dev/shm", "held no-space n2", "hydra_pmi_proxy" },
	{ "openmpi5", "shared_memory_full /dev/shm", "held no-space n2", "prted" },
	{ "intel", "shared_memory_full /dev/shm", "warned no-space n2", "hydra_bstrap_proxy" },
	{ "mpich", "dir_absent /x", "refused folder-missing n2", "hydra_pmi_proxy" },
	{ "mpich", "truncated /lib/x", "refused file-truncated n2" },
	{ "mpich", "truncated /lib/x", "held file-truncated n2", NULL, true },
	{ "mpich", "undefined f", "held symbol-missing n2" },
	{ "mpich", "undefined f", "warned symbol-missing n2", "hydra_pmi_proxy" },
	{ "mpich", "cpu_error x", "refused cpu-too-old n2" },
	{ "intel", "pmi_library_absent true", "" },
	{ "openmpi5", "pmi_library_absent true", "refused pmi-library-missing n2" },
	{ "mpich", "build 0", "held node-differs n2" },
	{ "mpich", "settings a=b", "held node-differs n2", "hydra_pmi_proxy" },
	{ "intel", "transport_error x", "warned transport-missing n2" },
	{ "mpich", "transport_error x", "warned transport-missing n2", "hydra_pmi_proxy" },
	{ "mpich", BLOCKED, "held port-blocked n3" },
	{ "mpich", BLOCKED ",has_rdma true", "held port-blocked n3" },
	{ "mpich", "peer n3,peer_reached good", "" },
	{ "mpich", "launcher_reached bad", "held port-blocked n2", "hydra_pmi_proxy" },
};

START_TEST(each_fault_of_one_node_has_its_verdict)
{
	struct mg_facts nodes[] = { changed(faults[_i].facts, "n1", ""),
				    changed(faults[_i].facts, "n2", faults[_i].changes),
				    changed(faults[_i].facts, "n3", "") };
	struct mg_decision decision =
		decide(faults[_i].daemon, faults[_i].prolog, nodes, MG_COUNT(nodes));

	ck_assert_str_eq(verdicts(&decision), faults[_i].result);
}

START_TEST(what_all_nodes_lack_is_no_missing_transport)
{
	struct mg_facts nodes[] = { changed("mpich", "n1", "transport_error x"),
				    changed("mpich", "n2", "transport_error x") };
	struct mg_decision decision = decide(NULL, false, nodes, MG_COUNT(nodes));

	ck_assert_str_eq(verdicts(&decision), "");
}

#define UP "rdma_matters true,rdma_ports a:1"
#define NO_DEVICE "rdma_matters true"
#define DOWN NO_DEVICE ",rdma_down a:1"

static const char *const fabrics[][3] = {
	{ UP, UP, "" },
	{ NO_DEVICE, NO_DEVICE, "" },
	{ DOWN, DOWN, "" },
	{ UP, "", "" },
	{ UP, NO_DEVICE, "held rdma-unusable n2" },
	{ UP, NO_DEVICE ",transport_error x", "warned transport-missing n2" },
	{ UP, DOWN, "held rdma-unusable n2" },
	{ UP, NO_DEVICE ",rdma_undriven a:1", "held rdma-unusable n2" },
	{ UP ",rdma_down a:2", UP ",rdma_down a:2", "" },
	{ UP ",rdma_down a:2", DOWN " a:2", "held rdma-unusable n2" },
	{ UP " a:2", UP ",rdma_down a:2", "held rdma-unusable n2" },
	{ UP " b:1", UP, "" },
	{ UP ",rdma_down a:2", DOWN ",rdma_ports a:2", "" },
	{ UP, UP ",memlock 64 kB", "held memlock-low n2" },
	{ UP ",memlock 64 kB", UP ",memlock 64 kB", "held memlock-low n[1-2]" },
};

START_TEST(rdma_is_compared_between_the_nodes)
{
	struct mg_facts nodes[] = { changed("mpich", "n1", fabrics[_i][0]),
				    changed("mpich", "n2", fabrics[_i][1]) };
	struct mg_decision decision = decide(NULL, false, nodes, MG_COUNT(nodes));

	ck_assert_str_eq(verdicts(&decision), fabrics[_i][2]);
}

static const struct {
	const char *settings;
	bool tcp_only;
} transports[] = {
	{ "", false },
	{ "UCX_TLS=tcp,self,sm", true },
	{ "UCX_TLS=rc,tcp", false },
	{ "UCX_TLS=^tcp", false },
	{ "FI_PROVIDER=TCP;ofi_rxm", true },
	{ "OMPI_MCA_btl=self,tcp", false },
	{ "OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp", true },
	{ "OMPI_MCA_pml=ob1 UCX_TLS=tcp", false },
};

START_TEST(a_setting_can_keep_a_job_off_rdma)
{
	struct mg_env settings = env_of(transports[_i].settings);

	ck_assert(mg_keeps_to_tcp(&settings) == transports[_i].tcp_only);
}

static const char *const duplicates[][5] = {
	{ "openmpi5", "addresses e=1 e=9", "addresses e=2 e=9", NULL, "" },
	{ "openmpi5", "addresses e=1 d=9", "addresses e=2 d=9", "d", "" },
	{ "openmpi5", "addresses e=1 d=9", "addresses e=2 d=9,interfaces_chosen true", NULL,
	  "held address-duplicate n[1-2]" },
	{ "openmpi5", "addresses e=1 d=9", "addresses e=1 d=9", NULL, "" },
	{ "mpich", "addresses e=1 d=9", "addresses e=2 d=9", NULL,
	  "held address-duplicate n[1-2]" },
};

START_TEST(open_mpi_avoids_an_address_that_two_machines_have)
{
	const char *const *row = duplicates[_i];
	struct mg_facts nodes[] = { changed(row[0], "n1", row[1]), changed(row[0], "n2", row[2]) };
	struct mg_decision decision = decide(NULL, false, nodes, MG_COUNT(nodes));

	ck_assert_pstr_eq(decision.avoid, row[3]);
	ck_assert_str_eq(verdicts(&decision), row[4]);
}

START_TEST(ten_thousand_nodes_give_one_message_for_each_cause)
{
	static struct mg_facts nodes[10000];
	struct mg_facts healthy = changed("openmpi5", "n0", "");
	struct mg_decision decision;

	for (size_t i = 0; i < MG_COUNT(nodes); i++) {
		nodes[i] = healthy;
		nodes[i].node = mg_format(&pool, "n%zu", i);
		nodes[i].addresses = mg_format(&pool, "e=%zu d=x", i);
		nodes[i].peer = mg_format(&pool, "n%zu", i + 1);
		nodes[i].peer_reached = i % 2 ? MG_BAD : MG_GOOD;
		nodes[i].session_dir_full = i % 3 ? NULL : "/tmp";
		nodes[i].build = i % 5 ? "a" : nodes[i].node;
	}
	decision = decide(NULL, false, nodes, MG_COUNT(nodes));
	ck_assert(decision.findings.count == 1 && decision.held.count == 2);
	ck_assert_pstr_eq(decision.avoid, "d");
}

static const char *const settings_files[] = {
	"btl_tcp_port_min_v4=2000\nbtl_tcp_port_range_v4=10\n",
	"\xef\xbb\xbf# ports\r\n\r\n  btl_tcp_port_min_v4 = 2000 # "
	"low\r\nbtl_tcp_port_range_v4\t=\t\"10\"",
};

START_TEST(open_mpis_files_choose_the_port_however_they_are_saved)
{
	struct mg_facts facts = { .family = "Open MPI",
				  .library = mg_path_in(&pool, scratch_dir(), "lib/libmpi.so") };
	struct mg_env env = env_of("HOME=/none OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp");

	write_file(scratch_dir(), "etc/openmpi-mca-params.conf", settings_files[_i]);
	env = mg_mpi_settings(&facts, &env);
	mg_inspect_network(&facts, &env);
	ck_assert_int_eq(facts.tcp_port, 2009);
	ck_assert_str_eq(facts.settings,
			 "OMPI_MCA_btl_tcp_port_min_v4=2000 OMPI_MCA_btl_tcp_port_range_v4=10");
}

START_TEST(a_providers_file_is_looked_for_where_the_user_says)
{
	struct mg_facts facts = { .family = "Intel MPI" };
	struct mg_env env = env_of(
		mg_format(&pool, "FI_PROVIDER=TCP;ofi_rxm FI_PROVIDER_PATH=%s", scratch_dir()));

	mg_check_transport_missing.probe_program(&facts, &(struct mg_scene){ .settings = &env });
	assert_has(facts.transport_error, "libtcp-fi.so");
	write_file(scratch_dir(), "libtcp-fi.so", "");
	facts.transport_error = NULL;
	mg_check_transport_missing.probe_program(&facts, &(struct mg_scene){ .settings = &env });
	ck_assert_ptr_null(facts.transport_error);
}

START_TEST(a_closed_port_answers_a_knock)
{
	struct mg_request request = mg_request_read(&pool, words("ring=127.0.0.2,127.0.0.1"));
	struct mg_facts facts = { "127.0.0.2", .tcp_port = 61952 };
	struct mg_env env = env_of("");

	mg_check_launcher_unreached.probe_node(&facts, &(struct mg_scene){ &request, &env });
	ck_assert(mg_equal(facts.peer, "127.0.0.1") && facts.peer_reached == MG_GOOD);
}

void add_node_tests(TCase *tests)
{
	add_table_test(tests, each_fault_of_one_node_has_its_verdict, faults);
	add_table_test(tests, rdma_is_compared_between_the_nodes, fabrics);
	add_table_test(tests, a_setting_can_keep_a_job_off_rdma, transports);
	add_table_test(tests, open_mpi_avoids_an_address_that_two_machines_have, duplicates);
	tcase_add_test(tests, ten_thousand_nodes_give_one_message_for_each_cause);
	add_table_test(tests, open_mpis_files_choose_the_port_however_they_are_saved,
		       settings_files);
	tcase_add_test(tests, what_all_nodes_lack_is_no_missing_transport);
	tcase_add_test(tests, a_providers_file_is_looked_for_where_the_user_says);
	tcase_add_test(tests, a_closed_port_answers_a_knock);
}
