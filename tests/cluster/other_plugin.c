// SPDX-License-Identifier: GPL-2.0-or-later
/* Somebody else's SPANK plugin. Like a container plugin, its option changes what tasks see. */
#include <slurm/spank.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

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

/* With OTHER_SLOW_END in the job, a node is as slow to close a step as a very busy one. */
int slurm_spank_task_exit(spank_t spank, int count, char **args)
{
	static uint32_t ended;
	uint32_t tasks = 0;
	char value[2];

	(void)count, (void)args;
	spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &tasks);
	if (++ended == tasks && spank_getenv(spank, "OTHER_SLOW_END", value, sizeof(value)) == 0)
		sleep(3);
	return 0;
}
