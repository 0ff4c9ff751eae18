// SPDX-License-Identifier: GPL-2.0-or-later
#include "rule.h"

#include "mpiguard/file.h"
#include "mpiguard/groups.h"
#include "mpiguard/hostlist.h"

#define MOST_EXAMPLES 3

/* Groups the nodes by what `describe` says of each. Returns how many it said nothing of. */
static size_t gather(struct mg_groups *groups, const char *(*describe)(const struct mg_case *),
		     const struct mg_launch *launch, const struct mg_facts *nodes, size_t count)
{
	size_t others = 0;

	for (size_t i = 0; describe && i < count; i++) {
		struct mg_case c = { groups->pool, launch, &nodes[i] };
		const char *text = nodes[i].complete ? describe(&c) : NULL;

		if (text)
			mg_groups_add(groups, text, nodes[i].node, &nodes[i]);
		others += !text;
	}
	return others;
}

static void apply(struct mg_findings *findings, const struct mg_rule *rule,
		  const struct mg_launch *launch, const struct mg_facts *nodes, size_t count)
{
	struct mg_pool *pool = findings->pool;
	struct mg_groups causes = { .pool = pool };
	struct mg_groups healthy = { .pool = pool };
	struct mg_list examples = { .pool = pool };
	size_t spared = gather(&causes, rule->cause, launch, nodes, count);

	/* The launch may work by putting all its ranks on the nodes that were spared. */
	if (causes.count == 0 || (rule->about_ranks && launch->maybe_idle && spared > 0))
		return;
	gather(&healthy, rule->elsewhere, launch, nodes, count);
	for (size_t i = 0; i < healthy.count && i < MOST_EXAMPLES; i++)
		mg_list_add(&examples, mg_format(pool, "found on %s: %s",
						 mg_hostlist_fold(pool, &healthy.items[i].members),
						 healthy.items[i].key));
	for (size_t i = 0; i < causes.count; i++) {
		struct mg_case c = { pool, launch, causes.items[i].first,
				     mg_hostlist_fold(pool, &causes.items[i].members) };

		mg_findings_add(findings, (struct mg_finding){ .kind = rule->kind,
							       .error = rule->certain(&c),
							       .nodes = c.range,
							       .text = causes.items[i].key,
							       .details = examples,
							       .fix = rule->fix(&c) });
	}
}

void mg_judge(struct mg_findings *findings, const struct mg_launch *launch,
	      const struct mg_facts *nodes, size_t count)
{
	for (size_t i = 0; i < mg_rule_count; i++)
		apply(findings, &mg_rules[i], launch, nodes, count);
	mg_judge_mixture(findings, launch, nodes, count);
}

void mg_judge_silence(struct mg_findings *findings, const struct mg_list *names,
		      const struct mg_facts *nodes, size_t count, const char *why)
{
	struct mg_pool *pool = findings->pool;
	struct mg_groups heard = { .pool = pool };
	struct mg_list silent = { .pool = pool };

	for (size_t i = 0; i < count; i++)
		if (nodes[i].complete)
			mg_groups_add(&heard, nodes[i].node, "", &nodes[i]);
	for (size_t i = 0; i < names->count; i++) {
		size_t known = heard.count;

		mg_groups_add(&heard, names->items[i], "", NULL);
		if (heard.count > known)
			mg_list_add(&silent, names->items[i]);
	}
	mg_findings_add(findings,
			(struct mg_finding){ .kind = MG_CHECK_INCOMPLETE,
					     .nodes = mg_or(mg_hostlist_fold(pool, &silent), NULL),
					     .text = mg_format(pool, "not checked: %s", why) });
}

void mg_judge_nesting(struct mg_findings *findings, const char *const *command, unsigned tasks)
{
	struct mg_pool *pool = findings->pool;
	struct mg_env scratch = mg_env_from(pool, NULL);
	struct mg_mpirun mpirun;

	command = mg_unwrap(command, &scratch);
	if (tasks < 2 || !mg_is_launcher_command(command[0]))
		return;
	mpirun = mg_mpirun_read(command, MG_OPEN_MPI | MG_HYDRA, &scratch);
	if (mpirun.hosts.count > 0 || mpirun.hostfiles.count > 0 ||
	    mg_among(command[1], "--version -version -V --help -help -h"))
		return;
	mg_findings_add(
		findings,
		(struct mg_finding){
			.kind = MG_NESTED_LAUNCHER,
			.text = mg_format(pool,
					  "srun starts %s %u times, and each starts a whole job",
					  mg_basename(command[0]), tasks),
			.fix = "run either srun PROGRAM or mpirun PROGRAM" });
}
