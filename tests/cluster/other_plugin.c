// SPDX-License-Identifier: GPL-2.0-or-later
/* Somebody else's SPANK plugin. Like a container plugin, its option changes what tasks see. */
#include <slurm/spank.h>
#include <string.h>

SPANK_PLUGIN(other, 1)

static char *image;

static int take(int which, const char *value, int remote)
{
	(void)which, (void)remote;
	image = strdup(value);
	return 0;
}

int slurm_spank_init(spank_t spank, int count, char **args)
{
	struct spank_option option = { "other-image", "FOLDER", "Load libraries from FOLDER.", 1, 0,
				       take };

	(void)count, (void)args;
	return (int)spank_option_register(spank, &option);
}

int slurm_spank_task_init(spank_t spank, int count, char **args)
{
	(void)count, (void)args;
	return image ? (int)spank_setenv(spank, "LD_LIBRARY_PATH", image, 1) : 0;
}
