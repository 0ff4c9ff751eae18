// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/pipeline.h"

static void recognise_daemons(struct mg_pipeline *pipeline)
{
	struct mg_launch *launch = &pipeline->launch;
	const struct mg_launcher *parent = mg_launcher_of_executable(pipeline->context.parent);

	if (launch->srun.command)
		launch->launcher = mg_launcher_of_daemon(launch->srun.command[0]);
	/* Open MPI's mpirun is also the parent of its local ranks, and a rank may be an srun. */
	if (!launch->launcher && parent && !mg_env_first(&launch->env, parent->rank_variable))
		launch->launcher = parent;
	if (!launch->launcher)
		return;
	launch->origin = MG_SRUN_DAEMONS;
	pipeline->parent_is_launcher =
		parent && mg_equal(parent->protocol, launch->launcher->protocol);
}

/* Such a command prints the same however it is launched, so it is left alone like a single task. */
static bool asks_for_help(const struct mg_launch *launch)
{
	return launch->programs.count == 1 && mg_asks_for_help(launch->programs.items->words);
}

static void read_type(struct mg_launch *launch, const char *site_default)
{
	const char *variable = mg_env_first(&launch->env, "SLURM_MPI_TYPE");

	if (launch->type)
		return;
	launch->type = mg_or(variable, mg_or(site_default, "none"));
	if (variable && !mg_is_inherited(&launch->env, "SLURM_MPI_TYPE"))
		launch->type_source = MG_TYPE_VARIABLE;
}

/* Once its steps are made, a refusal may reach only one component of a heterogeneous launch. */
static void judge_before_steps(struct mg_pipeline *pipeline)
{
	struct mg_pipeline judged = *pipeline;

	mg_judge_here(&judged, MG_NOT_SKIPPED);
	pipeline->decision.watch = judged.decision.watch;
	pipeline->decision.refuse = judged.decision.refuse;
	if (mg_findings_have_error(&judged.decision.findings))
		pipeline->decision.findings = judged.decision.findings;
}

void mg_srun_read(struct mg_pipeline *pipeline, struct mg_settings *settings,
		  const struct mg_env *env)
{
	struct mg_launch *launch = &pipeline->launch;

	mg_settings_read_variables(settings, env);
	*launch = mg_read_srun(pipeline->context.argv, env, settings);
	pipeline->policy = mg_settings_policy(settings);
	pipeline->deadline = mg_now() + pipeline->policy.timeout;
	launch->site = pipeline->context.site;
	/* For each later component, srun reads its variables again, and they beat these options. */
	launch->foreign_option |=
		launch->srun.heterogeneous &&
		((launch->srun.own_export && mg_env_get(env, "SLURM_EXPORT_ENV")) ||
		 mg_env_first(env, "SRUN_EXPORT_ENV SLURM_WORKING_DIR SLURM_REMOTE_CWD"));
	read_type(launch, pipeline->context.default_type);
	recognise_daemons(pipeline);
	launch->multi_rank &= !asks_for_help(launch);
	pipeline->decision = mg_decide(launch, &pipeline->survey, &pipeline->policy);
	if (launch->launcher && pipeline->policy.active)
		launch->srun.export =
			mg_read_srun(pipeline->context.argv, &pipeline->decision.edits, settings)
				.srun.export;
}

bool mg_srun_must_look_first(const struct mg_pipeline *pipeline)
{
	return mg_may_choose_type(&pipeline->launch, &pipeline->policy) ||
	       pipeline->launch.srun.heterogeneous || pipeline->decision.findings.count > 0;
}

void mg_srun_look(struct mg_pipeline *pipeline)
{
	struct mg_launch *launch = &pipeline->launch;

	/* The programs of an mpirun are known only with the step. */
	if (launch->launcher)
		return;
	pipeline->decision.hidden = launch->hidden;
	mg_plan(pipeline);
	if (!mg_equal(pipeline->decision.type, launch->type))
		launch->type_source = MG_TYPE_CHOSEN;
	launch->type = pipeline->decision.type;
	if (launch->srun.heterogeneous && !pipeline->decision.skip)
		judge_before_steps(pipeline);
}

/* A user's task epilog would run in the gate's step, where the site's does not. */
bool mg_srun_is_gate(const char *const *argv, const struct mg_env *env)
{
	struct mg_settings unused;
	struct mg_launch launch;

	if (!mg_equal(mg_env_get(env, MG_STEP_ROLE), "gate"))
		return false;
	unused = mg_settings_of_site(env->pool, NULL, 0);
	launch = mg_read_srun(argv, env, &unused);
	return !launch.skip && !launch.foreign_option && !launch.srun.task_epilog;
}

