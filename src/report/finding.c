// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/finding.h"

#include "mpiguard/json.h"

#include <syslog.h>

static const char *const names[MG_FINDING_KINDS] = {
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
};

const char *mg_finding_name(enum mg_finding_kind kind)
{
	return names[kind];
}

void mg_findings_add(struct mg_findings *findings, struct mg_finding finding)
{
	struct mg_finding *items = mg_grow(findings->pool, findings->items, &findings->capacity,
					   findings->count + 1, sizeof(*items));

	if (!items)
		return;
	items[findings->count++] = finding;
	findings->items = items;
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
		if (findings->items[i].error)
			return true;
	return false;
}

void mg_findings_soften(struct mg_findings *findings)
{
	for (size_t i = 0; i < findings->count; i++)
		findings->items[i].error = false;
}

const char *mg_line(struct mg_pool *pool, const char *text)
{
	return mg_format(pool, "mpiguard: %s\n", mg_printable(pool, text));
}

static const char *severity(const struct mg_finding *finding)
{
	return finding->error ? "error" : "warning";
}

static const char *headline(struct mg_pool *pool, const struct mg_finding *finding)
{
	return mg_format(pool, "%s%s%s [%s]", mg_or(finding->nodes, ""),
			 mg_is_set(finding->nodes) ? ": " : "", finding->text,
			 names[finding->kind]);
}

const char *mg_findings_text(const struct mg_findings *findings, bool colour)
{
	struct mg_pool *pool = findings->pool;
	struct mg_buffer text = { .pool = pool };

	for (size_t i = 0; i < findings->count; i++) {
		const struct mg_finding *finding = &findings->items[i];
		const char *paint = finding->error ? "\033[1;31m" : "\033[1;33m";

		mg_append(&text, "mpiguard: %s%s:%s %s\n", colour ? paint : "", severity(finding),
			  colour ? "\033[0m" : "", mg_printable(pool, headline(pool, finding)));
		for (size_t d = 0; d < finding->details.count; d++)
			mg_append(&text, "mpiguard:   %s\n",
				  mg_printable(pool, finding->details.items[d]));
		if (finding->fix)
			mg_append(&text, "mpiguard:   fix: %s\n", mg_printable(pool, finding->fix));
	}
	return mg_buffer_text(&text);
}

const char *mg_findings_json(const struct mg_findings *findings)
{
	struct mg_pool *pool = findings->pool;
	struct mg_list objects = { .pool = pool };

	for (size_t i = 0; i < findings->count; i++) {
		const struct mg_finding *finding = &findings->items[i];

		mg_list_add(&objects,
			    mg_format(pool,
				      "{\"name\": \"%s\", \"severity\": \"%s\", \"nodes\": %s, "
				      "\"message\": %s, \"details\": %s, \"fix\": %s}",
				      names[finding->kind], severity(finding),
				      mg_json_string(pool, finding->nodes),
				      mg_json_string(pool, finding->text),
				      mg_json_strings(pool, &finding->details),
				      mg_json_string(pool, finding->fix)));
	}
	return mg_format(pool, "[%s]", mg_join(&objects, ", "));
}

void mg_findings_log(const struct mg_findings *findings, const char *context)
{
	for (size_t i = 0; i < findings->count; i++) {
		const struct mg_finding *finding = &findings->items[i];

		mg_syslog(findings->pool, finding->error ? LOG_ERR : LOG_WARNING,
			  mg_format(findings->pool, "%s: %s: %s", context, severity(finding),
				    headline(findings->pool, finding)));
	}
}
