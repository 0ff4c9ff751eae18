#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A node that cannot run the job is named before any rank starts.
# bats file_tags=portable

load helpers

remove_libmpi() {
	damage "$1" 'rm /usr/lib/*/libmpich.so*'
}

# bats test_tags=pmix
@test "a node without libpmix is named, with the library and a fix" {
	need ompi4
	remove_libpmix n2
	run login 'srun -N3 --mpi=pmix hello-ompi4'
	refused pmix-missing n2
	says 'pmix plugin cannot load ' 'libpmix.so' 'found on n[1,3]: /usr/lib/' '(PMIx ' '--exclude=n2'
	cluster_is_healthy
	if comparing; then
		stock
		LIMIT=3 run login 'srun -N3 --mpi=pmix hello-ompi4'
		no_job
		never_says libpmix.so
	fi
}

# bats test_tags=pmix
@test "a libpmix that the program and its daemon need too is named once" {
	remove_libpmix n2
	run login 'srun -N3 --mpi=pmix hello-debian'
	refused pmix-missing n2
	run job -N3 'mpirun.openmpi -n 3 hello-debian'
	failed
	count 1 'mpiguard: error:'
	says 'mpiguard: error: n2: ' 'cannot load libpmix.so'
}

# bats test_tags=pmix
@test "after a refusal the job's next srun starts, and no step is left" {
	need ompi4
	remove_libpmix n2
	run job -N3 'srun --mpi=pmix hello-ompi4 && exit
		srun -I20 hostname
		timeout 20 sh -c "while squeue -hs -o %i | grep -q \"\.[0-9]\"; do sleep 0.1; done"'
	succeeded
	says '[pmix-missing]'
	has_line n2
	cluster_is_healthy
}

# From 7 nodes on, each slurmstepd waits a minute for those below it in a tree.
# bats test_tags=pmix,long
@test "a refusal on eight nodes leaves none waiting for the one without libpmix" {
	local script='srun --mpi=pmix sh -c "touch started" && exit; srun -I$PATIENCE true'
	resize 8
	remove_libpmix n8
	run job -N8 "PATIENCE=10; $script"
	succeeded
	says 'n8: ' '[pmix-missing]'
	never_says 'Task launch'
	[[ ! -e $here/started ]]
	cluster_is_healthy
	stock
	run job -N8 "PATIENCE=3; $script"
	failed
	says 'Task launch' 'Unable to create step'
}

# bats test_tags=pmix
@test "a pmix step whose program is a script has Slurm's PMIx checked" {
	remove_libpmix n3
	run login 'srun -N3 --mpi=pmix sh -c "touch started"'
	refused pmix-missing n3
}

# bats test_tags=pmix
@test "a node without libpmix does not stop a pmi2 step, or a step on other nodes" {
	remove_libpmix n3
	run job -N3 'srun hello-mpich'
	one_job 3
	run job -N3 'srun -N2 -n2 -w n1,n2 hello-debian'
	one_job 2
}

# bats test_tags=pmix
@test "a libpmix that is there but cannot load is named too" {
	damage n2 'truncate -s 10 /usr/lib/*/pmix2/lib/libpmix.so.2'
	run login 'srun -N2 --mpi=pmix sh -c "touch started"'
	refused pmix-missing n2
	says 'file too short'
}

# bats test_tags=pmix
@test "srun's own host without libpmix is named" {
	need ompi4
	remove_libpmix head
	run login 'srun -N2 --mpi=pmix hello-ompi4'
	refused pmix-missing head
	run login 'srun -N2 hello-ompi4'
	refused pmix-missing head
	run login 'srun -N2 hello-mpich'
	one_job 2
}

@test "a node without libmpi is named, where stock Slurm hangs" {
	remove_libmpi n2
	run login 'srun -N3 --mpi=pmi2 hello-mpich'
	refused library-missing n2
	says 'cannot load libmpich.so.12' 'found on n[1,3]: /usr/lib/' 'no rank was started'
	cluster_is_healthy
	if comparing; then
		stock
		hangs login 'srun -N3 --mpi=pmi2 hello-mpich'
	fi
}

