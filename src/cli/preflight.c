// SPDX-License-Identifier: GPL-2.0-or-later
/* The gate's checks for a launch that does not pass through srun. */
#include "preflight.h"

#include "mpiguard/file.h"
#include "mpiguard/hostlist.h"

#include <limits.h>
#include <unistd.h>

#define FIRST_LOOK_SECONDS 1

static const char *launcher_folder(const struct attempt *a)
{
	return mg_dirname(a->pool, mg_or(mg_realpath(a->pool, a->path), a->path));
}

static struct mg_request program_request(const struct attempt *a, const struct mg_list *assignments)
{
	struct mg_request request = mg_request_new(a->pool);

	request.library = mg_or(mg_env_get(&a->env, mg_setting_table[MG_LIBRARY].variable), NULL);
	request.folder =
		mg_path_in(a->pool, mg_current_folder(a->pool), mg_or(a->mpirun.folder, "."));
	/* Open MPI may have been built to set its prefix. Assuming so can only hide a fault. */
	if (a->launch.launcher->style == MG_OPEN_MPI)
		request.prefix = mg_or(a->mpirun.prefix, mg_dirname(a->pool, launcher_folder(a)));
	if (a->mpirun.command)
		mg_request_set_command(&request, a->mpirun.command, assignments);
	return request;
}

/* Hydra gives ranks all of its environment, and Open MPI only what -x names. */
static struct mg_list forwarded(const struct attempt *a, bool all)
{
	struct mg_list names = mg_env_names(&a->env, MG_LOADING_VARIABLES);
	struct mg_list assignments = { .pool = a->pool };

	for (size_t i = 0; i < names.count; i++)
		if (all || mg_list_has(&a->mpirun.assignments, names.items[i]))
			mg_list_add(&assignments, mg_format(a->pool, "%s=%s", names.items[i],
							    mg_env_get(&a->env, names.items[i])));
	mg_list_extend(&assignments, mg_list_array(&a->mpirun.assignments));
	return assignments;
}

static struct mg_request remote_request(struct attempt *a, bool any_local)
{
	const struct mg_launcher *launcher = a->launch.launcher;
	struct mg_list assignments = forwarded(a, launcher->style == MG_HYDRA);
	struct mg_request request = program_request(a, &assignments);
	const char *bin = launcher_folder(a);
	const char *daemon = mg_before(a->pool, launcher->daemons, " ");
	char name[HOST_NAME_MAX + 1] = "";

	if (launcher->style == MG_OPEN_MPI) {
		if (a->mpirun.command && mg_exists(mg_path_in(a->pool, bin, daemon)))
			mg_list_add(&request.daemons, daemon);
		return request;
	}
	if (mg_exists(mg_path_in(a->pool, bin, daemon)))
		mg_list_add(&request.daemons, mg_path_in(a->pool, bin, daemon));
	/* Proxies call back to a listed name of this host if there is one, and else to its own. */
	if (!any_local && !a->mpirun.own_address && a->mpirun.command &&
	    mg_env_names(&a->env, "I_MPI_HYDRA_IFACE HYDRA_IFACE").count == 0 &&
	    gethostname(name, sizeof(name) - 1) == 0)
		request.callback = a->launch.callback = mg_strdup(a->pool, name);
	return request;
}

static bool has_our_name(struct mg_pool *pool, const struct mg_host *host)
{
	return mg_equal(mg_before(pool, host->name, "."), mg_short_host_name(pool));
}

/* A name that ssh's configuration sends elsewhere need never resolve. */
static void wait_for_names(struct attempt *a, struct mg_hosts *hosts, bool by_ssh)
{
	struct mg_hosts late = *hosts;
	double look = mg_now() + FIRST_LOOK_SECONDS;

	late.items = mg_alloc(a->pool, hosts->count, sizeof(*late.items));
	late.count = 0;
	mg_hosts_wait(hosts->items, hosts->count,
		      &(struct mg_wait){ look < a->deadline ? look : a->deadline, .once = true });
	for (size_t i = 0; late.items && i < hosts->count; i++)
		if (hosts->items[i].state != MG_HOST_READY &&
		    !has_our_name(a->pool, &hosts->items[i]) &&
		    !(by_ssh &&
		      mg_ssh_redirects(&a->route.shell, &hosts->items[i], &a->env, a->deadline)))
			late.items[late.count++] = hosts->items[i];
	if (late.count > 0)
		cli_wait_for(a->cli, &late, 0, a->deadline);
	for (size_t i = 0; i < hosts->count; i++)
		hosts->items[i].is_local |= has_our_name(a->pool, &hosts->items[i]);
}

