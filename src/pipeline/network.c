// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/pipeline.h"

#include <netinet/in.h>
#include <unistd.h>

#define NEAR_PORTS 16
/* The trials travel on a command line, and srun's listener accepts none of them. */
#define MOST_TRIALS 64
#define MOST_DEEP_TRIALS 1024
#define TRIAL_SECONDS 3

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

/* Those of the target's addresses that the source does not have itself, as it has docker0's. */
static const char *own_addresses(struct mg_pool *pool, const struct mg_facts *target,
				 const struct mg_facts *source)
{
	struct mg_list all = mg_split(pool, target->addresses, " ");
	struct mg_list sources = mg_split(pool, source->addresses, " =");
	struct mg_list own = { .pool = pool };

	for (size_t i = 0; i < all.count; i++)
		if (!mg_list_has(&sources, mg_after(all.items[i], "=")))
			mg_list_split(&own, mg_after(all.items[i], "="), "");
	return mg_or(mg_join(&own, ","), NULL);
}

static struct mg_facts *named(const struct mg_survey *survey, const char *name)
{
	for (size_t i = 0; i < survey->count; i++)
		if (mg_equal(survey->nodes[i].node, name))
			return &survey->nodes[i];
	return NULL;
}

/* Returns the nodes that take part. Each is the source of one trial at most. */
static struct mg_list add_trials(struct mg_list *trials, const struct mg_pipeline *pipeline,
				 const struct mg_request *first)
{
	const struct mg_survey *survey = &pipeline->survey;
	struct mg_pool *pool = trials->pool;
	struct mg_list nodes = { .pool = pool };
	bool deep = pipeline->policy.deep;

	for (const struct mg_facts *node = survey->nodes;
	     node && node < survey->nodes + survey->count &&
	     trials->count < (deep ? MOST_DEEP_TRIALS : MOST_TRIALS);
	     node++) {
		const struct mg_facts *peer =
			deep || node->peer_reached == MG_UNSURE ? named(survey, node->peer) : NULL;
		const char *addresses =
			peer && peer->tcp_port ? own_addresses(pool, peer, node) : NULL;

		if (node->launcher_reached == MG_UNSURE) {
			mg_list_add(trials, mg_format(pool, "%s - %s %s", node->node,
						      first->contact_ports, first->contact));
			mg_list_add(&nodes, node->node);
		} else if (addresses) {
			mg_list_add(trials, mg_format(pool, "%s %s %d %s", node->node, peer->node,
						      peer->tcp_port, addresses));
			mg_list_extend(&nodes, MG_WORDS(node->node, peer->node));
		}
	}
	return nodes;
}

static void run_trials(struct mg_pipeline *pipeline, struct mg_collector step,
		       const struct mg_request *first)
{
	struct mg_request request = mg_request_new(step.env.pool);
	struct mg_list nodes = add_trials(&request.trials, pipeline, first);
	struct mg_survey answers;

	if (nodes.count == 0 || mg_now() + TRIAL_SECONDS > pipeline->deadline)
		return;
	/* In a heterogeneous job, the others have a task with nothing to do. */
	if (step.groups.count == 0)
		step.nodes = mg_hostlist_fold(nodes.pool, &nodes);
	answers = step.collect(&step, request, pipeline->deadline);
	for (size_t i = 0; i < answers.count; i++) {
		const struct mg_facts *answer = &answers.nodes[i];
		struct mg_facts *node = named(&pipeline->survey, answer->node);

		if (node && answer->failure == MG_FAILED_CANCELLED)
			node->failure = MG_FAILED_CANCELLED;
		if (node && answer->launcher_reached)
			node->launcher_reached = answer->launcher_reached;
		if (node && answer->peer_reached)
			node->peer_reached = answer->peer_reached;
	}
}

void mg_network_finish(struct mg_network *network, struct mg_pipeline *pipeline,
		       const struct mg_collector *collector, struct mg_request request)
{
	for (size_t i = 0; i < MG_COUNT(network->ports); i++)
		if (network->ports[i] >= 0)
			listen(network->ports[i], 2 * MOST_TRIALS);
	if (request.ring && pipeline->survey.count > 0) {
		if (pipeline->launch.ranks_here)
			knock_from_here(pipeline, request);
		run_trials(pipeline, *collector, &request);
	}
	for (size_t i = 0; i < MG_COUNT(network->ports); i++)
		if (network->ports[i] >= 0)
			close(network->ports[i]);
}
