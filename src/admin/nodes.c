// SPDX-License-Identifier: GPL-2.0-or-later
/* A step on a node that is switched off stalls the controller while it looks for the address. */
#include "mpiguard/admin.h"
#include "mpiguard/pipeline.h"

struct absence {
	const char *states; /* as scontrol shows them */
	const char *text;
	enum mg_verdict verdict;
};

/* The first row that fits applies: a node that is switched off does not respond either. */
static const struct absence absences[] = {
	{ "POWERING_UP POWER_UP", "powering up", MG_WARN },
	{ "POWERED_DOWN", "powered down", MG_WARN },
	{ "POWERING_DOWN POWER_DOWN", "powering down", MG_WARN },
	{ "REBOOT_ISSUED", "rebooting", MG_WARN },
	{ "FUTURE", "not yet in service", MG_WARN },
	{ "NOT_RESPONDING", "not responding", MG_REFUSE },
};

static const struct absence *absence_of(struct mg_pool *pool, const char *state)
{
	struct mg_list flags = mg_split(pool, state, "+");

	for (size_t i = 0; i < MG_COUNT(absences); i++)
		MG_EACH_TEXT (flag, flags)
			if (mg_among(flag, absences[i].states))
				return &absences[i];
	return NULL;
}

/* Adds each node's state to the group of its name. */
static void add_states(struct mg_groups *nodes, const char *output)
{
	MG_EACH_TEXT (line, mg_split(nodes->pool, output, "\n")) {
		const char *name = mg_after(line, "NodeName=");
		const char *state = mg_after(name, " State=");

		if (state)
			mg_groups_add(nodes, mg_before(nodes->pool, name, " "),
				      mg_before(nodes->pool, state, " "), NULL);
	}
}

struct mg_list mg_nodes_up(struct mg_findings *findings, const struct mg_slurm *slurm,
			   const struct mg_list *names, double deadline)
{
	struct mg_pool *pool = findings->pool;
	struct mg_child scontrol = mg_slurm_run(
		slurm->env, slurm->srun,
		MG_WORDS("scontrol", "--all", "--oneliner", "show", "nodes"), deadline);
	const char *output = mg_buffer_text(&scontrol.output);
	struct absence stateless = { NULL, "scontrol shows no such node", MG_REFUSE };
	struct mg_groups nodes = { .pool = pool };
	struct mg_list up = { .pool = pool };
	size_t wanted;

	MG_EACH_TEXT (name, *names)
		mg_groups_add(&nodes, name, "", NULL);
	wanted = nodes.count;
	if (scontrol.end == MG_CHILD_OK)
		add_states(&nodes, output);
	else
		stateless.text = mg_format(pool, "scontrol gives no node states: %s",
					   mg_before(pool, output, "\n"));
	for (size_t i = 0; i < wanted; i++) {
		const char *state = mg_join(&nodes.items[i].members, "");
		const struct absence *absence = *state ? absence_of(pool, state) : &stateless;

		if (absence)
			mg_findings_add(findings,
					(struct mg_finding){ MG_CHECK_INCOMPLETE, absence->verdict,
							     nodes.items[i].key,
							     mg_format(pool, "not checked: %s",
								       absence->text) });
		else
			mg_list_add(&up, nodes.items[i].key);
	}
	return up;
}
