// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/decision.h"

const char *const mg_finding_names[MG_FINDING_KINDS + 1] = {
	[MG_PMIX_MISSING] = "pmix-missing",
	[MG_PROGRAM_MISSING] = "program-missing",
	[MG_LIBRARY_MISSING] = "library-missing",
	[MG_DAEMON_MISSING] = "daemon-missing",
	[MG_COMPONENT_MISSING] = "component-missing",
	[MG_PMI_MISMATCH] = "pmi-mismatch",
	[MG_PMI_UNAVAILABLE] = "pmi-unavailable",
	[MG_PMI_LIBRARY_MISMATCH] = "pmi-library-mismatch",
	[MG_LAUNCHER_MISMATCH] = "launcher-mismatch",
	[MG_MPI_MIXED] = "mpi-mixed",
	[MG_MPI_PATCH_LEVEL] = "mpi-patch-level",
	[MG_NESTED_LAUNCHER] = "nested-launcher",
	[MG_RANK_DIED] = "rank-died",
	[MG_HOST_UNRESOLVED] = "host-unresolved",
	[MG_HOST_UNREACHABLE] = "host-unreachable",
	[MG_HOSTFILE_INVALID] = "hostfile-invalid",
	[MG_HOSTFILE_MISREAD] = "hostfile-misread",
	[MG_PMIX_HANDSHAKE] = "pmix-handshake",
	[MG_CHECK_INCOMPLETE] = "check-incomplete",
	[MG_SETTING_INVALID] = "setting-invalid",
	[MG_PLUGIN_MISSING] = "plugin-missing",
	[MG_PLUGIN_STALE] = "plugin-stale",
	[MG_PLUGIN_NOT_LISTED] = "plugin-not-listed",
	[MG_PLUGIN_LISTED_TWICE] = "plugin-listed-twice",
	[MG_PLUGIN_NOT_LOADED] = "plugin-not-loaded",
	[MG_PLUGSTACK_INVALID] = "plugstack-invalid",
	[MG_SLURMD_STALE] = "slurmd-stale",
	[MG_MPI_TWICE] = "mpi-twice",
	[MG_PMI_CUT_OFF] = "pmi-cut-off",
	[MG_SERIAL_BUILD] = "serial-build",
	[MG_SPAWN_NEEDS_MPIRUN] = "spawn-needs-mpirun",
	[MG_STEP_BLOCKED] = "step-blocked",
	[MG_DAEMONS_NOT_STARTED] = "daemons-not-started",
	[MG_NO_SPACE] = "no-space",
	[MG_FOLDER_MISSING] = "folder-missing",
	[MG_FILE_TRUNCATED] = "file-truncated",
	[MG_SYMBOL_MISSING] = "symbol-missing",
	[MG_CPU_TOO_OLD] = "cpu-too-old",
	[MG_PMI_LIBRARY_MISSING] = "pmi-library-missing",
	[MG_NODE_DIFFERS] = "node-differs",
	[MG_PORT_BLOCKED] = "port-blocked",
	[MG_TRANSPORT_MISSING] = "transport-missing",
	[MG_ADDRESS_DUPLICATE] = "address-duplicate",
	[MG_LOGIN_REFUSED] = "login-refused",
	[MG_LAUNCHER_NO_SLURM] = "launcher-no-slurm",
	[MG_RANKS_MISSING] = "ranks-missing",
	[MG_RANKS_ON_ONE_CORE] = "ranks-on-one-core",
	[MG_VARIABLE_MISSING] = "variable-missing",
};

const char *const mg_severities[] = {
	[MG_WARN] = "warning", [MG_REFUSE] = "error", [MG_HOLD] = "error", NULL
};

void mg_findings_add(struct mg_findings *findings, struct mg_finding finding)
{
	MG_APPEND(findings->pool, findings, finding);
}

void mg_findings_extend(struct mg_findings *findings, const struct mg_findings *more)
{
	for (size_t i = 0; i < more->count; i++)
		mg_findings_add(findings, more->items[i]);
}

bool mg_findings_have(const struct mg_findings *findings, enum mg_finding_kind kind)
{
	for (size_t i = 0; i < findings->count; i++)
		if (findings->items[i].kind == kind)
			return true;
	return false;
}

bool mg_findings_have_error(const struct mg_findings *findings)
{
	for (size_t i = 0; i < findings->count; i++)
		if (findings->items[i].verdict == MG_REFUSE)
			return true;
	return false;
}
