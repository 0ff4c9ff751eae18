// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The entry points. Every one returns success: Slurm ignores an optional plugin's failure, and
 * drains a node for a required one's. There is no hook in slurmd, nor in a prolog or epilog.
 */
#include "plugin.h"

SPANK_PLUGIN(mpiguard, 1)

struct plugin plugin;

int slurm_spank_init(spank_t spank, int count, char **args)
{
	spank_context_t context = spank_context();

	if (context != S_CTX_LOCAL && context != S_CTX_ALLOCATOR && context != S_CTX_REMOTE)
		return ESPANK_SUCCESS;
	plugin.settings =
		mg_settings_of_site(&plugin.pool, (const char *const *)args, (size_t)count);
	options_register(spank);
	if (context == S_CTX_LOCAL)
		local_init();
	else if (context == S_CTX_REMOTE)
		remote_init(spank);
	return ESPANK_SUCCESS;
}

int slurm_spank_init_post_opt(spank_t spank, int count, char **args)
{
	(void)spank, (void)count, (void)args;
	if (spank_context() == S_CTX_LOCAL)
		local_after_options();
	else if (spank_context() == S_CTX_ALLOCATOR)
		allocator_after_options();
	return ESPANK_SUCCESS;
}

int slurm_spank_local_user_init(spank_t spank, int count, char **args)
{
	(void)count, (void)args;
	local_before_launch(spank);
	return ESPANK_SUCCESS;
}

int slurm_spank_task_init(spank_t spank, int count, char **args)
{
	(void)count, (void)args;
	remote_task(spank);
	return ESPANK_SUCCESS;
}

int slurm_spank_task_exit(spank_t spank, int count, char **args)
{
	(void)count, (void)args;
	remote_task_exit(spank);
	return ESPANK_SUCCESS;
}

int slurm_spank_exit(spank_t spank, int count, char **args)
{
	(void)spank, (void)count, (void)args;
	if (spank_context() == S_CTX_LOCAL)
		local_exit();
	return ESPANK_SUCCESS;
}
