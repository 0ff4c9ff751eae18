// SPDX-License-Identifier: GPL-2.0-or-later
/* The pipeline for a launch that does not pass through srun. */
#include "mpiguard/pipeline.h"
#include "mpiguard/probe.h"
#include "mpiguard/resolve.h"

#include <limits.h>
#include <unistd.h>

#define FIRST_LOOK_SECONDS 1
#define IDLE_HOST_SECONDS 2
#define KEEP_DOMAINS "OMPI_MCA_orte_keep_fqdn_hostnames"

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
		if (!mg_among(files->items[i], "/dev/* /proc/* none HYDRA_USE_LOCALHOST") &&
		    !mg_is_stream(files->items[i]))
			mg_hosts_add_file(&hosts, files->items[i]);
	return hosts;
}

/*
 * Open MPI 4 tells its daemons where it is only if it is called by its full path, or was built to.
 * ompi_info holds the options of its build. Where in doubt, assuming so can only hide a fault.
 */
static bool sets_prefix(const struct mg_launch *launch, const char *bin)
{
	struct mg_elf *info =
		mg_elf_open(launch->env.pool, mg_path_in(launch->env.pool, bin, "ompi_info"));
	struct mg_constants constants = mg_elf_constants(info);
	bool sets = !mg_constants_find(constants, "'--prefix=") ||
		    mg_constants_find(constants, "prefix-by-default");

	mg_elf_close(info);
	return sets || !mg_equal(launch->launcher->protocol, "orte") || launch->mpirun.by_path ||
	       mg_env_first(&launch->env, "OPAL_PREFIX");
}

/* Open MPI 4 has each of its ways to learn of a job, and to start daemons, in a file. */
static bool lacks_component(struct mg_pool *pool, const char *bin, const char *framework)
{
	struct mg_list files =
		mg_glob(pool, bin, mg_format(pool, "../lib*/openmpi/mca_%s_*.so", framework));

	return files.count > 0 && !mg_after(mg_join(&files, " "), "_slurm.so");
}

static void describe_slurm_support(struct mg_launch *launch, const struct mg_policy *policy,
				   const char *bin)
{
	const char *chosen = mg_env_first(&launch->env, launch->launcher->allocator_variable);
	struct mg_mpirun *mpirun = &launch->mpirun;
	struct mg_pool *pool = launch->env.pool;
	bool in_files = mg_equal(launch->launcher->protocol, "orte");
	long own_slots = mg_number(
		mg_before(pool, mg_or(mg_env_get(&launch->env, "SLURM_TASKS_PER_NODE"), ""), "(,"));

	if (in_files && mg_equal(mpirun->bootstrap, "slurm") && lacks_component(pool, bin, "plm")) {
		mpirun->bootstrap = "ssh";
		mpirun->shell = mg_split(pool, "ssh", "");
	}
	/* Ranks that fit this node would all be here in any case. */
	launch->blind =
		((mg_starts(chosen, "^") && mg_after(chosen, "slurm")) ||
		 (in_files && lacks_component(pool, bin, "ras"))) &&
		mg_hostlist_expand(pool, mg_env_get(&launch->env, "SLURM_JOB_NODELIST")).count >
			1 &&
		!mpirun->names_hosts && policy->bootstrap != MG_BOOTSTRAP_FORK &&
		(mpirun->ranks == 0 || mpirun->ranks > own_slots);
}

