// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#include <string.h>

static const struct {
	const char *text;
	const char *hosts;
	long slots;
	const char *complaint;
} hostfiles[] = {
	{ "a slots=2\nb:3\nu@c\na", "a b c", 7 },
	{ "\t a\tslots = 2 max_slots=4 # x\r\n\r\n#b\r\n", "a", 2 },
	{ "10.0.0.1:2\nfe80::1%eth0\n[::1]:4\n", "10.0.0.1 fe80::1%eth0 ::1", 7 },
	{ "# x\ra\rb\r", "a b", 2 },
	{ "^a\n+n0\nb ifhn=c", "b", 1 },
	{ "\xef\xbb\xbf"
	  "a",
	  "a", 1, "f:1: mpirun misreads a byte-order mark" },
	{ "/* x\ny # z\n**/ a slots=2 // b\nc/* d */e /* f */\n//g /*\nh # /*\ni", "a c e h i", 6 },
	{ "a:2:mlx5_0\nb:1:mlx5_0:1", "a b", 3 },
	{ "a cpu=2 max-cpu=4 count_max=4\nrank 0=b slot=0:1\nrank 1 = u@b\nrank", "a b rank", 5 },
	{ "a\n/* b", "a", 1, "f ends inside a /* comment" },
	{ "a user=-oX", "", 0, "is not a user name" },
	{ "a\n-oX=y", "a", 1, "f:2: \"-oX=y\" is not a host name" },
	{ "-u@a", "", 0, "is not a user name" },
	{ "a b", "", 0, "a line holds one host" },
	{ "a:", "", 0, "is not a number of slots" },
	{ "a slots=-1", "", 0, "is not a value for slots" },
	{ "[a]", "", 0, "is not a host name" },
	{ "a;\033[2J", "", 0, "\\x1b" },
};

START_TEST(hostfile)
{
	struct mg_findings findings = { .pool = &pool };
	struct mg_hosts hosts = mg_hosts_new(&findings, NULL);
	struct mg_list names = { .pool = &pool };

	mg_hosts_add_text(&hosts, "f", hostfiles[_i].text, strlen(hostfiles[_i].text));
	for (size_t i = 0; i < hosts.count; i++)
		mg_list_add(&names, hosts.items[i].name);
	ck_assert_str_eq(mg_join(&names, " "), hostfiles[_i].hosts);
	ck_assert_int_eq(hosts.slots, hostfiles[_i].slots);
	ck_assert_uint_eq(findings.count, hostfiles[_i].complaint != NULL);
	assert_has(mg_findings_text(&findings, false), mg_or(hostfiles[_i].complaint, ""));
}

START_TEST(hostfile_of_too_many_lines_is_refused)
{
	struct mg_findings findings = { .pool = &pool };
	struct mg_hosts hosts = mg_hosts_new(&findings, NULL);
	char *text = mg_alloc(&pool, MG_HOST_LIMIT + 1, 1);

	memset(text, '\n', MG_HOST_LIMIT + 1);
	mg_hosts_add_text(&hosts, "f", text, MG_HOST_LIMIT);
	ck_assert_uint_eq(findings.count, 0);
	mg_hosts_add_text(&hosts, "f", text, MG_HOST_LIMIT + 1);
	assert_has(mg_findings_text(&findings, false), "more than 200000 lines");
}

#define MPICH "hydra_pmi_proxy"
#define INTEL "hydra_bstrap_proxy"