/* Where ranks may all go elsewhere, a fault on some hosts is worth a warning and no more. */
static void judge(struct attempt *a, const struct mg_facts *nodes, size_t count)
{
	struct mg_findings *findings = &a->cli->findings;
	struct mg_findings possible = { .pool = a->pool };
	size_t before = findings->count;

	mg_judge(findings, &a->launch, nodes, count);
	if (!a->launch.maybe_idle || findings->count > before)
		return;
	a->launch.maybe_idle = false;
	mg_judge(&possible, &a->launch, nodes, count);
	mg_findings_soften(&possible);
	for (size_t i = 0; i < possible.count; i++)
		mg_findings_add(findings, possible.items[i]);
}

static void check_hosts(struct attempt *a, struct mg_hosts *hosts, struct mg_facts *here)
{
	struct mg_facts *nodes = mg_alloc(a->pool, hosts->count, sizeof(*nodes));
	bool any_local = false;
	bool any_report = false;

	if (!nodes)
		return;
	for (size_t i = 0; i < hosts->count; i++) {
		if (hosts->items[i].is_local) {
			nodes[i] = *here;
			nodes[i].node = hosts->items[i].name;
			any_local = true;
		}
	}
	mg_ssh_probe(hosts, &a->route.shell, remote_request(a, any_local), nodes, &a->env,
		     a->deadline);
	for (size_t i = 0; i < hosts->count; i++)
		any_report |= nodes[i].complete;
	a->launch.maybe_idle = !mg_route_fills_hosts(&a->mpirun, hosts, &a->env);
	if (any_report)
		judge(a, nodes, hosts->count);
	here->complete &= !any_report;
}

static struct mg_hosts read_hosts(struct attempt *a)
{
	struct mg_hosts hosts = mg_hosts_new(&a->cli->findings, a->launch.launcher);

	for (size_t i = 0; i < a->route.hosts.count; i++)
		mg_hosts_add_list(&hosts, a->route.hosts.items[i]);
	/* A pipe can be read only once, and that is mpirun's turn. */
	for (size_t i = 0; i < a->route.hostfiles.count; i++)
		if (!mg_among(a->route.hostfiles.items[i], "/dev/* /proc/* none") &&
		    !mg_is_stream(a->route.hostfiles.items[i]))
			mg_hosts_add_file(&hosts, a->route.hostfiles.items[i]);
	/* mpirun may understand what we do not. */
	mg_findings_soften(&a->cli->findings);
	return hosts;
}

void preflight(struct attempt *a)
{
	struct mg_list assignments = forwarded(a, true);
	struct mg_request request = program_request(a, &assignments);
	struct mg_facts here = cli_probe_here(a->cli, &request, a->deadline);
	struct mg_hosts hosts;
	const char *shell;

	a->route = mg_route_of(a->launch.launcher, &a->mpirun, &a->env);
	hosts = read_hosts(a);
	shell = mg_among(a->route.bootstrap, "ssh rsh") && a->route.shell.count > 0
			? mg_which(a->pool, a->route.shell.items[0], mg_env_get(&a->env, "PATH"))
			: NULL;
	a->launch.program =
		request.command.count ? request.command.items[request.command.count - 1] : NULL;
	a->launch.several =
		a->mpirun.ranks > 1 ||
		(a->mpirun.ranks == 0 &&
		 (hosts.slots > 1 || mg_number(mg_env_get(&a->env, "SLURM_NTASKS")) > 1));
	a->launch.pmi_steered = mg_pmi_steered(&a->mpirun, &a->env);
	/* Another agent, such as kubectl, has names of its own. */
	if (hosts.count > 0 && mg_among(mg_basename(shell), "ssh rsh")) {
		bool by_ssh = mg_equal(mg_basename(shell), "ssh");

		a->route.shell.items[0] = shell;
		wait_for_names(a, &hosts, by_ssh);
		if (by_ssh && !mg_findings_have_error(&a->cli->findings))
			check_hosts(a, &hosts, &here);
	}
	/* If ranks may all run elsewhere, this host can tell only which MPI the program uses. */
	if (a->route.hostfiles.count > 0 || hosts.count > 1 ||
	    (hosts.count == 1 && !mg_equal(hosts.items[0].name, here.node))) {
		here.complete &= here.kind == MG_PROGRAM_MPI;
		here.missing = here.incomplete = NULL;
	}
	a->launch.maybe_idle = false;
	judge(a, &here, 1);
}
