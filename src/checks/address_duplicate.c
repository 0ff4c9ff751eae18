// SPDX-License-Identifier: GPL-2.0-or-later
/* Several nodes have one address, as on docker0, and the MPI may try to connect to it. */
#include "check.h"

/* Each address has its nodes as members, and as `first` its interface on the first of them. */
static struct mg_groups by_address(const struct mg_case *c)
{
	struct mg_groups groups = { .pool = c->pool };

	MG_EACH (node, c->survey) {
		struct mg_list words = mg_split(c->pool, node->addresses, " =");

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
	const struct mg_mpi *mpi = NULL;
	bool over_tcp = false;

	MG_EACH (node, c->survey) {
		reported += node->addresses != NULL;
		mpi = node->addresses ? mg_mpi_named(node->family) : mpi;
		chosen |= node->interfaces_chosen;
		over_tcp |= node->addresses && !node->has_rdma;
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
	if (!mpi || interfaces.count == 0 || distinct.count < reported)
		return HEALTHY;
	if (mpi->own_tcp && !chosen) {
		c->decision->avoid = mg_join(&interfaces, ",");
		return HEALTHY;
	}
	return (struct mg_fault){
		TEXT("%s has the same address on several nodes, and %s may hang trying it",
		     mg_join(&interfaces, ", "), mpi->name),
		mpi->own_tcp && over_tcp && c->launch->origin >= MG_COMMAND_RUN ? MG_DOUBTFUL
										: MG_POSSIBLE,
		mpi->own_tcp
			? TEXT("add %s to %s, or leave it out of %s", mg_join(&interfaces, ","),
			       mg_exclude_variable, mg_include_variable)
			: TEXT("export FI_TCP_IFACE=%1$s UCX_NET_DEVICES=%1$s",
			       mg_shell_word(c->pool, mg_or(*mg_items(own), ""))),
		.nodes = mg_hostlist_fold(c->pool, &nodes)
	};
}

MG_CHECK(address_duplicate, MG_ADDRESS_DUPLICATE, MG_ABOUT_LAUNCH);
