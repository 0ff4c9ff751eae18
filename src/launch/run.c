// SPDX-License-Identifier: GPL-2.0-or-later
/* The pipeline for a launch that does not pass through srun. */
#include "mpiguard/pipeline.h"
#include "mpiguard/probe.h"
#include "mpiguard/resolve.h"

#include <limits.h>
#include <unistd.h>

#define FIRST_LOOK_SECONDS 1
#define IDLE_HOST_SECONDS 2

static double soon(double seconds, double deadline)
{
	double then = mg_now() + seconds;

	return then < deadline ? then : deadline;
}

/* Reads the command into the launch, as mpirun will see it in `env`. Returns mpirun's path. */
static const char *read_command(struct mg_pipeline *pipeline, const char *const *command,
				const struct mg_env *env)
{
	struct mg_launch *launch = &pipeline->launch;
	const struct mg_launcher *launcher = launch->launcher;
	const char *version = launch->launcher_version;
	const char *path;

	*launch = mg_launch_new(MG_COMMAND_RUN, env);
	command = mg_unwrap(command, &launch->env);
	path = mg_which(env->pool, *command, mg_env_get(&launch->env, "PATH"));
	if (!launcher && path && mg_is_launcher_command(path))
		launcher = mg_launcher_of_banner(
			env->pool,
			mg_child_ask(MG_WORDS(path, "--version"), &launch->env, pipeline->deadline),
			&version);
	launch->launcher = launcher;
	launch->launcher_version = version;
	if (launcher)
		mg_read_mpirun(launch, command, &launch->env);
	else
		launch->mpirun.bootstrap = mg_env_first(&launch->env, mg_hydra_bootstrap_variables);
	return path;
}

static void describe_ranks(struct mg_launch *launch, const struct mg_hosts *hosts, const char *bin)
{
	struct mg_pool *pool = launch->env.pool;
	struct mg_mpirun *mpirun = &launch->mpirun;

	for (size_t i = 0; i < launch->programs.count; i++)
		launch->programs.items[i].dir = mg_path_in(
			pool, mg_current_dir(pool), mg_or(launch->programs.items[i].dir, "."));
	if (launch->launcher->has_prefix && mg_sets_prefix(launch, bin))
		mpirun->prefix = mg_or(mpirun->prefix, mg_dirname(pool, bin));
	launch->multi_rank =
		mpirun->ranks > 1 ||
		(mpirun->ranks == 0 &&
		 (hosts->slots > 1 || mg_number(mg_env_get(&launch->env, "SLURM_NTASKS")) > 1));
	launch->ranks_share_node = (mpirun->ranks ? mpirun->ranks : hosts->slots) >
				   (long)(hosts->count ? hosts->count : 1);
	launch->maybe_idle = !mg_fills_hosts(mpirun, hosts, &launch->env);
	launch->ranks_here =
		mpirun->hostfiles.count == 0 && hosts->count <= 1 &&
		(hosts->count == 0 || mg_equal(hosts->items->name, mg_node_name(&launch->env)));
}

static void describe_daemons(struct mg_launch *launch, const struct mg_hosts *hosts,
			     const char *bin)
{
	const struct mg_launcher *launcher = launch->launcher;
	struct mg_pool *pool = launch->env.pool;
	const char *daemon = mg_before(pool, launcher->daemons, " ");
	char name[HOST_NAME_MAX + 1] = "";
	bool any_local = false;

	if (mg_exists(mg_path_in(pool, bin, daemon)) && !(launcher->has_prefix && launch->hidden))
		mg_list_add(&launch->daemons,
			    launcher->has_prefix ? daemon : mg_path_in(pool, bin, daemon));
	for (size_t i = 0; i < hosts->count; i++)
		any_local |= hosts->items[i].is_local;
	/* Proxies call back to a listed name of this host if there is one, and else to its own. */
	if (launcher->callback_option && !any_local && !launch->mpirun.own_address &&
	    !launch->hidden && gethostname(name, sizeof(name) - 1) == 0)
		launch->callback = mg_strdup(pool, name);
}

/* Returns those of the first `needed` that never resolve, and that ssh does not send elsewhere. */
static struct mg_survey wait_for_names(const struct mg_pipeline *pipeline, struct mg_hosts *hosts,
				       size_t needed, bool by_ssh)
{
	struct mg_pool *pool = pipeline->launch.env.pool;
	struct mg_hosts late = { 0 };

	mg_hosts_wait(
		pool, hosts->items, hosts->count,
		&(struct mg_wait){ soon(FIRST_LOOK_SECONDS, pipeline->deadline), .once = true });
	MG_EACH (host, hosts) {
		host->is_local |=
			mg_equal(mg_before(pool, host->name, "."), mg_short_host_name(pool));
		if (host < hosts->items + needed && host->state != MG_HOST_READY &&
		    !host->is_local &&
		    !(by_ssh && mg_ssh_redirects(&pipeline->launch, host, pipeline->deadline)))
			MG_APPEND(pool, &late, *host);
	}
	return mg_hosts_wait(
		pool, late.items, late.count,
		&(struct mg_wait){ pipeline->deadline, .progress = pipeline->context.progress });
}

/* Would mpirun cut a name such as POD.SERVICE down to one that ssh cannot reach? */
static bool needs_domains(const struct mg_launch *launch, const struct mg_hosts *hosts)
{
	const char *variable = launch->launcher->keep_domains_variable;
	struct mg_pool *pool = launch->env.pool;
	struct mg_hosts cut = { 0 };

	if (!variable || mg_env_get(&launch->env, variable))
		return false;
	MG_EACH (host, hosts)
		if (!host->is_local && mg_after(host->name, ".") &&
		    !mg_equal(host->name, host->address))
			MG_APPEND(pool, &cut,
				  (struct mg_host){ mg_before(pool, host->name, "."), host->user });
	mg_hosts_wait(pool, cut.items, cut.count,
		      &(struct mg_wait){ mg_now() + FIRST_LOOK_SECONDS, .once = true });
	MG_EACH (host, &cut)
		if (host->state == MG_HOST_UNKNOWN)
			return !mg_ssh_redirects(launch, host, mg_now() + FIRST_LOOK_SECONDS);
	return false;
}

