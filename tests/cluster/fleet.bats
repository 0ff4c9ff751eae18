#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The record of a refusal, the log, the roll-out settings and recovery.
# bats file_tags=main

load helpers
load differential
load programs

# A requeued job waits for its old credential to expire, and then for the scheduler.
QUICK_REQUEUE=(AuthInfo=cred_expire=5 'SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1')

@test "a refusal is in the job's comment, the broken node's log and the site's program" {
	script notify "cat >$HERE/notified; id -un >$HERE/notifier"
	plugin "notify=$HERE/notify" help=https://Example.org/MPI
	remove_libpmix n2
	run job -N3 'echo $SLURM_JOB_ID >id; srun hello-debian'
	refused pmix-missing n2
	has_line 'mpiguard: help: https://Example.org/MPI'
	# The job itself completes, because the lab's batch only notes its script's status.
	run -0 login 'while [[ $(squeue -h) ]]; do sleep 0.05; done; mpiguard why $(<id)'
	says 'a launch was stopped: pmix-missing on n2'
	run -0 login 'jq -r "[.user, .findings[0].name, .findings[0].nodes] | @tsv" notified; cat notifier'
	[[ $output == $'alice\tpmix-missing\tn2\nalice' ]] || fail "wrong notice"
	poll 10 logged n2 'event=node action=refused'
	[[ -z $(syslog n3) ]]
	run -1 root n1 'mpiguard report /var/log/syslog'
	says 'scontrol update NodeName=n2 State=DRAIN'
	run job -N3 --comment=mine 'srun hello-debian; squeue -ho %k -j $SLURM_JOB_ID'
	has_line mine
}

@test "a site's program that hangs does not hold up the refusal" {
	script notify 'sleep 600'
	plugin "notify=$HERE/notify"
	LIMIT=20 run login 'srun -N2 --mpi=pmix hello-mpich'
	refused pmi-mismatch 'n[1-2]'
}

@test "what a site's program leaves in the background is neither waited for nor killed" {
	script notify "(until [[ -e $HERE/refused ]]; do sleep 0.05; done; touch $HERE/mailed) &"
	plugin "notify=$HERE/notify"
	run login 'srun -N2 --mpi=pmix hello-mpich'
	refused pmi-mismatch 'n[1-2]'
	touch "$here/refused"
	poll 10 test -e "$here/mailed"
	run syslog head
	never_says 'failed'
}

# report_of NODE: runs the report on that node's log, and keeps its confirming command in $confirm.
report_of() {
	poll 10 logged "$1" event=launch
	run root "$1" 'mpiguard report /var/log/syslog'
	confirm=$(sed -n 's/^ *confirm: //p' <<<"$output")
}

@test "the report's command confirms a missing system library, until the node is mended" {
	damage n3 'mkdir /tmp/away; mv /usr/lib/*/libmpich.so* /tmp/away'
	run login 'srun -N3 hello-mpich'
	report_of head
	says 'NodeName=n3 ' 'libmpich.so.12' 'first: '
	run ! root head "$confirm"
	says 'No such file'
	root n3 'mv /tmp/away/* "/usr/lib/$(uname -m)-linux-gnu"'
	run -0 root head "$confirm"
}

@test "a library in one node's /tmp counts against no node" {
	with_own_library
	damage n1 'cp lib/libextra.so /tmp'
	run job -N3 'LD_LIBRARY_PATH=/tmp srun ./app'
	refused library-missing 'n[2-3]'
	report_of n1
	succeeded
	says 'Broken nodes: none' "own: none" 'refused library-missing'
}

@test "a node that has lost a shared directory is suspect, and broken once a second user meets it" {
	login 'mkdir shared; cp /usr/local/bin/hello-mpich shared/app'
	damage n2 'mount -t tmpfs tmpfs shared'
	run login 'srun -N3 shared/app'
	report_of head
	succeeded
	says $'own:\n  program-missing\n        1  n2\n' "$HERE/shared/app"
	run root head "chmod 755 /home/$lab_user; cd /; srun -N3 $HERE/shared/app"
	poll 10 logged head user=root
	report_of head
	says $'Broken nodes:\n  program-missing\n        2  n2\n'
	run ! root head "$confirm"
	says 'No such file'
}

@test "a mistyped --mpi value counts against no node" {
	run login 'salloc -Q -N2 srun --mpi=pmix_v9 hello-debian'
	says '[pmix-missing]'
	report_of head
	succeeded
	says 'Broken nodes: none' 'refused pmix-missing'
}

@test "a node whose check hangs is suspect" {
	helper_is n2 "until [ -e $HERE/over ]; do sleep 0.1; done"
	run login 'MPIGUARD_TIMEOUT=2 srun -N3 hello-mpich; touch over'
	report_of head
	says 'check-incomplete' 'n2' 'mpiguard check --local --user=alice /usr/local/bin/hello-mpich'
}

@test "observing logs one line for a launch that would change, and none for a job without MPI" {
	plugin mode=observe
	run -0 login 'srun -N2 hostname; batch -N2 "srun true"; srun -N2 --mpi=pmi2 hello-mpich; srun -N2 hello-debian'
	poll 10 logged head would-change
	run syslog head
	count 1 event=
	[[ $output =~ job=[0-9]+\ step=0\ user=alice\ program=/usr/local/bin/hello-debian\ nodes=n\[1-2\]\ change=type:pmix ]]
	[[ -z $(syslog n1)$(syslog n2) ]]
}

