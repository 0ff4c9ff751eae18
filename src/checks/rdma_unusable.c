// SPDX-License-Identifier: GPL-2.0-or-later
/* A node's RDMA port is down or has no verbs provider, or it lacks the device that others have. */
#include "check.h"

#include <dlfcn.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define DEVICES "/sys/class/infiniband"

static const char *value_in(struct mg_pool *pool, const char *dir, const char *name)
{
	return mg_trim(pool, mg_proc_file(pool, dir, name));
}

/* Many Ethernet cards offer RDMA on ports that nobody has plugged in, or given an address. */
static bool is_meant_to_work(struct mg_pool *pool, const char *device, const char *port)
{
	struct mg_list interfaces = mg_glob(pool, device, "device/net/*");
	bool meant = !mg_equal(value_in(pool, port, "link_layer"), "Ethernet");
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	mg_list_split(&interfaces, value_in(pool, device, "parent"), "");
	MG_EACH_TEXT (interface, interfaces) {
		struct ifreq question = { 0 };

		(void)snprintf(question.ifr_name, IFNAMSIZ, "%s", mg_basename(interface));
		meant |= ioctl(fd, SIOCGIFADDR, &question) == 0;
	}
	close(fd);
	return meant;
}

/* The devices for which the system's libibverbs has a provider, or "*" if it is not installed. */
static const char *driven_devices(struct mg_pool *pool)
{
	void *library = dlopen("libibverbs.so.1", RTLD_LAZY);
	void **(*list)(int *count) = library ? dlsym(library, "ibv_get_device_list") : NULL;
	const char *(*name)(void *device) = library ? dlsym(library, "ibv_get_device_name") : NULL;
	struct mg_list names = { .pool = pool };

	if (!list || !name)
		return "*";
	/* These would make it load a driver that the user names. */
	unsetenv("RDMAV_DRIVERS");
	unsetenv("IBV_DRIVERS");
	for (void **device = list(NULL); device && *device; device++)
		mg_list_add(&names, name(*device));
	return mg_join(&names, " ");
}

static void probe_program(struct mg_facts *facts, const struct mg_scene *scene)
{
	const char *verbs = mg_loaded_find(scene->loaded, "libibverbs.so*");

	facts->tcp_only = mg_keeps_to_tcp(scene->settings);
	facts->own_verbs = scene->chain->image || (verbs && !mg_among(verbs, "/lib* /usr/lib*"));
}

static void probe(struct mg_facts *facts, const struct mg_scene *scene)
{
	const struct mg_request *request = scene->request;
	struct mg_pool *pool = scene->env->pool;
	struct mg_list usable = { .pool = pool }, down = usable, undriven = usable;
	/* Loading the providers takes a while, so srun's first look at a program does without. */
	bool quick = facts->own_verbs || (request->words.count > 0 && !request->symbols);
	const char *driven = quick ? "*" : NULL;

	facts->rdma_matters = request->health || (facts->family && !facts->tcp_only);
	if (!facts->rdma_matters)
		return;
	MG_EACH_TEXT (port, mg_glob(pool, DEVICES, "*/ports/*")) {
		const char *device = mg_dirname(pool, mg_dirname(pool, port));
		const char *name = mg_format(pool, "%s:%s", mg_basename(device), mg_basename(port));

		if (mg_ends(value_in(pool, port, "state"), ": ACTIVE")) {
			driven = driven ? driven : driven_devices(pool);
			mg_list_add(mg_among(mg_basename(device), driven) ? &usable : &undriven,
				    name);
		} else if (is_meant_to_work(pool, device, port)) {
			mg_list_add(&down, name);
		}
	}
	facts->rdma_ports = mg_or(mg_join(&usable, " "), NULL);
	facts->rdma_down = mg_or(mg_join(&down, " "), NULL);
	facts->rdma_undriven = mg_or(mg_join(&undriven, " "), NULL);
}

/* Nodes may be cabled to different ports, and one with GPUs may have more devices than the rest. */
static bool another_is_better(const struct mg_case *c)
{
	struct mg_list lost = mg_split(c->pool, c->node->rdma_down, " ");
	size_t usable = mg_split(c->pool, c->node->rdma_ports, " ").count;

	mg_list_split(&lost, c->node->rdma_undriven, " ");
	MG_EACH (other, c->survey) {
		bool has_it = usable == 0;

		MG_EACH_TEXT (port, lost)
			has_it |= mg_among(port, other->rdma_ports);
		if (has_it && mg_split(c->pool, other->rdma_ports, " ").count > usable)
			return true;
	}
	return false;
}

static struct mg_fault describe(const struct mg_case *c)
{
	const struct mg_facts *node = c->node;

	if (node->rdma_undriven)
		return (struct mg_fault){
			TEXT("libibverbs has no provider that loads for RDMA port %s",
			     node->rdma_undriven),
			MG_SUSPECTED,
			"have the provider installed (ibverbs-providers, or the "
			"card's own package); ibv_devinfo shows whether it loads"
		};
	if (node->rdma_down)
		return (struct mg_fault){ TEXT("RDMA port %s is down", node->rdma_down),
					  MG_SUSPECTED,
					  "have its cable, its interface and the subnet manager "
					  "looked at; rdma link shows its state" };
	/* An administrator may well name nodes of two kinds. */
	return (struct mg_fault){
		"it has no RDMA device in use, and other nodes have one",
		c->launch->origin == MG_COMMAND_DOCTOR ? MG_DOUBTFUL : MG_SUSPECTED,
		"have the card and its driver looked at; rdma link lists the devices"
	};
}

/* What all nodes of a launch lack is evidently not needed. A node's own check has no such guide. */
static struct mg_fault rdma_unusable(const struct mg_case *c)
{
	const struct mg_facts *node = c->node;
	bool lost = node->rdma_down || node->rdma_undriven;
	bool unhealthy = lost && !node->rdma_ports && c->launch->origin >= MG_COMMAND_CHECK;
	struct mg_fault fault;

	if (!node->rdma_matters || node->transport_error || (node->rdma_ports && !lost) ||
	    (c->range && !unhealthy && !another_is_better(c)))
		return HEALTHY;
	fault = describe(c);
	fault.fix = mg_or_exclude(c, fault.fix);
	return fault;
}

MG_CHECK(rdma_unusable, MG_RDMA_UNUSABLE, MG_ABOUT_RANKS, .probe_program = probe_program,
	 .probe_node = probe);
