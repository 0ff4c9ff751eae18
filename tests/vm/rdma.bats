#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# RDMA, over Soft-RoCE. Debian's MPICH uses it through UCX, and Intel MPI through PSM3.
# shellcheck disable=SC2016,SC2154 # The nodes expand their own lines, and the helpers set the variables.

load helpers

ADD_DEVICE='rdma link add rxe0 type rxe netdev eth1'

# until_warned OPTION...: ./app under srun, which is cancelled once mpiguard has warned.
until_warned() {
	lingering app mpicc.mpich
	job -N2 "srun $* ./app 60 2> >(grep --line-buffered mpiguard: >log) >/dev/null &
		until grep -qs fix: log; do sleep 0.2; done; cat log"
}

# node_is_told FINDING TEXT: by both of the commands that look at one node.
node_is_told() {
	for command in 'check --local' doctor; do
		run -1 root n2 "mpiguard $command"
		says "[$1]" "$2"
	done
}

# The job uses no RDMA by its settings, and runs for long enough to be looked at.
tcp_job_is_silent() {
	lingering app mpicc.mpich
	run job -N2 "$TCP_ONLY; srun ./app 8"
	one_job 2
}

@test "a healthy fabric is silent, also with a second port that is down on all nodes" {
	for node in n1 n2; do
		fault "$node" 'ip link add spare type dummy; ip address add 10.79.0.1/24 dev spare; rdma link add rxe1 type rxe netdev spare' \
			'rdma link delete rxe1; ip link delete spare'
	done
	lingering app mpicc.mpich
	run job -N2 'MPIGUARD_CHECK=strict srun ./app 8'
	one_job 2
	run -0 root head 'mpiguard doctor --timeout 60 n[1-2]'
	silent
	run -0 root n2 'mpiguard check --local && mpiguard doctor'
	says 'RDMA is up on rxe0:1'
}

@test "a cluster without RDMA is silent, and so is a port that was never given an address" {
	for node in n1 n2; do fault "$node" 'rdma link delete rxe0' "$ADD_DEVICE"; done
	fault n2 'ip link add spare type dummy; rdma link add rxe1 type rxe netdev spare' 'rdma link delete rxe1; ip link delete spare'
	run job -N2 'MPIGUARD_CHECK=strict srun hello-debian'
	one_job 2
	run -0 root n2 'mpiguard check --local && mpiguard doctor'
	silent
}

@test "check --deep passes over UCX, and over verbs by PSM3" {
	need intel
	run -0 job -N2 'UCX_TLS=rc_verbs,ud_verbs,self mpiguard check --deep --timeout 40 hello-mpich
		FI_PROVIDER=psm3 PSM3_HAL=verbs mpiguard check --deep --timeout 40 hello-intel'
count 2 'works with --mpi='
	count 2 'n1 -> n2: '
}

@test "a low LimitMEMLOCK in slurmd's unit is named, where the MPI aborts and where it hangs" {
	need intel
	local unit=/run/systemd/system/slurmd.service.d restart='systemctl daemon-reload; systemctl restart slurmd'
	fault n2 "mkdir $unit; printf '[Service]\nLimitMEMLOCK=64K\n' >$unit/low.conf; $restart" "rm -r $unit; $restart"
	run ! job -N2 'srun hello-intel'
	says 'error: n2: a task may lock only 64 kB' '[memlock-low]' LimitMEMLOCK=infinity
	run -0 until_warned
	warned memlock-low
	node_is_told memlock-low LimitMEMLOCK=infinity
	tcp_job_is_silent
}

@test "a low limit that srun propagates is told from slurmd's, and the fix works" {
	lingering app mpicc.mpich
	run job -N2 'ulimit -Sl 8192; MPIGUARD_CHECK=strict srun --propagate=MEMLOCK ./app 2'
	refused memlock-low 'n[1-2]'
	says '8192 kB' 'give srun --propagate=NONE'
	run job -N2 'ulimit -Sl 8192; MPIGUARD_CHECK=strict srun --propagate=NONE ./app 2'
	one_job 2
}

@test "a port that is down is named where the MPI aborts, and once where the job runs on" {
	need intel
	fault n2 'ip link set eth1 down' 'ip link set eth1 up'
	run ! job -N2 'srun hello-intel'
	says 'error: n2: RDMA port rxe0:1 is down [rdma-unusable]' --exclude=n2
	lingering app mpicc.mpich
	run job -N2 'srun ./app 20'
	ranks 2 2
	warned rdma-unusable
	node_is_told rdma-unusable 'rxe0:1 is down'
	tcp_job_is_silent
}

@test "a verbs provider that does not load is named, and the gate loads none that the user names" {
	hide n2 '/usr/lib/*/libibverbs/librxe-rdmav*.so'
	run -0 until_warned
	says 'warning: n2: libibverbs has no provider that loads for RDMA port rxe0:1'
	node_is_told rdma-unusable ibv_devinfo
	unmark
	login "echo '__attribute__((constructor)) void mark(void) { creat(\"$HERE/loaded\", 0644); }' |
		gcc -shared -fPIC -include fcntl.h -o driver-rdmav34.so -xc -"
	run job -N2 'RDMAV_DRIVERS=$PWD/driver IBV_DRIVERS=$PWD/driver MPIGUARD_CHECK=strict srun hello-mpich'
	refused rdma-unusable n2
	[[ ! -e $here/loaded ]]
	on n1 'RDMAV_DRIVERS=$PWD/driver ibv_devices'
	[[ -e $here/loaded ]]
}

@test "a node without the device that the other has is named, also by doctor" {
	fault n2 'rdma link delete rxe0' "$ADD_DEVICE"
	run -0 until_warned
	says 'warning: n2: it has no RDMA device in use'
	run -0 root head 'mpiguard doctor --timeout 60 n[1-2]'
	warned rdma-unusable
}
