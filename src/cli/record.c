// SPDX-License-Identifier: GPL-2.0-or-later
/* Run by srun after a refusal, as the user: comments on the job, notifies the site, and requeues.
 */
#include "cli.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <syslog.h>
#include <unistd.h>

#define CONTROLLER_SECONDS 3
#define NOTIFY_SECONDS 3
#define REQUEUE_SECONDS 15
#define RETRY_MS 50
#define COMMENT_LIMIT 900

struct record {
	struct cli *cli;
	const char *srun;
	const char *id;
	const char *job; /* as scontrol shows it */
};

static bool scontrol(const struct record *record, const char *verb, const char *change)
{
	struct mg_pool *pool = record->cli->pool;
	const char *job =
		mg_format(pool, "%s%s", change ? "JobId=" : "", cli_job_name(pool, record->job));

	return cli_slurm(record->cli, record->srun, MG_WORDS("scontrol", verb, job, change),
			 mg_now() + CONTROLLER_SECONDS)
		       .end == MG_CHILD_OK;
}

/* Workflow tools keep their own data there, so only an empty comment or ours is written. */
static void comment(const struct record *record, const char *ending)
{
	struct cli *cli = record->cli;
	const char *before = cli_job_comment(cli->pool, record->job);
	struct mg_list parts = { .pool = cli->pool };
	const char *text;

	for (const struct mg_finding *finding = cli->findings.items;
	     finding && finding < cli->findings.items + cli->findings.count; finding++)
		mg_list_add(&parts,
			    mg_format(cli->pool, "%s%s%s", mg_finding_names[finding->kind],
				      finding->nodes ? " on " : "", mg_or(finding->nodes, "")));
	text = mg_format(cli->pool, MG_COMMENT_MARK "%.*s%s", COMMENT_LIMIT, mg_join(&parts, ", "),
			 ending);
	/* The first refusal of a run is the one that explains it. */
	if (!*before ||
	    (mg_starts(before, MG_COMMENT_MARK) && (*ending || mg_after(before, "; requeued"))))
		scontrol(record, "update", mg_format(cli->pool, "Comment=%s", text));
}

/* A pipe with the text in it, or -1. A file might meet the full disk that is being reported. */
static int holding(const char *text)
{
	int ends[2];
	bool fits;

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return -1;
	fits = mg_write_all(ends[1], text);
	close(ends[1]);
	return fits ? ends[0] : -1;
}

static void notify(const struct cli *cli, const char *program)
{
	struct mg_pool *pool = cli->pool;
	struct mg_child child = { MG_WORDS(program), mg_env_array(&cli->env),

				  .kill_if_late = true };
	const char *json = mg_format(
		pool,
		"{\"job\": %s, \"step\": %s, \"user\": %s, \"program\": %s, \"findings\": %s}\n",
		mg_json_string(pool, cli_option(cli, "job")),
		mg_json_string(pool, cli_option(cli, "step")),
		mg_json_string(pool, cli_option(cli, "user")),
		mg_json_string(pool, cli_option(cli, "program")), mg_findings_json(&cli->findings));

	child.input = holding(json);
	if (child.input < 0 || !mg_child_run(pool, &child, mg_now() + NOTIFY_SECONDS))
		mg_syslog(pool, LOG_WARNING,
			  mg_format(pool, "notify=%s failed: %s", program,
				    mg_child_failure(pool, &child)));
}

/*
 * Slurm takes the new list only once the job is pending, and by then it is ending this process.
 * Holding the job meanwhile could leave it held, so at worst it runs on the same nodes again.
 */
