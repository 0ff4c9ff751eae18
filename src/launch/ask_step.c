// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/pipeline.h"

#include <sys/wait.h>

/* srun's status after scancel. */
#define KILLED (128 + SIGKILL)

void mg_add_step_options(struct mg_list *argv, const struct mg_pipeline *pipeline,
			 const char *nodes)
{
	const struct mg_launch *launch = &pipeline->launch;
	struct mg_pool *pool = argv->pool;

	mg_list_extend(argv, MG_WORDS("--job-name=mpiguard", "--overlap", "--cpu-bind=none",
				      "--input=none", "--prolog=none", "--epilog=none", "--quiet",
				      "--wait=0", "--cpus-per-task=1"));
	mg_list_add(argv, mg_format(pool, "--jobid=%s", pipeline->targets.job));
	mg_list_add(argv, mg_format(pool, "--nodes=%zu", mg_hostlist_expand(pool, nodes).count));
	mg_list_add(argv, mg_format(pool, "--nodelist=%s", nodes));
	/* `mpiguard check` asks with all variables, and judges what a plain srun would lose. */
	if (launch->srun.export && mg_launch_by_srun(launch))
		mg_list_add(argv, mg_format(pool, "--export=%s", launch->srun.export));
	if (launch->srun.chdir)
		mg_list_add(argv, mg_format(pool, "--chdir=%s", launch->srun.chdir));
}

static void add_component(struct mg_list *argv, const struct mg_pipeline *pipeline,
			  const char *nodes, const struct mg_request *request)
{
	mg_add_step_options(argv, pipeline, nodes);
	mg_list_extend(argv, MG_WORDS("--mpi=none", "--gres=none", "--kill-on-bad-exit=0",
				      "--resv-ports=0", "--ntasks-per-node=1"));
	mg_list_add(argv, mg_format(argv->pool, "--ntasks=%zu",
				    mg_hostlist_expand(argv->pool, nodes).count));
	if (pipeline->launch.site.slingshot)
		mg_list_add(argv, "--network=no_vni");
	mg_list_extend(argv, MG_WORDS(pipeline->context.helper, "probe"));
	mg_list_extend(argv, mg_items(mg_request_write(request)));
}

static struct mg_list srun_command(const struct mg_pipeline *pipeline, struct mg_request request)
{
	const struct mg_targets *targets = &pipeline->targets;
	struct mg_pool *pool = pipeline->launch.env.pool;
	struct mg_list argv = mg_split(pool, pipeline->context.srun, "");

	if (targets->groups.count == 0)
		add_component(&argv, pipeline, targets->nodes, &request);
	for (size_t i = 0; i < targets->groups.count; i++) {
		if (!*targets->groups.items[i])
			continue;
		mg_list_split(&argv, argv.count > 1 ? ":" : NULL, "");
		mg_list_add(&argv, mg_format(pool, "--het-group=%zu", i));
		request.only = targets->programs ? targets->programs[i] : 0;
		add_component(&argv, pipeline, targets->groups.items[i], &request);
	}
	return argv;
}

struct mg_survey mg_ask_step(const struct mg_pipeline *pipeline, struct mg_request request)
{
	struct mg_pool *pool = pipeline->launch.env.pool;
	struct mg_env env = mg_env_without_slurm_options(&pipeline->launch.env);
	struct mg_list names = mg_hostlist_expand(pool, pipeline->targets.nodes);
	bool few_ports = pipeline->launch.site.last_port > 0;
	/* Slurm takes a while to close a step. The launch waits for that only to get its ports. */
	struct mg_child child = { .cancelled = pipeline->context.cancelled,
				  .end_marker = few_ports ? NULL : MG_REPORT_END,
				  .end_marker_count = names.count };
	struct mg_survey survey;
	struct mg_list argv;

	request.in_step = true;
	request.library_path = NULL;
	argv = srun_command(pipeline, request);
	mg_env_set(&env, MG_STEP_ROLE, "gate", NULL);
	child.argv = mg_items(argv);
	child.envp = mg_env_array(&env);
	mg_child_run(pool, &child, pipeline->deadline);
	survey = mg_child_reports(&child, &names);
	MG_EACH (node, &survey)
		if (node->failure && child.status == W_EXITCODE(KILLED, 0))
			node->failure = MG_FAILED_CANCELLED;
	return survey;
}
