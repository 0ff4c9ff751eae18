// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/mpi.h"

const struct mg_option mg_hydra_options[] = {
	{ "n np", 1, MG_OPTION_RANKS },
	{ "ppn perhost grr", 1, MG_OPTION_PER_HOST },
	{ "host hosts hostlist", 1, MG_OPTION_HOSTS },
	{ "f hostfile machinefile", 1, MG_OPTION_HOSTFILE },
	{ "wdir gwdir", 1, MG_OPTION_DIR },
	{ "iface localhost", 1, MG_OPTION_ADDRESS },
	{ "genv env", 2, MG_OPTION_ASSIGNS },
	{ "launcher bootstrap rsh r", 1, MG_OPTION_BOOTSTRAP },
	{ "launcher-exec bootstrap-exec", 1, MG_OPTION_AGENT },
	{ "bootstrap-exec-args", 1, MG_OPTION_AGENT_ARGS },
	{ "configfile gtool", 1, MG_OPTION_HIDES },
	{ "path gpath genvlist envlist genvexcl envexcl", 1, MG_OPTION_CHANGES },
	{ "genvnone envnone", 0, MG_OPTION_CHANGES },
	{ "map-by", 1, MG_OPTION_PLACES },
	{ "nolocal", 0, MG_OPTION_PLACES },
	{ "bind-to rmk binding membind demux s outfile-pattern errfile-pattern prepend-pattern "
	  "outfile errfile usize nameserver",
	  1 },
	{ "v verbose genvall envall l prepend-rank print-rank-map print-all-exitcodes rr "
	  "ordered-output disable-x enable-x disable-auto-cleanup disable-hostname-propagation" },
	{ 0 },
};

static const struct mg_option options[] = {
	{ "machine machines machinelist", 1, MG_OPTION_HOSTS },
	{ "rankmap order-nodes", 1, MG_OPTION_PLACES },
	{ "skip-launch-node", 0, MG_OPTION_PLACES },
	{ "topolib g gpus-per-proc gpu-subdevs-per-proc output-from "
	  "memory-alloc-kinds",
	  1 },
	{ "profile debug report-bindings enable-auto-cleanup hybrid-hosts pmi-port "
	  "enable-hostname-propagation" },
	{ 0 },
};

static const struct mg_launcher hydra = {
	.name = "MPICH",
	.protocol = "hydra",
	.modules = "mpich* mvapich*",
	.daemons = "hydra_pmi_proxy",
	.executables = "mpiexec.hydra",
	.banner = "HYDRA build details",
	.before_version = "Version:",
	.options = { options, mg_hydra_options },
	.variables = { [MG_OPTION_BOOTSTRAP] = "HYDRA_LAUNCHER HYDRA_BOOTSTRAP",
		       [MG_OPTION_AGENT] = "HYDRA_LAUNCHER_EXEC HYDRA_BOOTSTRAP_EXEC",
		       [MG_OPTION_AGENT_ARGS] = "HYDRA_LAUNCHER_EXTRA_ARGS",
		       [MG_OPTION_HOSTFILE] = "HYDRA_HOST_FILE",
		       [MG_OPTION_ADDRESS] = "HYDRA_IFACE" },
	.config_files = "~/.mpiexec.hydra.conf $HYDRA_CONFIG_FILE",
	.misreads = "bom slots ipv6 tab",
	.callback_option = "--control-port",
	.cuts_host_list = true,
	.exports_all = true,
	.needs_dir = true,
	.one_slot = true,
	.outlives_daemons = true,
};

const char mg_hydra_bootstrap_variables[] = "HYDRA_LAUNCHER I_MPI_HYDRA_BOOTSTRAP";
const char mg_no_shared_memory_variable[] = "MPIR_CVAR_NOLOCAL";
const char mg_pmi2_fault_fix[] =
	"export MPIR_CVAR_CH4_NETMOD=ofi, or =ucx to keep UCX without this warning";
const char mg_pmix_only_fix[] = "this build has only a PMIx client, so use Open MPI's mpirun";

#define OWN_CLIENT "pmi2", "none pmix orte prte", .unless_imports = "PMIx_Init PMI2_Init PMI_Init"
#define WITH_PMIX .if_loads = "libpmix.so*", .if_imports = "PMIx_Init"

/*
 * An imported PMI call shows an external client, and the text PMI_SPAWNED shows MPICH's own. From
 * 4.2 on a build can have both, and uses PMIx only when told to, or from 5.0 on when offered it.
 * 5.0 also sends the memory that follows its UCX address, which can make a line too long for Slurm.
 */
const struct mg_build mg_mpich_builds[] = {
	{ OWN_CLIENT, .if_set = "MPIR_CVAR_CH4_NETMOD=*" },
	{ OWN_CLIENT, .if_versions = "5.*", .if_texts = "ch4:ucx",
	  .pmi2_fault = "over UCX it can hang under --mpi=pmi2, but not under its own mpirun" },
	{ OWN_CLIENT },
	{ "pmix", "none", WITH_PMIX, .if_set = "MPIR_CVAR_PMI_VERSION=x" },
	{ "pmix pmi2", "none", WITH_PMIX, .if_texts = "PMI_SPAWNED pmi_version_auto" },
	{ "pmi2", "none", WITH_PMIX, .if_texts = "PMI_SPAWNED MPIR_CVAR_PMI_VERSION" },
	{ "pmix", "none pmi2 hydra", WITH_PMIX, .unless_imports = "PMI2_Init PMI_Init" },
	{ "pmi2", .if_imports = "PMI2_Init" },
	/* Slurm's PMI-1 library talks to srun directly, under any type. */
	{ "none pmi2 pmix" },
	{ 0 },
};

const struct mg_mpi mg_mpich = {
	.name = "MPICH",
	.signatures = { { "MPICH Version:", "MPII_Version_string", "--prefix=" } },
	.names = { [MG_RANK_VARIABLES] = "MPI_LOCALRANKID",
		   [MG_TASK_VARIABLES] = "MPI_LOCAL*",
		   [MG_TUNING_VARIABLES] = "MPICH_*" },
	.builds = mg_mpich_builds,
	.own_protocol = "hydra",
	.loading_variables = "MPIR_CVAR_PMI_VERSION",
	.debian_launcher = "mpirun.mpich",
	.launchers = { &hydra },
};
