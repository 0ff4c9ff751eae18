// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/mpi.h"

#include <string.h>

/* The vendors come before MPICH, whose strings they keep. */
const struct mg_mpi *const mg_mpis[] = { &mg_openmpi, &mg_intel_mpi, &mg_cray_mpich,
					 &mg_mvapich, &mg_mpich,     NULL };

const char mg_mpi_libraries[] = "libmpi.* libmpi_* libmpich* libmpifort* libmpicxx*";

bool mg_is_mpi_name(enum mg_name_kind kind, const char *name)
{
	for (const struct mg_mpi *const *mpi = mg_mpis; *mpi; mpi++)
		if (mg_among(name, (*mpi)->names[kind]))
			return true;
	return false;
}

const char *mg_mpi4py_abi(const char *value)
{
	return mg_equal(value, "impi") ? "mpich" : value;
}

const struct mg_launcher *mg_launcher_at(size_t position)
{
	for (const struct mg_mpi *const *mpi = mg_mpis; *mpi; mpi++)
		for (const struct mg_launcher *const *launcher = (*mpi)->launchers; *launcher;
		     launcher++)
			if (position-- == 0)
				return *launcher;
	return NULL;
}

const struct mg_mpi *mg_mpi_named(const char *family)
{
	static const struct mg_mpi unknown;

	for (const struct mg_mpi *const *mpi = mg_mpis; *mpi; mpi++)
		if (mg_equal((*mpi)->name, family))
			return *mpi;
	return &unknown;
}

const char *mg_loading_variables(struct mg_pool *pool)
{
	struct mg_list names = { .pool = pool };

	mg_list_add(&names, "PATH LD_* PYTHONPATH PYTHONHOME PYTHONUSERBASE PMIX_INSTALL_PREFIX "
			    "FI_* UCX_* MPIR_CVAR_CH* MPIR_CVAR_NOLOCAL MPICH_PORT_RANGE");
	for (const struct mg_mpi *const *mpi = mg_mpis; *mpi; mpi++)
		mg_list_extend(&names, MG_WORDS((*mpi)->loading_variables));
	return mg_join(&names, " ");
}

const struct mg_launcher *mg_launcher_of_daemon(const char *path)
{
	const struct mg_launcher *launcher;

	for (size_t i = 0; (launcher = mg_launcher_at(i)); i++)
		if (mg_among(mg_basename(path), launcher->daemons))
			break;
	return launcher;
}

const struct mg_launcher *mg_launcher_of_executable(const char *path)
{
	const struct mg_launcher *launcher;

	for (size_t i = 0; (launcher = mg_launcher_at(i)); i++)
		if (mg_among(mg_basename(path), launcher->executables))
			break;
	return launcher;
}

const struct mg_launcher *mg_launcher_of_banner(struct mg_pool *pool, const char *banner,
						const char **version)
{
	const struct mg_launcher *launcher;

	for (size_t i = 0; (launcher = mg_launcher_at(i)); i++) {
		const char *rest = mg_after(banner, launcher->before_version);

		if (!rest || !mg_after(banner, launcher->banner))
			continue;
		*version = mg_or(mg_before(pool, rest + strspn(rest, " \t"), " \r\n"), NULL);
		if (!launcher->versions || mg_among(*version, launcher->versions))
			return launcher;
	}
	*version = NULL;
	return NULL;
}

bool mg_is_launcher_command(const char *path)
{
	return mg_among(mg_basename(path), "mpirun mpiexec mpirun.* mpiexec.* orterun prterun");
}