/* The programs are on the command line of srun's parent. */
static void read_launcher(struct mg_pipeline *pipeline)
{
	struct mg_launch *launch = &pipeline->launch;
	const struct mg_launcher *launcher = launch->launcher;
	const char *const *argv = pipeline->context.parent_argv;
	/* A launcher removes variables from its srun's environment, so this is its own. */
	struct mg_env env = mg_env_from(launch->env.pool, pipeline->context.parent_env);
	struct mg_list job_nodes = mg_hostlist_expand(env.pool, launch->step.job_nodes);
	size_t nodes;
	long ranks;

	launch->skip = launch->skip ? launch->skip : launch->hidden;
	mg_read_daemons(launch, launch->step.command);
	if (!pipeline->parent_is_launcher) {
		launch->hidden = MG_SKIP_HIDDEN_PROGRAM;
		return;
	}
	mg_read_mpirun(launch,
		       launcher->cuts_host_list ? mg_rejoin_hosts(launcher, argv, &job_nodes)
						: argv,
		       &env);
	launch->maybe_idle = launcher->daemon_everywhere && !mg_fills_job(&launch->mpirun, &env);
	launch->ranks_here =
		launcher->daemon_everywhere && mg_list_has(&job_nodes, mg_node_name(&env));
	nodes = launch->step.nodes + launch->ranks_here;
	ranks = launch->mpirun.ranks ? launch->mpirun.ranks
				     : mg_number(mg_env_get(&env, "SLURM_NTASKS"));
	launch->multi_rank =
		(ranks > 1 || (launch->mpirun.ranks == 0 && nodes > 1)) && !asks_for_help(launch);
	launch->ranks_share_node = ranks > (long)nodes;
	/* The ranks might all go to a node of the job that is neither in the step nor ours. */
	if (launch->maybe_idle && nodes != job_nodes.count)
		launch->hidden = MG_SKIP_UNKNOWN_PLACES;
}

/* Did the early reading of the command line agree with Slurm's? test_exec gives a full path. */
static bool read_right(const char *const *early, const char *const *late)
{
	if (!early || !late || !mg_equal(mg_basename(*early), mg_basename(*late)))
		return false;
	for (size_t i = 1; early[i] || late[i]; i++)
		if (!mg_equal(early[i], late[i]))
			return false;
	return true;
}

static bool is_among_programs(const struct mg_launch *launch, const char *const *command)
{
	for (size_t i = 0; i < launch->programs.count; i++)
		if (read_right(launch->programs.items[i].words, command))
			return true;
	return false;
}

void mg_srun_gate(struct mg_pipeline *pipeline, const struct mg_step *step)
{
	struct mg_launch *launch = &pipeline->launch;

	launch->step = *step;
	pipeline->deadline = mg_now() + pipeline->policy.timeout;
	if (!launch->skip && !launch->srun.multi_prog && !is_among_programs(launch, step->command))
		launch->skip = MG_SKIP_MISREAD;
	/* A cli_filter may have changed the type. mode=observe judges the one it would set. */
	if (step->type && !(pipeline->policy.observe && launch->type_source == MG_TYPE_CHOSEN) &&
	    !mg_equal(mg_type_family(step->type), mg_type_family(launch->type))) {
		launch->type = step->type;
		launch->type_source = MG_TYPE_DEFAULT;
	}
	if (launch->launcher) {
		read_launcher(pipeline);
		pipeline->decision.hidden = launch->hidden;
		mg_plan(pipeline);
	} else {
		const char *const *program = step->command;

		for (int i = 0; i < pipeline->survey.here.position && program[1]; i++)
			program++;
		launch->multi_rank =
			(step->tasks > 1 || launch->srun.heterogeneous) && !asks_for_help(launch);
		launch->ranks_share_node = step->tasks > step->nodes;
		if (mg_starts_whole_job(launch->env.pool, program))
			launch->nested = mg_basename(*program);
		pipeline->decision = mg_decide(launch, &pipeline->survey, &pipeline->policy);
	}
	if (pipeline->decision.skip == MG_SKIP_COPIED_PROGRAM)
		mg_judge_here(pipeline, MG_SKIP_COPIED_PROGRAM);
	if (pipeline->decision.skip)
		return;
	if (launch->srun.other_job && (launch->srun.heterogeneous || launch->srun.names_groups))
		mg_judge_here(pipeline, MG_SKIP_OTHER_JOBS_GROUPS);
	else
		mg_gate_step(pipeline);
}
