// SPDX-License-Identifier: GPL-2.0-or-later
/* Each node of a gate tries to connect to the next, and to a port beside mpirun's. */
#include "mpiguard/checks.h"
#include "mpiguard/pipeline.h"

#include <netinet/in.h>
#include <unistd.h>

#define NEAR_PORTS 16

/*
 * A connection to mpirun's own port would upset it. A firewall that admits that port admits a
 * neighbour on one side or the other, and holding those keeps our attempts from anybody else.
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
	close(fd);
	return -1;
}

/* mpirun's host has ranks and is not in the step, so it tries its own connection. */
static void connect_from_here(struct mg_pipeline *pipeline, struct mg_request request)
{
	request.contact_ports = NULL;
	mg_announce_wait(pipeline, mg_now() + pipeline->policy.timeout);
	mg_check_launcher_unreached.probe_node(
		&pipeline->survey.here, &(struct mg_scene){ &request, &pipeline->launch.env });
}

struct mg_survey mg_ask_ring(struct mg_pipeline *pipeline)
{
	const struct mg_launch *launch = &pipeline->launch;
	struct mg_request request = mg_request_of(pipeline);
	struct mg_list ports = { .pool = launch->env.pool };
	bool has_contact = launch->contact && launch->contact_port > 0;
	int above = has_contact ? hold_near(launch->contact_port, 1, &ports) : -1;
	int below = has_contact ? hold_near(launch->contact_port, -1, &ports) : -1;
	struct mg_survey answers;

	request.ring = pipeline->targets.nodes;
	if (launch->ranks_here)
		request.ring =
			mg_format(ports.pool, "%s,%s", request.ring, mg_node_name(&launch->env));
	request.contact = launch->contact;
	request.contact_ports = mg_or(mg_join(&ports, ","), NULL);
	answers = mg_ask_step(pipeline, request);
	close(above);
	close(below);
	if (launch->ranks_here && mg_now() < pipeline->deadline)
		connect_from_here(pipeline, request);
	return answers;
}
