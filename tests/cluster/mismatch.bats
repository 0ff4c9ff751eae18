#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Every mismatch between a program, its library, its launcher and its nodes is named.
# bats file_tags=portable

load helpers
load programs

# bats test_tags=pmix
@test "an explicit type that the library cannot speak is refused, with the one that works" {
	need ompi4 mpich5
	for case in debian:pmi2:pmix ompi4:pmi2:pmix mpich5:pmix:pmi2; do
		IFS=: read -r mpi wrong right <<<"$case"
		run login "srun -N2 --mpi=$wrong hello-$mpi"
		refused pmi-mismatch 'n[1-2]'
		says "use --mpi=$right"
		run login "with-mpi $mpi srun -N2 --mpi=$right hello-$mpi"
		one_job 2
		unmark
	done
	if comparing; then
		stock
		run login 'srun -N2 --mpi=pmix hello-mpich'
		separate_runs 2
	fi
}

# bats test_tags=pmix
@test "Intel MPI speaks both types" {
	need intel
	for type in pmi2 pmix; do
		run login "with-mpi intel srun -N2 --mpi=$type hello-intel"
		one_job 2
	done
}

# wrong_launcher LAUNCHER PROGRAM TEXT...
wrong_launcher() {
	need "$1" "$2"
	run job -N2 "with-mpi $1 mpirun -n 2 hello-$2"
	refused launcher-mismatch 'n[1-2]'
	says "${@:3}"
	cluster_is_healthy
	if comparing; then
		stock
		run job -N2 "with-mpi $1 mpirun -n 2 hello-$2"
		no_job
	fi
}

@test "an Open MPI program under Intel's mpirun is refused" {
	wrong_launcher intel debian 'hello-debian uses Open MPI ' 'mpirun of Intel MPI 2021.17'
}

@test "an Open MPI program under MPICH 5's mpiexec is refused, and mpiexec ends" {
	wrong_launcher mpich5 ompi4 'uses Open MPI 4.1.6' 'mpirun of MPICH 5.0'
}

# bats test_tags=main
@test "an MPICH program under Open MPI 5's mpirun is refused" {
	wrong_launcher debian mpich 'uses MPICH 4.2' 'mpirun of Open MPI 5.0'
}

# bats test_tags=long
@test "an MPICH program under Open MPI 4's mpirun is refused" {
	wrong_launcher ompi4 mpich5 'uses MPICH 5.0' 'mpirun of Open MPI 4.1.6'
}

# bats test_tags=main
@test "Open MPI 4.1's libraries under 5.0's mpirun are refused" {
	wrong_launcher debian ompi4 'uses Open MPI 4.1.6' 'mpirun of Open MPI 5.0'
	if comparing; then
		says orte_init
	fi
}

# bats test_tags=main
@test "pairings that work are not refused" {
	need intel ompi4 mpich5
	login 'gcc -I/opt/mpi/ompi4/include -o built-with-4 /src/contrib/lab/hello.c \
		/opt/mpi/ompi4/lib/libmpi.so -Wl,--allow-shlib-undefined'
	run job -N2 'with-mpi ompi4 mpirun -n 2 hello-debian
		with-mpi intel mpiexec.hydra -n 2 hello-mpich5
		with-mpi intel /opt/mpi/mpich5/bin/mpiexec -n 2 hello-intel
		srun ./built-with-4
		mpirun.openmpi -n 2 ./built-with-4
		with-mpi intel mpirun -n 1 hello-debian 2>/dev/null'
	count 10 ' of 2 on '
	count 1 'rank 0 of 1'
	silent
}

# bats test_tags=main
@test "a library path given to mpirun counts" {
	need ompi4
	login 'gcc -I/opt/mpi/ompi4/include -o app /src/contrib/lab/hello.c /opt/mpi/ompi4/lib/libmpi.so \
		-Wl,--allow-shlib-undefined'
	run job -N2 'mpirun.openmpi -x LD_LIBRARY_PATH=/opt/mpi/ompi4/lib ./app'
	refused launcher-mismatch 'n[1-2]'
}

# incomplete MPI FINDING FILES: under that MPI's mpirun, with the files gone from n2.
incomplete() {
	need "$1"
	damage n2 "rm -f $3"
	run job -N3 "with-mpi $1 mpirun -n 3 hello-$1"
	refused "$2" n2
	cluster_is_healthy
}

@test "a node without Open MPI 4's daemon is named, where mpirun blames the network" {
	incomplete ompi4 daemon-missing '/opt/mpi/ompi4/bin/orted /usr/bin/orted'
	says 'its daemon orted is missing'
	if comparing; then
		stock
		run job -N3 'with-mpi ompi4 mpirun -n 3 hello-ompi4'
		says network
	fi
}

# bats test_tags=main
@test "a node without a library of Open MPI 5's daemon is named" {
	incomplete debian daemon-missing '/usr/lib/*/libprrte.so*'
	says 'cannot load libprrte.so'
}

@test "a node without Intel's proxy is named" {
	incomplete intel daemon-missing /opt/mpi/intel/bin/hydra_pmi_proxy
}

@test "a node without MPICH 5's proxy is named, where mpiexec waits for ever" {
	incomplete mpich5 daemon-missing /opt/mpi/mpich5/bin/hydra_pmi_proxy
	if comparing; then
		stock
		hangs job -N3 'with-mpi mpich5 mpirun -n 3 hello-mpich5'
	fi
}

@test "a refusal is shown even if MPICH's mpiexec is kept busy by a full output pipe" {
	script srun-and-echo 'echo starting; exec srun "$@"'
	run job -N2 'set -o pipefail
		{ head -c 64K /dev/zero; mpiexec.hydra -launcher slurm -launcher-exec $PWD/srun-and-echo hello-debian; } |
			{ sleep 1; cat >/dev/null; }'
	refused launcher-mismatch 'n[1-2]'
}

