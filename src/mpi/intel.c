// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/mpi.h"

static const struct mg_option options[] = {
	{ "machine", 1, MG_OPTION_HOSTFILE },	      { "hosts-group", 1, MG_OPTION_HOSTS },
	{ "gtoolfile gdb-args", 1, MG_OPTION_HIDES }, { "gdb", 0, MG_OPTION_HIDES },
	{ "aps mps", 0, MG_OPTION_CHANGES },	      { "tune cpu-bind", 1 },
	{ "silent-abort prepend-timestamp prot" },    { 0 },
};

/* Its executable has the same name as MPICH's. Its daemon and its banner tell it apart. */
static const struct mg_launcher hydra = {
	.name = "Intel MPI",
	.protocol = "hydra",
	.modules = "impi* intelmpi* intel-mpi* intel_mpi* intel-oneapi-mpi*",
	.daemons = "hydra_bstrap_proxy pmi_proxy",
	.banner = "Intel(R) MPI",
	.before_version = "Version",
	.options = { options, mg_hydra_options },
	.variables = { [MG_OPTION_BOOTSTRAP] = "I_MPI_HYDRA_BOOTSTRAP",
		       [MG_OPTION_AGENT] = "I_MPI_HYDRA_BOOTSTRAP_EXEC",
		       [MG_OPTION_AGENT_ARGS] = "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS",
		       [MG_OPTION_HOSTFILE] = "I_MPI_HYDRA_HOST_FILE",
		       [MG_OPTION_ADDRESS] = "I_MPI_HYDRA_IFACE" },
	.config_files = "~/.mpiexec.conf ./mpiexec.conf $I_MPI_HYDRA_CONFIG",
	.misreads = "bom slots",
	.callback_option = "--upstream-host --control-port",
	.cuts_host_list = true,
	.exports_all = true,
	.hides_failures = true,
};

/*
 * With the mlx provider, the built-in client sends longer lines than Slurm reads. Older releases do
 * not detect Slurm's type and are given its library, which they can use from 2019.7 on.
 */
static const struct mg_build builds[] = {
	{ "pmi2 pmix", "none orte prte", .pmi2_settings = "I_MPI_PMI_VALUE_LENGTH_MAX=900",
	  .if_texts = "SLURM_MPI_TYPE" },
	{ "pmi2", "orte prte", .if_set = "I_MPI_PMI=pmi1 pmix" },
	{ "pmi2", "orte prte", .pmi_library = "libpmi2.so.0",
	  .if_versions = "2019.7 2019.8 2019.9 2019.10 2019.11 2019.12 2021.*" },
	{ "pmi2", "orte prte" },
	{ 0 },
};

const struct mg_mpi mg_intel_mpi = {
	.name = "Intel MPI",
	.signatures = { { "Intel(R) MPI Library ", NULL, "Intel(R) MPI Library %s", " Update " } },
	.yearly = true,
	.builds = builds,
	.loading_variables = "I_MPI_PMI* I_MPI_FABRICS I_MPI_OFI_* I_MPI_PORT_RANGE",
	.pmi_variable = "I_MPI_PMI_LIBRARY",
	.steering_variables = "I_MPI_PMI* SLURM_MPI_TYPE",
	.launchers = { &hydra },
};
