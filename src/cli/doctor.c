// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli.h"

#include "mpiguard/file.h"
#include "mpiguard/hostlist.h"

#include <unistd.h>

/* How one node's doctor answers another's: a finding on each line, in fields between tabs. */
#define FINDING "mpiguard-finding\t"
#define END "mpiguard-end"

enum {
	NAME,
	SEVERITY,
	TEXT,
	FIX,
	FIELDS
};

static const char *as_line(struct mg_pool *pool, const struct mg_finding *finding)
{
	return mg_format(pool, FINDING "%s\t%s\t%s\t%s", mg_finding_name(finding->kind),
			 finding->error ? "error" : "warning", mg_printable(pool, finding->text),
			 mg_printable(pool, mg_or(finding->fix, "-")));
}

static void add_group(struct cli *cli, const struct mg_group *group)
{
	struct mg_list fields = mg_split(cli->pool, mg_after(group->key, FINDING), "\t");
	struct mg_finding finding = { .kind = MG_CHECK_INCOMPLETE };

	if (fields.count != FIELDS)
		return;
	for (enum mg_finding_kind kind = 0; kind < MG_FINDING_KINDS; kind++)
		if (mg_equal(fields.items[NAME], mg_finding_name(kind)))
			finding.kind = kind;
	finding.error = mg_equal(fields.items[SEVERITY], "error");
	finding.nodes = mg_hostlist_fold(cli->pool, &group->members);
	finding.text = fields.items[TEXT];
	finding.fix = mg_equal(fields.items[FIX], "-") ? NULL : fields.items[FIX];
	mg_findings_add(&cli->findings, finding);
}

static struct mg_finding silence(struct mg_pool *pool, const struct mg_child *child)
{
	const char *output = mg_buffer_text(&child->output);

	if (mg_after(output, "execve()"))
		return (struct mg_finding){ MG_PLUGIN_MISSING, true,
					    .text = mg_format(pool, "%s is missing",
							      mg_own_path(pool)),
					    .fix = "install mpiguard there, at the same path" };
	return (struct mg_finding){ MG_CHECK_INCOMPLETE, true,
				    .text = mg_format(pool, "not checked: %s",
						      mg_or(mg_before(pool, output, "\n"),
							    mg_child_failure(pool, child))),
				    .fix = "run mpiguard doctor on the node itself" };
}

/* One srun for each node, so that a dead one delays no other. Root needs no allocation. */
static struct mg_child visit(const struct cli *cli, const struct mg_slurm *slurm, const char *node,
			     const char *const *envp)
{
	const char *partition = cli_option(cli, "partition");
	struct mg_list argv = { .pool = cli->pool };

	mg_list_extend(&argv, MG_WORDS(slurm->srun, "--job-name=mpiguard", "--mpi=none", "--quiet",
				       "--ntasks=1", "--input=none", "--chdir=/",
				       geteuid() == 0 ? "--no-allocate" : "--immediate=5",
				       mg_format(cli->pool, "--nodelist=%s", node)));
	if (partition)
		mg_list_add(&argv, mg_format(cli->pool, "--partition=%s", partition));
	mg_list_extend(&argv, MG_WORDS(mg_own_path(cli->pool), "doctor", "--brief"));
	return (struct mg_child){ .argv = mg_list_array(&argv),
				  .envp = envp,
				  .kill_if_late = true };
}

static void examine_nodes(struct cli *cli, const struct mg_slurm *slurm,
			  const struct mg_list *names, const char *const *envp, double deadline)
{
	struct mg_pool *pool = cli->pool;
	struct mg_child *visits = mg_alloc(pool, names->count, sizeof(*visits));
	struct mg_groups causes = { .pool = pool };
	struct mg_list healthy = { .pool = pool };

	if (!visits)
		return;
	for (size_t i = 0; i < names->count; i++)
		visits[i] = visit(cli, slurm, names->items[i], envp);
	mg_children_run(pool, visits, names->count, deadline);
	for (size_t i = 0; i < names->count; i++) {
		const char *output = mg_buffer_text(&visits[i].output);
		struct mg_list lines = mg_split(pool, output, "\n");
		struct mg_finding unheard = silence(pool, &visits[i]);

		if (!mg_list_has(&lines, END))
			mg_list_add(&lines, as_line(pool, &unheard));
		else if (!mg_after(output, FINDING))
			mg_list_add(&healthy, names->items[i]);
		for (size_t n = 0; n < lines.count; n++)
			if (mg_starts(lines.items[n], FINDING))
				mg_groups_add(&causes, lines.items[n], names->items[i], NULL);
	}
	if (healthy.count > 0)
		cli_print(cli, "ok: %s: all checks pass", mg_hostlist_fold(pool, &healthy));
	for (size_t i = 0; i < causes.count; i++)
		add_group(cli, &causes.items[i]);
}

static const char *partition_nodes(const struct cli *cli, const struct mg_slurm *slurm,
				   const char *const *envp, double deadline)
{
	struct mg_child sinfo = { .argv = MG_WORDS(mg_slurm_command(cli->pool, slurm, "sinfo"),
						   "--noheader", "--format=%N",
						   mg_format(cli->pool, "--partition=%s",
							     cli_option(cli, "partition"))),
				  .envp = envp,
				  .kill_if_late = true };
	bool answered = mg_child_run(cli->pool, &sinfo, deadline);
	struct mg_list lines = mg_split(cli->pool, mg_buffer_text(&sinfo.output), "\n");

	return answered && lines.count > 0 ? lines.items[lines.count - 1] : NULL;
}

static int doctor(struct cli *cli)
{
	struct mg_env clean = mg_env_without_slurm_options(&cli->env);
	const char *const *envp = mg_env_array(&clean);
	const char *range = mg_join(&cli->operands, ",");
	struct mg_list passed = { .pool = cli->pool };
	double timeout = cli_timeout(cli);
	struct mg_slurm slurm;
	struct mg_list names;

	if (timeout < 0)
		return EXIT_USAGE;
	if (!cli_find_slurm(cli, &slurm))
		return EXIT_PROBLEM;
	if (!*range && cli_option(cli, "partition") &&
	    !(range = partition_nodes(cli, &slurm, envp, mg_now() + timeout)))
		return cli_usage_error(cli, "sinfo gives no nodes for partition %s",
				       cli_option(cli, "partition"));
	names = mg_hostlist_expand(cli->pool, range);
	if (*range && names.count == 0)
		return cli_usage_error(cli, "%s is not a list of nodes", range);
	mg_check_health(&cli->findings, &passed, &slurm, &cli->env);
	if (cli_option(cli, "brief")) {
		for (size_t i = 0; i < cli->findings.count; i++)
			mg_write_all(STDOUT_FILENO,
				     mg_format(cli->pool, "%s\n",
					       as_line(cli->pool, &cli->findings.items[i])));
		cli_print(cli, END);
		return EXIT_FINE;
	}
	for (size_t i = 0; i < passed.count; i++)
		cli_print(cli, "ok: %s", passed.items[i]);
	if (names.count > 0)
		examine_nodes(cli, &slurm, &names, envp, mg_now() + timeout);
	return cli_report(cli);
}

static const struct cli_option options[] = {
	{ "partition", "NAME", "also examine this partition's nodes" },
	{ "timeout", "SECONDS", "time for all of those nodes (default 10)" },
	{ "brief", NULL, NULL },
	{ 0 },
};

const struct cli_command cli_doctor = { "doctor", "[NODELIST]",
					"Check the installation, here and on the nodes named",
					doctor, options };