static const struct {
	const char *daemon;
	const char *options;
	const char *hostfile;
	size_t certain, possible;
	const char *variables;
} reaches[] = {
	{ MPICH, "-f f -n 4", "a:2\nb:2\nc:2", 2, 2 },
	{ MPICH, "-f f -n 5", "a:2\nb:2\nc:2", 3, 3 },
	{ MPICH, "-f f", "a:2\nb:2\nc:2", 3, 3 },
	{ MPICH, "-f f -n 3", "a\nb\na\nc", 2, 2 },
	{ MPICH, "-f f -n 2 -ppn 1", "a:4\na\nb\nc", 2, 2 },
	{ MPICH, "-f f -n 3 -ppn 1", "a\nb\na\nc", 2, 2 },
	{ MPICH, "-f f -n 1", "a:0\nb", 0, 2 },
	{ MPICH, "-f f -n 1", "a\n// x\nb", 0, 2 },
	{ MPICH, "-f f -n 1", "a slots=2\nb", 0, 2 },
	{ MPICH, "-f f -unknown -n 1", "a\nb", 0, 2 },
	{ MPICH, "-f f -nolocal -n 1", "a\nb", 0, 2 },
	{ MPICH, "-n 2", "a\nb\nc", 1, 2, "SLURM_JOBID=1 SLURM_TASKS_PER_NODE=2(x3)" },
	{ MPICH, "-n 5", "a\nb\nc", 3, 3, "SLURM_JOBID=1 SLURM_TASKS_PER_NODE=2(x3)" },
	{ MPICH, "-n 3", "a:4\nb", 1, 1, "SLURM_JOBID=1 SLURM_TASKS_PER_NODE=2 HYDRA_HOST_FILE=f" },
	{ INTEL, "-f f -n 2", "a:1\nb:1\nc:1", 1, 2 },
	{ INTEL, "-f f -n 5 -ppn 2", "a\nb\nc", 3, 3 },
	{ INTEL, "-machinefile f -n 3 -ppn 1", "a:2\nb:2\nc:2", 2, 3 },
	{ "prted", "--hostfile f -n 1", "a.x\nb // c", 2, 2 },
	{ "prted", "--hostfile f -H a", "a\nb", 0, 2 },
	{ "prted", "--hostfile f", "a\nb\n^b", 0, 2 },
	{ "prted", "--hostfile f", "a\nb new=1\nc", 0, 2 },
	{ "orted", "--hostfile f", "a.x", 0, 1 },
	{ "orted", "--hostfile f", "a.x", 1, 1, "OMPI_MCA_orte_keep_fqdn_hostnames=true" },
	{ "orted", "--hostfile f", "a\n10.0.0.1", 2, 2 },
};

START_TEST(hosts_that_mpirun_contacts)
{
	struct mg_list variables = mg_split(&pool, reaches[_i].variables, " ");
	struct mg_list words =
		mg_split(&pool, mg_format(&pool, "mpirun %s app", reaches[_i].options), " ");
	struct mg_env env = mg_env_from(&pool, mg_items(variables));
	struct mg_launch launch = mg_launch_new(MG_COMMAND_RUN, &env);
	struct mg_findings findings = { .pool = &pool };
	struct mg_hosts hosts = mg_hosts_new(&findings, mg_launcher_of_daemon(reaches[_i].daemon));
	struct mg_reach reach;

	launch.launcher = hosts.launcher;
	mg_read_mpirun(&launch, mg_items(words), &env);
	mg_hosts_add_text(&hosts, "f", reaches[_i].hostfile, strlen(reaches[_i].hostfile));
	reach = mg_hosts_reached(&launch, &hosts);
	ck_assert_uint_eq(reach.certain, reaches[_i].certain);
	ck_assert_uint_eq(reach.possible, reaches[_i].possible);
}

static const char *const ranges[] = { "n1",	 "n[2,7-9]",	     "n[8-11]", "a,a[01-03,10],b7",
				      "n[1,01]", "10.0.0.1,10.0.0.2" };

START_TEST(ranges_expand_and_fold_back)
{
	struct mg_list names = mg_hostlist_expand(&pool, ranges[_i]);

	ck_assert_str_eq(mg_hostlist_fold(&pool, &names), ranges[_i]);
}

static const char *const bad_ranges[] = {
	"n[1", "n[]", "n[3-1]", "n[a]", "n[0-999999999]", "n[1-999][1-999]"
};

START_TEST(bad_range_gives_no_names)
{
	ck_assert_uint_eq(mg_hostlist_expand(&pool, bad_ranges[_i]).count, 0);
}

void add_hosts_tests(TCase *tests)
{
	add_table_test(tests, hostfile, hostfiles);
	tcase_add_test(tests, hostfile_of_too_many_lines_is_refused);
	add_table_test(tests, hosts_that_mpirun_contacts, reaches);
	add_table_test(tests, ranges_expand_and_fold_back, ranges);
	add_table_test(tests, bad_range_gives_no_names, bad_ranges);
}
