// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/report.h"

static const char *const skip_reasons[MG_SKIP_COUNT] = {
	[MG_SKIP_SWITCHED_OFF] = "checks are switched off",
	[MG_SKIP_UNKNOWN_OPTION] = "the command line has an option that mpiguard does not know",
	[MG_SKIP_MISREAD] = "mpiguard may have misread the command line",
	[MG_SKIP_SPECIAL_STEP] = "this is not one ordinary step",
	[MG_SKIP_SEVERAL_PROGRAMS] = "the launch has too many programs, or options for only some",
	[MG_SKIP_OTHER_JOBS_GROUPS] = "the components of another job are not known",
	[MG_SKIP_COPIED_PROGRAM] = "--bcast sends them this host's copy of the program",
	[MG_SKIP_FARM] = "the step is a task farm",
	[MG_SKIP_UNCLEAR] = "it is unclear whether the tasks are meant to be one MPI job",
	[MG_SKIP_HIDDEN_PROGRAM] = "an option or a container changes what the tasks will run",
	[MG_SKIP_UNKNOWN_PLACES] = "it is not known which nodes get ranks",
	[MG_SKIP_SEPARATE_RUNS] = "the MPI type is none, so the tasks run separately",
	[MG_SKIP_ONE_TASK] = "the step has one task",
	[MG_SKIP_NO_MPI] = "the program uses no MPI",
	[MG_SKIP_ONLY_LINKS_MPI] = "the program links MPI, but nothing in it calls MPI_Init",
	[MG_SKIP_UNKNOWN_PROGRAM] = "nothing shows whether the program uses MPI",
	[MG_SKIP_NO_ANSWER] = "the helper on this host gave no answer",
	[MG_SKIP_PASSED] = "the same launch passed this check a moment ago",
	[MG_SKIP_WARNED] = "the same launch was warned about a moment ago",
	[MG_SKIP_PMIX_KNOWN] =
		"their PMIx has been checked in this job, and the program is not judged",
	[MG_SKIP_GATE_LIMIT] = "this job has used up its checks, which MaxStepCount also limits",
	[MG_SKIP_LOCAL_ONLY] = "check=local allows no extra step",
	[MG_SKIP_NO_INTERNALS] = "this build uses none of Slurm's internals, which the gate needs",
};

static const char *const stop_reasons[MG_STOP_COUNT] = {
	[MG_STOP_RANK] = "it uses the rank to choose the program's work, as a task farm does",
	[MG_STOP_LOOP] = "it runs the program in a loop, as a task farm does",
	[MG_STOP_COMMANDS] = "it may run an MPI program more than once, or only in some tasks",
	[MG_STOP_NO_COMMAND] = "none of its commands is seen to start MPI",
	[MG_STOP_VARIABLE] = "the program's environment differs from task to task",
	[MG_STOP_SYNTAX] = "mpiguard does not read that form",
	[MG_STOP_UNKNOWN_VALUE] = "its command or its input is known only when it runs",
	[MG_STOP_LIMIT] = "it is too long, or nested too deeply",
	[MG_STOP_OPTION] = "mpiguard does not follow that option or use",
	[MG_STOP_IMAGE] = "it is not a local image that this build can read",
	[MG_STOP_NOT_IN_IMAGE] = "it is not in the image or its mounts",
	[MG_STOP_INTERPRETER] = "mpiguard does not follow what it runs",
	[MG_STOP_OTHER_PROGRAM] = "it is not seen to start MPI, as the other programs do",
	[MG_STOP_LINE_ENDS] = "it has CRLF line ends, and the shell takes the CR for text",
};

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

	for (size_t i = 0; i < findings->count; i++) {
		const struct mg_finding *finding = &findings->items[i];

		mg_append(&text, "%s",
			  mg_problem_line(pool, finding->verdict != MG_WARN,
					  mg_finding_headline(pool, finding), colour));
		for (size_t d = 0; d < finding->details.count; d++)
			mg_append(&text, "mpiguard:   %s\n",
				  mg_printable(pool, finding->details.items[d]));
		if (finding->fix)
			mg_append(&text, "mpiguard:   fix: %s\n", mg_printable(pool, finding->fix));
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
	for (size_t i = 0; i < lines.count; i++)
		lines.items[i] = mg_line(pool, lines.items[i]);
	return mg_join(&lines, "");
}
