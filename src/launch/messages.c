// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/report.h"

#define REASON_OF(name, word, reason) reason,

static const char *const skip_reasons[] = { MG_SKIPS(MG_WORD_OF) };
static const char *const stop_reasons[] = { MG_STOPS(REASON_OF) };

const char *mg_chain_text(struct mg_pool *pool, const struct mg_facts *facts)
{
	struct mg_list links = mg_split(pool, facts->chain, "\n");
	struct mg_buffer text = { .pool = pool };

	if (links.count < 2 && !facts->stop)
		return NULL;
	for (size_t i = 0; i < links.count; i++)
		mg_append(&text, "%s%s",
			  i == 0 ? ""
			  : mg_equal(links.items[i], ":") || mg_equal(links.items[i - 1], ":")
				  ? " "
				  : " -> ",
			  links.items[i]);
	if (facts->stop)
		mg_append(&text, "; stopped at %s: %s", mg_or(facts->stop_place, "its end"),
			  stop_reasons[facts->stop]);
	return mg_buffer_text(&text);
}

const char *mg_finding_headline(struct mg_pool *pool, const struct mg_finding *finding)
{
	return mg_format(pool, "%s%s%s [%s]", mg_or(finding->nodes, ""),
			 mg_is_set(finding->nodes) ? ": " : "", finding->text,
			 mg_finding_names[finding->kind]);
}

const char *mg_findings_text(const struct mg_findings *findings, bool colour)
{
	struct mg_pool *pool = findings->pool;
	struct mg_buffer text = { .pool = pool };

	MG_EACH (finding, findings) {
		mg_append(&text, "%s",
			  mg_problem_line(pool, finding->verdict != MG_WARN,
					  mg_finding_headline(pool, finding), colour));
		MG_EACH_TEXT (detail, finding->details)
			mg_append(&text, "mpiguard:   %s\n", mg_printable(pool, detail));
		if (finding->fix)
			mg_append(&text, "mpiguard:   fix: %s\n", mg_printable(pool, finding->fix));
		if (finding->verdict != MG_WARN)
			mg_append(&text, "mpiguard: " MG_SEE_ALSO "%s\n",
				  mg_finding_names[finding->kind]);
	}
	return mg_buffer_text(&text);
}

const char *mg_help_line(const struct mg_findings *findings, const char *help)
{
	for (size_t i = 0; help && i < findings->count; i++)
		if (findings->items[i].verdict != MG_WARN)
			return mg_line(findings->pool, mg_format(findings->pool, "help: %s", help));
	return "";
}

static const char *summary_of(const struct mg_decision *decision, const char *nodes)
{
	struct mg_pool *pool = decision->findings.pool;

	if (decision->skip)
		return mg_format(pool, "the nodes were not looked at, because %s",
				 skip_reasons[decision->skip]);
	if (decision->hidden)
		return mg_format(pool, "checked %s, but not the program, because %s", nodes,
				 skip_reasons[decision->hidden]);
	return mg_format(pool, "checked %s", nodes);
}

const char *mg_explain_decision(const struct mg_decision *decision, const struct mg_facts *here,
				const char *nodes)
{
	struct mg_pool *pool = decision->findings.pool;
	struct mg_list lines = { .pool = pool };

	if (mg_chain_text(pool, here))
		mg_list_add(&lines, mg_format(pool, "followed %s", mg_chain_text(pool, here)));
	mg_list_add(&lines, summary_of(decision, nodes));
	for (size_t i = 0; i < decision->held.count; i++)
		mg_list_add(&lines, mg_format(pool, "held, in case the step fails at start-up: %s",
					      mg_finding_headline(pool, &decision->held.items[i])));
	return mg_lines(&lines);
}
