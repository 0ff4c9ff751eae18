// SPDX-License-Identifier: GPL-2.0-or-later
/* Decisions and facts as text, JSON and syslog lines. */
#pragma once

#include "mpiguard/decision.h"
#include "mpiguard/facts.h"

/* messages.c */

/* "NODES: TEXT [NAME]". */
const char *mg_finding_headline(struct mg_pool *pool, const struct mg_finding *finding);
const char *mg_findings_text(const struct mg_findings *findings, bool colour);
/* The line with the site's help=, or "" if that is NULL or there is no error. */
const char *mg_help_line(const struct mg_findings *findings, const char *help);
/* What was followed to the program, and where and why that stopped. NULL for a bare program. */
const char *mg_chain_text(struct mg_pool *pool, const struct mg_facts *facts);
/* What was checked and what was not, for --mpi-explain. `nodes` is a range. */
const char *mg_explain_decision(const struct mg_decision *decision, const struct mg_facts *here,
				const char *nodes);

/* json.c */

/* A quoted string, or null for NULL. A byte that is not UTF-8 is taken for Latin-1. */
const char *mg_json_string(struct mg_pool *pool, const char *text);
const char *mg_json_strings(struct mg_pool *pool, const struct mg_list *texts);
/* An array of values that are JSON already. */
const char *mg_json_array(const struct mg_list *values);

/* The value of a member is `json` if that is set, and otherwise the string `text`. */
struct mg_json_member {
	const char *key, *text, *json;
};

/* The members end with a NULL key, which MG_JSON() adds. */
const char *mg_json_object(struct mg_pool *pool, const struct mg_json_member *members);
#define MG_JSON(pool, ...) mg_json_object(pool, (struct mg_json_member[]){ __VA_ARGS__, { 0 } })

const char *mg_facts_json(struct mg_pool *pool, const struct mg_facts *facts);
const char *mg_findings_json(const struct mg_findings *findings);

/* log.c */

/* docs/logs.md has the format. All but the action may be NULL. */
struct mg_log_entry {
	const char *action;
	bool would_refuse; /* under check=enforce */
	const char *job;
	const char *step;
	const char *user;
	const char *program;
	const char *nodes;
	const char *changes;
};

/* All that follows the line's event. */
const char *mg_log_text(const struct mg_log_entry *entry, const struct mg_findings *findings);
