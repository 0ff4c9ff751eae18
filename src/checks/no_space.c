// SPDX-License-Identifier: GPL-2.0-or-later
/* A directory in which Slurm's PMI, the launcher or the MPI keeps files has no free space. */
#include "check.h"

#include <sys/statvfs.h>

/* Less than any launch was seen to need, so that a directory which is merely tight passes. */
#define LEAST_BYTES 4096
#define LEAST_SHARED_BYTES 65536

/* Root may also use the blocks that a file system reserves for it. */
static const char *if_full(const char *dir, uint64_t least, bool by_root)
{
	struct statvfs status;

	if (!dir || statvfs(dir, &status) < 0 || status.f_blocks == 0)
		return NULL;
	return (uint64_t)(by_root ? status.f_bfree : status.f_bavail) * status.f_frsize < least ||
			       (status.f_files > 0 && status.f_ffree == 0)
		       ? dir
		       : NULL;
}

/* slurm.conf writes %n for the node's name and %h for its host's. */
static const char *for_node(struct mg_pool *pool, const char *dir, const char *node)
{
	const char *rest = mg_after(dir, "%");

	if (!mg_starts(rest, "n") && !mg_starts(rest, "h"))
		return dir;
	return mg_format(pool, "%s%s%s", mg_before(pool, dir, "%"),
			 *rest == 'n' ? node : mg_short_host_name(pool), rest + 1);
}

static void probe(struct mg_facts *facts, const struct mg_scene *scene)
{
	const struct mg_request *request = scene->request;
	const struct mg_env *env = scene->env;
	const char *tmp = mg_or(mg_env_get(env, "SLURM_PMIX_TMPDIR"), request->tmp_fs);

	/* Only the pmix plugin's state shows that it is the type. */
	if (facts->pmix || mg_equal(request->type, "pmi2"))
		facts->slurm_dir_full = if_full(for_node(env->pool, request->spool, facts->node),
						LEAST_BYTES, true);
	/* PMIx's shmem data store is a file there, unless mpi.conf names another place. */
	if (facts->pmix && mg_after(facts->client_gds, "shmem") &&
	    !mg_env_get(env, "PMIX_MCA_gds") && !mg_site_sets_for_pmix(scene, "pmixclitmpdirbase"))
		facts->session_dir_full =
			if_full(for_node(env->pool, tmp, facts->node), LEAST_BYTES, true);
	if (request->session_variables)
		facts->session_dir_full =
			if_full(mg_or(mg_env_first(env, request->session_variables), "/tmp"),
				LEAST_BYTES, false);
	if (facts->family && !mg_env_get(env, mg_no_shared_memory_variable))
		facts->shared_memory_full = if_full("/dev/shm", LEAST_SHARED_BYTES, false);
}

static struct mg_fault slurm_dir_full(const struct mg_case *c)
{
	if (!c->node->slurm_dir_full)
		return HEALTHY;
	return (struct mg_fault){ TEXT("no free space in %s, where Slurm's PMI keeps its files",
				       c->node->slurm_dir_full),
				  MG_CERTAIN_FAULT,
				  mg_or_exclude(c, "ask your administrator to free some"),
				  .file = c->node->slurm_dir_full };
}

/* A setting that is not seen here may name another directory, or need none. */
static struct mg_fault session_dir_full(const struct mg_case *c)
{
	bool daemons = c->launch->launcher;

	if (!c->node->session_dir_full)
		return HEALTHY;
	return (struct mg_fault){
		TEXT("no free space in %s, where %s keeps its files", c->node->session_dir_full,
		     daemons ? "mpirun's daemon" : "PMIx"),
		MG_SUSPECTED,
		mg_or_exclude(c, TEXT("free some space, or name another directory in %s",
				      daemons ? "TMPDIR" : "SLURM_PMIX_TMPDIR")),
		.file = c->node->session_dir_full, .hangs_silently = true
	};
}

static struct mg_fault shared_memory_full(const struct mg_case *c)
{
	if (!c->node->shared_memory_full || !c->launch->ranks_share_node)
		return HEALTHY;
	return (struct mg_fault){
		TEXT("no free space in %s, through which the ranks of one node talk",
		     c->node->shared_memory_full),
		MG_SUSPECTED, mg_or_exclude(c, "remove what earlier jobs left there"),
		.file = c->node->shared_memory_full,
		.hangs_silently = c->launch->launcher && c->launch->launcher->hides_failures
	};
}

MG_CHECK(slurm_dir_full, MG_NO_SPACE, MG_ABOUT_NODE, .probe_node = probe);
MG_CHECK(session_dir_full, MG_NO_SPACE, MG_ABOUT_NODE);
MG_CHECK(shared_memory_full, MG_NO_SPACE, MG_ABOUT_RANKS);
