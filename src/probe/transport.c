// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/probe.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <string.h>
#include <unistd.h>

#define DEVICE_PROVIDERS "verbs mlx efa psm2 opx cxi gni"
#define DEVICE_TRANSPORTS "rc* dc* ud* ib srd ugni*"
#define LOCAL_TRANSPORTS "self sm shm mm posix sysv cma knem xpmem cuda* gdr* rocm* ze*"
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

/* Only in a build that has every provider as a file, as Intel's does, is even rxm one. */
static bool lacks_provider_file(const struct mg_env *settings, const char *name)
{
	struct mg_list folders =
		mg_split(settings->pool, mg_env_get(settings, "FI_PROVIDER_PATH"), ":");
	const char *pattern =
		mg_format(settings->pool, "lib%s*-fi.so", mg_equal(name, "psm2") ? "psmx2" : name);
	bool all_files = false;

	for (size_t i = 0; i < folders.count; i++) {
		if (mg_glob(settings->pool, folders.items[i], pattern).count > 0)
			return false;
		all_files |=
			mg_exists(mg_path_in(settings->pool, folders.items[i], "librxm-fi.so"));
	}
	return all_files;
}

/* "verbs;ofi_rxm,tcp" allows either of two. */
static const char *provider_error(const struct mg_env *settings, const char *variable)
{
	struct mg_pool *pool = settings->pool;
	const char *value = mg_env_first(settings, variable);
	struct mg_list names = mg_split(pool, mg_starts(value, "^") ? NULL : value, ",");
	const char *lack = NULL;

	for (size_t i = 0; i < names.count; i++) {
		const char *name = mg_lower(pool, mg_before(pool, names.items[i], ";"));

		if (mg_among(name, DEVICE_PROVIDERS) && !has_device(pool))
			lack = "a device for it";
		else if (!mg_starts(name, "ofi_") && lacks_provider_file(settings, name))
			lack = mg_format(pool, "lib%s-fi.so in FI_PROVIDER_PATH", name);
		else
			return NULL;
	}
	return lack ? mg_format(pool, "%s=%s needs %s", variable, value, lack) : NULL;
}

static const char *ucx_error(const struct mg_env *settings)
{
	const char *value = mg_env_first(settings, "UCX_TLS");
	struct mg_list names =
		mg_split(settings->pool, mg_lower(settings->pool, mg_or(value, "")), ",");
	bool needs_device = false;

	for (size_t i = 0; i < names.count; i++) {
		if (!mg_among(names.items[i], DEVICE_TRANSPORTS " " LOCAL_TRANSPORTS))
			return NULL;
		needs_device |= mg_among(names.items[i], DEVICE_TRANSPORTS);
	}
	return needs_device && !has_device(settings->pool)
		       ? mg_format(settings->pool, "UCX_TLS=%s needs an RDMA device", value)
		       : NULL;
}

/* Returns whether the settings insist on TCP. */
static bool inspect_fabric(struct mg_facts *facts, const struct mg_mpi *mpi,
			   const struct mg_env *settings)
{
	const char *netmod = mg_env_get(settings, "MPIR_CVAR_CH4_NETMOD");
	const char *variable =
		mg_env_first(settings, "I_MPI_OFI_PROVIDER") ? "I_MPI_OFI_PROVIDER" : "FI_PROVIDER";
	const char *pml = mg_env_get(settings, "OMPI_MCA_pml");
	bool ofi = mpi->opens_libfabric ? !mg_equal(mg_env_get(settings, "I_MPI_FABRICS"), "shm")
					: facts->libfabric && !mg_equal(netmod, "ucx");
	bool ucx = facts->libucp && !mg_equal(netmod, "ofi");

	/* Open MPI falls back on its own transports unless it is told not to. */
	if (mpi->own_tcp) {
		ofi = mg_equal(pml, "cm") && mg_equal(mg_env_get(settings, "OMPI_MCA_mtl"), "ofi");
		ucx = mg_equal(pml, "ucx");
	}
	facts->transport_optional = ofi && ucx;
	facts->transport_error = mg_or(ofi ? provider_error(settings, variable) : NULL,
				       ucx ? ucx_error(settings) : NULL);
	if (mpi->own_tcp) {
		const char *btl = mg_env_get(settings, "OMPI_MCA_btl");

		facts->ports_unsure |= (ofi || ucx) && !has_device(settings->pool);
		return mg_equal(pml, "ob1") && mg_after(btl, "tcp") && *btl != '^' &&
		       !strpbrk(btl, "ou");
	}
	return ofi && !ucx && mg_among(mg_env_get(settings, variable), "tcp tcp;* sockets");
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

static long first_port(const struct mg_env *settings)
{
	return mg_number(
		mg_or(mg_env_get(settings, "OMPI_MCA_btl_tcp_port_min_v4"), OPEN_MPI_FIRST_PORT));
}

/* The one that Open MPI's next rank here would take. */
static int first_free(long port, int last)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	while (fd >= 0 && port > 0 && port < last &&
	       bind(fd, (struct sockaddr *)&(struct sockaddr_in){ AF_INET, htons((uint16_t)port) },
		    sizeof(struct sockaddr_in)) < 0)
		port++;
	if (fd >= 0)
		close(fd);
	return port > 0 ? (int)port : last;
}

static long tcp_port(struct mg_facts *facts, const struct mg_mpi *mpi,
		     const struct mg_env *settings)
{
	struct mg_pool *pool = settings->pool;
	const char *range = mg_env_first(settings, PORT_RANGES);
	const char *last = mg_env_first(settings, "FI_TCP_PORT_HIGH_RANGE");
	long first = first_port(settings);
	long count = mg_number(mg_env_get(settings, "OMPI_MCA_btl_tcp_port_range_v4"));

	if (mpi->own_tcp && first > 0)
		return first + (count > 0 && count <= FURTHER_ON ? count - 1 : FURTHER_ON);
	/* Which of its libraries heeds which range is not known. */
	facts->ports_unsure |= range != NULL;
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
	bool insists = inspect_fabric(facts, mpi, &settings);
	long port = insists || !has_device(env->pool) ? tcp_port(facts, mpi, &settings) : 0;

	facts->interfaces_chosen |= include || exclude;
	facts->addresses =
		mg_addresses(env->pool, mg_equal(include, "all") ? NULL : include, exclude);
	facts->knock_port = port > 0 && port <= UINT16_MAX ? (int)port : 0;
	facts->tcp_port = mpi->own_tcp && facts->knock_port
				  ? first_free(first_port(&settings), facts->knock_port)
				  : facts->knock_port;
	facts->launcher_ports_chosen =
		mg_env_names(&settings,
			     "OMPI_MCA_oob_tcp_static* OMPI_MCA_prte_static* PRTE_MCA_prte_static* "
			     "PRTE_MCA_oob_tcp_static* I_MPI_HYDRA_SERVICE_PORT")
			.count > 0;
}