static void requeue(const struct record *record, struct mg_requeue plan)
{
	struct cli *cli = record->cli;
	double deadline = mg_now() + REQUEUE_SECONDS;
	const char *change = mg_format(cli->pool, "ExcNodeList=%s", plan.exclude);
	bool excluded = false;

	(void)signal(SIGTERM, SIG_IGN);
	(void)signal(SIGPIPE, SIG_IGN);
	if (!scontrol(record, "requeue", NULL)) {
		cli_say(cli, "Slurm would not requeue the job");
		comment(record, "");
		return;
	}
	while (!(excluded = scontrol(record, "update", change)) && mg_now() < deadline)
		poll(NULL, 0, RETRY_MS);
	comment(record, excluded ? mg_format(cli->pool, "; requeued without %s", plan.broken)
				 : "; requeued");
	mg_syslog(
		cli->pool, LOG_WARNING,
		mg_format(cli->pool, "event=launch %s",
			  mg_log_text(&(struct mg_log_entry){ "requeued", .job = record->id,
							      .user = cli_option(cli, "user"),
							      .program = cli_option(cli, "program"),
							      .nodes = plan.broken },
				      &(struct mg_findings){ cli->pool })));
	cli_say(cli,
		excluded ? "the job is requeued without %s, and will start again from the top"
			 : "the job is requeued, but Slurm would not exclude %s",
		plan.broken);
}

static void recover(const struct record *record)
{
	struct cli *cli = record->cli;
	struct mg_child sinfo =
		cli_slurm(cli, record->srun,
			  MG_WORDS("sinfo", "--noheader", "--Node", "--format=%N %T %f %G %c %m",
				   mg_format(cli->pool, "--partition=%s",
					     mg_slurm_field(cli->pool, record->job, "Partition"))),
			  mg_now() + CONTROLLER_SECONDS);
	struct mg_requeue plan =
		mg_plan_requeue(&cli->findings, record->job, mg_buffer_text(&sinfo.output));

	if (plan.exclude) {
		requeue(record, plan);
	} else {
		cli_say(cli, "the job is not requeued: %s", plan.why_not);
		comment(record, "");
	}
}

/* At the start of a requeued script, since Slurm has emptied its output. */
static int recall(const struct record *record)
{
	const char *text = cli_job_comment(record->cli->pool, record->job);
	const char *excluded = mg_slurm_field(record->cli->pool, record->job, "ExcNodeList");

	if (mg_starts(text, MG_COMMENT_MARK) && mg_after(text, "; requeued"))
		cli_say(record->cli, "an earlier run of this job was refused: %s",
			mg_after(text, MG_COMMENT_MARK));
	else if (*excluded)
		cli_say(record->cli, "this job has been restarted, and excludes %s", excluded);
	return EXIT_FINE;
}

static int run(struct cli *cli)
{
	struct record record = { cli, .id = cli_option(cli, "job") };
	struct mg_finding findings[MG_MOST_RECORDED] = { 0 };

	cli->env = mg_env_unpack(&cli->env);
	mg_records_read(cli->pool, mg_finding_fields,
			mg_or(mg_env_get(&cli->env, MG_RECORD_FINDINGS), ""), findings,
			sizeof(*findings), MG_MOST_RECORDED);
	mg_env_set(&cli->env, MG_RECORD_FINDINGS, NULL, NULL);
	for (size_t i = 0; i < MG_MOST_RECORDED && findings[i].text; i++)
		mg_findings_add(&cli->findings, findings[i]);
	if (cli_option(cli, "notify"))
		notify(cli, cli_option(cli, "notify"));
	record.srun =
		cli_option(cli, "srun") ? cli_option(cli, "srun") : mg_slurm_find(&cli->env).srun;
	if (!record.srun || mg_number(record.id) <= 0)
		return EXIT_FINE;
	record.job = cli_show_job(cli, record.srun, record.id, mg_now() + CONTROLLER_SECONDS);
	if (!mg_starts(record.job, "JobId="))
		return EXIT_FINE;
	if (cli->findings.count == 0)
		return recall(&record);
	if (cli_option(cli, "requeue"))
		recover(&record);
	else
		comment(&record, "");
	return EXIT_FINE;
}

static const struct cli_option options[] = {
	{ "job", "ID" },      { "step", "ID" },	  { "user", "NAME" }, { "program", "PATH" },
	{ "notify", "PATH" }, { "srun", "PATH" }, { "requeue" },      { 0 },
};

const struct cli_command cli_record = { "record", "", NULL, run, options };
