// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/probe.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <string.h>

#define TRANSPORT_VARIABLES "I_MPI_OFI_PROVIDER FI_PROVIDER UCX_TLS"
#define PORT_RANGES "UCX_TCP_PORT_RANGE I_MPI_PORT_RANGE MPIR_CVAR_CH3_PORT_RANGE MPICH_PORT_RANGE"
#define INTERFACE_LISTS "FI_TCP_IFACE FI_SOCKETS_IFACE UCX_NET_DEVICES"
/* Open MPI counts up from here, so that a port further on is seldom some rank's. */
#define OPEN_MPI_FIRST_PORT "1024"
#define FURTHER_ON 700

static bool has_device(struct mg_pool *pool)
{
	for (const char *const *folder = MG_WORDS("infiniband", "cxi", "gni"); *folder; folder++)
		if (mg_glob(pool, mg_path_in(pool, "/sys/class", *folder), "*").count > 0)
			return true;
	return false;
}

/* Something that a transport may need, and that this node lacks. It counts only if others have it.
 */
static const char *transport_lack(const struct mg_env *settings, bool has_rdma)
{
	struct mg_pool *pool = settings->pool;
	struct mg_list names = mg_env_names(settings, TRANSPORT_VARIABLES);
	struct mg_list folders = mg_split(pool, mg_env_get(settings, "FI_PROVIDER_PATH"), ":");
	const char *variable = *mg_list_array(&names);
	const char *value = variable ? mg_env_get(settings, variable) : NULL;
	const char *file = mg_format(pool, "lib%s-fi.so",
				     mg_lower(pool, mg_before(pool, mg_or(value, ""), ";,")));
	bool has_file = folders.count == 0 || !mg_ends(variable, "_PROVIDER");

	for (size_t i = 0; i < folders.count; i++)
		has_file |= mg_exists(mg_path_in(pool, folders.items[i], file));
	if (!mg_is_set(value) || (has_file && (has_rdma || strcasestr(value, "tcp"))))
		return NULL;
	return mg_format(pool, "%s=%s may need %s", variable, value,
			 has_file ? "an RDMA device"
				  : mg_format(pool, "%s in FI_PROVIDER_PATH", file));
}

/* An entry is a name or, for Open MPI, a subnet. */
static bool is_listed(struct mg_pool *pool, const char *list, const char *name, const char *address)
{
	struct mg_list entries = mg_split(pool, list, ", ");

	for (size_t i = 0; i < entries.count; i++)
		if (mg_equal(entries.items[i], name) ||
		    mg_in_subnet(pool, address, entries.items[i]))
			return true;
	return false;
}

const char *mg_addresses(struct mg_pool *pool, const char *include, const char *exclude)
{
	struct mg_list used = { .pool = pool };
	char address[INET_ADDRSTRLEN];
	struct ifaddrs *all;

	if (getifaddrs(&all) < 0)
		return NULL;
	for (const struct ifaddrs *at = all; at; at = at->ifa_next)
		if (at->ifa_addr && at->ifa_addr->sa_family == AF_INET &&
		    (at->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP &&
		    inet_ntop(AF_INET, &((struct sockaddr_in *)at->ifa_addr)->sin_addr, address,
			      sizeof(address)) &&
		    (!include || is_listed(pool, include, at->ifa_name, address)) &&
		    !is_listed(pool, exclude, at->ifa_name, address) &&
		    used.count < MG_MOST_ADDRESSES)
			mg_list_add(&used, mg_format(pool, "%s=%s", at->ifa_name, address));
	freeifaddrs(all);
	return mg_or(mg_join(&used, " "), NULL);
}

/* Linux gives listeners the odd ports of its own range, so an even one is nobody's. */
static long unused_port(struct mg_pool *pool)
{
	struct mg_list ends = mg_split(
		pool, mg_read_file(pool, "/proc/sys/net/ipv4/ip_local_port_range", 64, NULL),
		" \t\n");

	return ends.count == 2 ? (mg_number(ends.items[0]) + mg_number(ends.items[1])) / 4 * 2 : 0;
}

/* One in the range that the ranks listen on, and that probably no rank has. */
static long tcp_port(const struct mg_mpi *mpi, const struct mg_env *settings)
{
	struct mg_pool *pool = settings->pool;
	const char *range = mg_env_first(settings, PORT_RANGES);
	const char *last = mg_env_first(settings, "FI_TCP_PORT_HIGH_RANGE");
	long first = mg_number(
		mg_or(mg_env_get(settings, "OMPI_MCA_btl_tcp_port_min_v4"), OPEN_MPI_FIRST_PORT));
	long count = mg_number(mg_env_get(settings, "OMPI_MCA_btl_tcp_port_range_v4"));

	if (mpi->own_tcp && first > 0)
		return first + (count > 0 && count <= FURTHER_ON ? count - 1 : FURTHER_ON);
	if (!last && range)
		last = mg_or(mg_after(range, ":"), mg_or(mg_after(range, "-"), range));
	return last ? mg_number(last) : unused_port(pool);
}

void mg_inspect_transport(struct mg_facts *facts, const struct mg_env *env)
{
	const struct mg_mpi *mpi = mg_mpi_named(facts->family);
	struct mg_env settings = mg_mpi_settings(facts, env);
	const char *include = mg_env_first(&settings, mpi->own_tcp ? "OMPI_MCA_btl_tcp_if_include"
								   : INTERFACE_LISTS);
	const char *exclude =
		mpi->own_tcp ? mg_env_first(&settings, "OMPI_MCA_btl_tcp_if_exclude") : NULL;
	bool has_rdma = has_device(env->pool);
	long port = has_rdma ? 0 : tcp_port(mpi, &settings);

	facts->transport_error = transport_lack(&settings, has_rdma);
	facts->interfaces_chosen |= include || exclude;
	facts->addresses =
		mg_addresses(env->pool, mg_equal(include, "all") ? NULL : include, exclude);
	facts->tcp_port = port > 0 && port <= UINT16_MAX ? (int)port : 0;
}
