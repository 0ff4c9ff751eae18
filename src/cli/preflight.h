// SPDX-License-Identifier: GPL-2.0-or-later
/* What `mpiguard run` knows of the launch that it is about to become. */
#ifndef MPIGUARD_PREFLIGHT_H
#define MPIGUARD_PREFLIGHT_H

#include "cli.h"

#include "mpiguard/rules.h"

struct attempt {
	struct cli *cli;
	struct mg_pool *pool;
	double deadline;
	struct mg_env env;	 /* mpirun's own: the user's, and what wrappers add */
	const char *const *argv; /* from mpirun's name on */
	const char *path;	 /* mpirun's */
	struct mg_launch launch; /* its launcher is NULL for any other command */
	struct mg_mpirun mpirun;
	struct mg_route route;
};

/* Waits for the hosts of a known launcher and checks them. Adds to the command's findings. */
void preflight(struct attempt *a);

#endif