/* A host that gets no rank at the start may get a spawned one, so it has one short look. */
static void add_idle_hosts(struct mg_pipeline *pipeline, const struct mg_hosts *hosts, size_t first)
{
	struct mg_pool *pool = pipeline->launch.env.pool;
	struct mg_request request = mg_request_of(pipeline);
	struct mg_hosts idle = { 0 };
	struct mg_survey answers;

	for (size_t i = first; i < hosts->count; i++)
		if (hosts->items[i].state == MG_HOST_READY && !hosts->items[i].is_local)
			MG_APPEND(pool, &idle, hosts->items[i]);
	request.callback = NULL;
	answers = mg_ask_ssh(pipeline, request, &idle, soon(IDLE_HOST_SECONDS, pipeline->deadline));
	MG_EACH (node, &answers)
		if (node->complete)
			MG_APPEND(pool, &pipeline->survey, *node);
}

/* Only a host that mpirun is certain to contact can stop it. The survey is in the hosts' order. */
static void decide(struct mg_pipeline *pipeline, const struct mg_hosts *hosts, size_t certain)
{
	struct mg_survey contacted = pipeline->survey;
	struct mg_policy lenient = pipeline->policy;

	contacted.count = 0;
	for (size_t i = 0; i < certain && contacted.count < pipeline->survey.count; i++)
		contacted.count +=
			mg_equal(contacted.items[contacted.count].node, hosts->items[i].name);
	pipeline->decision = mg_decide(&pipeline->launch, &contacted, &pipeline->policy);
	lenient.check = MG_CHECK_WARN;
	if (!pipeline->decision.refuse && contacted.count < pipeline->survey.count)
		pipeline->decision = mg_decide(&pipeline->launch, &pipeline->survey, &lenient);
}

static void check_hosts(struct mg_pipeline *pipeline, struct mg_hosts *hosts, const char *bin,
			struct mg_env *env)
{
	struct mg_launch *launch = &pipeline->launch;
	struct mg_list *shell = &launch->mpirun.shell;
	struct mg_reach reach = mg_hosts_reached(launch, hosts);
	const char *path =
		mg_among(launch->mpirun.bootstrap, "ssh rsh") && shell->count > 0
			? mg_which(shell->pool, *shell->items, mg_env_get(&launch->env, "PATH"))
			: NULL;
	bool by_ssh = mg_equal(mg_basename(path), "ssh");
	struct mg_survey unresolved;

	/* Another agent, such as kubectl, has names of its own. */
	if (hosts->count == 0 || !mg_among(mg_basename(path), "ssh rsh"))
		return;
	shell->items[0] = path;
	unresolved = wait_for_names(pipeline, hosts, reach.possible, by_ssh);
	if (by_ssh && unresolved.count == 0 && needs_domains(launch, hosts)) {
		mg_env_set(env, launch->launcher->keep_domains_variable, "true",
			   "mpirun would cut the host names short");
		mg_env_set(&launch->env, launch->launcher->keep_domains_variable, "true", NULL);
		reach = mg_hosts_reached(launch, hosts);
	}
	if (!by_ssh || hosts->own_ports || unresolved.count > 0) {
		unresolved.here = pipeline->survey.here;
		pipeline->survey = unresolved;
	} else {
		struct mg_hosts contacted = { hosts->items, reach.possible };

		describe_daemons(launch, hosts, bin);
		mg_judge_answers(pipeline, mg_ask_ssh(pipeline, mg_request_of(pipeline), &contacted,
						      pipeline->deadline));
		if (!pipeline->decision.refuse)
			add_idle_hosts(pipeline, hosts, reach.possible);
	}
	decide(pipeline, hosts, reach.certain);
}

void mg_mpirun_check(struct mg_pipeline *pipeline, const char *const *command, struct mg_env *env,
		     struct mg_findings *findings)
{
	struct mg_launch *launch = &pipeline->launch;
	const char *path;
	struct mg_hosts hosts;

	if (pipeline->policy.clean_inherited)
		mg_drop_rank_variables(env);
	if (pipeline->policy.translate) {
		mg_env_retract(env, mg_translated_settings);
		read_command(pipeline, command, env);
		mg_translate_command(env, launch, command);
	}
	mg_bootstrap_choose(env, env, &pipeline->policy);
	path = read_command(pipeline, command, env);
	/* Only the plugin gives the flag back, so it is removed only where srun is not used. */
	if (launch->mpirun.bootstrap && !mg_equal(launch->mpirun.bootstrap, "slurm")) {
		mg_bootstrap_move_flag(env);
		path = launch->launcher ? read_command(pipeline, command, env) : path;
	}
	if (!launch->launcher || pipeline->policy.check == MG_CHECK_OFF)
		return;
	path = mg_dirname(env->pool, mg_or(mg_realpath(env->pool, path), path));
	hosts = mg_hosts_of_launch(launch, findings);
	describe_ranks(launch, &hosts, path);
	mg_read_slurm_support(launch, &pipeline->policy, path);
	mg_plan(pipeline);
	if (!launch->launcher_ignores_slurm)
		check_hosts(pipeline, &hosts, path, env);
	mg_avoid_interfaces(env, pipeline->decision.avoid);
}
