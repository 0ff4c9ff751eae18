// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/mpi.h"

static const struct mg_build builds[] = { { "cray_shasta" }, { 0 } };

const struct mg_mpi mg_cray_mpich = {
	.name = "Cray MPICH",
	.signatures = { { "CRAY MPICH version " } },
	.builds = builds,
};
