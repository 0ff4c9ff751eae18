#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# One task, launches inside launches, and an mpirun that never calls srun.
# bats file_tags=main

load helpers
load differential
load programs

@test "one task of Open MPI 4 gets the type that it needs, and no other does" {
	need ompi4
	for launch in 'srun -n1 hello-ompi4' 'srun -n1 bash -c hello-ompi4'; do
		if comparing; then
			stock
			run login "$launch"
			failed
		fi
		plugin
		run login "$launch"
		one_job 1
	done
	run login 'srun -n1 --mpi-explain hello-debian'
	never_says SLURM_MPI_TYPE
}

@test "an srun inside a bound step keeps that step's CPU masks, as on stock Slurm" {
	reconfigure TaskPlugin=task/affinity
	same 'salloc -Q -w n1 -n2 srun -n1 --cpu-bind=map_cpu:0 srun --overlap -n1 sh -c "echo cpus=\$(nproc)"' \
		cpus=1
}

@test "an srun inside a step that holds the whole job runs, or is told why it cannot" {
	launch="srun -n1 bash -c 'srun -n1 hello-mpich; printenv SLURM_OVERLAP; srun -n1 printenv SLURM_OVERLAP || true'"
	run login "$launch"
	one_job 1
	count 0 SLURM_OVERLAP
	run login "srun -n1 bash -c 'srun --exclusive -n1 true'"
	failed
	says '[step-blocked]' --overlap
	same "salloc -Q -n2 srun -n1 --exact bash -c 'srun --exclusive -n1 hello-mpich'" 'rank 0 of 1'
	if comparing; then
		stock
		hangs login "$launch"
	fi
}

@test "a job that an Open MPI 4 program submits can run mpirun" {
	need ompi4
	mpi_program app "$OMPI4_CC" 'system("batch -N2 \"with-mpi ompi4 mpirun hello-ompi4\"")'
	run login 'with-mpi ompi4 ./app'
	one_job 2
	if comparing; then
		stock
		run login 'with-mpi ompi4 ./app'
		no_job
	fi
}

@test "an mpirun in a one-task step places its ranks as on stock Slurm" {
	same 'export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
		salloc -Q -w n1,n2 -n4 srun -N1 -n1 mpirun.openmpi --stdin none -n 2 hello-debian' 'rank 1 of 2'
	ranks 2 1
	same 'salloc -Q -w n1 -n2 srun -n1 mpiexec.hydra -n 2 hello-mpich' 'rank 1 of 2'
}

@test "hosts that srun cannot take end MPICH's mpirun" {
	printf 'n1\nn2\nn1\n' >"$here/hosts"
	run job -N2 -n4 'mpiexec.hydra -f hosts -n 3 hello-mpich'
	refused daemons-not-started n1
	run job -w n1,n2 -N2 'mpiexec.hydra -hosts n1,n3 hello-mpich'
	refused daemons-not-started n3
	if comparing; then
		stock
		hangs job -N2 -n4 'mpiexec.hydra -f hosts -n 3 hello-mpich'
	fi
}

@test "a program that can spawn is told to use mpirun" {
	mpi_program app mpicc.mpich 'MPI_Comm p; if (c > 1) MPI_Comm_spawn(v[0], 0, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &p, 0)'
	run -0 login 'srun -N2 ./app'
	warned spawn-needs-mpirun
	run -0 login 'salloc -N2 mpiexec.hydra ./app'
	silent
	if comparing; then
		stock
		goes_wrong login 'srun -N2 --mpi=pmi2 ./app spawn'
	fi
}

@test "intercept=mpirun checks an mpirun on one node, and one over ssh" {
	launch='export PATH=/usr/local/mpi/debian/bin:$PATH LOADEDMODULES=openmpi/5.0; mpirun -n 2 hello-mpich'
	run job -N1 -n2 "$launch"
	separate_runs 2
	run -0 job -N1 -n2 'mpirun.openmpi -n 2 gmx --version'
	count 2 'GROMACS version:'
	unmark
	plugin intercept=mpirun
	run job -N1 -n2 "$launch"
	refused launcher-mismatch n1
	says 'use /usr/bin/mpirun.mpich' 'module unload openmpi/5.0'
	run job -N1 -n2 'PATH=/usr/local/mpi/debian/bin:$PATH; mpirun -n 2 hello-debian'
	one_job 2 1
	run -0 job -N1 -n2 'PATH=/usr/local/mpi/debian/bin:$PATH; mpirun -n 2 gmx --version'
	warned serial-build
	says 'run /usr/bin/gmx_mpi'
	unmark
	damage n2 'rm /usr/lib/*/libmpich.so*'
	run job -N2 'PATH=/usr/local/mpi/mpich/bin:$PATH; mpiexec -launcher ssh -n 2 hello-mpich'
	refused library-missing n2
}

@test "intercept=mpirun keeps the site's settings, and a user can turn it off" {
	plugin intercept=mpirun check=warn
	run job -N1 -n2 'PATH=/usr/local/mpi/debian/bin:$PATH; mpirun -n 2 hello-mpich'
	warned launcher-mismatch
	run -0 login 'salloc -Q bash -c "type -t mpirun"; MPIGUARD_INTERCEPT=off batch "type -t mpirun"'
	prints function file
}
