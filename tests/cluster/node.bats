#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Faults of a node itself. n1 and n3 stay healthy.
# bats file_tags=main

load helpers
load differential
load programs

fill() {
	damage n2 "mount -t tmpfs -o size=1m tmpfs $1; cat /dev/zero >$1/full 2>/dev/null || true"
}

# healthy LAUNCH: on the other nodes.
healthy() {
	run job -N2 -w n1,n3 "$1"
	one_job 2
	unmark
}

# bats test_tags=long
@test "a full /tmp is named for what keeps files there, and is never refused by default" {
	fill /tmp
	for launch in 'srun hello-debian' 'mpirun.openmpi hello-debian'; do
		run job -N2 -w n1,n2 --mpi-check=strict "$launch"
		refused no-space n2
		says 'no free space in /tmp'
	done
	run job -N2 -w n1,n2 'mpirun.openmpi -x PMIX_MCA_gds=hash --prtemca prte_tmpdir_base /var/tmp hello-debian'
	ranks 2 2
	script hash 'export PMIX_MCA_gds=hash; exec "$@"'
	run job -N2 -w n1,n2 'srun ./hash hello-debian'
	ranks 2 2
	for launch in 'srun hello-mpich' 'mpiexec.hydra hello-mpich' 'TMPDIR=/var/tmp mpirun.openmpi hello-debian' \
		'mpirun.openmpi --prtemca prte_tmpdir_base /var/tmp hello-debian'; do
		run job -N2 -w n1,n2 "$launch"
		one_job 2
	done
	hangs job -N2 -w n1,n2 'srun hello-debian'
	warned no-space
}

# bats test_tags=long
@test "a full /dev/shm is named where ranks share a node" {
	fill /dev/shm
	LIMIT=20 run job -N2 -n4 -w n1,n2 'srun hello-mpich'
	failed
	says 'n2: no free space in /dev/shm'
	run job -N2 -n4 -w n1,n2 'srun hello-debian'
	one_job 4 2
	# n2's ranks die inside MPI_Init. Hydra mostly hangs on that, and now and then ends the job.
	LIMIT=20 run job -N2 -n4 -w n1,n2 'mpiexec.hydra hello-mpich'
	failed
	no_job
}

@test "a working directory that MPICH's mpirun needs" {
	for node in n1 n3; do damage "$node" 'mkdir -m 777 /only'; done
	run job -N2 -w n1,n2 'cd /only; mpiexec.hydra hello-mpich'
	refused folder-missing n2
	healthy 'cd /only; mpiexec.hydra hello-mpich'
	run job -N2 -w n1,n2 "cd /only; mpiexec.hydra -wdir $HERE hello-mpich"
	one_job 2
	if comparing; then
		stock
		run -255 job -N2 -w n1,n2 'cd /only; mpiexec.hydra hello-mpich'
	fi
}

@test "Open MPI needs only a folder that -wdir names, and Intel MPI none" {
	need ompi4 intel
	for node in n1 n3; do damage "$node" 'mkdir -m 777 /only'; done
	for mpi in debian ompi4; do
		run job -N2 -w n1,n2 "with-mpi $mpi mpirun -wdir /only hello-$mpi"
		refused folder-missing n2
	done
	healthy 'mpirun.openmpi -wdir /only hello-debian'
	for launch in 'cd /only; mpirun.openmpi hello-debian' 'with-mpi intel mpirun -wdir /only hello-intel'; do
		run job -N2 -w n1,n2 "$launch"
		one_job 2
	done
	run job -N2 -n4 -w n1,n2 'mpirun.openmpi -n 2 -wdir /only hello-debian'
	one_job 2 1
	if comparing; then
		stock
		run -181 job -N2 -w n1,n2 'mpirun.openmpi -wdir /only hello-debian'
		says 'limit exceeded on number of files'
	fi
}

@test "a truncated library" {
	damage n2 'truncate -s 2M $(realpath /usr/lib/*/libmpich.so.12)'
	run login 'srun -w n1,n2 hello-mpich'
	refused file-truncated n2
	healthy 'srun hello-mpich'
	if comparing; then
		stock
		hangs login 'srun -w n1,n2 --mpi=pmi2 hello-mpich'
	fi
}

# bats test_tags=long
@test "a libpmix without its functions" {
	damage n2 'library=$(realpath /usr/lib/*/pmix2/lib/libpmix.so.2)
		echo "int other;" | gcc -shared -fPIC -o $library.new -xc -; mv $library.new $library'
	run login 'srun -w n1,n2 --mpi=pmix hostname'
	refused pmix-missing n2
	says PMIx_
	healthy 'srun hello-debian'
	stock
	goes_wrong login 'srun -w n1,n2 --mpi=pmix hostname'
}

