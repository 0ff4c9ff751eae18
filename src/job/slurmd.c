// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/job.h"

#include <dirent.h>

const char *mg_slurmd_process(struct mg_pool *pool)
{
	DIR *processes = opendir("/proc");
	const char *found = NULL;
	const struct dirent *entry;

	while (processes && !found && (entry = readdir(processes))) {
		const char *dir = mg_path_in(pool, "/proc", entry->d_name);

		/* Any user can give a process that name. */
		if (mg_number(entry->d_name) > 0 &&
		    mg_equal(mg_proc_file(pool, dir, "comm"), "slurmd\n") &&
		    mg_after(mg_proc_file(pool, dir, "status"), "\nUid:\t0\t0\t"))
			found = dir;
	}
	if (processes)
		closedir(processes);
	return found;
}

enum mg_state mg_slurmd_pmix(struct mg_pool *pool, const char *process)
{
	const char *maps = process ? mg_proc_file(pool, process, "maps") : NULL;

	if (mg_after(maps, "/mpi_pmix"))
		return MG_GOOD;
	return mg_after(maps, "/mpi_") ? MG_BAD : MG_UNCHECKED;
}
