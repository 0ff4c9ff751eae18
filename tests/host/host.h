// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <slurm/slurm.h>
#include <slurm/spank.h>

#include <stdbool.h>

#define MOST_OPTIONS 16

/* What Slurm knows of the step. The variables HOST_* give the numbers. */
struct spank_handle {
	spank_context_t context;
	uint32_t job;
	uint32_t step;
	uint32_t nodes;
	uint32_t tasks;
	int task_status;
	int argc;
	char **argv;
	struct spank_option options[MOST_OPTIONS];
	size_t option_count;
};

extern struct spank_handle host;

/* Tells the test of something that has happened, in one line. */
void announce(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Fills in the configuration that the plugin reads. */
void slurm_start(void);
bool slurm_has_task_epilog(void);
