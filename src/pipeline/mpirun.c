// SPDX-License-Identifier: GPL-2.0-or-later
/* The pipeline for a launch that does not pass through srun. */
#include "mpiguard/pipeline.h"
#include "mpiguard/probe.h"
#include "mpiguard/resolve.h"

#include <limits.h>
#include <unistd.h>

#define FIRST_LOOK_SECONDS 1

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
		launch->mpirun.bootstrap =
			mg_env_first(&launch->env, "HYDRA_LAUNCHER I_MPI_HYDRA_BOOTSTRAP");
	return path;
}

static struct mg_hosts read_hosts(const struct mg_launch *launch, struct mg_findings *findings)
{
	struct mg_hosts hosts = mg_hosts_new(findings, launch->launcher);
	const struct mg_list *files = &launch->mpirun.hostfiles;

	for (size_t i = 0; i < launch->mpirun.hosts.count; i++)
		mg_hosts_add_list(&hosts, launch->mpirun.hosts.items[i]);
	/* A pipe can be read only once, and that is mpirun's turn. */
	for (size_t i = 0; i < files->count; i++)
		if (!mg_among(files->items[i], "/dev/* /proc/* none") &&
		    !mg_is_stream(files->items[i]))
			mg_hosts_add_file(&hosts, files->items[i]);
	return hosts;
}

static void describe_ranks(struct mg_launch *launch, const struct mg_hosts *hosts, const char *bin)
{
	struct mg_pool *pool = launch->env.pool;
	struct mg_mpirun *mpirun = &launch->mpirun;

	for (size_t i = 0; i < launch->programs.count; i++)
		launch->programs.items[i].folder =
			mg_path_in(pool, mg_current_folder(pool),
				   mg_or(launch->programs.items[i].folder, "."));
	/* Open MPI may have been built to set its prefix. Assuming so can only hide a fault. */
	if (launch->launcher->has_prefix)
		mpirun->prefix = mg_or(mpirun->prefix, mg_dirname(pool, bin));
	launch->several =
		mpirun->ranks > 1 ||
		(mpirun->ranks == 0 &&
		 (hosts->slots > 1 || mg_number(mg_env_get(&launch->env, "SLURM_NTASKS")) > 1));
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

/* Returns those that never resolve. One that ssh's configuration sends elsewhere need not. */
static struct mg_survey wait_for_names(const struct mg_pipeline *pipeline, struct mg_hosts *hosts,
				       bool by_ssh)
{
	const struct mg_launch *launch = &pipeline->launch;
	struct mg_pool *pool = launch->env.pool;
	struct mg_host *late = mg_alloc(pool, hosts->count, sizeof(*late));
	double look = mg_now() + FIRST_LOOK_SECONDS;
	size_t count = 0;

	mg_hosts_wait(pool, hosts->items, hosts->count,
		      &(struct mg_wait){ look < pipeline->deadline ? look : pipeline->deadline,
					 .once = true });
	for (struct mg_host *host = hosts->items; late && host < hosts->items + hosts->count;
	     host++) {
		host->is_local |=
			mg_equal(mg_before(pool, host->name, "."), mg_short_host_name(pool));
		if (host->state != MG_HOST_READY && !host->is_local &&
		    !(by_ssh && mg_ssh_redirects(&launch->mpirun.shell, host, &launch->env,
						 pipeline->deadline)))
			late[count++] = *host;
	}
	return mg_hosts_wait(
		pool, late, count,
		&(struct mg_wait){ pipeline->deadline, .progress = pipeline->context.progress });
}

static void check_hosts(struct mg_pipeline *pipeline, struct mg_hosts *hosts, const char *bin)
{
	struct mg_launch *launch = &pipeline->launch;
	struct mg_list *shell = &launch->mpirun.shell;
	struct mg_collector ssh = mg_collector_of(pipeline);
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
	unresolved = wait_for_names(pipeline, hosts, by_ssh);
	if (!by_ssh || unresolved.count > 0) {
		unresolved.here = pipeline->survey.here;
		pipeline->decision = mg_decide(launch, &unresolved, &pipeline->policy);
		return;
	}
	describe_daemons(launch, hosts, bin);
	ssh.collect = mg_collect_ssh;
	ssh.shell = *shell;
	ssh.hosts = hosts->items;
	ssh.host_count = hosts->count;
	mg_gate(pipeline, &ssh);
}

void mg_mpirun_check(struct mg_pipeline *pipeline, const char *const *command, struct mg_env *env,
		     struct mg_findings *findings)
{
	struct mg_launch *launch = &pipeline->launch;
	const char *path;
	struct mg_hosts hosts;

	if (pipeline->policy.translate) {
		mg_env_retract(env, "PRTE_MCA_*");
		mg_translate(env, mg_interfaces(env->pool));
	}
	mg_bootstrap_choose(env, env, &pipeline->policy);
	path = read_command(pipeline, command, env);
	/* Without the plugin nothing gives the flag back to srun, so it goes only if srun is not
	 * used. */
	if (launch->mpirun.bootstrap && !mg_equal(launch->mpirun.bootstrap, "slurm")) {
		mg_bootstrap_move_flag(env);
		path = launch->launcher ? read_command(pipeline, command, env) : path;
	}
	if (!launch->launcher || pipeline->policy.check == MG_CHECK_OFF)
		return;
	path = mg_dirname(env->pool, mg_or(mg_realpath(env->pool, path), path));
	hosts = read_hosts(launch, findings);
	describe_ranks(launch, &hosts, path);
	mg_plan(pipeline);
	check_hosts(pipeline, &hosts, path);
}
