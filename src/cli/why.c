// SPDX-License-Identifier: GPL-2.0-or-later
/* Asks a running job's nodes what its ranks have loaded, from a step that overlaps all others. */
#include "cli.h"

#include "mpiguard/running.h"

#include <string.h>
#include <unistd.h>

/* The share of the timeout that the nodes get, so that the answer is printed before it ends. */
#define TIME_FOR_NODES 0.9

struct job {
	struct cli *cli;
	double deadline;
	const char *id;
	const char *step; /* NULL for all */
	const char *state;
	const char *nodes;
	struct mg_list groups; /* the nodes of each component, if it is heterogeneous */
	const char *comment;
	struct mg_list steps; /* scontrol's lines */
	struct mg_list summary;
	struct mg_list launches; /* as JSON */
	const char *next;	 /* the command that tests the MPI of a launch, or NULL */
};

/* NULL unless the step is running. A heterogeneous one has a line for each component. */
static const char *step_nodes(const struct job *job, const char *step)
{
	struct mg_list ranges = { .pool = job->cli->pool };

	for (size_t i = 0; step && i < job->steps.count; i++) {
		const char *line = job->steps.items[i];
		const char *number = mg_after(mg_slurm_field(ranges.pool, line, "StepId"), ".");

		if (number && mg_equal(mg_before(ranges.pool, number, "+"), step))
			mg_list_add(&ranges, mg_slurm_field(ranges.pool, line, "NodeList"));
	}
	return ranges.count > 0 ? mg_join(&ranges, ",") : NULL;
}

/* A step that waits for its resources is listed without a number. */
static void judge_steps(const struct job *job)
{
	struct mg_pool *pool = job->cli->pool;
	struct mg_finding finding = { MG_STEP_BLOCKED, MG_REFUSE, .details.pool = pool,
				      .fix = "give srun --overlap, or give each step only its "
					     "share with --exact and --mem" };

	MG_EACH_TEXT (line, job->steps) {
		const char *id = mg_slurm_field(pool, line, "StepId");

		if (mg_ends(id, ".TBD") || mg_equal(mg_slurm_field(pool, line, "State"), "PENDING"))
			finding.text =
				"an srun is waiting for CPUs or memory that other steps hold";
		else if (mg_number(mg_after(id, ".")) >= 0 &&
			 finding.details.count < MG_MOST_WORLDS)
			mg_list_add(&finding.details,
				    mg_format(pool, "step %s (%s) holds %s CPUs on %s", id,
					      mg_slurm_field(pool, line, "Name"),
					      mg_slurm_field(pool, line, "CPUs"),
					      mg_slurm_field(pool, line, "NodeList")));
	}
	if (finding.text && !job->step)
		mg_findings_add(&job->cli->findings, finding);
}

#define DESCRIPTION_OF(name, word, description) description,

/* Adds a line for each thing that the ranks with this library are doing, and gives them as JSON. */
static const char *describe_ranks(struct job *job, const struct mg_world *world,
				  const char *library)
{
	static const char *const descriptions[] = { MG_ACTIVITIES(DESCRIPTION_OF) };
	struct mg_pool *pool = job->cli->pool;
	struct mg_list objects = { .pool = pool };

	for (enum mg_activity activity = 0; activity < MG_ACTIVITY_COUNT; activity++) {
		struct mg_list ranks = { .pool = pool };
		struct mg_list nodes = { .pool = pool };

		MG_EACH (node, &world->survey)
			MG_EACH_TEXT (rank, mg_ranks_doing(pool, node, activity))
				if (mg_equal(mg_or(node->library, ""), library)) {
					mg_list_add(&ranks, rank);
					mg_list_add(&nodes, node->node);
				}
		if (ranks.count == 0)
			continue;
		mg_list_add(&job->summary,
			    mg_format(pool, "  %s on %s: %s", mg_fold_ranks(&ranks),
				      mg_hostlist_fold(pool, &nodes), descriptions[activity]));
		mg_list_add(&objects, MG_JSON(pool, { "activity", mg_activity_names[activity] },
					      { "ranks", mg_after(mg_fold_ranks(&ranks), " ") },
					      { "nodes", mg_hostlist_fold(pool, &nodes) }));
	}
	return mg_json_array(&objects);
}

