// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/commands.h"
#include "mpiguard/file.h"

#include <string.h>

enum {
	MPICH,
	INTEL,
	ORTE,
	PRTE
};

/* Intel's executable has the same name as MPICH's. Its daemon and its banner tell it apart. */
static const struct mg_launcher launchers[] = {
	[MPICH] = { "MPICH", "hydra", MG_HYDRA, "hydra_pmi_proxy", "mpiexec.hydra",
		    "bom slots ipv6 tab", .outlives_daemons = true },
	[INTEL] = { "Intel MPI", "hydra", MG_HYDRA, "hydra_bstrap_proxy pmi_proxy", "",
		    "bom slots" },
	[ORTE] = { "Open MPI", "orte", MG_OPEN_MPI, "orted", "orterun", "bom crlf colon ipv6" },
	[PRTE] = { "Open MPI", "prte", MG_OPEN_MPI, "prted", "prterun prte", "bom crlf colon" },
};

const struct mg_launcher *mg_launcher_of_daemon(const char *path)
{
	for (size_t i = 0; i < MG_COUNT(launchers); i++)
		if (mg_among(mg_basename(path), launchers[i].daemons))
			return &launchers[i];
	return NULL;
}

const struct mg_launcher *mg_launcher_of_executable(const char *path)
{
	for (size_t i = 0; i < MG_COUNT(launchers); i++)
		if (mg_among(mg_basename(path), launchers[i].executables))
			return &launchers[i];
	return NULL;
}

const struct mg_launcher *mg_launcher_of_banner(struct mg_pool *pool, const char *banner,
						const char **version)
{
	static const struct {
		const char *mark;
		const char *before_version;
		int launcher;
	} banners[] = {
		{ "Intel(R) MPI", "Version", INTEL },
		{ "HYDRA build details", "Version:", MPICH },
		{ "(OpenRTE)", "(OpenRTE)", ORTE },
		{ "(Open MPI)", "(Open MPI)", PRTE },
	};

	*version = NULL;
	for (size_t i = 0; i < MG_COUNT(banners); i++) {
		const char *rest = mg_after(banner, banners[i].before_version);
		long major;

		if (!rest || !mg_after(banner, banners[i].mark))
			continue;
		*version = mg_or(mg_before(pool, rest + strspn(rest, " \t"), " \r\n"), NULL);
		major = mg_number(mg_before(pool, mg_or(*version, ""), "."));
		return &launchers[banners[i].launcher == PRTE && major < 5 ? ORTE
									   : banners[i].launcher];
	}
	return NULL;
}

bool mg_is_launcher_command(const char *path)
{
	return mg_among(mg_basename(path), "mpirun mpiexec mpirun.* mpiexec.* orterun prterun");
}

const char *mg_callback_host(struct mg_pool *pool, const char *const *daemon)
{
	for (; daemon[0] && daemon[1]; daemon++) {
		const char *port = strrchr(daemon[1], ':');

		if (mg_equal(*daemon, "--upstream-host") && !strchr(daemon[1], ','))
			return daemon[1];
		if (mg_equal(*daemon, "--control-port") && port)
			return mg_strndup(pool, daemon[1], (size_t)(port - daemon[1]));
	}
	return NULL;
}
