#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What the gate leaves and costs at a site with accounting, GPUs, stepmgr, task hooks and a private /tmp.
# bats file_tags=production

load helpers

setup_file() {
	current_profile >"$BATS_FILE_TMPDIR/profile"
	use_profile production
}

teardown_file() {
	use_profile "$(<"$BATS_FILE_TMPDIR/profile")"
}

# recorded_job [SBATCH OPTION...] SCRIPT: runs it, and sets id once accounting has all of it.
recorded_job() {
	run job "${@:1:$#-1}" "echo \$SLURM_JOB_ID >id; ${!#}"
	id=$(<"$here/id")
	poll 30 accounting_is_complete "$id" || fail "sacct does not show the end of job $id"
}

# steps FIELDS: the recorded job's numbered steps.
steps() {
	root head "sacct -nP -j $id -o JobID,$1" | sed -n "s/^$id\.\([0-9]\)/\1/p"
}

derived_exit_code() {
	root head "sacct -nPX -j $id -o DerivedExitCode"
}

# How often the recorded job ran each of the site's task hooks, on each node.
hook_runs() {
	sed -n "s/^$id\.[0-9]* //p" "$state/home/task-hooks.log" | sort | uniq -c
}

@test "the gate costs one step number and one row of sacct" {
	recorded_job -N2 'srun hello-mpich'
	one_job 2
	run steps JobName,State,ExitCode
	count 2 '|'
	has_line '0|hello-mpich|COMPLETED|0:0'
	has_line '1|mpiguard|COMPLETED|0:0'
	[[ $(derived_exit_code) == 0:0 ]]
}

@test "the gate takes none of the job's GPUs" {
	local request
	for request in --gres=gpu:2 --gpus=2 --gpus-per-task=1; do
		recorded_job -N2 -n2 "$request" 'srun hello-mpich'
		one_job 2
		run steps JobName,AllocTRES
		[[ $(grep '|hello-mpich|' <<<"$output") == *gres/gpu* ]] || fail "$request: the step has no GPU"
		says '|mpiguard|'
		[[ $(grep '|mpiguard|' <<<"$output") != *gres* ]] || fail "$request: the gate has a GPU"
	done
}

@test "a gate whose helper crashes leaves the job's DerivedExitCode alone" {
	helper_is n2 'kill -SEGV $$'
	recorded_job -N2 'srun hello-mpich'
	ranks 2 2
	warned check-incomplete
	run steps JobName,State,ExitCode
	has_line '1|mpiguard|COMPLETED|0:0'
	run derived_exit_code
	has_line 0:0
}

@test "the gate that finds a fault ends with 0:0" {
	remove_libpmix n2
	recorded_job -N2 'srun --mpi=pmix hello-debian'
	refused pmix-missing n2
	run steps JobName,State,ExitCode
	has_line '1|mpiguard|COMPLETED|0:0'
}

@test "the gate runs no TaskProlog or TaskEpilog" {
	local without
	stock
	recorded_job -N2 'srun --mpi=pmi2 hello-mpich'
	run hook_runs
	says '1 prolog_task n2' '1 epilog_task n2'
	without=$output
	plugin
	recorded_job -N2 'srun --mpi=pmi2 --mpi-explain hello-mpich'
	has_line 'mpiguard: checked n[1-2]'
	run hook_runs
	[[ $output == "$without" ]] || fail "stock Slurm gave: $without"
}

@test "under stepmgr, a bare srun is checked" {
	run login 'srun -N2 --mpi-explain hello-mpich'
	ranks 2 2
	has_line 'mpiguard: checked n[1-2]'
}

@test "under stepmgr, a step on part of a job is checked" {
	run job -N3 'scontrol show job $SLURM_JOB_ID; srun -N2 -n2 -r1 --mpi-explain hello-mpich'
	says StepMgrEnabled=Yes
	ranks 2 2
	has_line 'mpiguard: checked n[2-3]'
}

@test "under stepmgr, Open MPI's mpirun is checked" {
	run job -N3 --mpi-explain 'mpirun.openmpi -n 3 hello-debian'
	ranks 3 3
	has_line 'mpiguard: checked n[2-3]'
}