# bats test_tags=long
@test "partitions= leaves other partitions as they are" {
	dirty
	root head 'scontrol create PartitionName=other Nodes=ALL'
	for listed in all other; do
		plugin partitions=x,$listed
		[[ $listed == all ]] && inside='' outside=-pother || inside=-pother outside=''
		for launch in 'srun -N2 @ hello-mpich' 'salloc -Q -N2 @ srun hello-mpich' 'batch -N2 @ "srun hello-mpich"'; do
			run login "${launch/@/$inside}"
			one_job 2
			run login "${launch/@/$outside}"
			separate_runs 2
		done
		run login "batch $outside 'printenv HYDRA_LAUNCHER_EXTRA_ARGS'"
		has_line --external-launcher
	done
	for launch in 'srun -Q -pall hello-mpich : -pother hello-mpich' 'salloc -Q -pother : -pall -n2 srun --het-group=1 hello-mpich'; do
		run login "$launch"
		separate_runs 2
	done
	run login 'salloc -Q -pother : -pother -n2 srun --het-group=1 hello-mpich'
	one_job 2 1
}

@test "lock= keeps users from a setting, and says so" {
	plugin lock=check,Disable
	for way in 'MPIGUARD_DISABLE=1 srun' 'srun --mpi-check=off'; do
		run login "$way -N2 --mpi=pmix hello-mpich"
		refused pmi-mismatch 'n[1-2]'
		says 'this site has locked it'
	done
	run login 'MPIGUARD_PMI=off MPIGUARD_CHECK=enforce srun -N2 hello-mpich'
	separate_runs 2
	silent
}

# bats test_tags=long
@test "a refused batch job is requeued without its broken node" {
	reconfigure "${QUICK_REQUEUE[@]}"
	remove_libpmix n2
	run -0 login 'id=$(sbatch --parsable -N2 -o out --open-mode=append --mpi-recover=requeue --wrap "srun hello-debian; echo went on")
		while [[ $(squeue -h) ]]; do sleep 0.1; done; cat out; mpiguard why $id'
	ranks 2 2
	says 'an earlier run of this job was refused: pmix-missing on n2; requeued without n2' COMPLETED
	count 1 'went on'
	never_says credential
}

# bats test_tags=long
@test "with a TaskProlog, a job is requeued once its step confirms the held finding" {
	script prolog true
	reconfigure "${QUICK_REQUEUE[@]}" "TaskProlog=$HERE/prolog"
	damage n2 'rm /usr/lib/*/libmpich.so*'
	for launch in 'srun' 'srun --kill-on-bad-exit'; do
		run -0 login "id=\$(sbatch --parsable -N2 -o out --mpi-recover=requeue --wrap '$launch hello-mpich')
			while [[ \$(squeue -h) ]]; do sleep 0.1; done; cat out; mpiguard why \$id"
		ranks 2 2
		says 'library-missing on n2' 'requeued without n2' COMPLETED
	done
}

# It uses pmi2, because a killed pmix step holds its socket for longer than this requeue takes.
# bats test_tags=long
@test "a job is requeued for a held library beside another plugin, and for a firewall that stops it" {
	local submit='id=$(sbatch --parsable -N2 -o out --mpi-recover=requeue --wrap "srun hello-mpich")
		while [[ $(squeue -h) ]]; do sleep 0.1; done; cat out'
	reconfigure "${QUICK_REQUEUE[@]}"
	second_plugin
	damage n2 'rm /usr/lib/*/libmpich.so*'
	run -0 login "$submit"
	ranks 2 2
	says 'library-missing on n2; requeued without n2'
	reconfigure "${QUICK_REQUEUE[@]}"
	firewall n2 drop
	run -0 login "$submit"
	ranks 2 2
	says 'port-blocked on n2; requeued without n2'
}

@test "a job whose step fails for a reason of its own is not requeued, and is told why" {
	plugin recover=requeue
	script app '[[ $SLURM_PROCID != 1 ]] || exit 3; exec hello-mpich'
	run job -N2 'srun --mpi=pmi2 ./app'
	ended n2 'exited with 3'
	says 'not requeued: no node is certain to be at fault'
}

@test "a job is not requeued where that cannot help, or is not wanted" {
	remove_libpmix n2
	plugin recover=requeue
	for case in '-N3|no other node' '-w n1,n2|by name' '-N2 --no-requeue|requeueing is off'; do
		# shellcheck disable=SC2086 # These are several options.
		run job ${case%|*} 'srun hello-debian'
		refused pmix-missing n2
		says 'not requeued: ' "${case#*|}"
	done
	run job -N2 -x n2 'srun --mpi=pmix hello-mpich'
	says 'other nodes would have the same fault'
	run job -N2 --mpi-recover=off 'srun hello-debian'
	refused pmix-missing n2
	never_says requeued
	cluster_is_healthy
}

@test "a refusal of an array's last task leaves its siblings alone" {
	script job 'if ((SLURM_ARRAY_TASK_ID == 1)); then touch first; until [[ -e refused ]]; do sleep 0.05; done
		squeue -ho "first: %k" -j ${SLURM_ARRAY_JOB_ID}_1
		else until [[ -e first ]]; do sleep 0.05; done; srun --mpi=pmix hello-mpich; touch refused
		squeue -ho "last: %k" -j ${SLURM_ARRAY_JOB_ID}_2; fi'
	run -0 login 'sbatch -Q -a 1-2 -N2 -o out.%a job; while [[ $(squeue -h) ]]; do sleep 0.1; done; cat out.*'
	has_line 'first: (null)'
	says 'last: mpiguard: pmi-mismatch on n'
}
