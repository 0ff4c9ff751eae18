#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The supervisor watches the real step: a rank that has gone, a held finding that comes true, a split.
# bats file_tags=main

load helpers
load programs

# instead_of_rank_1 TEXT: ./app runs that as rank 1, and its argument as the others.
instead_of_rank_1() {
	script app "[[ \$SLURM_PROCID != 1 ]] || eval ${1@Q}; exec \"\$@\""
}

# confirmed FINDING NODES: the step was ended, and not by the test's time limit.
confirmed() {
	((status != 0 && status != 124)) || fail "it succeeded or hung"
	says "mpiguard: error: $2: " "[$1]" 'ending the step'
	never_says 'mpiguard: warning'
	cluster_is_healthy
}

# opener: ./opener LIBRARY starts an MPI that no file shows, and runs until the file "go" is there.
opener() {
	printf '%s\n' '#include <dlfcn.h>' '#include <unistd.h>' 'int main(int c, char **v) {
		void *mpi = dlopen(v[1], RTLD_NOW | RTLD_GLOBAL); ((int (*)())dlsym(mpi, "MPI_Init"))(0, 0);
		for (int i = 0; i < 150 && access("go", 0); i++) usleep(20000); _exit(0); }' >"$here/opener.c"
	login 'gcc -std=gnu17 -o opener opener.c'
}

@test "a Python rank that lacks a module is named, and its step ended" {
	printf '%s\n' 'import only_on_n1' 'from mpi4py import MPI' >"$here/h.py"
	damage n1 'touch /usr/lib/python3/dist-packages/only_on_n1.py'
	run -1 job -N2 'srun --mpi=pmix python3 h.py'
	ended n2 'exited with 1'
}

@test "a rank that is killed, or exits with 0, before MPI_Init ends its step with a failure" {
	instead_of_rank_1 'kill -KILL $$'
	run login 'srun -N3 --mpi=pmi2 ./app hello-mpich'
	ended n2 'died (Killed, perhaps for lack of memory)'
	instead_of_rank_1 'exit 0'
	run login 'salloc -Q -N3 srun -N2 -w n2,n3 --mpi=pmi2 ./app hello-mpich'
	ended n3 'exited with 0'
}

# bats test_tags=long
@test "each MPI's ranks are seen to wait, also under Slurm's own fence" {
	need intel ompi4 mpich5 mvapich
	instead_of_rank_1 'exit 3'
	for case in debian:pmix ompi4:pmix intel:pmix intel:pmi2 mpich5:pmi2 mvapich:pmi2; do
		run ! login "with-mpi ${case%:*} srun -N3 --mpi=${case#*:} ./app hello-${case%:*}"
		ended n2 'exited with 3'
	done
	script last '[[ $SLURM_PROCID != 2 ]] || exit 3; exec hello-debian'
	run ! login 'SLURM_PMIX_FENCE=tree srun -N3 --mpi=pmix ./last'
	ended n3 'exited with 3'
}

# bats test_tags=long
@test "status 0 under pmix is only a warning, and the user's --wait holds" {
	instead_of_rank_1 'exit 0'
	run login 'srun -N2 --mpi=pmix ./app hello-debian 2>log & until grep -qs fix: log; do sleep 0.1; done
		sleep 1; squeue -hs -o %j; scancel --me; wait; cat log'
	warned rank-died
	has_line app
	instead_of_rank_1 'exit 3'
	run login 'srun -N2 --wait=5 --mpi=pmi2 ./app hello-mpich'
	warned rank-died
	says 'First task exited 5s ago'
}

@test "a rank that fails after its MPI_Finalize ends nobody who has not got there yet" {
	login 'sed "s/MPI_Finalize();/if (rank == 0) sleep(3); & if (rank) abort(); puts(\"finished\");/" \
		/src/contrib/lab/hello.c | mpicc.openmpi -o app -xc -'
	run ! login 'SLURM_PMIX_FENCE=tree srun -N2 ./app'
	has_line finished
	silent
}

