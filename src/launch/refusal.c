// SPDX-License-Identifier: GPL-2.0-or-later
/* What follows a refusal, as the user: the job's comment, the site's program, and requeueing. */
#include "mpiguard/pipeline.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <syslog.h>
#include <unistd.h>

#define CONTROLLER_SECONDS 3
#define NOTIFY_SECONDS 3

#define NOT_REQUEUED "the job is not requeued: "
#define RETRY_MS 50
#define COMMENT_LIMIT 900

struct refusal {
	const struct mg_pipeline *pipeline;
	struct mg_findings errors;
	struct mg_log_entry entry;
	const char *job; /* as scontrol shows it, or NULL */
};

static struct refusal refusal_of(const struct mg_pipeline *pipeline,
				 const struct mg_findings *findings)
{
	struct refusal refusal = { pipeline, { findings->pool }, mg_log_entry_of(pipeline) };

	MG_EACH (finding, findings)
		if (finding->verdict != MG_WARN)
			mg_findings_add(&refusal.errors, *finding);
	return refusal;
}

static bool find_job(struct refusal *refusal)
{
	const struct mg_pipeline *pipeline = refusal->pipeline;

	if (pipeline->context.srun && mg_id(refusal->entry.job) > 0)
		refusal->job = mg_show_job(&pipeline->launch.env, pipeline->context.srun,
					   refusal->entry.job, mg_now() + CONTROLLER_SECONDS);
	return mg_starts(refusal->job, "JobId=");
}

static struct mg_child ask_slurm(const struct refusal *refusal, const char *const *words)
{
	return mg_slurm_run(&refusal->pipeline->launch.env, refusal->pipeline->context.srun, words,
			    mg_now() + CONTROLLER_SECONDS);
}

static bool update_job(const struct refusal *refusal, const char *key, const char *value)
{
	struct mg_pool *pool = refusal->errors.pool;

	return ask_slurm(refusal,
			 MG_WORDS("scontrol", "update",
				  mg_format(pool, "JobId=%s", mg_job_name(pool, refusal->job)),
				  mg_format(pool, "%s=%s", key, value)))
		       .end == MG_CHILD_OK;
}

/* Workflow tools keep their own data there, so only an empty comment or ours is written. */
static void comment(const struct refusal *refusal, const char *ending)
{
	struct mg_pool *pool = refusal->errors.pool;
	const char *before = mg_job_comment(pool, refusal->job);
	struct mg_list parts = { .pool = pool };

	MG_EACH (error, &refusal->errors) {
		mg_list_add(&parts, mg_format(pool, "%s%s%s", mg_finding_names[error->kind],
					      error->nodes ? " on " : "", mg_or(error->nodes, "")));
	}
	/* The first refusal of a run is the one that explains it. */
	if (!*before ||
	    (mg_starts(before, MG_COMMENT_MARK) &&
	     (*ending ? !mg_equal(ending, MG_ONLY_WARNED)
		      : mg_after(before, "; requeued") || mg_ends(before, MG_ONLY_WARNED))))
		update_job(refusal, "Comment",
			   mg_format(pool, MG_COMMENT_MARK "%.*s%s", COMMENT_LIMIT,
				     mg_join(&parts, ", "), ending));
}

void mg_comment_on_job(const struct mg_pipeline *pipeline, const struct mg_findings *findings)
{
	struct refusal refusal = refusal_of(pipeline, findings);
	bool only_warned = refusal.errors.count == 0;

	if (only_warned)
		refusal.errors = *findings;
	if (find_job(&refusal))
		comment(&refusal, only_warned ? MG_ONLY_WARNED : "");
}

/* A pipe with the text in it, or -1. A file might meet the full disk that is being reported. */
static int pipe_holding(const char *text)
{
	int ends[2];
	bool fits;

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return -1;
	fits = mg_write_all(ends[1], text);
	close(ends[1]);
	return fits ? ends[0] : -1;
}

void mg_notify_site(const struct mg_pipeline *pipeline, const struct mg_findings *findings)
{
	struct mg_pool *pool = findings->pool;
	const char *program = pipeline->policy.notify;
	struct mg_child child = { MG_WORDS(program), mg_env_array(&pipeline->launch.env),
				  .drops_output = true, .kill_if_late = true };
	struct refusal refusal;

	if (!program)
		return;
	refusal = refusal_of(pipeline, findings);
	child.input = pipe_holding(mg_format(
		pool,
		"{\"job\": %s, \"step\": %s, \"user\": %s, \"program\": %s, \"findings\": %s}\n",
		mg_json_string(pool, refusal.entry.job), mg_json_string(pool, refusal.entry.step),
		mg_json_string(pool, refusal.entry.user),
		mg_json_string(pool, refusal.entry.program), mg_findings_json(&refusal.errors)));
	if (child.input < 0 || !mg_child_run(pool, &child, mg_now() + NOTIFY_SECONDS))
		mg_syslog(pool, LOG_WARNING,
			  mg_format(pool, "notify=%s failed: %s", program,
				    mg_child_failure(pool, &child)));
}