@test "a library missing on srun's own node is named too" {
	remove_libmpi n1
	run job -N2 'srun hello-mpich'
	failed
	says 'error: n1: /usr/local/bin/hello-mpich cannot load libmpich.so.12'
	[[ ! -e $here/started ]]
}

@test "libraries are looked up in the job's environment" {
	root n1 'mkdir lib; cp -L /usr/lib/*/libmpich.so.12 lib'
	remove_libmpi n2
	run login 'LD_LIBRARY_PATH=$PWD/lib srun -N2 hello-mpich'
	one_job 2
}

@test "a node without the program is named" {
	for node in head n1 n3; do damage "$node" 'cp /usr/local/bin/hello-mpich /tmp/app'; done
	run login 'srun -N3 /tmp/app'
	refused program-missing n2
	run login 'srun -N2 -w n1,n3 /tmp/app'
	one_job 2
}

@test "the gate runs as the user" {
	damage n2 'chmod 600 /usr/lib/*/libmpich.so.12'
	run login 'srun -N2 hello-mpich'
	refused library-missing n2
}

@test "refusal is the same under required" {
	PLUGIN_NEED=required plugin
	remove_libmpi n2
	run job -N2 'srun hello-mpich'
	refused library-missing n2
	cluster_is_healthy
}

@test "--mpi-check=warn reports and launches" {
	remove_libmpi n2
	run login 'srun -N2 --mpi-check=warn --wait=1 hello-mpich'
	warned library-missing
	says 'error while loading shared libraries'
}

@test "the gate takes one step number, and none with check=off or for a plain program" {
	local script='srun hello-mpich >/dev/null; srun hostname >/dev/null; srun -N1 -n1 printenv SLURM_STEP_ID'
	run job -N2 "$script"
	has_line 3
	run job -N2 --mpi-check=off "$script"
	has_line 2
	plugin check=off
	run job -N2 "$script"
	has_line 2
}

@test "a pass is remembered for the same launch only" {
	run job -N3 --mpi-explain 'srun hello-mpich; srun hello-mpich; srun -N2 -n2 hello-mpich
		LD_LIBRARY_PATH=/usr/lib srun hello-mpich'
	count 1 'passed this check a moment ago'
	count 3 'mpiguard: checked n'
}

@test "a refusal is not remembered" {
	remove_libmpi n2
	run ! job -N2 'srun hello-mpich; srun hello-mpich'
	count 2 '[library-missing]'
}

@test "the gate runs no srun prolog or epilog" {
	printf '#!/bin/sh\necho hook >>%s/log\n' "$HERE" >"$here/hook"
	chmod +x "$here/hook"
	reconfigure "SrunProlog=$HERE/hook" "SrunEpilog=$HERE/hook"
	run login 'srun -N2 --mpi-explain hello-mpich; cat log'
	says 'checked n[1-2]'
	count 2 hook
}

@test "a finding reaches syslog once, with its job and nodes" {
	remove_libmpi n2
	run login 'srun -N3 hello-mpich'
	poll 10 logged head library-missing
	run syslog head
	count 1 library-missing
	[[ $output =~ action=refused\ job=[0-9]+\ step=0\ user=alice\ .*\ broken=n2 ]]
}

@test "beside another plugin, a missing library is held and not refused" {
	second_plugin
	remove_libmpi n2
	for launch in 'srun -N2 --other-image=x' 'salloc -Q -N2 --other-image x srun' 'srun -N2'; do
		run ! login "$launch hello-mpich"
		says 'error while loading shared libraries' '[library-missing]' '[rank-died]'
		never_says 'no rank was started'
	done
}

# bats test_tags=pmix
@test "the gate runs none of the program's code" {
	cat >"$here/trap.c" <<-'END'
		#include <stdlib.h>
		__attribute__((constructor)) static void trap(void) { system("touch started"); }
	END
	login 'gcc -shared -fPIC -o libtrap.so trap.c
		mpicc.mpich -o app /src/contrib/lab/hello.c -Wl,--no-as-needed $PWD/libtrap.so'
	run login 'srun -N2 --mpi=pmix ./app'
	refused pmi-mismatch 'n[1-2]'
}
