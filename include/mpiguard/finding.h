// SPDX-License-Identifier: GPL-2.0-or-later
/* The one way to report a problem. docs/findings.md describes each by its name. */
#ifndef MPIGUARD_FINDING_H
#define MPIGUARD_FINDING_H

#include "mpiguard/text.h"

enum mg_finding_kind {
	MG_PMIX_MISSING,
	MG_PROGRAM_MISSING,
	MG_LIBRARY_MISSING,
	MG_DAEMON_MISSING,
	MG_COMPONENT_MISSING,
	MG_PMI_MISMATCH,
	MG_PMI_UNAVAILABLE,
	MG_PMI_LIBRARY_MISMATCH,
	MG_LAUNCHER_MISMATCH,
	MG_MPI_MIXED,
	MG_MPI_PATCH_LEVEL,
	MG_NESTED_LAUNCHER,
	MG_HOST_UNRESOLVED,
	MG_HOST_UNREACHABLE,
	MG_HOSTFILE_INVALID,
	MG_HOSTFILE_MISREAD,
	MG_PMIX_HANDSHAKE,
	MG_CHECK_INCOMPLETE,
	MG_SETTING_INVALID,
	MG_PLUGIN_MISSING,
	MG_PLUGIN_STALE,
	MG_PLUGIN_NOT_LISTED,
	MG_PLUGIN_LISTED_TWICE,
	MG_PLUGIN_NOT_LOADED,
	MG_PLUGSTACK_INVALID,
	MG_SLURMD_STALE,
	MG_FINDING_KINDS
};

struct mg_finding {
	enum mg_finding_kind kind;
	bool error;	   /* certain to fail or to run wrong; otherwise a warning */
	const char *nodes; /* a range, or NULL if it is about no node */
	const char *text;
	struct mg_list details;
	const char *fix; /* may be NULL */
};

/* Start one as { .pool = pool }. */
struct mg_findings {
	struct mg_pool *pool;
	struct mg_finding *items;
	size_t count;
	size_t capacity;
};

const char *mg_finding_name(enum mg_finding_kind kind);
void mg_findings_add(struct mg_findings *findings, struct mg_finding finding);
bool mg_findings_have(const struct mg_findings *findings, enum mg_finding_kind kind);
bool mg_findings_have_error(const struct mg_findings *findings);
/* Turns every error into a warning. */
void mg_findings_soften(struct mg_findings *findings);

/* One line of a message: "mpiguard: ", the text made safe for a terminal, and a newline. */
const char *mg_line(struct mg_pool *pool, const char *text);
const char *mg_findings_text(const struct mg_findings *findings, bool colour);
/* A JSON array. */
const char *mg_findings_json(const struct mg_findings *findings);
/* Sends each finding to syslog as one line that starts with `context`. */
void mg_findings_log(const struct mg_findings *findings, const char *context);

/* Never blocks, and leaves the process's own syslog settings alone. */
void mg_syslog(struct mg_pool *pool, int priority, const char *text);
/* Is `fd` a terminal, and NO_COLOR unset? */
bool mg_wants_colour(int fd);

#endif
