// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/decision.h"

#define FINDING(name, ...) { "finding_" #name, offsetof(struct mg_finding, name), __VA_ARGS__ }

#define BLAME_OF(name, word, blame) blame,

const enum mg_blame mg_finding_blames[MG_FINDING_KINDS] = { MG_FINDINGS(BLAME_OF) };
const char *const mg_finding_names[MG_FINDING_KINDS + 1] = { MG_FINDINGS(MG_WORD_OF) NULL };
const char *const mg_severities[] = {
	[MG_WARN] = "warning", [MG_REFUSE] = "error", [MG_HOLD] = "error", NULL
};

const struct mg_field mg_finding_fields[] = {
	FINDING(kind, MG_FIELD_CHOICE, mg_finding_names),
	FINDING(verdict, MG_FIELD_CHOICE, mg_severities),
	FINDING(nodes, MG_FIELD_TEXT),
	FINDING(text, MG_FIELD_TEXT),
	FINDING(fix, MG_FIELD_TEXT),
	FINDING(some_nodes, MG_FIELD_BOOLEAN, mg_booleans),
	FINDING(few_nodes, MG_FIELD_BOOLEAN, mg_booleans),
	FINDING(file, MG_FIELD_TEXT),
	{ 0 },
};

void mg_findings_add(struct mg_findings *findings, struct mg_finding finding)
{
	MG_APPEND(findings->pool, findings, finding);
}

void mg_findings_extend(struct mg_findings *findings, const struct mg_findings *more)
{
	MG_EACH (finding, more)
		mg_findings_add(findings, *finding);
}

bool mg_findings_have(const struct mg_findings *findings, enum mg_finding_kind kind)
{
	MG_EACH (finding, findings)
		if (finding->kind == kind)
			return true;
	return false;
}

bool mg_findings_have_error(const struct mg_findings *findings)
{
	MG_EACH (finding, findings)
		if (finding->verdict == MG_REFUSE)
			return true;
	return false;
}
