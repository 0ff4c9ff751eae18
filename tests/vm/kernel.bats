#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What depends on a node's own kernel: cgroups, pam_slurm_adopt and NFS.
# shellcheck disable=SC2016,SC2154 # The nodes expand their own lines, and the helpers set the variables.

load helpers

@test "the guests limit memory, cores and devices, squash root, and admit no login without a job" {
	run -0 login 'srun -Q -N2 --mem=300M bash -c "nproc; cat /dev/gpu0
		cat /sys/fs/cgroup\$(cut -d: -f3 /proc/self/cgroup)/../memory.max"'
	count 2 $((300 << 20))
	count 2 'gpu0: Operation not permitted'
	has_line 1
	run ! root n1 'touch file'
	run ! login 'ssh -o LogLevel=INFO n1 true'
	says 'pam_slurm_adopt'
}

@test "each MPI starts by srun, and by its mpirun through Slurm" {
	need intel ompi4
	for mpi in debian ompi4 mpich intel; do
		LIMIT=80 run job -N2 "$TCP_ONLY; with-mpi $mpi srun hello-$mpi && with-mpi $mpi mpirun -n 2 hello-$mpi"
		one_job 2
		count 4 ' of 2 on '
	done
	used_no_ssh
}

@test "each MPI starts over ssh, where its ranks are adopted into the job" {
	need intel ompi4
	script where 'cat /proc/self/cgroup; exec "$@"'
	for launch in 'debian -x UCX_TLS --prtemca plm ssh' 'ompi4 --prefix /opt/mpi/ompi4 --mca plm rsh' 'mpich -launcher ssh' 'intel -launcher=ssh'; do
		mpi=${launch%% *}
		run job -N2 "$TCP_ONLY; with-mpi $mpi mpirun ${launch#* } -n 2 ./where hello-$mpi"
		one_job 2
		says /step_extern/
	done
}

@test "the gate names a node without libpmix, and starts beside a step that holds all that the job has" {
	run job -N2 --exclusive --mem=0 --gres=gpu:2 "$TCP_ONLY
		srun -n4 bash -c 'touch busy.\$SLURM_PROCID; sleep 60' &
		until [[ -e busy.0 && -e busy.3 ]]; do sleep 0.2; done
		srun --overlap --mpi-explain -n2 hello-mpich"
	ranks 2 2
	says 'checked n[1-2]'
	unmark
	hide n2 '/usr/lib/*/libpmix.so.2'
	run job -N2 'srun hello-debian'
	refused pmix-missing n2
}

@test "a rank that the kernel kills for memory before MPI_Init ends its step" {
	script app '[[ $SLURM_PROCID != 1 ]] || exec tail /dev/zero; exec "$@"'
	for launch in 'pmix ./app hello-debian' 'pmi2 ./app hello-mpich'; do
		run job -N2 --mem=250M "$TCP_ONLY; srun --mpi=$launch"
		ended n2 'died (Killed, perhaps for lack of memory)'
	done
}

# srun_with_nfs_down THEN: on n1, srun reads a program from the server that has stopped.
srun_with_nfs_down() {
	lingering app mpicc.mpich
	root n1 'rm -f /tmp/{go,log}'
	on n1 "cd /tmp; exec &>/tmp/outer; touch $HERE/ready; until [[ -e go ]]; do sleep 0.1; done
		$TCP_ONLY; set -m; srun -Q -N2 $HERE/app 1 &>log & $1; wait \$!; echo status \$? >>log" &
	poll 60 test -e "$here/ready"
	stop_nfs
	detached on_node root n1 touch /tmp/go
}

srun_says() {
	detached on_node root n1 grep -qs "$1" /tmp/log
}

@test "Ctrl-C ends an srun whose supervisor waits for NFS" {
	srun_with_nfs_down 'until pgrep -r D -f "mpiguard supervis[e]"; do sleep 0.2; done; kill -INT -- -$!'
	poll 60 srun_says ^status
	run detached on_node root n1 cat /tmp/log
	says 'interrupted; no rank was started' 'status 1'
}

@test "after NFS has stalled, srun says that the step has no type" {
	srun_with_nfs_down :
	poll 60 srun_says check-incomplete
	root head 'pkill -CONT ganesha.nfsd'
	poll 90 srun_says ^status
	run detached on_node root n1 cat /tmp/log
	says 'the step has no --mpi type' 'status 0'
	count 2 'rank 0 of 1'
}

@test "why sees the ranks in their cgroups, and a rank that never reaches MPI_Init" {
	script app '[[ $SLURM_PROCID != 1 ]] || exec sleep 60; exec hello-mpich'
	run login "$TCP_ONLY"'; salloc -Q -N2 bash -c "srun --mpi=pmi2 ./app &
		until mpiguard why \$SLURM_JOB_ID >why 2>&1; grep -q \"waiting for PMI\" why; do sleep 1; done; cat why"'
	says 'rank 0 on n1: waiting for PMI' 'n2: ' '[ranks-missing]'
}

is_excluded() {
	[[ $(root head "scontrol show job $1") == *JobState=PENDING*ExcNodeList=n2*'requeued without n2'* ]]
}

@test "a refused job is requeued without the broken node, although its cgroup is killed, 20 times" {
	local id
	hide n2 '/usr/lib/*/libmpich.so.12'
	for _ in {1..20}; do
		id=$(login 'sbatch --parsable -N2 --requeue --mpi-recover=requeue --wrap "srun hello-mpich"')
		poll 40 is_excluded "$id" || fail "$(root head "scontrol show job $id; cat slurm-$id.out")"
		root head "scancel $id"
	done
}
