#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# check --deep runs the program's own MPI, and tries cures.
# bats file_tags=main

load helpers
load programs

# cured FIX
cured() {
	((status == 1)) || fail "its status is not 1"
	says '[mpi-failed]' "fix: $1" '(tried, and the test then passed)'
	cluster_is_healthy
}

@test "it prints the MPI, the type and each link's bandwidth" {
	run -0 job -N3 'mpiguard check --deep hello-debian'
	says 'works with --mpi=pmix' '  n1 -> n2: ' '  n3 -> n1: '
	count 3 MB/s
	run -0 job -N1 'mpiguard check --deep --json hello-mpich |
		jq -r "[.ok, .deep.type, .deep.stage, .deep.links[1].to, .deep.links[1].megabytes_per_second > 0] | @tsv"'
	has_line $'true\tpmi2\tdone\tn1\ttrue'
	[[ ! -e $here/started ]]
}

# bats test_tags=long
@test "it works with every MPI, with Python, and without the plugin" {
	need intel ompi4 mpich5 mvapich
	for mpi in intel ompi4 mpich5 mvapich; do
		run -0 job -N2 "with-mpi $mpi mpiguard check --deep hello-$mpi"
		count 2 MB/s
	done
	echo 'from mpi4py import MPI' >"$here/h.py"
	not_enabled
	run -0 job -N2 'mpiguard check --deep python3 h.py'
	says 'Open MPI' MB/s
}

@test "a setting that names something absent is quoted and dropped, also if a wrapper sets it" {
	run job -N2 'OMPI_MCA_btl_tcp_if_include=eno1 mpiguard check --deep hello-debian'
	cured 'unset OMPI_MCA_btl_tcp_if_include'
	script wrap 'export UCX_NET_DEVICES=mlx5_0:1; exec "$@"'
	run job -N2 'mpiguard check --deep ./wrap hello-mpich'
	cured 'unset UCX_NET_DEVICES'
	says 'running ./wrap with a test program in place of hello-mpich' 'n[1-2]: MPI_Init failed' '| '
	run job -N2 'OMPI_MCA_pml=ucx mpiguard check --deep hello-debian'
	cured 'unset OMPI_MCA_pml'
}

@test "a script that names its own program is not run" {
	script own 'touch ran; exec hello-mpich'
	run -0 job -N2 'mpiguard check --deep ./own'
	says 'so it is not run' MB/s
	[[ ! -e $here/ran ]]
}

# bats test_tags=long
@test "a link that loses large packets is named, and leaving out a node is tried" {
	damage n2 'nft "add table inet lab; add chain inet lab input { type filter hook input priority 0; }
		add rule inet lab input ip saddr 10.77.0.1 tcp sport != 6817-6819 tcp dport != 6817-6819 meta length > 1400 drop"'
	run job -N3 'mpiguard check --deep hello-debian'
	cured 'submit with --exclude=n2'
	says 'a large message from n1 to n2 did not finish in time'
	run -1 job -N2 -w n1,n2 'mpiguard check --deep --timeout 4 hello-debian'
	says 'compare the MTU'
	never_says tried
}

# bats test_tags=long
@test "another interface cures Intel MPI on a bridge that all nodes have" {
	need intel
	add_bridges n1 n2
	run job -N2 'with-mpi intel mpiguard check --deep hello-intel'
	cured 'export FI_TCP_IFACE=eth0'
}

# bats test_tags=long
@test "a node that is far slower than the rest gets a warning" {
	for node in n1 n2; do damage "$node" 'tc qdisc add dev eth0 root tbf rate 40mbit burst 64kb latency 1s'; done
	run -0 job -N3 'mpiguard check --deep hello-mpich'
	warned node-slow
	says 'warning: n2: '
}

# bats test_tags=long
@test "a node whose PMIx cannot connect is named, although its files are all there" {
	need ompi4
	damage n2 ': >/opt/mpi/ompi4/lib/pmix/mca_psec_native.so'
	run -0 job -N3 'mpiguard check hello-ompi4'
	run job -N3 'mpiguard check --deep hello-ompi4'
	cured 'submit with --exclude=n2'
	says 'MPI_Init'
}

@test "an interrupt leaves no step and no process" {
	script hang 'touch "in.$SLURM_PROCID"; sleep 60; exec "$@"'
	run -0 job -N2 'mpiguard check --deep --timeout 60 ./hang hello-mpich &
		until [[ -e in.0 && -e in.1 ]]; do sleep 0.05; done; kill $!; wait $!; echo "status $?"
		until [[ -z $(squeue -hs -o %j | grep mpiguard) ]]; do sleep 0.05; done; srun sh -c "pgrep -xu alice sleep || echo none"'
	has_line 'status 143'
	count 2 none
}

@test "outside a job it starts one rank, and leaves an enclosing step's PMIx alone" {
	run login 'srun -N2 --mpi=pmix sh -c "mpiguard check --local --deep hello-debian && hello-debian"'
	one_job 2
	count 2 'loads and starts here'
	run -0 login 'mpiguard check --deep'
	says 'no MPI was run'
	run -1 job -N2 'mpiguard check --deep /bin/true'
	says 'no MPI library' '[check-incomplete]'
}
