// SPDX-License-Identifier: GPL-2.0-or-later
/* Which interfaces and ports an MPI will use. */
#include "mpiguard/probe.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>

#define PORT_RANGES "UCX_TCP_PORT_RANGE I_MPI_PORT_RANGE MPIR_CVAR_CH3_PORT_RANGE MPICH_PORT_RANGE"
#define INTERFACE_LISTS "FI_TCP_IFACE FI_SOCKETS_IFACE UCX_NET_DEVICES"
/* Open MPI counts up from here, so that a port further on is seldom some rank's. */
#define OPEN_MPI_FIRST_PORT "1024"
#define FURTHER_ON 700

const char mg_transport_variables[] = "I_MPI_OFI_PROVIDER FI_PROVIDER UCX_TLS";
const char mg_include_variable[] = "OMPI_MCA_btl_tcp_if_include";
const char mg_exclude_variable[] = "OMPI_MCA_btl_tcp_if_exclude";

bool mg_has_rdma_device(struct mg_pool *pool)
{
	for (const char *const *dir = MG_WORDS("infiniband", "cxi", "gni"); *dir; dir++)
		if (mg_glob(pool, mg_path_in(pool, "/sys/class", *dir), "*").count > 0)
			return true;
	return false;
}

bool mg_keeps_to_tcp(const struct mg_env *settings)
{
	bool without_ucx = mg_equal(mg_env_get(settings, "OMPI_MCA_pml"), "ob1");
	struct mg_list transports = mg_split(
		settings->pool,
		mg_env_first(settings, without_ucx ? "OMPI_MCA_btl" : mg_transport_variables),
		",;");

	MG_EACH_TEXT (name, transports)
		if (!mg_among(mg_lower(settings->pool, name),
			      "tcp sockets ofi_rxm self sm shm vader posix sysv cma"))
			return false;
	return transports.count > 0;
}

/* An entry is a name or, for Open MPI, a subnet. */
static bool is_listed(struct mg_pool *pool, const char *list, const char *name, const char *address)
{
	MG_EACH_TEXT (entry, mg_split(pool, list, ", "))
		if (mg_equal(entry, name) || mg_in_subnet(pool, address, entry))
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
		pool, mg_proc_file(pool, "/proc/sys/net/ipv4", "ip_local_port_range"), " \t\n");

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

void mg_inspect_network(struct mg_facts *facts, const struct mg_env *settings)
{
	const struct mg_mpi *mpi = mg_mpi_named(facts->family);
	const char *include =
		mg_env_first(settings, mpi->own_tcp ? mg_include_variable : INTERFACE_LISTS);
	const char *exclude = mpi->own_tcp ? mg_env_first(settings, mg_exclude_variable) : NULL;
	long port = tcp_port(mpi, settings);

	facts->has_rdma = mg_has_rdma_device(settings->pool);
	facts->interfaces_chosen |= include || exclude;
	facts->addresses =
		mg_addresses(settings->pool, mg_equal(include, "all") ? NULL : include, exclude);
	facts->tcp_port = port > 0 && port <= UINT16_MAX ? (int)port : 0;
}
