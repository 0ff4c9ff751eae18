// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/probe.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

/* Less than any launch was seen to need, so that a folder which is merely tight passes. */
#define LEAST_BYTES 4096
#define CONFIG_LIMIT 65536
#define LEAST_SHARED_BYTES 65536

/* Root may also use the blocks that a file system reserves for it. */
static const char *if_full(const char *folder, uint64_t least, bool by_root)
{
	struct statvfs status;

	if (!folder || statvfs(folder, &status) < 0 || status.f_blocks == 0)
		return NULL;
	return (uint64_t)(by_root ? status.f_bfree : status.f_bavail) * status.f_frsize < least ||
			       (status.f_files > 0 && status.f_ffree == 0)
		       ? folder
		       : NULL;
}

/* slurm.conf writes %n for the node's name and %h for its host's. */
static const char *for_node(struct mg_pool *pool, const char *folder, const char *node)
{
	const char *rest = mg_after(folder, "%");

	if (!mg_starts(rest, "n") && !mg_starts(rest, "h"))
		return folder;
	return mg_format(pool, "%s%s%s", mg_before(pool, folder, "%"),
			 *rest == 'n' ? node : mg_short_host_name(pool), rest + 1);
}

bool mg_site_sets_for_pmix(const struct mg_request *request, const struct mg_env *env,
			   const char *name)
{
	struct mg_pool *pool = env->pool;
	const char *configuration = mg_or(mg_env_get(env, "SLURM_CONF"), request->slurm_conf);
	const char *path =
		mg_path_in(pool, mg_dirname(pool, mg_or(configuration, "/etc/slurm/")), "mpi.conf");
	struct mg_list lines =
		mg_split(pool, mg_image_read(NULL, pool, path, CONFIG_LIMIT, NULL), "\n");

	for (size_t i = 0; i < lines.count; i++)
		if (mg_after(mg_lower(pool, mg_before(pool, lines.items[i], "#")), name))
			return true;
	return false;
}

/* PMIx's shmem data store is a file there, unless the site's mpi.conf names another folder. */
static bool keeps_data_in_tmp(const struct mg_facts *facts, const struct mg_request *request,
			      const struct mg_env *env)
{
	return mg_after(facts->client_gds, "shmem") && !mg_env_get(env, "PMIX_MCA_gds") &&
	       !mg_site_sets_for_pmix(request, env, "pmixclitmpdirbase");
}

void mg_inspect_folders(struct mg_facts *facts, const struct mg_request *request,
			const struct mg_env *env)
{
	const char *tmp = mg_or(mg_env_get(env, "SLURM_PMIX_TMPDIR"), request->tmp_fs);
	struct stat status;

	/* Only the pmix plugin's state shows that it is the type. */
	if (facts->pmix != MG_UNCHECKED || mg_equal(request->type, "pmi2"))
		facts->slurm_folder_full = if_full(for_node(env->pool, request->spool, facts->node),
						   LEAST_BYTES, true);
	if (facts->pmix != MG_UNCHECKED && keeps_data_in_tmp(facts, request, env))
		facts->session_folder_full =
			if_full(for_node(env->pool, tmp, facts->node), LEAST_BYTES, true);
	if (request->session_variables)
		facts->session_folder_full =
			if_full(mg_or(mg_env_first(env, request->session_variables), "/tmp"),
				LEAST_BYTES, false);
	if (facts->family && !mg_env_get(env, "MPIR_CVAR_NOLOCAL"))
		facts->shared_memory_full = if_full("/dev/shm", LEAST_SHARED_BYTES, false);
	if (request->needed_folder && stat(request->needed_folder, &status) < 0 &&
	    (errno == ENOENT || errno == EACCES))
		facts->folder_absent = request->needed_folder;
}
