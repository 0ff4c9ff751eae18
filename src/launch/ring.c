// SPDX-License-Identifier: GPL-2.0-or-later
/* Each node of a gate tries to connect to the next, and to a port beside mpirun's. */
#include "mpiguard/pipeline.h"

#include <netinet/in.h>
#include <unistd.h>

#define NEAR_PORTS 16

/*
 * A connection to mpirun's own port would upset it. A firewall that admits that port admits a
 * neighbour on one side or the other, and holding those keeps the knocks from anybody else.
 */
static int hold_near(long port, int direction, struct mg_list *numbers)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	for (int i = 0; fd >= 0 && i < NEAR_PORTS && (port += direction) > 0 && port <= UINT16_MAX;
	     i++) {
		if (bind(fd,
			 (struct sockaddr *)&(struct sockaddr_in){ AF_INET, htons((uint16_t)port) },
			 sizeof(struct sockaddr_in)) == 0) {
			mg_list_add(numbers, mg_format(numbers->pool, "%ld", port));
			return fd;
		}
	}
	if (fd >= 0)
		close(fd);
	return -1;
}

struct mg_network mg_network_begin(const struct mg_pipeline *pipeline,
				   const struct mg_collector *collector, struct mg_request *request)
{
	const struct mg_launch *launch = &pipeline->launch;
	struct mg_list ports = { .pool = launch->env.pool };
	struct mg_network network = { { -1, -1 } };

	if (collector->collect != mg_collect_step)
		return network;
	request->ring = launch->ranks_here ? mg_format(ports.pool, "%s,%s", collector->nodes,
						       mg_node_name(&launch->env))
					   : collector->nodes;
	if (launch->contact && launch->contact_port > 0) {
		network = (struct mg_network){ { hold_near(launch->contact_port, 1, &ports),
						 hold_near(launch->contact_port, -1, &ports) } };
		request->contact = launch->contact;
		request->contact_ports = mg_or(mg_join(&ports, ","), NULL);
	}
	return network;
}

/* mpirun's host has ranks and is not in the step, so it knocks from here. */
static void knock_from_here(struct mg_pipeline *pipeline, struct mg_request request)
{
	struct mg_facts *last = &pipeline->survey.nodes[pipeline->survey.count - 1];
	struct mg_collector here = mg_collector_of(pipeline);
	struct mg_survey answer;

	if (!last->tcp_port || !mg_equal(last->node, pipeline->survey.here.node))
		return;
	request.daemons.count = 0;
	request.type = request.contact_ports = NULL;
	request.symbols = false;
	answer = here.collect(&here, request, pipeline->deadline);
	if (answer.count > 0) {
		last->peer = answer.nodes->peer;
		last->peer_reached = answer.nodes->peer_reached;
	}
}

void mg_network_finish(struct mg_network *network, struct mg_pipeline *pipeline,
		       struct mg_request request)
{
	if (request.ring && pipeline->survey.count > 0 && pipeline->launch.ranks_here)
		knock_from_here(pipeline, request);
	for (size_t i = 0; i < MG_COUNT(network->ports); i++)
		if (network->ports[i] >= 0)
			close(network->ports[i]);
}