/* One line, and one JSON object, for each MPI of a launch. */
static void describe(struct job *job, const struct mg_world *world)
{
	struct mg_pool *pool = job->cli->pool;
	struct mg_groups mpis = { .pool = pool };

	MG_EACH (node, &world->survey)
		for (size_t left = mg_split(pool, node->ranks, " ").count; left > 0; left--)
			mg_groups_add(&mpis, mg_or(node->library, ""), node->node, node);
	MG_EACH (mpi, &mpis) {
		const struct mg_facts *facts = mpi->first;
		const char *nodes = mg_hostlist_fold(pool, &mpi->members);
		bool by_srun = facts->step && !mg_starts(facts->world, "mpirun");
		const char *launcher = by_srun				   ? "srun"
				       : mg_starts(facts->world, "mpirun") ? "mpirun"
									   : MG_NO_LAUNCHER;

		mg_list_add(&job->summary,
			    mg_format(pool, "%s%s: %zu of %d ranks of %s on %s, %s (%s), by %s%s%s",
				      world->name ? "step " : "no step", mg_or(world->name, ""),
				      mpi->members.count, facts->size,
				      mg_or(facts->program, "a program"), nodes,
				      mg_facts_mpi(pool, facts), mpi->key, launcher,
				      by_srun ? " --mpi=" : "", by_srun ? facts->offered : ""));
		job->next = mg_or(job->next,
				  mg_format(pool, "mpiguard check --deep %s",
					    mg_shell_word(pool, mg_or(facts->program, "PROGRAM"))));
		mg_list_add(&job->launches,
			    MG_JSON(pool, { "step", world->name }, { "launcher", launcher },
				    { "pmi", facts->offered },
				    { "size", .json = mg_format(pool, "%d", facts->size) },
				    { "ranks", .json = mg_format(pool, "%zu", mpi->members.count) },
				    { "nodes", nodes }, { "program", facts->program },
				    { "family", facts->family }, { "version", facts->version },
				    { "library", facts->library },
				    { "doing", .json = describe_ranks(job, world, mpi->key) }));
	}
}

static void look_at_nodes(struct job *job)
{
	struct cli *cli = job->cli;
	struct mg_pipeline pipeline = cli_pipeline(cli, MG_COMMAND_WHY, &cli->slurm, cli->timeout);
	struct mg_request request = mg_request_new(cli->pool);
	struct mg_survey survey;
	struct mg_look look;

	request.job = pipeline.targets.job = job->id;
	pipeline.targets.nodes = job->nodes;
	if (job->groups.count > 0)
		mg_target_groups(&pipeline.targets, &job->groups);
	pipeline.launch.srun.chdir = "/";
	pipeline.deadline = job->deadline;
	survey = mg_ask_step(&pipeline, request);
	cli->findings = mg_decide(&pipeline.launch, &survey, &pipeline.policy).findings;
	look = mg_look_at(cli->pool, survey, job->step);
	MG_EACH (world, &look) {
		describe(job, world);
		mg_judge_world(&cli->findings, world, step_nodes(job, world->name));
	}
	if (look.count == 0 && cli->findings.count == 0)
		mg_list_add(&job->summary, "no rank has loaded an MPI library");
	mg_list_add(&job->summary, mg_format(cli->pool,
					     "looked on %s at each rank's MPI, state, CPUs and "
					     "connections, and at the job's steps",
					     job->nodes));
	if (!job->step)
		mg_judge_nodes(&cli->findings, &look);
	mg_judge_connections(&cli->findings, &look);
}

static struct mg_child ask_slurm(const struct job *job, const char *const *words)
{
	return mg_slurm_run(&job->cli->env, job->cli->slurm.srun, words, job->deadline);
}

/* The controller forgets a job some minutes after its end. */
static bool read_account(struct job *job, const char *wanted)
{
	struct mg_pool *pool = job->cli->pool;
	struct mg_child sacct =
		ask_slurm(job, MG_WORDS("sacct", "--noheader", "--parsable2", "--allocations",
					"--format=State,NodeList,Comment", "--jobs", wanted));
	const char *line = mg_before(pool, mg_buffer_text(&sacct.output), "\n");
	const char *rest = mg_after(line, "|");

	if (sacct.end != MG_CHILD_OK || !rest)
		return false;
	job->id = wanted;
	job->state = mg_before(pool, line, " |");
	job->nodes = mg_before(pool, rest, "|");
	job->comment = mg_after(rest, "|");
	return !mg_equal(job->state, "RUNNING");
}

static void read_steps(struct job *job, const char *name)
{
	struct mg_child scontrol =
		ask_slurm(job, MG_WORDS("scontrol", "--oneliner", "show", "step", name));

	mg_list_split(&job->steps, mg_buffer_text(&scontrol.output), "\n");
}

/* Any component of a heterogeneous job stands for all, since a step may span them. */
static void read_components(struct job *job, const char *leader)
{
	struct mg_pool *pool = job->cli->pool;
	struct mg_list parts =
		mg_show_jobs(&job->cli->env, job->cli->slurm.srun, leader, job->deadline);
	struct mg_list nodes;

	MG_EACH_TEXT (part, parts) {
		mg_list_add(&job->groups, mg_slurm_field(pool, part, "NodeList"));
		read_steps(job, mg_slurm_field(pool, part, "JobId"));
	}
	nodes = mg_hostlist_expand(pool, mg_join(&job->groups, ","));
	job->id = leader;
	job->nodes = mg_hostlist_fold(pool, &nodes);
}

