#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The gate at a site with hooks, limits and other plugins.
# bats file_tags=portable

load helpers
load differential
load programs

with_hooks() {
	script prolog "echo prolog >>$HERE/hooks"
	script epilog "echo epilog >>$HERE/hooks; rm -f /tmp/scratch.\$SLURM_JOB_ID"
	reconfigure "TaskProlog=$HERE/prolog" "TaskEpilog=$HERE/epilog"
}

@test "the gate runs no TaskProlog or TaskEpilog, so staged input survives it" {
	with_hooks
	login 'sed "s/MPI_Init(/system(\"cat \/tmp\/scratch.*\"); &/" /src/contrib/lab/hello.c | mpicc.mpich -o app -xc -'
	run login 'salloc -Q -N2 bash -c "ssh n2 \"echo staged >/tmp/scratch.\$SLURM_JOB_ID\"
		srun --mpi-explain ./app"; cat hooks'
	says 'checked n[1-2]'
	has_line staged
	count 2 prolog
	count 2 epilog
}

@test "marking a step as a gate by hand runs nothing of the user's outside the site's hooks" {
	local mark=SLURM_MPIGUARD_STEP_ROLE=gate
	with_hooks
	script mine "echo mine >>$HERE/hooks"
	login 'echo "#include <fcntl.h>
		#include <stdlib.h>
		__attribute__((constructor)) static void f(void) { if (getenv(\"SLURM_PROCID\")) creat(\"started\", 0644); }" |
		gcc -shared -fPIC -o trap.so -xc -'
	run login "export $mark; srun touch started; srun --task-prolog=./mine true
		LD_PRELOAD=\$PWD/trap.so srun mpiguard canary type=pmix words=./mine words=hello-debian"
	says ' complete true'
	never_says ' stage '
	[[ ! -e $here/started && ! -e $here/hooks ]]
	run login "$mark srun --task-epilog=\$PWD/mine true; srun --export=ALL,$mark --task-epilog=\$PWD/mine true
		MPIGUARD_DISABLE=1 srun --export=$mark --task-epilog=\$PWD/mine /bin/true; cat hooks"
	count 3 mine
	count 3 prolog
	count 3 epilog
}

@test "a library that another plugin or Intel's own configuration supplies is not missed" {
	need intel
	with_own_library
	echo "-genv LD_LIBRARY_PATH $HERE/lib" >"$here/.mpiexec.conf"
	same 'HOME=$PWD salloc -Q -N2 with-mpi intel mpirun ./app' 'rank 1 of 2'
	damage n1 'cp lib/libextra.so /usr/lib'
	ALSO=second_plugin same "salloc -Q -N2 --other-image=\$PWD/lib $SRUN ./app" 'rank 1 of 2'
}

@test "a library that the TaskProlog supplies to tasks with a GPU is not missed" {
	with_own_library
	script prolog "[[ -z \$CUDA_VISIBLE_DEVICES ]] || echo export LD_LIBRARY_PATH=$HERE/lib"
	reconfigure "TaskProlog=$HERE/prolog"
	same "CUDA_VISIBLE_DEVICES=0 $SRUN -N2 ./app" 'rank 1 of 2'
}

@test "a daemon that only the TaskProlog could supply is held, and mpiexec still ends" {
	need mpich5
	script prolog true
	reconfigure "TaskProlog=$HERE/prolog"
	for node in n1 n2; do root "$node" 'rm /opt/mpi/mpich5/bin/hydra_pmi_proxy'; done
	run login 'salloc -Q -N2 with-mpi mpich5 mpirun hello-mpich5'
	failed
	says 'failed at start-up' '[daemon-missing]'
}

# bats test_tags=main
@test "a batch job cannot make slurmstepd connect to an address of its choice" {
	damage n1 'strace -f -e trace=connect -o trace -p "$(cat /run/slurmd.pid)" 2>attached &' >/dev/null
	poll 10 grep -qs attached "$here/attached"
	login 'sbatch -Q -w n1 --export=ALL,SLURM_MPIGUARD_STEP_WATCH=4321:ab,SLURM_LAUNCH_NODE_IPADDR=127.0.0.1 --wrap "exit 1"'
	poll 20 no_jobs
	run grep -o 'htons([0-9]*)' "$here/trace"
	says 'htons(6817)'
	never_says 4321
}

@test "a step with another plugin's option gets its type" {
	second_plugin
	for launch in 'srun -N2 --other-image /lib' 'srun --other-image=/lib -N2' 'salloc -Q -N2 --other-image /lib srun'; do
		run login "$launch hello-mpich"
		one_job 2
	done
}

@test "a helper that cannot run leaves the job's DerivedExitCode alone" {
	damage n2 'mount --bind /dev/null /usr/local/bin/mpiguard'
	run login 'salloc -Q -N2 bash -c "srun hello-mpich; srun -N2 true; scontrol -d show job \$SLURM_JOB_ID"'
	says 'n2: not checked: cannot run' DerivedExitCode=0:0
}

@test "few ports, few steps or no room for files do not stop a launch" {
	same "ulimit -f 0; $SRUN -N2 --propagate=NONE hello-mpich | cat" 'rank 1 of 2'
	reconfigure SrunPortRange=60001-60005
	two_ranks '-N2 hello-mpich'
	reconfigure MaxStepCount=10
	run job -N2 'for i in {1..8}; do mkdir $i; env -C $i srun --mpi-explain hello-mpich; done'
	count 8 'rank 1 of 2'
	says MaxStepCount
}

# cancelled COMMAND: it runs while the gate waits for n2, and then the job starts another step.
cancelled() {
	helper_is n2 "touch $HERE/gating; until [ -e $HERE/cancelled ]; do sleep 0.1; done; exec \$real \"\$@\""
	script job "MPIGUARD_TIMEOUT=600 srun hello-mpich & until [[ -e gating ]]; do sleep 0.05; done
		$1; sleep 1; touch cancelled; wait \$! || echo failed; srun -I20 hostname"
	LIMIT=25 run login 'salloc -Q -N2 ./job'
	has_line failed
	has_line n2
	[[ ! -e $here/started ]] || fail "a rank was started"
	cluster_is_healthy
}

@test "SIGTERM to the job's steps during the gate ends the launch" {
	cancelled 'scancel -s TERM $SLURM_JOB_ID'
}

@test "cancelling the gate's step ends the launch" {
	cancelled 'scancel $SLURM_JOB_ID.1'
}

@test "cancelling the real step during the gate ends the launch" {
	cancelled 'scancel $SLURM_JOB_ID.0'
}

@test "another message to srun during the gate does not end the launch" {
	helper_is n2 "touch $HERE/gating; until [ -e $HERE/sent ]; do sleep 0.1; done; exec \$real \"\$@\""
	script job 'srun hello-mpich & until [[ -e gating ]]; do sleep 0.05; done
		for port in $(ss -Hltnp | awk "/pid=$!,/ { sub(/.*:/, \"\", \$4); print \$4 }"); do
			: >"/dev/tcp/localhost/$port" && echo knocked
		done; touch sent; wait $!'
	run login 'salloc -Q -N2 ./job'
	says knocked
	one_job 2
}

# bats test_tags=long
@test "a job that is suspended during the gate is still checked" {
	helper_is n2 "touch $HERE/gating; until [ -e $HERE/resumed ]; do sleep 0.1; done; exec \$real \"\$@\""
	root head '(until [[ -e gating ]]; do sleep 0.05; done; job=$(squeue -ho %i)
		scontrol suspend "$job"; sleep 6; scontrol resume "$job"; touch resumed) &>/dev/null &'
	run job -N2 'MPIGUARD_TIMEOUT=5 srun --mpi-explain hello-mpich'
	says 'checked n[1-2]'
	never_says warning
}

@test "each task of an array has its own step's nodes checked" {
	damage n3 'rm /usr/lib/*/libmpich.so*'
	script job 'touch ready.$SLURM_ARRAY_TASK_ID; until [[ -e ready.1 && -e ready.2 ]]; do sleep 0.05; done
		srun -N2 -n2 -w "n1,n$((SLURM_ARRAY_TASK_ID == 1 ? 3 : 2))" --mpi-explain hello-mpich'
	run login 'sbatch -Q -a 1-2 -N3 -o out.%a job; while [[ $(squeue -h) ]]; do sleep 0.1; done; cat out.2'
	ranks 2 2
	says 'checked n[1-2]'
	grep -q 'error: n3: ' "$here/out.1"
}

@test "a step on srun's own host takes no gate step" {
	run job -N1 -n2 'srun --mpi-explain hello-mpich; srun -n1 printenv SLURM_STEP_ID'
	ranks 2 1
	says 'checked n1'
	has_line 1
}

# bats test_tags=pmix
@test "a slurmd that started without libpmix is named, though the library is back" {
	damage n2 'mv /usr/lib/*/pmix2/lib /tmp/lib; kill "$(cat /run/slurmd.pid)"
		while pgrep -x slurmd; do sleep 0.1; done; slurmd
		until scontrol show slurmd; do sleep 0.1; done; mv /tmp/lib /usr/lib/*/pmix2/' &>/dev/null
	run login 'srun -N2 hello-debian'
	refused slurmd-stale n2
	run -1 root n2 'mpiguard check --local'
	says '[slurmd-stale]'
	run login 'srun -N2 -w n1,n3 hello-debian'
	one_job 2
}

@test "a node with no mpiguard at all keeps a refusal from being claimed" {
	damage n3 'mount -t tmpfs tmpfs /usr/local/lib/slurm; mount --bind /dev/null /usr/local/bin/mpiguard'
	run login 'srun -Q -N3 --mpi=pmi2 hello-debian'
	says 'n3 does not load mpiguard'
	never_says 'no rank was started'
}

# bats test_tags=injects
@test "ssh's options, set before salloc, do not reach Hydra's srun" {
	need intel
	same 'HYDRA_LAUNCHER_EXTRA_ARGS=-x salloc -Q -N2 mpiexec.hydra hello-mpich' 'rank 1 of 2'
	same 'I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS="-o Port=22" salloc -Q -N2 with-mpi intel mpirun hello-intel' 'rank 1 of 2'
}

# bats test_tags=main
@test "an interface that the node lacks is not given to Open MPI 5" {
	same 'OMPI_MCA_oob_tcp_if_include=ib0 salloc -Q -N2 mpirun.openmpi hello-debian' 'rank 1 of 2'
}

@test "a script still reads what its parent job's variables held" {
	script child 'set -u; echo "cpus=${SLURM_CPUS_PER_TASK:+set} memory=$SLURM_MEM_PER_NODE"'
	same 'batch -c2 --mem=100 "batch --mem-per-cpu=50 ./child"' 'cpus=set memory=100'
}

# bats test_tags=main
@test "under Open MPI 5 the refusal is the last word, also where stderr is a socket" {
	echo 'import socket, subprocess, sys
ours, theirs = socket.socketpair()
subprocess.run(sys.argv[1:], stderr=theirs)
theirs.close()
print(ours.makefile().read())' >"$here/on-socket.py"
	run login 'python3 on-socket.py salloc -Q -N2 mpirun.openmpi hello-mpich'
	count 1 '[launcher-mismatch]'
	[[ ${lines[-1]} == "mpiguard: mpirun's own advice does not apply"* ]] || fail 'another line is last'
}
