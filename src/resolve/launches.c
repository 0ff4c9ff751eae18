// SPDX-License-Identifier: GPL-2.0-or-later
/* A script that is no wrapper may still be seen to start an mpirun. */
#include "mpiguard/resolve.h"

#include "mpiguard/mpi.h"

/* With these the launcher does not go by Slurm's count of slots. */
#define OWN_PLACES                                                                                 \
	"-H -host* --host* -f -machinefile --machinefile -oversubscribe --oversubscribe fork "     \
	"-launcher=fork -bootstrap=fork"

static bool needs_slots(struct mg_pool *pool, const char *line)
{
	struct mg_list words = mg_split(pool, mg_before(pool, line, "#"), " \t\r;\"'");
	bool launcher = false;
	bool several = false;

	for (size_t i = 0; i < words.count; i++) {
		if (launcher && (mg_among(words.items[i], OWN_PLACES) ||
				 mg_after(words.items[i], ":OVERSUBSCRIBE")))
			return false;
		several |= launcher && mg_among(words.items[i], "-n -np --np") &&
			   mg_number(words.items[i + 1]) > 1;
		launcher |= mg_is_launcher_command(words.items[i]);
	}
	return several;
}

bool mg_text_runs_mpirun(struct mg_pool *pool, const char *text)
{
	struct mg_list lines = mg_split(pool, mg_after(text, "mpi") ? text : NULL, "\n");

	if (mg_after(text, "SLURM_NNODES") || mg_after(text, "SLURM_TASKS_PER_NODE"))
		return false;
	for (size_t i = 0; i < lines.count; i++)
		if (needs_slots(pool, lines.items[i]))
			return true;
	return false;
}