# bats test_tags=long
@test "nor a rank that still computes, while its neighbour waits for it in MPI_Finalize" {
	login 'sed "s/MPI_Finalize();/extern long time(long *); for (long end = time(0) + 6; rank == 0 \&\& time(0) < end;);\
		& if (rank == 2) abort(); puts(\"results\");/" /src/contrib/lab/hello.c | mpicc.openmpi -o app -xc -'
	run ! login 'SLURM_PMIX_FENCE=tree srun -N2 -n3 ./app'
	count 2 results
	never_says 'mpiguard: error'
}

@test "a launch that gives no reason gets no step but its gate" {
	mpi_program app mpicc.mpich 'unsigned sleep(unsigned); sleep(3)'
	run -0 job -N2 'srun ./app; srun -N1 -n1 printenv SLURM_STEP_ID'
	prints 2
}

@test "nor does one whose tasks have all ended, on nodes that are slow to close the step" {
	second_plugin
	run -0 job -N2 'OTHER_SLOW_END=1 srun --overcommit -n4 hello-mpich >/dev/null; srun -N1 -n1 printenv SLURM_STEP_ID'
	prints 2
}

@test "a firewall is confirmed, and the step ended" {
	reconfigure SrunPortRange=61001-63000
	firewall n2 drop
	run job -N3 'srun hello-debian; exit 1'
	confirmed port-blocked n2
	says 'gets no answer'
}

# bats test_tags=long
@test "so it is under mpirun, and beside an RDMA device that the MPI does not use" {
	reconfigure SrunPortRange=61001-63000
	firewall head drop
	for mpirun in 'mpiexec.hydra hello-mpich' 'mpirun.openmpi hello-debian'; do
		run login "salloc -N2 $mpirun"
		confirmed port-blocked 'n[1-2]'
	done
	firewall n2 drop
	for node in n1 n2 n3; do damage "$node" 'mount -t tmpfs tmpfs /sys/class; mkdir -p /sys/class/infiniband/mlx5_0'; done
	run job -N3 'srun hello-debian; exit 1'
	confirmed port-blocked n2
}

# bats test_tags=long
@test "a slow start behind a firewall, or a slow link, confirms nothing" {
	reconfigure SrunPortRange=61001-63000
	firewall n2 drop
	mpi_program quiet mpicc.openmpi 'unsigned sleep(unsigned); sleep(5); puts("ran")'
	script slow 'sleep 1.5; exec "$@"'
	run -0 job -N2 'srun --mpi=pmix ./slow ./quiet'
	prints ran ran
	for node in n1 n2; do
		damage "$node" 'nft "flush ruleset; add table inet lab; add chain inet lab input { type filter hook input priority 0; }
			add rule inet lab input tcp flags == syn tcp dport 1724 drop
			add rule inet lab input tcp flags == syn tcp dport 1024 numgen inc mod 3 != 2 drop"'
	done
	run job -N2 'srun ./slow hello-debian'
	one_job 2
}

# bats test_tags=long
@test "an address that all nodes have is confirmed for Intel MPI and Open MPI" {
	need intel
	add_bridges n1 n2 n3
	run job -N2 'with-mpi intel srun hello-intel; exit 1'
	confirmed address-duplicate 'n[1-2]'
	says 'fix: export FI_TCP_IFACE=eth0'
	run job -N2 'with-mpi intel mpirun hello-intel; exit 1'
	confirmed address-duplicate 'n[1-2]'
	mpi_program app mpicc.openmpi 'static char b[1 << 22]; MPI_Bcast(b, sizeof b, MPI_CHAR, 0, MPI_COMM_WORLD)'
	run ! job -N3 'OMPI_MCA_btl_tcp_if_exclude=lo srun ./app'
	says 'mpiguard: error: n[1-3]: docker0' '[address-duplicate]'
	run job -N2 'FI_TCP_IFACE=eth0 with-mpi intel srun hello-intel'
	one_job 2
}

