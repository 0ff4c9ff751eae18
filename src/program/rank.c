// SPDX-License-Identifier: GPL-2.0-or-later
/* "The rank" is anything that differs between the tasks of a step. */
#include "shell.h"

#include <fnmatch.h>

#define RANKS                                                                                      \
	"SLURM_PROCID SLURM_LOCALID SLURM_NODEID SLURM_GTIDS SLURMD_NODENAME SLURM_TASK_PID "      \
	"SLURM_TOPOLOGY_ADDR SLURM_STEP_GPUS PMI_RANK PMI_ID PMI_LOCAL_RANK PMIX_RANK PMIX_ID "    \
	"PMIX_HOSTNAME FLUX_TASK_RANK FLUX_TASK_LOCAL_ID JSM_NAMESPACE_RANK"
#define DEVICES                                                                                    \
	"CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES GPU_DEVICE_ORDINAL "        \
	"ZE_AFFINITY_MASK"
#define SHELLS_OWN "$ HOSTNAME HOST RANDOM SRANDOM BASHPID PPID EPOCHREALTIME"
/* These may carry the rank: they set up a task's threads or network, or give its place in a job. */
#define SAFE "RANK CUDA_MPS_* OMP_* KMP_* UCX_* FI_* NCCL_* HPCBIND_*"
/* So may a name such as LOCAL_RANK, CUDA_VISIBLE_DEVICES, GPU_ID, NUMA_NODE or mycores. */
#define BINDING_NAME                                                                               \
	"@(*local_rank|*global_rank|*gpu|*cpu|*numa|*socket|*device|*cores|*affinity|"             \
	"?(*_)@(core|nic|hca))?(s)?(?(_)@(id|uuid|num|node|list|mask|bind|ordinal|selector)?(s))"

bool mg_is_rank_variable(const char *name)
{
	return mg_among(name, RANKS " " DEVICES " " SHELLS_OWN) ||
	       mg_is_mpi_name(MG_RANK_VARIABLES, name);
}

bool mg_may_carry_rank(const char *name)
{
	return mg_among(name, SAFE) || mg_is_mpi_name(MG_TUNING_VARIABLES, name) ||
	       fnmatch(BINDING_NAME, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

bool mg_names_rank(struct mg_pool *pool, const char *text)
{
	for (size_t length; mg_is_set(text); text += length ? length : 1) {
		const char *name;

		length = mg_sh_name_length(text);
		name = *text >= 'A' && *text <= 'Z' ? mg_strndup(pool, text, length) : NULL;
		if (name && (mg_among(name, RANKS) || mg_is_mpi_name(MG_RANK_VARIABLES, name)))
			return true;
	}
	return false;
}

bool mg_is_only_marks(const char *word)
{
	return mg_is_set(word) && !word[strspn(word, MG_MARKS)];
}
