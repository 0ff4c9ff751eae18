#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The process beside srun may be missing, stuck, stopped or killed, and the launch still runs.
# bats file_tags=main

load helpers
load programs

# Shell text for a job: the supervisor of the srun whose process id is in $srun.
SUPERVISOR='$(pgrep -P "$srun" -x mpiguard)'

# /mnt/slow/libmpich-app is an MPI program on the compute nodes, and hangs for ever on the head.
with_hung_file_system() {
	damage head 'gcc -o fs /src/tests/cluster/blocking_fs.c -lfuse3
		mkdir /mnt/slow; ./fs -o allow_other /mnt/slow; touch /tmp/block'
	for node in n1 n2; do
		root "$node" 'install -D /usr/local/bin/hello-mpich /mnt/slow/libmpich-app'
	done
}

@test "a file system that hangs on srun's host holds up no launch, and Ctrl-C ends the wait" {
	with_hung_file_system
	local launch='output=$(MPIGUARD_TIMEOUT=0.5 srun -N2 --mpi=pmi2 /mnt/slow/libmpich-app 2>&1); echo "$output"'
	run login "$launch"
	ranks 2 2
	warned check-incomplete
	says 'head: not checked: no answer in time'
	run login "MPIGUARD_MODE=observe; export MPIGUARD_MODE; $launch"
	one_job 2
	run login 'srun -n1 /mnt/slow/libmpich-app'
	one_job 1
	unmark
	script job "set -m; MPIGUARD_TIMEOUT=600 srun /mnt/slow/libmpich-app & srun=\$!; set +m
		until grep -Eqs 'request_wait|d_alloc' /proc/$SUPERVISOR/wchan; do sleep 0.05; done
		kill -INT -- -\$srun; wait \$srun || echo failed; srun -I20 hostname"
	run login 'salloc -Q -N2 ./job'
	says 'mpiguard: interrupted'
	has_line failed
	has_line n2
	[[ ! -e $here/started ]] || fail 'a rank was started'
	root head 'rm /tmp/block'
}

# during_gate SIGNAL: the supervisor gets it while n2 keeps the gate waiting.
during_gate() {
	script job "rm -f gating sent; MPIGUARD_TIMEOUT=${2:-600} srun --mpi=pmi2 hello-mpich & srun=\$!
		until [[ -e gating ]]; do sleep 0.05; done
		kill -$1 $SUPERVISOR; touch sent; wait \$srun"
	run login 'salloc -Q -N2 ./job'
}

@test "a supervisor that is killed or stopped during the gate leaves one warning" {
	helper_is n2 "touch $HERE/gating; until [ -e $HERE/sent ]; do sleep 0.05; done; exec \$real \"\$@\""
	during_gate KILL
	ranks 2 2
	warned check-incomplete
	says 'died: Killed'
	during_gate STOP 1
	ranks 2 2
	warned check-incomplete
	says 'no answer in time'
	during_gate USR1
	one_job 2
	cluster_is_healthy
}

@test "a running step outlives its supervisor, and leaves no process behind" {
	script app 'touch running; until [[ -e sent ]]; do sleep 0.05; done; exec hello-mpich'
	for signal in KILL STOP; do
		script job "rm -f running sent; srun --mpi=pmi2 ./app & srun=\$!
			until [[ -e running ]]; do sleep 0.05; done
			supervisor=$SUPERVISOR
			while ps -o stat= --ppid \$supervisor | grep -q .; do sleep 0.05; done
			kill -$signal \$supervisor; touch sent; wait \$srun
			while [[ -e /proc/\$supervisor/fd/0 ]]; do sleep 0.05; done"
		run login 'salloc -Q -N2 ./job'
		one_job 2
	done
}

@test "a step without MPI keeps no supervisor, and no child that has ended" {
	script job 'srun sh -c "touch running; until [ -e looked ]; do sleep 0.05; done" & srun=$!
		until [[ -e running ]] && ! pgrep -P $srun -x mpiguard; do sleep 0.05; done >/dev/null
		touch looked; wait $srun && echo finished'
	run -0 login 'salloc -Q -N2 ./job'
	prints finished
}

@test "the bootstrap repair needs no helper" {
	for node in head n1 n2; do damage "$node" 'mount --bind /dev/null /usr/local/bin/mpiguard'; done
	run job -N2 'mpiexec.hydra -launcher ssh hello-mpich'
	one_job 2
	used_ssh
	run job -N2 -n4 "$BUSY; mpiexec.hydra -n 2 -ppn 1 hello-mpich"
	ranks 2 2
	says 'n1: not checked: cannot run /usr/local/bin/mpiguard'
}

@test "a helper of another release than the plugin is named" {
	helper_is head 'printf "release=9.9\0done=\0"; exec sleep 600'
	run login 'srun -N2 hello-debian'
	separate_runs 2
	warned check-incomplete
	says 'is of release 9.9, and the plugin of release' 'the tasks will run separately'
}

@test "steps that start together share one gate" {
	run job -N2 'for i in {1..8}; do srun --overlap --mpi-explain hello-mpich & done; wait
		srun -N1 -n1 printenv SLURM_STEP_ID'
	count 8 'rank 1 of 2'
	count 1 'mpiguard: checked n[1-2]'
	has_line 9
}

@test "a stuck step is ended before notify= runs, and its job gets the comment" {
	script app 'echo $SLURM_JOB_ID >id; [[ $SLURM_PROCID != 1 ]] || kill -SEGV $$; exec hello-mpich'
	script notify "while squeue -hs | grep -q app; do sleep 0.05; done; cat >$HERE/notified"
	plugin "notify=$HERE/notify"
	run ! login 'srun -N2 --mpi=pmi2 ./app'
	says '[rank-died]'
	grep -q rank-died "$here/notified"
	run job -N2 'srun --mpi=pmi2 ./app; squeue -ho %k -j $SLURM_JOB_ID'
	has_line 'mpiguard: rank-died on n2'
}
