// SPDX-License-Identifier: GPL-2.0-or-later
/* A job is requeued only where it is sure to be able to start again. */
#include "mpiguard/decide.h"

#define IN_SERVICE                                                                                 \
	"idle idle~ idle% idle# mixed mixed- mixed# allocated allocated+ allocated# completing "   \
	"planned"

static struct mg_list field_nodes(struct mg_pool *pool, const char *job, const char *key)
{
	return mg_hostlist_expand(pool, mg_slurm_field(pool, job, key));
}

static const char *obstacle(struct mg_pool *pool, const char *job, const struct mg_list *broken)
{
	if (mg_number(mg_slurm_field(pool, job, "BatchFlag")) < 1)
		return "it is not a batch job";
	if (!mg_equal(mg_slurm_field(pool, job, "Requeue"), "1"))
		return "requeueing is off for it";
	if (mg_number(mg_slurm_field(pool, job, "Restarts")) >= MG_MOST_REQUEUES)
		return "it has been restarted three times";
	if (*mg_slurm_field(pool, job, "HetJobId") || *mg_slurm_field(pool, job, "Reservation") ||
	    *mg_slurm_field(pool, job, "Switches") || *mg_slurm_field(pool, job, "SegmentSize") ||
	    mg_equal(mg_slurm_field(pool, job, "Contiguous"), "1") ||
	    mg_after(job, "ExpeditedRequeue=Yes") || mg_after(job, "ExpeditedRequeue=1"))
		return "it has needs that other nodes may not meet";
	MG_EACH_TEXT (node, field_nodes(pool, job, "ReqNodeList"))
		if (mg_list_has(broken, node))
			return "it asks for that node by name";
	return NULL;
}

static bool has_spares(struct mg_pool *pool, const char *job, const struct mg_list *broken,
		       const char *nodes)
{
	struct mg_list taken = field_nodes(pool, job, "NodeList");
	struct mg_list excluded = field_nodes(pool, job, "ExcNodeList");
	struct mg_groups kinds = { .pool = pool };
	size_t replaced = 0;

	MG_EACH_TEXT (line, mg_split(pool, nodes, "\n")) {
		const char *name = mg_before(pool, line, " ");
		const char *state = mg_or(mg_after(line, " "), "");
		const char *kind = mg_or(mg_after(state, " "), "");

		if (mg_list_has(broken, name))
			mg_groups_add(&kinds, kind, "broken", NULL);
		else if (!mg_list_has(&taken, name) && !mg_list_has(&excluded, name) &&
			 mg_among(mg_before(pool, state, " "), IN_SERVICE))
			mg_groups_add(&kinds, kind, "spare", NULL);
	}
	MG_EACH (kind, &kinds) {
		size_t needed = 0;

		MG_EACH_TEXT (member, kind->members)
			needed += mg_equal(member, "broken");
		replaced += 2 * needed <= kind->members.count ? needed : 0;
	}
	return replaced == broken->count;
}

struct mg_requeue mg_plan_requeue(const struct mg_findings *findings, const char *job,
				  const char *nodes)
{
	struct mg_pool *pool = findings->pool;
	struct mg_list broken = { .pool = pool };
	struct mg_list excluded = field_nodes(pool, job, "ExcNodeList");
	struct mg_requeue plan = { 0 };

	for (size_t i = 0; i < findings->count; i++) {
		struct mg_list names = mg_hostlist_expand(pool, findings->items[i].nodes);

		if (!findings->items[i].some_nodes)
			return (struct mg_requeue){
				.why_not = "other nodes would have the same fault"
			};
		mg_list_extend(&broken, mg_items(names));
	}
	plan.broken = mg_hostlist_fold(pool, &broken);
	broken = mg_hostlist_expand(pool, plan.broken);
	plan.why_not = obstacle(pool, job, &broken);
	if (!plan.why_not && (broken.count == 0 || !has_spares(pool, job, &broken, nodes)))
		plan.why_not = "its partition has no other node with the same features, GRES, CPUs "
			       "and memory";
	/* Slurm replaces the list. */
	mg_list_extend(&excluded, mg_items(broken));
	plan.exclude = plan.why_not ? NULL : mg_hostlist_fold(pool, &excluded);
	return plan;
}
