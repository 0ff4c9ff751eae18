#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Firewalls, addresses and logins.
# bats file_tags=main

load helpers
load differential
load programs

# bats test_tags=long
@test "a node that admits only ssh and Slurm is named, unless MPI's ports are open" {
	reconfigure SrunPortRange=61001-63000
	firewall n2 drop 20000-20099
	run ! job -N3 'srun hello-debian'
	says 'error: n2: cannot be reached from n1' 'ending the step'
	unmark
	run job -N2 -w n1,n2 'MPIGUARD_CHECK=strict mpirun.openmpi hello-debian'
	refused port-blocked n2
	run -1 job -N3 'mpiguard check hello-debian'
	says 'n2: cannot be reached from n1'
	run job -N2 -w n1,n3 'srun hello-mpich; mpiguard check --deep hello-debian'
	one_job 2
	run job -N3 'OMPI_MCA_btl_tcp_port_min_v4=20000 OMPI_MCA_btl_tcp_port_range_v4=100 srun hello-debian'
	one_job 3
	run job -N3 'OMPI_MCA_btl_tcp_port_min_v4=20000 srun hello-debian'
	one_job 3
	stock
	hangs job -N3 'srun --mpi=pmix hello-debian'
}

# bats test_tags=long
@test "a firewall that rejects is named if the step fails, and is no matter to a job that needs no TCP" {
	reconfigure SrunPortRange=61001-63000
	firewall n2 reject
	mpi_program quiet mpicc.openmpi 'puts("ran")'
	run -0 job -N2 'OMPI_MCA_btl=self,sm srun ./quiet'
	prints ran ran
	run ! job -N2 'srun hello-debian'
	says 'error: n2: cannot be reached from n1' '[port-blocked]'
	stock
	goes_wrong job -N2 'srun --mpi=pmix hello-debian'
}

# bats test_tags=long
@test "a node that cannot reach mpirun is named, unless mpirun's ports are open" {
	reconfigure SrunPortRange=61001-63000
	firewall head drop 20000-20099
	for mpirun in 'mpiexec.hydra hello-mpich' 'mpirun.openmpi hello-debian'; do
		run login "MPIGUARD_CHECK=strict salloc -N2 $mpirun"
		refused port-blocked 'n[1-2]'
		says 'cannot connect to mpirun'
	done
	run login 'MPIEXEC_PORT_RANGE=20000:20099 salloc -N2 mpiexec.hydra hello-mpich'
	one_job 2
	run login 'PRTE_MCA_oob_tcp_dynamic_ipv4_ports=20000-20049 salloc -N2 mpirun.openmpi hello-debian'
	one_job 2
}

# bats test_tags=long
@test "an interface that also has an address of its own is left to Open MPI" {
	for node in n1 n2; do damage "$node" 'ip address add 169.254.20.10/32 dev eth0'; done
	mpi_program app mpicc.openmpi 'printf("excluded: %s.\n", getenv("OMPI_MCA_btl_tcp_if_exclude") ?: "")'
	same "srun -Q -w n1,n2 --mpi=pmix ./app" 'excluded: .'
}

# bats test_tags=long
@test "a program or a file that chooses Open MPI's interfaces gets no second list" {
	for node in n1 n2; do damage "$node" 'ip link add docker0 up type bridge; ip address add 172.17.0.1/16 dev docker0'; done
	printf '%s\n' 'import os; os.environ["OMPI_MCA_btl_tcp_if_include"] = "eth0"' \
		'from mpi4py import MPI; print("sum", MPI.COMM_WORLD.allreduce(1))' >"$here/own.py"
	run -0 job -N2 -w n1,n2 'srun python3 own.py'
	count 2 'sum 2'
	mpi_program app mpicc.openmpi 'MPI_Barrier(MPI_COMM_WORLD); printf("excluded: %s.\n", getenv("OMPI_MCA_btl_tcp_if_exclude") ?: "")'
	run -0 job -N2 -w n1,n2 'export HOME=$PWD; srun ./app
		mkdir .openmpi; echo btl_tcp_if_include=eth0 >.openmpi/mca-params.conf; srun ./app'
	count 2 docker0
	count 2 'excluded: .'
}

