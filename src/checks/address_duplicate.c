// SPDX-License-Identifier: GPL-2.0-or-later
/* Several nodes have one address, as on docker0, and Open MPI would try to connect to it. */
#include "check.h"

static bool uses_all_interfaces(const struct mg_facts *node)
{
	return node->addresses && mg_mpi_named(node->family)->own_tcp;
}

/* Each address has its nodes as members, and as `first` its interface on the first of them. */
static struct mg_groups by_address(const struct mg_case *c)
{
	struct mg_groups groups = { .pool = c->pool };

	MG_EACH (node, c->survey) {
		struct mg_list words =
			mg_split(c->pool, uses_all_interfaces(node) ? node->addresses : NULL, " =");

		for (size_t i = 0; i + 1 < words.count; i += 2)
			mg_groups_add(&groups, words.items[i + 1], node->node, words.items[i]);
	}
	return groups;
}

static bool is_shared(const struct mg_group *address)
{
	return !mg_equal(address->members.items[0],
			 address->members.items[address->members.count - 1]);
}

/* Where it is safe, Open MPI is told to leave those interfaces out, and there is no finding. */
static struct mg_fault address_duplicate(const struct mg_case *c)
{
	struct mg_groups addresses = by_address(c);
	struct mg_groups distinct = { .pool = c->pool };
	struct mg_list own = { .pool = c->pool }; /* interfaces with an address of their own */
	struct mg_list interfaces = { .pool = c->pool };
	struct mg_list nodes = { .pool = c->pool };
	/* Open MPI rejects our list beside one that a task prolog adds. */
	bool chosen = c->launch->may_change || c->launch->foreign_option || c->launch->unsure;
	size_t reported = 0;
	bool over_tcp = false;

	MG_EACH (node, c->survey) {
		reported += uses_all_interfaces(node);
		chosen |= node->interfaces_chosen;
		over_tcp |= node->tcp_port > 0;
	}
	MG_EACH (address, &addresses) {
		if (is_shared(address))
			continue;
		mg_groups_add(&distinct, address->members.items[0], "", NULL);
		mg_list_add_once(&own, address->first);
	}
	MG_EACH (address, &addresses) {
		if (!is_shared(address) || mg_list_has(&own, address->first))
			continue;
		mg_list_extend(&nodes, mg_items(address->members));
		mg_list_add_once(&interfaces, address->first);
	}
	/* Nodes without an address of their own are one machine under several names. */
	if (interfaces.count == 0 || distinct.count < reported)
		return HEALTHY;
	c->decision->avoid = chosen ? NULL : mg_join(&interfaces, ",");
	if (!chosen || !over_tcp)
		return HEALTHY;
	return (struct mg_fault){
		TEXT("%s has the same address on several nodes, and %s may hang trying it",
		     mg_join(&interfaces, ", "), mg_openmpi.name),
		MG_DOUBTFUL,
		TEXT("add %s to %s, or leave it out of %s", mg_join(&interfaces, ","),
		     mg_exclude_variable, mg_include_variable),
		.nodes = mg_hostlist_fold(c->pool, &nodes)
	};
}

MG_CHECK(address_duplicate, MG_ADDRESS_DUPLICATE, MG_ABOUT_LAUNCH);
