#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# These tests follow the bootstrap repair, which needs no helper.

load helpers

INJECTED=HYDRA_LAUNCHER_EXTRA_ARGS=--external-launcher

is_repaired() {
	lacks "$1" HYDRA_LAUNCHER_EXTRA_ARGS=
	has "$1" SLURM_MPIGUARD_MOVED=1
}

# salloc_runs_in PARTITION: salloc gets its job, writes its variables and runs its command.
salloc_runs_in() {
	local release
	release=$("$BUILD/mpiguard" --version)
	# Before 23.11 salloc injects nothing, and the flag can only be inherited.
	release=${release##* }
	((${release/./} >= 2311)) || with "$INJECTED"
	start salloc /usr/bin/env
	finish init options 'set SLURM_JOB_ID=8' "set SLURM_JOB_PARTITION=$1" "set $INJECTED" command
	says_nothing
	never_happened helper
	has stdout SLURM_JOB_ID=8
}

@test "a task loses the flag and keeps the user's own arguments" {
	without_helper
	with "$INJECTED" 'I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS=--external-launcher -v'
	start slurmstepd /usr/bin/env
	finish init command 'task-exit 0'
	is_repaired stdout
	has stdout I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS=-v
	says_nothing
	never_happened helper
}

@test "sbatch's flag reaches the batch script" {
	without_helper
	start sbatch --mpi-bootstrap=ssh script
	finish init options save
	never_happened helper
	with_saved_variables
	with "$INJECTED" HYDRA_BOOTSTRAP=slurm HOST_STEP=0xfffffffb
	start slurmstepd /usr/bin/env
	finish init command
	is_repaired stdout
	has stdout HYDRA_BOOTSTRAP=ssh
}

@test "salloc's command loses the flag" {
	without_helper
	salloc_runs_in main
	is_repaired stdout
}

@test "salloc's command is repaired only in a listed partition" {
	with HOST_SITE=partitions=fast,other
	salloc_runs_in other
	is_repaired stdout
	salloc_runs_in main
	has stdout "$INJECTED"
	lacks stdout SLURM_MPIGUARD_MOVED=
}

@test "Hydra's srun gets the flag back, with a helper or without, and its tasks do not" {
	with SLURM_MPIGUARD_MOVED=1
	for _ in with without; do
		start srun -n1 hydra_pmi_proxy --control-port n1:1
		play init save
		has environment SLURM_EXTERNAL_LAUNCHER=1
		finish options save
		lacks environment SLURM_EXTERNAL_LAUNCHER=
		without_helper
	done
	start srun -n1 true
	finish init save
	lacks environment SLURM_EXTERNAL_LAUNCHER=
}

@test "a batch job with an arbitrary distribution gets the task counts that mpirun needs" {
	without_helper
	with HOST_STEP=0xfffffffb SLURM_JOB_NODELIST=n1,n2,n3 SLURM_ARBITRARY_NODELIST=n3,n1,n3,n2,n3
	start slurmstepd /usr/bin/env
	finish init command
	has stdout SLURM_TASKS_PER_NODE=1,1,3
	with SLURM_TASKS_PER_NODE=2,2,1
	start slurmstepd /usr/bin/env
	finish init command
	has stdout SLURM_TASKS_PER_NODE=2,2,1
}
