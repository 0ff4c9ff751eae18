#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# mpiguard why, as the job's owner on the login node.
# bats file_tags=main

load helpers
load differential
load programs

# waiter COMPILER: its ranks mark themselves, and wait for the file "go". A line is one write,
# since Hydra passes on each as it comes.
waiter() {
	mpi_program "${2:-app}" "$1" 'char name[] = "up.XXXXXX"; int usleep(unsigned), access(const char *, int);
		mkstemp(name); while (access("go", 0)) usleep(20000); fputs("ran\n", stdout)'
}

# started COUNT SBATCH-OPTION... SCRIPT: sets $id once so many ranks are up.
started() {
	login 'rm -f go up.*'
	id=$(login "sbatch --parsable -o out ${*:2:$#-2} --wrap $(printf %q "${!#}")")
	login "until ((\$(compgen -G 'up.*' | wc -l) >= $1)); do sleep 0.05; done"
}

# until_why TEXT: for a fault that takes a moment to show.
until_why() {
	LIMIT=30 run login "until mpiguard why $id 2>&1 | grep -qF '$1'; do sleep 0.2; done; mpiguard why $id"
}

ended() {
	login "touch go; ${1:-}"
	cluster_is_healthy
}

@test "a healthy job gets a summary and is not disturbed, under srun and each mpirun" {
	waiter mpicc.openmpi
	waiter mpicc.mpich mpich
	for launch in 'srun ./app' 'mpirun.openmpi ./app' 'mpiexec.hydra ./mpich'; do
		started 2 -N2 "$launch"
		run -0 login "mpiguard why $id"
		says '2 of 2 ranks' '  ranks 0-1 on n[1-2]: asleep' 'looked on n[1-2] at' "mpiguard check --deep $HERE/"
		run -0 login "mpiguard why --json $id.0 | jq -r '[.ok, .launches[0].ranks, .launches[0].nodes] | @tsv'"
		has_line $'true\t2\tn[1-2]'
		ended
		run cat "$here/out"
		count 2 ran
	done
}

@test "a rank that wakes for a moment now and then is asleep" {
	mpi_program app mpicc.mpich 'char name[] = "up.XXXXXX"; int usleep(unsigned), access(const char *, int);
		mkstemp(name); while (access("go", 0)) { for (double t = MPI_Wtime(); MPI_Wtime() < t + 0.012;); usleep(95000); }'
	started 2 -N2 'srun ./app'
	run -0 login "mpiguard why $id"
	says '  ranks 0-1 on n[1-2]: asleep'
	ended
}

@test "separate one-rank jobs, and mixed MPIs" {
	waiter mpicc.openmpi
	waiter mpicc.mpich mpich
	if comparing; then stock; else plugin pmi=off check=off; fi
	for case in 'pmi-mismatch|srun ./app' 'launcher-mismatch|mpiexec.hydra ./app' \
		'mpi-mixed|srun sh -c "if [ \$SLURM_PROCID = 0 ]; then ./app; else ./mpich; fi"'; do
		started 2 -N2 "${case#*|}"
		run -1 login "mpiguard why $id"
		says "[${case%%|*}]" '2 separate one-rank jobs'
		ended
	done
}

@test "a rank that is missing, and ranks on one core" {
	waiter mpicc.mpich
	started 0 -N2 -n4 'srun --mpi=pmi2 sh -c "[ \$SLURM_PROCID = 3 ] || exec taskset -c 0 ./app"'
	until_why 'rank 3 of 4'
	failed
	says 'n2: rank 3 of 4' '[ranks-missing]' 'n1: all ranks there are bound to one core'
	ended "scancel $id"
}

@test "launches that share a CPU, a node without a rank, and a program without a launcher" {
	waiter mpicc.openmpi
	started 2 -N1 -n2 'mpirun.openmpi -n 1 --bind-to core ./app & mpirun.openmpi -n 1 --bind-to core ./app; wait'
	run -1 login "mpiguard why $id"
	says 'n1: ranks of different launches are bound to CPU 0'
	ended
	started 2 -N1 -n2 'mpirun.openmpi -n 1 --bind-to none ./app & mpirun.openmpi -n 1 --bind-to none ./app; wait'
	run -0 login "mpiguard why $id"
	silent
	ended
	started 2 -N2 -n4 'mpirun.openmpi -n 2 ./app'
	run -0 login "mpiguard why $id"
	warned nodes-idle
	says 'warning: n2: '
	ended
	started 1 -N2 -n4 ./app
	run -0 login "mpiguard why $id"
	warned launcher-missing
	says 'one rank in a job of 4 tasks'
	ended
}

# bats test_tags=long
@test "an address that all nodes have, under Intel MPI and under Open MPI over ssh" {
	need intel
	add_bridges n1 n2
	started 0 -N2 'with-mpi intel srun --mpi-check=off hello-intel'
	until_why 'reach their own node'
	says 'error: n[1-2]: each has the address 172.17.0.1' '[address-duplicate]'
	ended "scancel $id"
	waiter mpicc.openmpi
	started 2 -N2 'PRTE_MCA_plm=ssh mpirun.openmpi ./app'
	run -0 login "mpiguard why $id"
	warned address-duplicate
	says '2 of 2 ranks'
	ended
}

@test "any component of a heterogeneous job stands for all" {
	waiter mpicc.openmpi
	started 2 -w n1 : -w n2 'srun ./app : ./app'
	run -0 login "mpiguard why $id+1"
	says '2 of 2 ranks' 'on n[1-2]' 'no fault was found'
	ended
	started 0 -w n2 -n2 : -w n1 -n1 'srun --mpi=pmix sleep 60 : ./app'
	until_why 'ranks 0-1 of 3'
	failed
	says 'error: n2: ranks 0-1 of 3' '[ranks-missing]'
	ended "scancel $id"
}

@test "a connection that is never answered" {
	reconfigure SrunPortRange=61001-63000
	firewall n2 drop
	started 0 -N3 'srun --mpi-check=off hello-debian'
	until_why port-blocked
	failed
	says 'n2: does not answer connections from n'
	login "scancel $id"
}

@test "a step that waits for another's CPUs" {
	started 0 -N1 -n2 'srun -J holder sh -c "touch busy; sleep 60" & until [ -e busy ]; do sleep 0.05; done; srun -n1 true'
	until_why step-blocked
	failed
	says '(holder) holds 2 CPUs on n1'
	ended "scancel $id"
}

@test "a job that is not running, not there or not named" {
	id=$(login 'sbatch --parsable --hold --wrap true')
	run -0 login "mpiguard why $id; scancel $id"
	says PENDING JobHeldUser
	run -1 login 'mpiguard why 999999'
	says 'no job 999999'
	run -2 login 'mpiguard why "1; true"'
}
