// SPDX-License-Identifier: GPL-2.0-or-later
/* The names of srun's options, in Slurm 22.05 to 26.05. */
#include "srun_options.h"

#include <stdbool.h>
#include <string.h>

/* "name" or "name/letter". */
static const char *const option_names[] = {
	[ARGUMENT_NONE] =
		"async consolidate-segments contiguous debugger-test disable-status/X exact help/h "
		"hold/H interactive label/l multi-prog no-allocate/Z overcommit/O oversubscribe/s "
		"parsable preserve-env/E quiet/Q quit-on-interrupt reboot spread-job "
		"spread-segments stepmgr test-only unbuffered/u usage use-min-nodes verbose/v "
		"version/V wait-for-children whole mpi-explain",
	[ARGUMENT_OPTIONAL] =
		"bcast compress exclusive external-launcher immediate/I kill-on-bad-exit/K nice "
		"no-kill/k oom-kill-step overlap propagate pty resv-ports send-libs x11",
	[ARGUMENT_REQUIRED] =
		"accel-bind account/A acctg-freq autocomplete bb bbf bcast-exclude begin/b chdir/D "
		"cluster cluster-constraint clusters/M comment constraint/C container container-id "
		"container-type context core-spec/S cores-per-socket cpu-bind cpu-freq cpu_bind "
		"cpus-per-gpu cpus-per-task/c deadline delay-boot dependency/d distribution/m "
		"epilog error/e exclude/x export extra extra-node-info/B gid gpu-bind gpu-freq "
		"gpus/G "
		"gpus-per-node gpus-per-socket gpus-per-task gres gres-flags het-group hint "
		"ignore-signals input/i job-name/J jobid licenses/L mail-type mail-user mcs-label "
		"mem mem-bind mem-per-cpu mem-per-gpu mem-update mincpus mpi msg-timeout network "
		"nodefile/F nodelist/w nodes/N ntasks/n ntasks-per-core ntasks-per-gpu "
		"ntasks-per-node ntasks-per-socket ntasks-per-tres open-mode output/o pack-group "
		"partition/p power prefer priority profile prolog qos/q relative/r reservation "
		"resources segment signal slurmd-debug sockets-per-node switches task-epilog "
		"task-prolog tasks-per-node thread-spec threads/T threads-per-core time/t time-min "
		"tmp treewidth tres-bind tres-per-task uid wait/W wckey mpi-bootstrap mpi-check "
		"mpi-library mpi-pmi mpi-recover",
};

struct srun_option mg_srun_option(char letter, const char *name, size_t length)
{
	struct srun_option found = { 0 };
	size_t completions = 0;

	for (enum srun_argument argument = ARGUMENT_NONE; argument <= ARGUMENT_REQUIRED;
	     argument++) {
		for (const char *at = option_names[argument]; *at; at += strspn(at, " ")) {
			struct srun_option option = { at, strcspn(at, " /"), argument };
			bool begins = !letter && strncmp(at, name, length) == 0;

			if (letter ? at[option.length] == '/' && at[option.length + 1] == letter
				   : begins && option.length == length)
				return option;
			if (begins && option.length > length) {
				found = option;
				completions++;
			}
			at += strcspn(at, " ");
		}
	}
	return completions == 1 ? found : (struct srun_option){ 0 };
}
