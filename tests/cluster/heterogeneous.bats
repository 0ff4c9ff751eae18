#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Steps of several components, in an ordinary job and in a heterogeneous one.
# bats file_tags=main

load helpers
load differential
load programs

JOB='salloc -Q -w n1 -n2 : -w n2 -n2 : -w n3'

@test "srun a : b, as a step and as a job" {
	joined 'salloc -Q -N2 srun -N1 -n1 hello-debian : -N1 -n1 hello-debian'
	joined 'srun -Q -w n1 hello-mpich : -w n2 hello-mpich'
	farm 'salloc -Q -N2 srun -N1 -n1 hello-debian : -N1 -n1 sh -c "hello-debian \$SLURM_PROCID"'
	unmark
	run login 'srun --mpi=pmix -w n1 hello-mpich : -w n2 hello-mpich'
	refused pmi-mismatch head
	run login 'salloc -N2 srun -N1 -n1 hello-mpich : -N1 -n1 hello-mpich'
	refused pmi-unavailable head
	says --multi-prog
}

# bats test_tags=long
@test "each way to start a step in a heterogeneous job gives a type, and a farm none" {
	HOSTS=1 joined "$JOB srun hello-debian"
	HOSTS=1 joined "$JOB srun --het-group=1 hello-mpich"
	joined "$JOB srun --het-group=0,2 -n1 hello-debian"
	farm "$JOB srun --het-group=0,2 -n1 sh -c 'hello-debian \$SLURM_PROCID'"
}

@test "the gate of a heterogeneous job takes one step number, once, and changes no variable" {
	script step 'srun --mpi=pmix --het-group=0,2 -n1 /bin/sh -c "echo step \$SLURM_STEP_ID \${SRUN_EXPORT_ENV:-} \${MINE:-}"'
	run -0 login "$JOB sh -c 'export MINE=kept; ./step; ./step; SLURM_EXPORT_ENV=NONE ./step'"
	output=$(steady_lines | uniq)
	mapfile -t lines <<<"$output"
	prints 'step 0 kept' 'step 2 kept' 'step 3'
	[[ $(grep -c '^step ' <<<"$output") == 3 ]] || fail 'other steps or variables'
}

# bats test_tags=long
@test "a broken node in any component is named, no rank starts, and the next step runs" {
	damage n2 'rm -f /usr/lib/*/libmpich.so* /usr/lib/*/libmpi.so.40* /usr/lib/*/openmpi/lib/libmpi.so*'
	for launch in 'srun -w n1 hello-mpich : -w n2 hello-mpich' 'srun -w n2 hello-mpich : -w n1 hello-mpich' \
		"$JOB srun --het-group=1,2 hello-debian" 'salloc -N2 srun -N1 -n1 hello-debian : -N1 -n1 hello-debian'; do
		run login "$launch"
		refused library-missing n2
		says 'no rank was started'
	done
	run login "$JOB sh -c 'srun --het-group=0-2 hello-debian 2>/dev/null || srun -I20 --het-group=0,2 hello-debian'"
	one_job 3 2
	run -1 login "$JOB mpiguard check hello-debian"
	says 'n2: ' '[library-missing]' 'n[1,3]'
	LIMIT=25 run ! login 'srun --export=ALL -w n1 hello-mpich : -w n2 hello-mpich'
	says 'error: n2: ' '[library-missing]' 'ending the step'
	((status != 0 && status != 124)) || fail 'it succeeded or hung'
	LIMIT=25 run -127 login 'srun --mpi-check=local -w n1 hello-mpich : -w n2 hello-mpich'
	says 'error: n2: a rank exited' '[rank-died]'
	LIMIT=25 run -127 login "$JOB sh -c 'env -i PATH=\$PATH srun --jobid=\$SLURM_JOB_ID --het-group=1,2 hello-mpich'"
	says '[rank-died]'
	cluster_is_healthy
	stock
	hangs login 'srun --mpi=pmi2 -w n1 hello-mpich : -w n2 hello-mpich'
}

# bats test_tags=long
@test "a component whose node lacks libpmix is named" {
	remove_libpmix n2
	run login 'srun -w n1 hello-debian : -w n2 hello-debian'
	refused pmix-missing n2
	run login "salloc -w n1 : -w n2 --comment=mine sh -c 'srun hello-debian : hello-debian; squeue -h -o %k'"
	has_line 'mpiguard: pmix-missing on n2'
	has_line mine
	cluster_is_healthy
	stock
	goes_wrong login 'srun --mpi=pmix -w n1 hello-debian : -w n2 hello-debian'
}

@test "each component needs only its own program" {
	login 'mpicc.openmpi -O2 -g -o air /src/contrib/lab/hello.c'
	for node in head n1; do damage "$node" 'cp /usr/local/bin/hello-debian /opt/ocean'; done
	for node in head n2; do damage "$node" 'cp air /opt/air'; done
	joined 'MPIGUARD_CHECK=strict srun -Q -w n1 /opt/ocean : -w n2 /opt/air'
	unmark
	run login 'srun -w n1 /opt/ocean : -w n2,n3 /opt/air'
	refused program-missing n3
	LIMIT=25 run login 'srun -w n1 /opt/ocean : -w n3 /opt/air'
	says 'error: n3: ' '[program-missing]'
	((status != 0 && status != 124)) || fail 'it succeeded or hung'
}

@test "a script's mpirun in one component does not get another's counts" {
	script driver 'printenv SLURM_{NNODES,TASKS_PER_NODE}; mpiexec.hydra -n 2 hello-mpich'
	same 'salloc -Q -w n1,n2 --ntasks-per-node=2 : -w n3 srun --het-group=1 -n1 --overlap ./driver' 'rank 1 of 2'
	[[ $(grep -cx 1 <<<"$output") == 2 ]] || fail 'not the counts of its own component'
}

# bats test_tags=long
@test "a firewall, and an address that all nodes have, are found across components" {
	reconfigure SrunPortRange=61001-63000
	for node in n1 n2 n3; do damage "$node" 'ip link add docker0 up type bridge; ip address add 172.17.0.1/16 dev docker0'; done
	mpi_program app mpicc.openmpi 'MPI_Barrier(MPI_COMM_WORLD); printf("ran %s\n", getenv("OMPI_MCA_btl_tcp_if_exclude") ?: "")'
	run -0 login 'srun -Q -w n1 ./app : -N2 ./app'
	count 3 docker0
	firewall n2 drop
	run login 'MPIGUARD_CHECK=strict srun -w n1 hello-mpich : -w n2 hello-mpich'
	refused port-blocked n2
}