# bats test_tags=long
@test "Open MPI avoids an address that all nodes have, unless its interfaces are chosen" {
	for node in n1 n2 n3; do damage "$node" 'ip link add docker0 up type bridge; ip address add 172.17.0.1/16 dev docker0'; done
	mpi_program app mpicc.openmpi 'static char b[1 << 22]; for (int i = 0; i < 8; i++) MPI_Bcast(b, sizeof b, MPI_CHAR, i % 3, MPI_COMM_WORLD);
		printf("ran %s\n", getenv("OMPI_MCA_btl_tcp_if_exclude") ?: "")'
	LIMIT=20 run -0 job -N3 'srun ./app; srun ./app; mpirun.openmpi ./app'
	count 9 ran
	count 8 docker0
	silent
	run -0 job -N3 'OMPI_MCA_btl_tcp_if_include=eth0 srun ./app'
	never_says docker0
	stock
	goes_wrong job -N3 'srun --mpi=pmix ./app'
}

@test "run: a changed host key and a refused login" {
	login 'ssh-keygen -q -t ed25519 -N "" -f other; ssh-keyscan n1 >known; echo "n2 $(cat other.pub)" >>known'
	options="-oStrictHostKeyChecking=yes -oUserKnownHostsFile=$HERE/known"
	run login "HYDRA_LAUNCHER_EXTRA_ARGS='$options' mpiguard run -- mpiexec.hydra -hosts n1,n2 hello-mpich"
	refused login-refused n2
	says 'host key has changed'
	run login 'HYDRA_LAUNCHER_EXTRA_ARGS=-oPubkeyAuthentication=no setsid -w mpiguard run -- mpiexec.hydra -hosts n1 hello-mpich'
	refused login-refused n1
	run login "HYDRA_LAUNCHER_EXTRA_ARGS='$options' mpiguard run -- mpiexec.hydra -hosts n1 -n 2 hello-mpich"
	one_job 2 1
	if comparing; then
		goes_wrong login "HYDRA_LAUNCHER_EXTRA_ARGS='$options' mpiexec.hydra -hosts n1,n2 hello-mpich &>out"
		goes_wrong login 'HYDRA_LAUNCHER_EXTRA_ARGS=-oPubkeyAuthentication=no setsid -w mpiexec.hydra -hosts n1 hello-mpich &>out'
	fi
}

@test "run: a daemon that is not in the remote PATH, and an mpirun that cannot see Slurm" {
	need ompi4
	run job -N2 'OMPI_MCA_ras=^slurm with-mpi ompi4 mpiguard run -- mpirun hello-ompi4'
	failed
	says '[launcher-no-slurm]'
	run job -N2 -n4 'OMPI_MCA_ras=^slurm with-mpi ompi4 mpiguard run -- mpirun -n 2 hello-ompi4'
	one_job 2 1
	if comparing; then
		run job -N2 'OMPI_MCA_ras=^slurm with-mpi ompi4 mpirun hello-ompi4'
		ranks 2 1
	fi
	unmark
	damage n1 'sed -i s/prefix-by-default/prefix-by-nothing/ /opt/mpi/ompi4/bin/ompi_info'
	run job -N2 'OMPI_MCA_plm=^slurm with-mpi ompi4 mpiguard run -- mpirun hello-ompi4'
	refused daemon-missing n2
	says 'full path'
	run job -N2 'OMPI_MCA_plm=^slurm mpiguard run -- /opt/mpi/ompi4/bin/mpirun hello-ompi4'
	one_job 2
	if comparing; then
		run -127 job -N2 'OMPI_MCA_plm=^slurm with-mpi ompi4 mpirun hello-ompi4'
		says 'orted: command not found'
	fi
}
