// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * intercept=mpirun works through bash. On one node, the mpirun of any other script passes neither
 * that nor srun, so a process beside the script watches for ranks that cannot form a job.
 */
#include "mpiguard/pipeline.h"
#include "mpiguard/probe.h"
#include "mpiguard/running.h"

#include <poll.h>
#include <unistd.h>

#define PAUSE_MS 100

/* Tells whether the script's first MPI launch has been judged. */
static bool look(const struct mg_env *env, struct mg_pool *pool)
{
	struct mg_pipeline pipeline = { .launch = mg_launch_new(MG_COMMAND_RUN, env) };
	struct mg_request request = { .job = mg_env_get(env, "SLURM_JOB_ID"), .glance = true };
	struct mg_facts here = { mg_node_name(env), .complete = true };
	struct mg_findings findings = { .pool = pool };
	struct mg_look ranks;

	mg_inspect_job(&here, &request, pool);
	ranks = mg_look_at(pool, (struct mg_survey){ .items = &here, 1, 1 }, NULL);
	/* A step has its own supervisor. */
	if (ranks.count == 0 || ranks.items->name)
		return ranks.count > 0;
	if (mg_judge_split(&findings, &ranks, MG_WARN) < MG_SPLIT_NONE)
		return false;
	pipeline.survey.here = *ranks.items->survey.items;
	mg_write_all(STDOUT_FILENO, mg_findings_text(&findings, false));
	mg_log_launch(&pipeline, &findings, NULL, NULL);
	return true;
}

void mg_watch_script(const struct mg_env *env)
{
	pid_t script = getppid();
	const char *program = mg_format(env->pool, "/proc/%ld/exe", (long)script);
	const char *const *entries = mg_env_array(env);
	double end = mg_now() + MG_STARTUP_SECONDS;
	bool done = !mg_equal(mg_env_get(env, "SLURM_JOB_NUM_NODES"), "1") || fork() != 0;

	while (!done && mg_now() < end && poll(NULL, 0, PAUSE_MS) == 0 && kill(script, 0) == 0) {
		struct mg_pool scratch = { 0 };
		struct mg_env own = mg_env_from(&scratch, entries);

		done = mg_ends(mg_read_link(&scratch, program), "/bash") || look(&own, &scratch);
		mg_pool_clear(&scratch);
	}
}
