#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A job submitted from inside another does not trip over its parent's variables.
# bats file_tags=portable

load helpers
load differential
load programs

# repaired STOCK-TEXT LAUNCH: stock Slurm says STOCK-TEXT, and with the plugin the launch works.
repaired() {
	if comparing; then
		stock
		run login "$2"
		says "$1"
	fi
	plugin
	run login "$2"
	succeeded
	never_says "$1"
	silent
}

# bats test_tags=injects
@test "--mem-per-cpu inside a --mem job" {
	repaired 'mutually exclusive' "batch --mem=100 \"batch -N2 --mem-per-cpu=50 'srun hello-mpich'\""
	one_job 2
	repaired 'mutually exclusive' "batch --mem=100 \"salloc -Q -N2 --mem-per-cpu=50 srun hello-mpich\""
	one_job 2
}

# bats test_tags=injects
@test "--mem inside a --mem-per-cpu job, from salloc's shell" {
	repaired 'mutually exclusive' "salloc -Q --mem-per-cpu=50 batch --mem=100 'srun true'"
}

# bats test_tags=main
@test "CPUs per task that the new job can supply still decide its steps" {
	local launch="srun sh -c 'echo tasks=\$SLURM_NTASKS cpus=\$SLURM_CPUS_PER_TASK'"
	same "salloc -Q -w n3 -c2 salloc -Q -w n1,n2 --exclusive $launch" cpus=2
	same "salloc -Q -w n3 -c2 salloc -Q -w n1 -n1 ${launch/srun/srun --overcommit}" cpus=2
	same "batch -c2 'batch \"printenv SLURM_CPUS_PER_TASK\"'" 1
	has_line 1
}

# bats test_tags=injects
@test "the script and the tasks can still read a value that is hidden from srun" {
	run login "batch --mem=100 \"batch --mem-per-cpu=50 'printenv SLURM_MEM_PER_NODE; srun printenv SLURM_MEM_PER_NODE'\""
	succeeded
	count 2 100
}

# bats test_tags=main
@test "the parent step's binding stays" {
	reconfigure TaskPlugin=task/affinity
	same "srun -Q -w n1 --cpu-bind=map_cpu:0 batch -w n2 -c2 'srun sh -c \"echo cpus=\\\$(nproc)\"'" cpus=1
}

@test "an MPI type that the user gave the parent stays, and one that mpiguard chose goes" {
	same "srun -Q -w n3 --mpi=pmi2 batch -w n1,n2 -n2 'srun hello-mpich'" 'rank 1 of 2'
	same "SLURM_MPI_TYPE=pmi2 srun -Q -w n3 batch -w n1,n2 -n2 'srun hello-mpich'" 'rank 1 of 2'
	mpi_program app mpicc.mpich 'if (!atoi(getenv("SLURM_PROCID"))) system("batch env")'
	run login 'srun -N2 ./app'
	says SLURM_JOB_ID=
	never_says SLURM_MPI_TYPE=pmi2
}

# bats test_tags=pmix
@test "the parent step's PMIx server" {
	repaired PMIX_SERVER_URI "srun --mpi=pmix batch env"
	never_says PMIX_RANK
}

@test "the parent step's PMI descriptor" {
	if comparing; then
		stock
		run login 'srun --mpi=pmi2 batch hello-mpich'
		failed
	fi
	plugin
	run login 'srun --mpi=pmi2 batch hello-mpich'
	separate_runs 1
}

@test "what the user set on purpose is kept, and so is SLURM_CONF" {
	run login 'export SLURM_CPU_BIND=verbose SLURM_MPI_TYPE=pmi2
		batch -c2 "export SLURM_CPUS_PER_TASK=1 PMIX_MCA_gds=hash; batch env"'
	for line in SLURM_CPU_BIND=verbose SLURM_MPI_TYPE=pmi2 \
		SLURM_CPUS_PER_TASK=1 PMIX_MCA_gds=hash; do
		has_line "$line"
	done
	run login 'SLURM_CONF=/etc/slurm/./slurm.conf salloc -Q salloc -Q env'
	has_line SLURM_CONF=/etc/slurm/./slurm.conf
}

@test "a job submitted from a login shell is untouched" {
	run login 'SLURM_MEM_PER_GPU=7 PMI_RANK=3 SLURM_MEM_BIND=local batch env'
	has_line SLURM_MEM_PER_GPU=7
	has_line PMI_RANK=3
	has_line SLURM_MEM_BIND=local
}

@test "mpiguard's own markers do not reach a job that runs without it" {
	run login 'OMPI_MCA_rmaps_base_ranking_policy=node batch "batch env"'
	count 1 SLURM_MPIGUARD_GIVEN=
	printf '#!/bin/sh\nenv\n' >"$here/script"
	run login 'OMPI_MCA_rmaps_base_ranking_policy=node batch "sbatch -Q --export=ALL,MPIGUARD_DISABLE=1 -o out script
		until grep -qs PATH out; do sleep 0.05; done; cat out"'
	says OMPI_MCA_rmaps_base_ranking_policy=node
	never_says SLURM_MPIGUARD
	never_says MPIGUARD_MADE
}

# bats test_tags=injects
@test "inherit=keep turns it off" {
	local launch="batch --mem=100 \"batch --mem-per-cpu=50 'srun true'\""
	run login "MPIGUARD_INHERIT=keep $launch"
	says 'mutually exclusive'
	plugin inherit=keep
	run login "$launch"
	says 'mutually exclusive'
}

@test "after --export=NONE, daemons get the script's environment and the user's steps do not" {
	need ompi4
	local script="export PATH=/opt/mpi/ompi4/bin:$PATH_ON_NODES MINE=1
		srun /usr/bin/env | grep MINE=
		mpirun -n 2 printenv SLURM_EXPORT_ENV
		mpirun -n 2 hello-ompi4"
	run job -N2 --export=NONE "$script"
	one_job 2
	never_says MINE=
	count 2 NONE
	if comparing; then
		stock
		run job -N2 --export=NONE "$script"
		failed
		says ORTE network
	fi
}
