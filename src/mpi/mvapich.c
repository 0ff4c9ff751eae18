// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/mpi.h"

const struct mg_mpi mg_mvapich = {
	.name = "MVAPICH",
	.signatures = { { "MVAPICH2 Version", "MPIR_Version_string", "--prefix=" },
			{ "MVAPICH Version", "MPII_Version_string", "--prefix=" } },
	.names[MG_RANK_VARIABLES] = "MV2_COMM_WORLD_RANK MV2_COMM_WORLD_LOCAL_RANK MPIRUN_RANK",
	.builds = mg_mpich_builds,
	.own_protocol = "hydra",
};
