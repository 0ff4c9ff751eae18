// SPDX-License-Identifier: GPL-2.0-or-later
/* Decisions and facts as text, JSON and syslog lines. */
#pragma once

#include "mpiguard/decision.h"
#include "mpiguard/facts.h"

/* text.c */

/* One line of a message: "mpiguard: ", the text made safe for a terminal, and a newline. */
const char *mg_line(struct mg_pool *pool, const char *text);
/* "NODES: TEXT [NAME]". */
const char *mg_finding_headline(struct mg_pool *pool, const struct mg_finding *finding);
const char *mg_findings_text(const struct mg_findings *findings, bool colour);
/* What was followed to the program, and where and why that stopped. NULL for a bare program. */
const char *mg_chain_text(struct mg_pool *pool, const struct mg_facts *facts);
/* What was checked and what was not, for --mpi-explain. `nodes` is a range. */
const char *mg_decision_summary(const struct mg_decision *decision, const char *nodes);
/* Is `fd` a terminal, and NO_COLOR unset? */
bool mg_wants_colour(int fd);

/* json.c */

/* A quoted string, or null for NULL. A byte that is not UTF-8 is taken for Latin-1. */
const char *mg_json_string(struct mg_pool *pool, const char *text);
const char *mg_facts_json(struct mg_pool *pool, const struct mg_facts *facts);
const char *mg_findings_json(const struct mg_findings *findings);

/* syslog.c */

/* Never blocks, and leaves the process's own syslog settings alone. */
void mg_syslog(struct mg_pool *pool, int priority, const char *text);
/* Sends each finding as one line that starts with `context`. */
void mg_findings_log(const struct mg_findings *findings, const char *context);
