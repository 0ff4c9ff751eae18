// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/mpi.h"

#define BEFORE_5 "1.* 2.* 3.* 4.*"
#define CHOOSING_VARIABLES "OMPI_MCA_ess OMPI_MCA_schizo OMPI_MCA_pmix"

static const struct mg_option options[] = {
	{ "n np c", 1, MG_OPTION_RANKS },
	{ "N npernode", 1, MG_OPTION_PER_HOST },
	{ "map-by mapby", 1, MG_OPTION_MAPPING },
	{ "pernode bynode", 0, MG_OPTION_PER_HOST },
	{ "host hosts H", 1, MG_OPTION_HOSTS },
	{ "hostfile machinefile default-hostfile", 1, MG_OPTION_HOSTFILE },
	{ "wdir wd", 1, MG_OPTION_DIR },
	{ "x", 1, MG_OPTION_ASSIGNS },
	{ "tmpdir", 1, MG_OPTION_TMPDIR },
	{ "prefix", 1, MG_OPTION_PREFIX },
	{ "mca gmca omca gomca prtemca gprtemca pmixmca gpmixmca", 2, MG_OPTION_SETTING },
	{ "app", 1, MG_OPTION_HIDES },
	{ "path tune am preload-files launch-agent", 1, MG_OPTION_CHANGES },
	{ "s preload-binary set-cwd-to-session-dir index-argv-by-rank", 0, MG_OPTION_CHANGES },
	{ "npersocket rankfile rf cpus-per-proc cpus-per-rank cpu-set cpu-list ppr max-vm-size", 1,
	  MG_OPTION_PLACES },
	{ "nolocal use-hwthread-cpus novm", 0, MG_OPTION_PLACES },
	{ "bind-to bindto rank-by rankby display output output-filename stdin timeout "
	  "spawn-timeout runtime-options rtos personality pset forward-signals report-pid "
	  "report-uri report-events max-restarts cartofile cf debugger xml-file xterm "
	  "ompi-server hnp",
	  1 },
	{ "byslot bycore v verbose oversubscribe nooversubscribe allow-run-as-root report-bindings "
	  "display-map "
	  "display-allocation tag-output timestamp-output merge-stderr-to-stdout q quiet noprefix "
	  "debug-daemons leave-session-attached bind-to-core bind-to-socket d debug-devel "
	  "debug-daemons-file get-stack-traces report-state-on-timeout "
	  "report-child-jobs-separately show-progress output-proctable xml continuous "
	  "disable-recovery enable-recovery display-devel-map display-devel-allocation "
	  "display-diffable-map display-topo do-not-resolve dvm enable-instant-on-support "
	  "fwd-mpirun-port use-regexp" },
	{ 0 },
};

static const struct mg_option settings[] = {
	{ "plm", 1, MG_OPTION_BOOTSTRAP },
	{ "plm_rsh_agent plm_ssh_agent orte_rsh_agent", 1, MG_OPTION_AGENT },
	{ "plm_rsh_args plm_ssh_args", 1, MG_OPTION_AGENT_ARGS },
	{ "orte_default_hostfile prte_default_hostfile", 1, MG_OPTION_HOSTFILE },
	{ "rmaps* ras* mapby", 1, MG_OPTION_PLACES },
	{ "btl* pml mtl oob_tcp_* prte_if_* prte_static_* prte_dynamic_* orte_tmpdir_base "
	  "prte_tmpdir_base",
	  1, MG_OPTION_PASSED },
	{ "mca_base_env_list mca_base_component_path mca_component_path orte_launch_agent "
	  "prte_launch_agent orte_fork_agent",
	  1, MG_OPTION_HIDES },
	{ 0 },
};

#define PLACING_VARIABLES                                                                          \
	("OMPI_MCA_rmaps* PRTE_MCA_rmaps* PRTE_MCA_mapby OMPI_MCA_ras* PRTE_MCA_ras* "             \
	 "OMPI_MCA_orte_* PRTE_MCA_prte_default_* PRTE_MCA_prte_max_vm_size")

/* What its two launchers have in common. */
#define LAUNCHER                                                                                   \
	.name = "Open MPI", .modules = "openmpi* open-mpi* ompi* hpcx*",                           \
	.version_variable = "OMPI_VERSION", .options = { options }, .settings = settings,          \
	.setting_prefixes = "OMPI_MCA_* PRTE_MCA_*",                                               \
	.slots_variables = "PRTE_MCA_prte_set_default_slots OMPI_MCA_orte_set_default_slots",      \
	.config_files = "~/.openmpi/mca-params.conf ~/.prte/mca-params.conf "                      \
			"$OMPI_MCA_mca_base_param_files",                                          \
	.rank_variable = "OMPI_COMM_WORLD_RANK", .ssh_names = "rsh ^slurm",                        \
	.daemon_everywhere = true, .has_prefix = true, .hides_stderr = true,                       \
	.needs_named_dir = true

