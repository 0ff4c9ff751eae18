// SPDX-License-Identifier: GPL-2.0-or-later
/* What shows only between nodes: a way that is closed, and an address that several have. */
#include "rules.h"

struct mg_comparison mg_compare_ports(const struct mg_launch *launch,
				      const struct mg_survey *survey)
{
	struct mg_pool *pool = launch->env.pool;
	struct mg_list sources = { .pool = pool };
	struct mg_list targets = { .pool = pool };
	const char *fix =
		"if the launch hangs, ask your administrator to open TCP between those nodes";
	int port = 0;

	for (const struct mg_facts *node = survey->nodes;
	     node && node < survey->nodes + survey->count; node++) {
		if (node->peer_reached != MG_BAD || !node->peer)
			continue;
		mg_list_add(&sources, node->node);
		mg_list_add(&targets, node->peer);
		port = node->tcp_port;
	}
	if (targets.count == 0)
		return (struct mg_comparison){ 0 };
	return (struct mg_comparison){
		{ MG_PORT_BLOCKED,
		  .nodes = mg_hostlist_fold(pool, &targets),
		  mg_format(pool,
			    "cannot be reached from %s on TCP ports that the ranks use, such as %d",
			    mg_hostlist_fold(pool, &sources), port),
		  { pool },
		  targets.count < survey->count ? mg_format(pool, "%s, or submit with --exclude=%s",
							    fix, mg_hostlist_fold(pool, &targets))
						: fix,
		  targets.count < survey->count },
		true,
		.unseen = true
	};
}

static bool uses_all_interfaces(const struct mg_facts *node)
{
	return node->addresses && mg_mpi_named(node->family)->own_tcp;
}

/* Its members are the nodes, and `first` is the interface on the first of them. */
static struct mg_groups by_address(struct mg_pool *pool, const struct mg_survey *survey)
{
	struct mg_groups groups = { .pool = pool };

	for (const struct mg_facts *node = survey->nodes;
	     node && node < survey->nodes + survey->count; node++) {
		struct mg_list words =
			mg_split(pool, uses_all_interfaces(node) ? node->addresses : NULL, " =");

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

struct mg_comparison mg_compare_addresses(const struct mg_launch *launch,
					  const struct mg_survey *survey, const char **avoid)
{
	struct mg_pool *pool = launch->env.pool;
	struct mg_groups addresses = by_address(pool, survey);
	struct mg_groups distinct = { .pool = pool };
	struct mg_list own = { .pool = pool }; /* interfaces with an address of their own */
	struct mg_list interfaces = { .pool = pool };
	struct mg_list nodes = { .pool = pool };
	/* Open MPI rejects our list beside one that a task prolog adds. */
	bool chosen = launch->may_change || launch->foreign_option || launch->unsure;
	size_t reported = 0;
	bool over_tcp = false;

	for (const struct mg_facts *node = survey->nodes;
	     node && node < survey->nodes + survey->count; node++) {
		reported += uses_all_interfaces(node);
		chosen |= node->interfaces_chosen;
		over_tcp |= node->tcp_port > 0;
	}
	for (size_t i = 0; i < addresses.count; i++) {
		if (!is_shared(&addresses.items[i])) {
			mg_groups_add(&distinct, addresses.items[i].members.items[0], "", NULL);
			if (!mg_list_has(&own, addresses.items[i].first))
				mg_list_add(&own, addresses.items[i].first);
		}
	}
	for (size_t i = 0; i < addresses.count; i++) {
		const struct mg_group *address = &addresses.items[i];

		if (!is_shared(address) || mg_list_has(&own, address->first))
			continue;
		mg_list_extend(&nodes, mg_list_array(&address->members));
		if (!mg_list_has(&interfaces, address->first))
			mg_list_add(&interfaces, address->first);
	}
	/* Nodes without an address of their own are one machine under several names. */
	if (interfaces.count == 0 || distinct.count < reported)
		return (struct mg_comparison){ 0 };
	if (!chosen)
		*avoid = mg_join(&interfaces, ",");
	if (!chosen || !over_tcp)
		return (struct mg_comparison){ 0 };
	return (struct mg_comparison){ { MG_ADDRESS_DUPLICATE,
					 .nodes = mg_hostlist_fold(pool, &nodes),
					 mg_format(pool,
						   "%s has the same address on several nodes, and "
						   "Open MPI may hang trying it",
						   mg_join(&interfaces, ", ")),
					 { pool },
					 mg_format(pool,
						   "add %s to OMPI_MCA_btl_tcp_if_exclude, or "
						   "leave it out of OMPI_MCA_btl_tcp_if_include",
						   mg_join(&interfaces, ",")) } };
}