# bats test_tags=long
@test "a symbol that one node's library lacks is held under srun, and warned of under mpirun" {
	for node in head n1 n3; do damage "$node" 'echo "void extra(void) { }" | gcc -shared -fPIC -o /usr/lib/libextra.so -xc -'; done
	damage n2 'echo "int other;" | gcc -shared -fPIC -o /usr/lib/libextra.so -xc -'
	mpi_program app mpicc.mpich 'void extra(void); if (c > 1) extra(); puts("ran")' -Wl,-z,lazy -lextra
	same "$SRUN -w n1,n2 ./app" ran
	# The other rank spins in a barrier, which is no evidence that it waits.
	LIMIT=20 run ! login 'srun --wait=2 -w n1,n2 ./app call'
	((status != 124)) || fail 'it hung'
	says 'n2: no library defines extra' '[symbol-missing]'
	run -0 job -N2 -w n1,n2 'mpiexec.hydra ./app'
	warned symbol-missing
	stock
	goes_wrong login 'srun -w n1,n2 --mpi=pmi2 ./app call'
}

@test "a program for a newer CPU" {
	[[ $(uname -m) == x86_64 ]] || skip 'the levels are those of x86-64'
	login 'for level in v2 v4; do mpicc.mpich -Wl,-z,x86-64-$level -o $level /src/contrib/lab/hello.c; done'
	run login 'srun -N2 ./v2'
	one_job 2
	if grep -q avx512vl /proc/cpuinfo; then
		run login 'srun -N2 ./v4'
		one_job 2
	else
		run -127 login 'srun -N2 ./v4'
		says 'needs an x86-64-v4 CPU' '[cpu-too-old]'
		if comparing; then
			stock
			run -127 login 'srun -N2 --mpi=pmi2 ./v4'
		fi
	fi
}

@test "a PMI library that the job names and a node lacks" {
	need intel
	for node in head n1 n3; do damage "$node" 'ln -s /usr/lib/*/libpmix.so.2 /opt/libpmix.so'; done
	launch='I_MPI_PMI_LIBRARY=/opt/libpmix.so with-mpi intel srun hello-intel'
	run job -N2 -w n1,n2 "$launch"
	refused pmi-library-missing n2
	healthy "$launch"
	launch='I_MPI_PMI_LIBRARY=/opt/libpmi.so with-mpi intel srun hello-intel'
	run job -N2 "$launch"
	refused pmi-library-missing 'n[1-2]'
	run job -N2 "${launch/srun/srun --mpi=pmi2}"
	one_job 2
	if comparing; then
		stock
		run job -N2 "$launch"
		separate_runs 2
	fi
}

@test "another build, or other settings, on one node are held" {
	mpi_program old mpicc.openmpi 'if (c > 1) exit(3)'
	mpi_program new mpicc.openmpi 'MPI_Barrier(MPI_COMM_WORLD); puts("ran")'
	for node in head n1 n3; do damage "$node" 'cp new /opt/app'; done
	damage n2 'cp old /opt/app; printf "\nbtl = self\n" >>/etc/openmpi/openmpi-mca-params.conf'
	LIMIT=20 run login 'srun -N3 /opt/app fail'
	failed
	says 'n2: has another build of the program than n[1,3]' "n2: has other settings in its MPI's files" btl=self
	run login 'OMPI_MCA_btl=self,tcp srun -N3 hello-debian'
	one_job 3
	if comparing; then
		stock
		goes_wrong login 'srun -N3 --mpi=pmix hello-debian'
	fi
}

# bats test_tags=long
@test "a libfabric provider that one node lacks is named, and a setting that all nodes share is not" {
	need intel
	damage n2 'rm /opt/mpi/intel/lib/libtcp-fi.so'
	goes_wrong job -N2 -w n1,n2 'with-mpi intel srun hello-intel'
	warned transport-missing
	says 'n2: FI_PROVIDER=tcp may need libtcp-fi.so'
	unmark
	for launch in 'with-mpi intel srun hello-intel' 'I_MPI_OFI_PROVIDER=efa srun hello-mpich' \
		'MPIR_CVAR_CH4_NETMOD=UCX FI_PROVIDER=verbs srun hello-mpich' 'UCX_TLS=rc,dc srun hello-debian'; do
		healthy "$launch"
	done
	LIMIT=3 run job -N2 -w n1,n2 'with-mpi intel mpirun hello-intel'
	warned transport-missing
	no_job
}
