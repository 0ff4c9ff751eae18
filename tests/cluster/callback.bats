#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Hydra's proxies call back by name, so a node that cannot resolve the launcher's is named.
# bats file_tags=portable

load helpers

# Slurm itself keeps working, as on a cluster that gives NodeAddr.
setup_nodes() {
	reconfigure 'NodeName=n[1-3] NodeAddr=10.77.0.[1-3] CPUs=2 RealMemory=4000'
	forget n3 n1
}

# is_refused MPI
is_refused() {
	need "$1"
	setup_nodes
	run job -N3 "with-mpi $1 mpirun -n 3 hello-$1"
	refused host-unresolved n3
	says 'cannot resolve n1'
	cluster_is_healthy
	run job -N2 "with-mpi $1 mpirun -n 2 hello-$1"
	one_job 2
	stock
	hangs job -N3 "with-mpi $1 mpirun -n 3 hello-$1"
}

# bats test_tags=long
@test "Intel MPI is refused, where it would hang" {
	is_refused intel
}

# bats test_tags=long
@test "MPICH is refused, where it would hang" {
	is_refused mpich5
}

@test "the fix that the message gives works" {
	need intel
	setup_nodes
	run job -N3 'mpiexec.hydra -iface eth0 -n 3 true && with-mpi intel mpirun -iface eth0 -n 3 true'
	succeeded
	silent
}

@test "Open MPI passes addresses, and is not refused" {
	need ompi4
	setup_nodes
	for mpi in debian ompi4; do
		run job -N3 "with-mpi $mpi mpirun -n 3 hello-$mpi"
		one_job 3
	done
}

@test "a resolver that does not answer is cut off by the deadline" {
	for node in n1 n2; do damage "$node" 'echo 10.77.0.1 front >>/etc/hosts'; done
	dead_resolver n3
	run login 'MPIGUARD_TIMEOUT=5 batch -N3 "mpiexec.hydra -localhost front -n 3 true &>log &
		until grep -qs mpiguard log; do sleep 0.1; done; cat log"'
	warned host-unresolved
	says 'n3: cannot resolve front' 'the resolver did not answer'
}

@test "no launcher timeout is ever set" {
	run job -N2 'mpiexec.hydra -n 2 env; mpiguard run -- mpiexec.hydra -n 2 env'
	says PMI_RANK=1
	never_says _TIMEOUT
}
