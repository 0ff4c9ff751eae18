// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/collect.h"

#include <sys/wait.h>

/* srun's status after scancel. */
#define KILLED (128 + SIGKILL)

#define SLURM_OPTIONS                                                                              \
	"SLURM_* SRUN_* SQUEUE_* SINFO_* SCONTROL_* SLURMD_DEBUG PYXIS_* _SLURM_SPANK_OPTION_*"
/* How to reach the controller. */
#define SLURM_CONTACT                                                                              \
	"SLURM_CONF SLURM_CONF_SERVER SLURM_JWT SLURM_SACK_* SLURM_WORKING_CLUSTER "               \
	"SLURM_CLUSTER_NAME"

struct mg_env mg_env_without_slurm_options(const struct mg_env *env)
{
	struct mg_env clean = mg_env_copy(env);
	struct mg_list names = mg_env_names(env, SLURM_OPTIONS);

	for (size_t i = 0; i < names.count; i++)
		if (!mg_among(names.items[i], SLURM_CONTACT))
			mg_env_set(&clean, names.items[i], NULL, NULL);
	return clean;
}

void mg_collector_set_groups(struct mg_collector *collector, const struct mg_list *ranges)
{
	struct mg_pool *pool = ranges->pool;
	struct mg_groups seen = { .pool = pool };
	struct mg_list all = { .pool = pool };

	collector->groups = (struct mg_list){ .pool = pool };
	for (size_t i = 0; i < ranges->count; i++) {
		struct mg_list nodes = mg_hostlist_expand(pool, ranges->items[i]);
		struct mg_list own = { .pool = pool };

		for (size_t n = 0; n < nodes.count; n++) {
			mg_groups_add(&seen, nodes.items[n], "", NULL);
			if (seen.count > all.count + own.count)
				mg_list_add(&own, nodes.items[n]);
		}
		mg_list_add(&collector->groups, mg_hostlist_fold(pool, &own));
		mg_list_extend(&all, mg_list_array(&own));
	}
	collector->nodes = mg_hostlist_fold(pool, &all);
}

static void add_component(struct mg_list *argv, const struct mg_collector *step, const char *nodes,
			  const struct mg_request *request)
{
	struct mg_list words = mg_request_write(request);
	struct mg_pool *pool = argv->pool;
	size_t count = mg_hostlist_expand(pool, nodes).count;

	mg_list_extend(argv, MG_WORDS("--job-name=mpiguard", "--mpi=none", "--overlap",
				      "--ntasks-per-node=1", "--cpu-bind=none", "--gres=none",
				      "--input=none", "--prolog=none", "--epilog=none", "--quiet",
				      "--kill-on-bad-exit=0", "--wait=0", "--resv-ports=0",
				      "--cpus-per-task=1"));
	mg_list_add(argv, mg_format(pool, "--jobid=%s", step->job));
	mg_list_add(argv, mg_format(pool, "--nodes=%zu", count));
	mg_list_add(argv, mg_format(pool, "--ntasks=%zu", count));
	mg_list_add(argv, mg_format(pool, "--nodelist=%s", nodes));
	if (step->slingshot)
		mg_list_add(argv, "--network=no_vni");
	if (step->export)
		mg_list_add(argv, mg_format(pool, "--export=%s", step->export));
	if (step->chdir)
		mg_list_add(argv, mg_format(pool, "--chdir=%s", step->chdir));
	mg_list_add(argv, step->helper);
	mg_list_extend(argv, mg_list_array(&words));
}

static struct mg_list srun_command(const struct mg_collector *step, struct mg_request request)
{
	struct mg_pool *pool = step->env.pool;
	struct mg_list argv = mg_split(pool, step->srun, "");

	if (step->groups.count == 0)
		add_component(&argv, step, step->nodes, &request);
	for (size_t i = 0; i < step->groups.count; i++) {
		if (!*step->groups.items[i])
			continue;
		mg_list_split(&argv, argv.count > 1 ? ":" : NULL, "");
		mg_list_add(&argv, mg_format(pool, "--het-group=%zu", i));
		request.only = step->programs ? step->programs[i] : 0;
		add_component(&argv, step, step->groups.items[i], &request);
	}
	return argv;
}

struct mg_survey mg_collect_step(const struct mg_collector *collector, struct mg_request request,
				 double deadline)
{
	struct mg_pool *pool = collector->env.pool;
	struct mg_env env = mg_env_without_slurm_options(&collector->env);
	struct mg_list names = mg_hostlist_expand(pool, collector->nodes);
	/* Slurm takes a while to close a step, and the launch need not wait for that. */
	struct mg_child child = { .cancelled = collector->cancelled,
				  .end_marker = collector->few_ports ? NULL : MG_REPORT_END,
				  .end_marker_count = names.count };
	struct mg_survey survey;
	struct mg_list argv;

	request.in_step = true;
	request.library_path = NULL;
	argv = srun_command(collector, request);
	/* The deep check loads the user's libpmix, so it is an ordinary step. */
	mg_env_set(&env, MG_STEP_ROLE, request.deep ? NULL : "gate", NULL);
	child.argv = mg_list_array(&argv);
	child.envp = mg_env_array(&env);
	mg_child_run(pool, &child, deadline);
	survey = mg_child_reports(&child, &names);
	for (size_t i = 0;
	     WIFEXITED(child.status) && WEXITSTATUS(child.status) == KILLED && i < survey.count;
	     i++)
		if (survey.nodes[i].failure)
			survey.nodes[i].failure = MG_FAILED_CANCELLED;
	return survey;
}