# bats test_tags=main
@test "a refusal is shown even if Open MPI's mpirun writes to a full pipe" {
	run job -N2 'set -o pipefail
		{ head -c 64K /dev/zero; mpirun.openmpi hello-mpich; } 2>&1 | { sleep 1; tr -d "\0"; }'
	refused launcher-mismatch 'n[1-2]'
}

@test "a node without the program's library is named under mpirun" {
	incomplete mpich library-missing '/usr/lib/*/libmpich.so*'
}

# bats test_tags=long
@test "a host list on Hydra's command line is not taken for the program" {
	need intel
	for mpi in mpich intel; do
		for hosts in n1,n2 n1:1,n2:1 n1,n2,10.77.0.3; do
			run job -N3 "with-mpi $mpi mpiexec -n 2 -ppn 1 -hosts $hosts hello-$mpi"
			one_job 2
		done
	done
	unmark
	damage n2 'rm /usr/lib/*/libmpich.so*'
	run job -N2 'mpiexec.hydra -hosts n1:1,n2:1 hello-mpich'
	refused library-missing n2
}

# bats test_tags=pmix
@test "Open MPI 4 without its PMIx component is named under mpirun and srun" {
	incomplete ompi4 component-missing /opt/mpi/ompi4/lib/openmpi/mca_pmix_pmix3x.so
	run login 'srun -N3 hello-ompi4'
	refused component-missing n2
	run login 'srun -N2 -w n1,n3 hello-ompi4'
	one_job 2
}

@test "under Open MPI's mpirun, a node that gets no rank need not have the program" {
	need ompi4
	for node in n1 n2; do damage "$node" 'cp /usr/local/bin/hello-ompi4 /tmp/app'; done
	run job -N3 'with-mpi ompi4 mpirun -n 2 /tmp/app'
	one_job 2
	unmark
	run job -N3 'with-mpi ompi4 mpirun -n 3 /tmp/app'
	refused program-missing n3
}

@test "the message reaches the user wherever Open MPI's stderr goes" {
	need ompi4
	damage n2 'rm -f /opt/mpi/ompi4/bin/orted /usr/bin/orted'
	local mpirun='with-mpi ompi4 mpirun hello-ompi4'
	for script in "$mpirun" "$mpirun 2>&1 | cat" "$mpirun 2>>log; cat log" "$mpirun 2>log
		until grep -q daemon-missing \$(scontrol show job \$SLURM_JOB_ID | sed -n s/.*StdOut=//p); do sleep 0.1; done"; do
		run job -N2 "$script"
		count 1 '[daemon-missing]'
	done
	run terminal "salloc -N2 $mpirun"
	count 1 '[daemon-missing]'
}

# Links ./app against whatever /opt/site points at on each node.
site_mpi() {
	local node target
	for node in head n1 n2 n3; do
		target=$1
		[[ $node == n2 ]] && target=$2
		damage "$node" "ln -s $target /opt/site"
	done
	login "gcc -I/opt/mpi/mpich5/include -o app /src/contrib/lab/hello.c /opt/site/libmpi.so.12 \
		-Wl,-rpath,/opt/site,--allow-shlib-undefined"
}

# bats test_tags=long
@test "nodes that would load different families are listed" {
	need intel mpich5
	site_mpi /opt/mpi/mpich5/lib /opt/mpi/intel/lib
	run login 'with-mpi intel srun -N3 ./app'
	refused mpi-mixed 'n[1-3]'
	says 'n[1,3]: MPICH 5.0' 'n2: Intel MPI 2021.17'
	run login "$NO_UCX srun -N2 -w n1,n3 ./app"
	one_job 2
	stock
	dirty
	LIMIT=3 run login 'with-mpi intel srun -N3 --mpi=pmi2 ./app'
	no_job
}

# bats test_tags=main
@test "nodes that would load different release series are listed, under mpirun too" {
	need ompi4
	damage n2 'ln -sf /opt/mpi/ompi4/lib/libmpi.so.40 /usr/lib/$(gcc -dumpmachine)/libmpi.so.40
		echo /opt/mpi/ompi4/lib >/etc/ld.so.conf.d/zz.conf; ldconfig -X'
	run login 'srun -N3 hello-debian'
	refused mpi-mixed 'n[1-3]'
	says 'n[1,3]: Open MPI 5.0' 'n2: Open MPI 4.1.6'
	run job -N2 'with-mpi ompi4 mpirun hello-debian'
	refused mpi-mixed 'n[1-2]'
}

# bats test_tags=pmix
@test "nodes that differ only in patch level are warned about" {
	need ompi4
	damage n2 'sed -i "s/\x004\.1\.6\x00/\x004.1.5\x00/g" "$(realpath /opt/mpi/ompi4/lib/libmpi.so.40)"'
	run login 'srun -N2 hello-ompi4'
	ranks 2 2
	warned mpi-patch-level
	says 'n1: Open MPI 4.1.6' 'n2: Open MPI 4.1.5'
}

# Hydra can die of SIGPIPE if a rank ends before its input has been passed on, so these read it.
@test "srun -n2 mpirun is warned about, unless it runs once or names its hosts" {
	run job -N2 'srun mpiexec.hydra -launcher fork -n 1 cat'
	succeeded
	warned nested-launcher
	run job -N2 'srun -N1 -n1 mpirun.openmpi -n 1 hello-debian &&
		srun mpiexec.hydra -launcher fork -hosts localhost -n 1 cat'
	succeeded
	silent
}
