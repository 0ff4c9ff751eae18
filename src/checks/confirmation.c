// SPDX-License-Identifier: GPL-2.0-or-later
/* A firewall or a shared address, as the running ranks show it. */
#include "mpiguard/running.h"

#include <string.h>

/* Each address has its nodes as members, and as `first` the facts of the first of them. */
static struct mg_groups by_address(const struct mg_look *look)
{
	struct mg_groups owners = { .pool = look->pool };

	MG_EACH (node, &look->nodes)
		MG_EACH_TEXT (entry, mg_split(look->pool, node->addresses, " "))
			mg_groups_add(&owners, mg_or(mg_after(entry, "="), ""), node->node, node);
	return owners;
}

struct calls {
	struct mg_list sources, targets;
	const char *example;
	bool inside; /* one goes to a node of the job */
	bool vital;  /* one goes to a rank, a daemon or mpirun, from a node with no other network */
};

static struct calls unanswered_calls(const struct mg_look *look, long mpiruns_port)
{
	struct mg_groups owners = by_address(look);
	struct calls calls = { { look->pool }, { look->pool } };

	MG_EACH (node, &look->nodes) {
		MG_EACH_TEXT (peer, mg_split(look->pool, node->unanswered, " ")) {
			const char *port = mg_or(strrchr(peer, ':'), ":") + 1;
			const char *address =
				mg_strndup(look->pool, peer, strlen(peer) - strlen(port) - 1);
			const struct mg_group *owner = mg_groups_find(&owners, address);
			const struct mg_facts *target = owner ? owner->first : NULL;

			mg_list_add(&calls.sources, node->node);
			mg_list_add(&calls.targets, target ? target->node : address);
			calls.inside |= target != NULL;
			calls.example = calls.vital ? calls.example : peer;
			calls.vital |=
				mg_number(port) == mpiruns_port ||
				(target && !node->uses_rdma && mg_among(port, target->ports));
		}
	}
	return calls;
}

static bool is_cut_off(const struct mg_facts *node)
{
	return mg_is_set(node->worlds) && !node->linked && !node->uses_rdma;
}

/* A node that calls itself in place of another, and reaches nobody. NULL if there is none. */
static const char *misled_node(const struct mg_look *look)
{
	MG_EACH (node, &look->nodes)
		if (node->calls_itself && is_cut_off(node))
			return node->node;
	return NULL;
}

/* A rank that is refused once may spin for ever, and so may one that needs nobody yet. */
static bool spin_unconnected(const struct mg_look *look)
{
	size_t nodes = 0;

	MG_EACH (node, &look->nodes) {
		if (node->linked || node->uses_rdma)
			return false;
		nodes += is_cut_off(node);
	}
	return nodes > 1 && look->starting == 0 && look->doing[MG_RUNNING] == look->ranks;
}

/* A rank that cannot register its buffers spins like one that computes, so this ends nothing. */
static enum mg_stuck confirm_rdma(const struct mg_finding *held, const struct mg_look *look,
				  const char **seen)
{
	struct mg_list named = mg_hostlist_expand(look->pool, held->nodes);
	bool of_limit = held->kind == MG_MEMLOCK_LOW;

	*seen = of_limit ? "its ranks use RDMA, and may hang or fail for that reason"
			 : "the step's ranks use RDMA, so it may run slowly or hang";
	MG_EACH (node, &look->nodes)
		if (node->uses_rdma && (!of_limit || mg_list_has(&named, node->node)))
			return MG_MAY_BE_STUCK;
	return MG_NOT_STUCK;
}

static bool is_about_rdma(const struct mg_finding *held)
{
	return held->kind == MG_RDMA_UNUSABLE || held->kind == MG_MEMLOCK_LOW;
}

bool mg_can_be_confirmed(const struct mg_finding *held)
{
	return held->kind == MG_PORT_BLOCKED || held->kind == MG_ADDRESS_DUPLICATE ||
	       is_about_rdma(held);
}

enum mg_stuck mg_confirm(const struct mg_finding *held, const struct mg_look *look,
			 const struct mg_launch *launch, const char **seen)
{
	struct calls calls = unanswered_calls(look, launch->contact_port);

	if (!mg_can_be_confirmed(held))
		return MG_NOT_STUCK;
	if (is_about_rdma(held))
		return confirm_rdma(held, look, seen);
	if (held->kind == MG_PORT_BLOCKED && (calls.vital || calls.inside)) {
		*seen = mg_format(look->pool, "a connection from %s to %s gets no answer",
				  mg_hostlist_fold(look->pool, &calls.sources), calls.example);
		return calls.vital ? MG_STUCK : MG_MAY_BE_STUCK;
	}
	if (held->kind == MG_ADDRESS_DUPLICATE && misled_node(look) &&
	    look->doing[MG_RUNNING] > 0 && mg_survivors_wait(look)) {
		*seen = mg_format(look->pool,
				  "the ranks on %s call their own node, and reach no other",
				  misled_node(look));
		return MG_STUCK;
	}
	*seen = "the ranks are busy, and no two nodes are connected";
	return spin_unconnected(look) ? MG_MAY_BE_STUCK : MG_NOT_STUCK;
}

static void judge_addresses(struct mg_findings *findings, const struct mg_look *look)
{
	struct mg_groups owners = by_address(look);
	bool cut_off = false;

	MG_EACH (world, look)
		MG_EACH (node, &look->nodes)
			cut_off |= world->survey.count > 1 && is_cut_off(node);
	MG_EACH (address, &owners) {
		if (address->members.count < 2 || !cut_off)
			continue;
		mg_findings_add(
			findings,
			(struct mg_finding){
				MG_ADDRESS_DUPLICATE, misled_node(look) ? MG_REFUSE : MG_WARN,
				mg_hostlist_fold(look->pool, &address->members),
				mg_format(
					look->pool, "each has the address %s, and %s", address->key,
					misled_node(look)
						? "ranks that call it reach their own node"
						: "some ranks have no connection to another node"),
				.fix = "make the MPI use another interface; mpiguard check --deep "
				       "finds the setting" });
		return;
	}
}

void mg_judge_connections(struct mg_findings *findings, const struct mg_look *look)
{
	struct mg_pool *pool = findings->pool;
	struct calls calls = unanswered_calls(look, 0);

	/* The job may be able to do without an address outside it. */
	if (calls.example)
		mg_findings_add(
			findings,
			(struct mg_finding){
				MG_PORT_BLOCKED, calls.inside ? MG_REFUSE : MG_WARN,
				mg_hostlist_fold(pool, &calls.targets),
				mg_format(pool,
					  "does not answer connections from %s, such as one to %s",
					  mg_hostlist_fold(pool, &calls.sources), calls.example),
				.fix = "ask your administrator to open TCP between those nodes, or "
				       "choose another interface" });
	judge_addresses(findings, look);
}