@test "a step that holds all of the job's ports is checked" {
	run job -N2 --resv-ports=2 'srun --resv-ports=2 --mpi-explain hello-mpich'
	ranks 2 2
	has_line 'mpiguard: checked n[1-2]'
	never_says warning
}

# How many requests the controller has had from the user. sdiag itself runs as root.
requests() {
	root head sdiag | sed -n "s/^\s*$lab_user .* count:\([0-9]*\) .*/\1/p"
}

# Sets added to the requests of 20 launches on part of a job, after a first one.
count_requests() {
	local before launch='srun -N2 -n2 --mpi=pmi2 hello-mpich'
	rm -f "$here"/{first,counted,last}
	job -N3 "$launch; touch first; until [[ -e counted ]]; do sleep 0.05; done; rm counted
		for i in {1..20}; do $launch; done; touch last; until [[ -e counted ]]; do sleep 0.05; done" \
		>"$BATS_TEST_TMPDIR/output" &
	poll 60 test -e "$here/first"
	before=$(requests)
	touch "$here/counted"
	poll 60 test -e "$here/last"
	added=$(($(requests) - ${before:?}))
	touch "$here/counted"
	wait $!
	run cat "$BATS_TEST_TMPDIR/output"
	count 21 'rank 1 of 2'
	silent
}

@test "after the first, launches on part of a job add no request to the controller" {
	local without
	stock
	count_requests
	without=$added
	plugin
	count_requests
	((added <= without)) || fail "$added requests, and $without on stock Slurm"
}

@test "Open MPI runs on one node of two with a private /tmp" {
	root n1 'touch /tmp/outside'
	run job -N2 '[[ ! -e /tmp/outside ]] && srun -N1 hello-debian'
	succeeded
	says 'rank 0 of '
	silent
}

@test "with a private /tmp, Open MPI also runs behind a command that is not followed" {
	run job -N2 'srun --mpi=pmix sh -c "echo hello-debian | xargs env"'
	one_job 2
	run job -N2 'srun --mpi=pmi2 printenv PMIX_MCA_gds'
	never_says hash
}

@test "sacct and why show a refusal once the controller has forgotten the job" {
	remove_libpmix n2
	run job -N2 -w n1,n2 'echo $SLURM_JOB_ID >id; srun hello-debian'
	refused pmix-missing n2
	LIMIT=60 run -0 login 'until sacct -nPX -j $(<id) -o State,Comment | grep "pmix-missing on n2" | grep -v RUNNING; do sleep 0.2; done'
	reconfigure
	run -0 login 'mpiguard why $(<id)'
	says COMPLETED 'a launch was stopped: pmix-missing on n2'
}

@test "the gate of a heterogeneous job takes no GPU and runs no task hook" {
	local job='salloc -Q -w n1 --gpus=1 : -w n2 --gpus=2' without
	hooks() {
		wc -l <"$state/home/task-hooks.log"
	}
	stock
	without=$(hooks)
	run login "$job srun --mpi=pmi2 hello-mpich : hello-mpich"
	one_job 2
	without=$((2 * $(hooks) - without))
	plugin
	run login "$job sh -c 'echo \$SLURM_JOB_ID >id; srun --mpi-explain hello-mpich : hello-mpich'"
	ranks 2 2
	has_line 'mpiguard: checked n[1-2]'
	(($(hooks) == without)) || fail "the hooks ran $(hooks) times, and $without on stock Slurm"
	id=$(<"$here/id")
	poll 30 accounting_is_complete "$id"
	run root head "sacct -nP -j $id -o JobName,State,AllocTRES"
	count 2 'mpiguard|COMPLETED|'
	[[ $(grep -c '^hello-mpich|.*gres/gpu' <<<"$output") == 2 && $(grep '^mpiguard|' <<<"$output") != *gres* ]] ||
		fail 'the GPUs are not with the step alone'
	unmark
	remove_libpmix n2
	run login "$job srun hello-debian : hello-debian"
	refused pmix-missing n2
}
