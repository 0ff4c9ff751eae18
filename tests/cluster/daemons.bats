#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# mpirun's daemons start whatever the site's MpiDefault and the job's options are.
# tests/differential/run --jobs tries every option of sbatch.
# bats file_tags=main

load helpers
load differential

every_launcher_starts() {
	local mpi
	need intel ompi4 mpich5
	defaults
	for mpi in debian ompi4 mpich mpich5 intel; do
		run job -N2 -n4 "with-mpi $mpi mpirun hello-$mpi"
		one_job 4 2 || return
	done
}

# bats test_tags=long
@test "every launcher starts under MpiDefault=pmix" {
	reconfigure MpiDefault=pmix
	every_launcher_starts
	stock
	goes_wrong job -N2 'with-mpi mpich5 mpiexec hello-mpich5'
}

# bats test_tags=long
@test "every launcher starts under MpiDefault=pmi2" {
	reconfigure MpiDefault=pmi2
	every_launcher_starts
}

@test "MPICH 5 starts under SLURM_MPI_TYPE=pmix behind a script, and a user's own choice of PMI stays" {
	need mpich5
	defaults
	run job -N2 'SLURM_MPI_TYPE=pmix with-mpi mpich5 mpiexec sh -c "\$(echo hello-mpich5)"'
	one_job 2
	run job -N2 'SLURM_MPI_TYPE=pmix MPIR_CVAR_PMI_VERSION=2 mpiexec.hydra printenv MPIR_CVAR_PMI_VERSION'
	prints 2 2
}

@test "a program that runs by the PMIx of the daemons' step still does" {
	same 'SLURM_MPI_TYPE=pmix salloc -Q -w n1,n2 -n2 mpiexec.hydra hello-debian' 'rank 1 of 2'
	unmark
	run login 'SLURM_MPI_TYPE=pmix salloc -Q -w n1,n2 -n4 mpiexec.hydra hello-debian'
	refused launcher-mismatch 'n[1-2]'
}

@test "ranks follow a job's arbitrary distribution" {
	need intel ompi4
	for mpi in debian ompi4 intel mpich; do
		run job -m arbitrary -w n1,n2,n2 "with-mpi $mpi mpirun hello-$mpi"
		one_job 3 2
		count 2 'on n2'
	done
	if comparing; then
		stock
		goes_wrong job -m arbitrary -w n1,n2,n2 'mpiexec.hydra hello-mpich'
		says 'incompatible with --distribution=arbitrary'
	fi
}

# bats test_tags=production
@test "daemons start in a job with --ntasks-per-gpu, and the ranks can read it" {
	need intel ompi4
	use_profile production
	defaults
	for mpi in debian ompi4 intel; do
		run job -N2 --gres=gpu:2 --ntasks-per-gpu=1 \
			"with-mpi $mpi mpirun -n 4 sh -c 'echo sees \$SLURM_NTASKS_PER_GPU \$CUDA_VISIBLE_DEVICES; exec hello-$mpi'"
		one_job 4 2
		count 4 'sees 1 0,1'
	done
	stock
	run job -N2 --gres=gpu:2 --ntasks-per-gpu=1 'with-mpi ompi4 mpirun hello-ompi4'
	failed
}

# bats test_tags=production
@test "Open MPI 5's ranks see the same GPUs as on stock Slurm under --gpus-per-task" {
	use_profile production
	same "batch -w n1,n2 -n4 --gpus-per-task=1 \
		'mpirun.openmpi sh -c \"echo \\\$(hostname) \\\$CUDA_VISIBLE_DEVICES; exec hello-debian\"'" 'n2 0'
}

# bats test_tags=production
@test "a job without GPUs that a job with GPUs submits can run srun" {
	local option child="batch -w n1,n2 -n2 'srun --mpi=pmi2 hello-mpich'"
	use_profile production
	defaults
	for option in --gpus-per-node=1 --gpus=1 '--gpus-per-task=1 -n1 -c2' '--gres=gpu:1 --ntasks-per-gpu=1' \
		'--gres=gpu:1 --cpus-per-gpu=1' '--gres=gpu:1 --mem-per-gpu=100' '--gpus-per-socket=1 --sockets-per-node=1'; do
		run login "batch -w n3 $option ${child@Q}"
		one_job 2
	done
	stock
	run login "batch -w n3 --gpus-per-node=1 ${child@Q}"
	says 'Invalid generic resource'
}

# bats test_tags=production
@test "a parent's CPUs per task do not stop a job with CPUs per GPU" {
	local launch="batch -w n3 -c1 \"batch -w n1 --gres=gpu:1 --cpus-per-gpu=2 'srun -n1 true'\""
	use_profile production
	run -0 login "$launch"
	stock
	run login "$launch"
	says 'mutually exclusive'
}

# bats test_tags=production
@test "a parent's GPUs per node still decide the steps of a job that has GPUs" {
	local step='srun sh -c "echo sees \$CUDA_VISIBLE_DEVICES."' child
	use_profile production
	for child in "batch -w n1 --gres=gpu:2 ${step@Q}" "salloc -Q -w n1 --gres=gpu:2 $step"; do
		same "salloc -Q -w n3 --gpus-per-node=1 $child" 'sees 0.'
	done
}