/* It stays open until this process ends. */
static void make_batch_step_wait(const char *job)
{
	struct sockaddr_un address = { AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	(void)snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, MG_REQUEUE_SOCKET,
		       (unsigned)strtoul(job, NULL, 10));
	if (fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
		listen(fd, 1);
}

/*
 * Slurm takes the new list only once the job is pending, and by then it is ending this process and
 * its parent. Holding the job meanwhile could leave it held, so at worst it runs on the same nodes.
 */
static const char *requeue(const struct refusal *refusal, struct mg_requeue plan)
{
	struct mg_pool *pool = refusal->errors.pool;
	struct mg_log_entry entry = { "requeued", .job = refusal->entry.job,
				      .user = refusal->entry.user,
				      .program = refusal->entry.program, .nodes = plan.broken };
	double deadline = mg_now() + MG_REQUEUE_SECONDS;
	bool excluded;

	if (ask_slurm(refusal, MG_WORDS("scontrol", "requeue", mg_job_name(pool, refusal->job)))
		    .end != MG_CHILD_OK)
		return NOT_REQUEUED "Slurm would not do it";
	while (!(excluded = update_job(refusal, "ExcNodeList", plan.exclude)) &&
	       mg_now() < deadline)
		poll(NULL, 0, RETRY_MS);
	comment(refusal,
		excluded ? mg_format(pool, "; requeued without %s", plan.broken) : "; requeued");
	mg_syslog(pool, LOG_WARNING,
		  mg_format(pool, "event=launch %s",
			    mg_log_text(&entry, &(struct mg_findings){ pool })));
	return mg_format(
		pool,
		excluded ? "the job is requeued without %s, and will start again from the top"
			 : "the job is requeued, but Slurm would not exclude %s",
		plan.broken);
}

static struct mg_requeue plan_requeue(const struct refusal *refusal)
{
	struct mg_pool *pool = refusal->errors.pool;
	const char *partition = mg_slurm_field(pool, refusal->job, "Partition");
	struct mg_child sinfo = ask_slurm(
		refusal, MG_WORDS("sinfo", "--noheader", "--Node", "--format=%N %T %f %G %c %m",
				  mg_format(pool, "--partition=%s", partition)));

	return mg_plan_requeue(&refusal->errors, refusal->job, mg_buffer_text(&sinfo.output));
}

const char *mg_requeue_job(const struct mg_pipeline *pipeline, const struct mg_findings *findings,
			   void (*before)(void))
{
	const struct mg_env *env = &pipeline->launch.env;
	struct mg_pool *pool = findings->pool;
	struct mg_requeue plan = { .why_not = "the controller did not answer" };
	struct refusal refusal;

	if (!pipeline->policy.recover || !pipeline->policy.active ||
	    !mg_equal(mg_env_get(env, "ENVIRONMENT"), "BATCH"))
		return "";
	refusal = refusal_of(pipeline, findings);
	if (!mg_equal(mg_env_get(env, "SLURM_JOB_ID"), refusal.entry.job))
		return mg_line(pool, NOT_REQUEUED "the step belongs to another job");
	if (refusal.errors.count == 0)
		return mg_line(pool, NOT_REQUEUED "no node is certain to be at fault");
	(void)signal(SIGTERM, SIG_IGN);
	prctl(PR_SET_PDEATHSIG, 0);
	make_batch_step_wait(refusal.entry.job);
	if (find_job(&refusal))
		plan = plan_requeue(&refusal);
	if (!plan.exclude)
		return mg_line(pool, mg_format(pool, NOT_REQUEUED "%s", plan.why_not));
	if (before)
		before();
	return mg_line(pool, requeue(&refusal, plan));
}

const char *mg_recall_refusal(const struct mg_env *env, const char *srun)
{
	const char *job = mg_show_job(env, srun, mg_or(mg_env_get(env, "SLURM_JOB_ID"), "0"),
				      mg_now() + CONTROLLER_SECONDS);
	const char *text = mg_job_comment(env->pool, job);
	const char *excluded = mg_slurm_field(env->pool, job, "ExcNodeList");

	if (mg_starts(text, MG_COMMENT_MARK) && mg_after(text, "; requeued"))
		return mg_format(env->pool, "an earlier run of this job was refused: %s",
				 mg_after(text, MG_COMMENT_MARK));
	return *excluded ? mg_format(env->pool, "this job has been restarted, and excludes %s",
				     excluded)
			 : NULL;
}
