// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/mpi.h"

static const struct mg_build builds[] = { { "cray_shasta" }, { 0 } };

const struct mg_mpi mg_cray_mpich = {
	.name = "Cray MPICH",
	.signatures = { { "CRAY MPICH version " } },
	.names = { [MG_RANK_VARIABLES] = "PALS_RANKID PALS_NODEID PALS_LOCAL_RANKID ALPS_APP_PE",
		   [MG_TASK_VARIABLES] = "PALS_*" },
	.builds = builds,
};