/* Asks Slurm about the job, and the nodes too if it is running. Returns an exit status. */
static int examine(struct job *job, const char *wanted)
{
	struct cli *cli = job->cli;
	const char *line = mg_show_job(&cli->env, cli->slurm.srun, wanted, job->deadline);
	const char *leader = mg_slurm_field(cli->pool, line, "HetJobId");

	if (!mg_starts(line, "JobId=") && !read_account(job, wanted))
		return cli_fail(cli, "no job %s: %s", wanted, mg_before(cli->pool, line, "\n"));
	if (!mg_starts(line, "JobId="))
		return EXIT_FINE;
	job->comment = mg_job_comment(cli->pool, line);
	job->id = mg_slurm_field(cli->pool, line, "JobId");
	job->state = mg_slurm_field(cli->pool, line, "JobState");
	job->nodes = mg_slurm_field(cli->pool, line, "NodeList");
	if (mg_equal(job->state, "PENDING"))
		mg_list_add(&job->summary, mg_format(cli->pool, "it has not started: %s",
						     mg_slurm_field(cli->pool, line, "Reason")));
	if (!mg_equal(job->state, "RUNNING"))
		return EXIT_FINE;
	if (!mg_ends(mg_slurm_field(cli->pool, line, "UserId"),
		     mg_format(cli->pool, "(%lu)", (unsigned long)geteuid())))
		return cli_usage_error(cli, "job %s is another user's; root can give --user",
				       wanted);
	if (*leader)
		read_components(job, leader);
	else
		read_steps(job, mg_job_name(cli->pool, line));
	if (job->step && !step_nodes(job, job->step))
		return cli_fail(cli, "job %s has no running step %s", wanted, job->step);
	look_at_nodes(job);
	judge_steps(job);
	return EXIT_FINE;
}

static int print(const struct job *job)
{
	struct cli *cli = job->cli;
	/* A refusal stays in the job's comment, even if the job then completes. */
	const char *record = mg_starts(job->comment, MG_COMMENT_MARK)
				     ? mg_after(job->comment, MG_COMMENT_MARK)
				     : NULL;
	bool ok = (!record || mg_after(record, "; requeued") || mg_ends(record, MG_ONLY_WARNED) ||
		   mg_among(job->state, "RUNNING COMPLETED")) &&
		  !mg_findings_have_error(&cli->findings) &&
		  !mg_findings_have(&cli->findings, MG_CHECK_INCOMPLETE);

	if (cli_option(cli, "json")) {
		cli_print_json(cli, { "ok", .json = ok ? "true" : "false" }, { "job", job->id },
			       { "state", job->state }, { "nodes", mg_or(job->nodes, NULL) },
			       { "launches", .json = mg_json_array(&job->launches) },
			       { "record", record }, { "next", job->next });
	} else {
		cli_print(cli, "job %s: %s%s%s", job->id, job->state,
			  mg_is_set(job->nodes) ? " on " : "", mg_or(job->nodes, ""));
		if (record)
			cli_print(cli, "a launch %s: %s",
				  mg_ends(record, MG_ONLY_WARNED) ? "had a finding" : "was stopped",
				  record);
		MG_EACH_TEXT (line, job->summary)
			cli_print(cli, "%s", line);
		if (ok && job->next)
			cli_print(cli,
				  "%sif the job is stuck, test its MPI on the same nodes, with the "
				  "same modules: %s",
				  cli->findings.count ? "" : "no fault was found there; ",
				  job->next);
		cli_report(cli);
	}
	return ok ? EXIT_FINE : EXIT_PROBLEM;
}

static int why(struct cli *cli)
{
	const char *operand = *mg_items(cli->operands);
	const char *wanted = mg_before(cli->pool, mg_or(operand, ""), ".");
	double start = mg_now();
	struct job job = { cli,
			   .step = mg_after(operand, "."),
			   .summary.pool = cli->pool,
			   .launches.pool = cli->pool,
			   .groups.pool = cli->pool,
			   .steps.pool = cli->pool };
	int status;

	if (cli->operands.count != 1 || mg_id(mg_before(cli->pool, wanted, "_+")) <= 0 ||
	    wanted[strspn(wanted, "0123456789_+")] || (job.step && mg_number(job.step) < 0))
		return cli_usage_error(cli, "name one job, as in 1234 or 1234.0");
	if (!cli_prepare(cli, true))
		return EXIT_USAGE;
	if (!cli_has_slurm(cli))
		return EXIT_PROBLEM;
	job.deadline = start + TIME_FOR_NODES * cli->timeout;
	status = examine(&job, wanted);
	return status == EXIT_FINE ? print(&job) : status;
}

static const struct cli_option options[] = {
	{ "json", NULL, "print one JSON object" },
	{ "timeout", "SECONDS", "give up after this long (default 10)" },
	{ "user", "NAME", "look as this user, whose job it is; root must give it" },
	{ 0 },
};

const struct cli_command cli_why = { "why", "JOB[.STEP]",
				     "Show what a job's ranks have loaded, and why it is stuck",
				     why, options };