# bats test_tags=long
@test "a full /dev/shm is named under srun and mpirun, where the MPI cannot do without" {
	need intel
	damage n2 'mount -t tmpfs -o size=4k tmpfs /dev/shm; head -c 4096 /dev/zero >/dev/shm/f'
	for launch in 'srun hello-mpich' 'mpiexec.hydra hello-mpich'; do
		run job -N2 -n4 "$launch || exit 1"
		failed
		says 'mpiguard: error: n2: no free space in /dev/shm'
	done
	run job -N2 -n4 'with-mpi intel mpirun hello-intel'
	warned no-space
	run job -N2 -n4 'srun hello-debian'
	one_job 4 2
}

@test "identical one-rank copies of a program that opens MPI itself get one warning, with the type" {
	opener
	defaults
	run -0 job -N2 'srun ./opener libmpi.so.40 2>log & until grep -qs fix: log; do sleep 0.05; done; touch go; wait
		cat log; until squeue -h -o %k | grep mismatch; do sleep 0.05; done'
	warned pmi-mismatch
	says 'n[1-2]: ' 'use --mpi=pmix' '2 separate one-rank jobs' 'pmi-mismatch on n[1-2]; only a warning'
	logged n1 'action=warned'
}

# bats test_tags=long
@test "a farm of such programs gets none, nor does --mpi=none, and check=strict ends a split" {
	opener
	printf '%s\n' 'exec "./opener", "libmpich.so.12", "input.$ENV{SLURM_PROCID}"' >"$here/by-argument.pl"
	printf '%s\n' '$ENV{REPLICA} = $ENV{SLURM_PROCID}; exec "./opener", "libmpich.so.12"' >"$here/by-variable.pl"
	run -0 job -N2 'export SLURM_OVERLAP=1; srun perl by-argument.pl & srun perl by-variable.pl &
		srun --mpi=none ./opener libmpich.so.12 & srun --mpi=pmi2 ./opener libmpich.so.12; wait'
	silent
	run ! job -N1 -n2 'srun --mpi-check=strict ./opener libmpich.so.12'
	says 'mpiguard: error: n1: ' 'use --mpi=pmi2' 'ending the step'
}

@test "under intercept=mpirun, another MPI's mpirun in an sh script is seen on one node" {
	plugin intercept=mpirun
	run -0 login 'sbatch -Q -n2 -N1 -o log --wrap "with-mpi mpich mpirun hello-debian; echo done"
		until grep -qs done log; do sleep 0.05; done; cat log; rm log'
	says 'error: n1: ' '[launcher-mismatch]' 'no rank was started'
	mpi_program app mpicc.mpich 'int usleep(unsigned), access(const char *, int); while (access("go", 0)) usleep(20000)'
	run -0 login 'sbatch -Q -n2 -N1 -o log --wrap "with-mpi debian mpirun ./app"
		until grep -qs fix: log; do sleep 0.05; done; touch go; cat log; rm log'
	warned launcher-mismatch
	cluster_is_healthy
	run -0 login 'sbatch -Q -n2 -N1 -o log --wrap "with-mpi debian mpirun hello-debian; echo done"
		until grep -qs done log; do sleep 0.05; done; cat log'
	one_job 2 1
}

# bats test_tags=long
@test "ranks that compute at first, and only then wait for the one that has gone, are ended too" {
	printf '%s\n' '#include <mpi.h>' '#include <stdlib.h>' '#include <time.h>' '#include <sys/socket.h>' \
		'int main(void) { time_t end = time(0) + 5; if (atoi(getenv("SLURM_PROCID"))) return 1;' \
		'listen(socket(AF_INET, SOCK_STREAM, 0), 1); while (time(0) < end); return MPI_Init(0, 0); }' >"$here/late.c"
	login 'mpicc.mpich -o late late.c'
	run job -N2 'srun --mpi=pmi2 ./late'
	failed
	says 'warning: n2: rank 1 exited with 1' 'error: n2: rank 1 exited with 1' 'ending the step'
}