static void describe_ranks(struct mg_launch *launch, const struct mg_hosts *hosts, const char *bin)
{
	struct mg_pool *pool = launch->env.pool;
	struct mg_mpirun *mpirun = &launch->mpirun;

	for (size_t i = 0; i < launch->programs.count; i++)
		launch->programs.items[i].folder =
			mg_path_in(pool, mg_current_folder(pool),
				   mg_or(launch->programs.items[i].folder, "."));
	if (launch->launcher->has_prefix && sets_prefix(launch, bin))
		mpirun->prefix = mg_or(mpirun->prefix, mg_dirname(pool, bin));
	launch->several =
		mpirun->ranks > 1 ||
		(mpirun->ranks == 0 &&
		 (hosts->slots > 1 || mg_number(mg_env_get(&launch->env, "SLURM_NTASKS")) > 1));
	launch->crowded = (mpirun->ranks ? mpirun->ranks : hosts->slots) >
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

/*
 * Returns those of the first `needed` that never resolve. One that ssh's configuration sends
 * elsewhere need not.
 */
static struct mg_survey wait_for_names(const struct mg_pipeline *pipeline, struct mg_hosts *hosts,
				       size_t needed, bool by_ssh)
{
	const struct mg_launch *launch = &pipeline->launch;
	struct mg_pool *pool = launch->env.pool;
	struct mg_host *late = mg_alloc(pool, hosts->count, sizeof(*late));
	size_t count = 0;

	mg_hosts_wait(
		pool, hosts->items, hosts->count,
		&(struct mg_wait){ soon(FIRST_LOOK_SECONDS, pipeline->deadline), .once = true });
	for (size_t i = 0; late && i < hosts->count; i++) {
		struct mg_host *host = &hosts->items[i];

		host->is_local |=
			mg_equal(mg_before(pool, host->name, "."), mg_short_host_name(pool));
		if (i < needed && host->state != MG_HOST_READY && !host->is_local &&
		    !(by_ssh && mg_ssh_redirects(&launch->mpirun.shell, host, &launch->env,
						 pipeline->deadline)))
			late[count++] = *host;
	}
	return mg_hosts_wait(
		pool, late, count,
		&(struct mg_wait){ pipeline->deadline, .progress = pipeline->context.progress });
}

/* Would Open MPI 4 cut a name such as POD.SERVICE down to one that ssh cannot reach? */
static bool needs_domains(const struct mg_pipeline *pipeline, const struct mg_hosts *hosts)
{
	const struct mg_launch *launch = &pipeline->launch;
	struct mg_pool *pool = launch->env.pool;
	struct mg_host *cut = mg_alloc(pool, hosts->count, sizeof(*cut));
	size_t count = 0;

	if (!cut || !mg_equal(launch->launcher->protocol, "orte") ||
	    mg_env_get(&launch->env, KEEP_DOMAINS))
		return false;
	for (const struct mg_host *host = hosts->items; host < hosts->items + hosts->count; host++)
		if (!host->is_local && mg_after(host->name, ".") &&
		    !mg_equal(host->name, host->address))
			cut[count++] =
				(struct mg_host){ mg_before(pool, host->name, "."), host->user };
	mg_hosts_wait(pool, cut, count,
		      &(struct mg_wait){ mg_now() + FIRST_LOOK_SECONDS, .once = true });
	for (size_t i = 0; i < count; i++)
		if (cut[i].state == MG_HOST_UNKNOWN)
			return !mg_ssh_redirects(&launch->mpirun.shell, &cut[i], &launch->env,
						 mg_now() + FIRST_LOOK_SECONDS);
	return false;
}

/* A host that gets no rank at the start may get a spawned one, so it has one short look. */
static void add_idle_hosts(struct mg_pipeline *pipeline, struct mg_collector ssh,
			   const struct mg_hosts *hosts)
{
	struct mg_pool *pool = ssh.env.pool;
	struct mg_host *idle = mg_alloc(pool, hosts->count, sizeof(*idle));
	struct mg_survey *survey = &pipeline->survey;
	struct mg_request request = mg_request_of(pipeline);
	size_t capacity = survey->count;
	struct mg_survey answers;
	struct mg_facts *nodes;
	size_t count = 0;

	for (size_t i = ssh.host_count; idle && i < hosts->count; i++)
		if (hosts->items[i].state == MG_HOST_READY && !hosts->items[i].is_local)
			idle[count++] = hosts->items[i];
	ssh.hosts = idle;
	ssh.host_count = count;
	request.callback = NULL;
	answers = mg_collect_ssh(&ssh, request, soon(IDLE_HOST_SECONDS, pipeline->deadline));
	nodes = mg_grow(pool, survey->nodes, &capacity, survey->count + count, sizeof(*nodes));
	if (!nodes)
		return;
	survey->nodes = nodes;
	for (size_t i = 0; i < answers.count; i++)
		if (answers.nodes[i].complete)
			nodes[survey->count++] = answers.nodes[i];
}

/* Only a host that mpirun is certain to contact can stop it. The survey is in the hosts' order. */
static void decide(struct mg_pipeline *pipeline, const struct mg_hosts *hosts, size_t certain)
{
	struct mg_survey contacted = pipeline->survey;
	struct mg_policy lenient = pipeline->policy;

	contacted.count = 0;
	for (size_t i = 0; i < certain && contacted.count < pipeline->survey.count; i++)
		contacted.count +=
			mg_equal(contacted.nodes[contacted.count].node, hosts->items[i].name);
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
	struct mg_collector ssh = mg_collector_of(pipeline);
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
	if (by_ssh && unresolved.count == 0 && needs_domains(pipeline, hosts)) {
		mg_env_set(env, KEEP_DOMAINS, "true", "mpirun would cut the host names short");
		mg_env_set(&launch->env, KEEP_DOMAINS, "true", NULL);
		reach = mg_hosts_reached(launch, hosts);
	}
	if (!by_ssh || hosts->own_ports || unresolved.count > 0) {
		unresolved.here = pipeline->survey.here;
		pipeline->survey = unresolved;
	} else {
		describe_daemons(launch, hosts, bin);
		ssh.collect = mg_collect_ssh;
		ssh.shell = *shell;
		ssh.hosts = hosts->items;
		ssh.host_count = reach.possible;
		mg_gate(pipeline, &ssh);
		if (!pipeline->decision.refuse)
			add_idle_hosts(pipeline, ssh, hosts);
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
		mg_untranslate(env);
		read_command(pipeline, command, env);
		mg_translate_command(env, launch, command);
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
	describe_slurm_support(launch, &pipeline->policy, path);
	mg_plan(pipeline);
	if (!launch->blind)
		check_hosts(pipeline, &hosts, path, env);
	mg_avoid_interfaces(env, pipeline->decision.avoid);
}