/* It calls itself "(OpenRTE)" or "(Open MPI)", by the name that it was started under. */
static const struct mg_launcher orte = {
	LAUNCHER,
	.protocol = "orte",
	.keep_domains_variable = "OMPI_MCA_orte_keep_fqdn_hostnames",
	.session_variables =
		"OMPI_MCA_orte_remote_tmpdir_base OMPI_MCA_orte_tmpdir_base TMPDIR TEMP TMP",
	.allocator_variable = "OMPI_MCA_ras",
	.daemons = "orted",
	.executables = "orterun",
	.banner = "(Open",
	.before_version = ") ",
	.versions = BEFORE_5,
	.variables = { [MG_OPTION_BOOTSTRAP] = "OMPI_MCA_plm",
		       [MG_OPTION_AGENT] = "OMPI_MCA_plm_rsh_agent OMPI_MCA_orte_rsh_agent",
		       [MG_OPTION_AGENT_ARGS] = "OMPI_MCA_plm_rsh_args",
		       [MG_OPTION_HOSTFILE] = "OMPI_MCA_orte_default_hostfile",
		       [MG_OPTION_HOSTS] = "OMPI_MCA_orte_default_dash_host",
		       [MG_OPTION_PLACES] = PLACING_VARIABLES },
	.misreads = "bom crlf colon ipv6",
};

static const struct mg_launcher prte = {
	LAUNCHER,
	.protocol = "prte",
	.ignores_old_settings = true,
	.session_variables =
		"OMPI_MCA_orte_tmpdir_base OMPI_MCA_prte_tmpdir_base "
		"PRTE_MCA_prte_remote_tmpdir_base PRTE_MCA_prte_tmpdir_base TMPDIR TEMP TMP",
	.allocator_variable = "PRTE_MCA_ras",
	.daemons = "prted ompi-prted",
	.executables = "prterun prte ompi-prte",
	.banner = "(Open MPI)",
	.before_version = "(Open MPI)",
	.variables = { [MG_OPTION_BOOTSTRAP] = "PRTE_MCA_plm",
		       [MG_OPTION_AGENT] = "PRTE_MCA_plm_ssh_agent PRTE_MCA_plm_rsh_agent",
		       [MG_OPTION_AGENT_ARGS] = "PRTE_MCA_plm_ssh_args PRTE_MCA_plm_rsh_args",
		       [MG_OPTION_HOSTFILE] = "PRTE_MCA_prte_default_hostfile",
		       [MG_OPTION_PLACES] = PLACING_VARIABLES },
	.misreads = "bom crlf colon",
};

/* Open MPI 1 has no PMIx. It may have been built with Slurm's PMI-1 or PMI-2. */
static const struct mg_build builds[] = {
	{ "pmi2", "prte", .if_versions = "1.*" },
	{ "pmix", "prte", .has_components = true, .if_versions = BEFORE_5 },
	{ "pmix", "prte", .has_components = true, .if_loads = "libopen-rte*" },
	{ "pmix", "none pmi2 hydra" },
	{ 0 },
};

const struct mg_mpi mg_openmpi = {
	.name = "Open MPI",
	.signatures = { { "Open MPI v", "ompi_version_string" } },
	.names = { [MG_RANK_VARIABLES] = ("OMPI_COMM_WORLD_RANK OMPI_COMM_WORLD_LOCAL_RANK "
					  "OMPI_COMM_WORLD_NODE_RANK OMPI_MCA_orte_ess_vpid"),
		   [MG_TASK_VARIABLES] = "OMPI_COMM_*",
		   [MG_TUNING_VARIABLES] = "OMPI_MCA_*",
		   [MG_SINGLETON_VARIABLES] = "OMPI_MCA_ess*",
		   [MG_INNER_INIT_CALLS] = "ompi_mpi_init" },
	.choosing_variables = CHOOSING_VARIABLES,
	.inner_library = "libopen_mpi.so*",
	.builds = builds,
	.loading_variables =
		"OPAL_* OMPI_MCA_mca_* OMPI_MCA_btl* OMPI_MCA_pml OMPI_MCA_mtl "
		"OMPI_MCA_oob_tcp_* OMPI_MCA_orte_tmpdir_base OMPI_MCA_prte_* " CHOOSING_VARIABLES,
	.settings_files = { "etc/openmpi-mca-params*.conf",
			    "/etc/openmpi*/openmpi-mca-params*.conf", ".openmpi/mca-params.conf" },
	.settings_prefix = "OMPI_MCA_",
	.own_tcp = true,
	.polls_in_fence = true,
	.needs_home = "5* 6*",
	.debian_launcher = "mpirun.openmpi",
	.launchers = { &orte, &prte },
};
