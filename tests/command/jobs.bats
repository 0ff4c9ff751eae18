#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# These tests look at what is recorded about a job, with a stand-in for the controller.

load helpers

# job_is STATE COMMENT: scontrol shows any job so, and notes its calls and the cluster it would ask.
job_is() {
	stand_in bin/scontrol <<-END
		echo "cluster=\${SLURM_CLUSTERS:-local} \$*" >>"$PWD/asked"
		printf 'JobId=%s JobName=x\n   JobState=$1 NodeList=n1\n   Comment=$2\n' "\$3"
	END
}

@test "why exits 0 for a job that completed after a refusal, and takes an id of ten digits" {
	job_is COMPLETED 'mpiguard: pmi-mismatch on n1'
	exits 0 mpiguard why 4160749571
	says 'job 4160749571: COMPLETED' 'a launch was stopped: pmi-mismatch on n1'
	job_is FAILED 'mpiguard: pmi-mismatch on n1'
	exits 1 mpiguard why 4160749571
	exits 2 mpiguard why 41607495710
}

@test "after salloc -M, a refusal's comment goes to the job's own cluster" {
	job_is RUNNING ''
	sshd_is_down 203.0.113.1
	local launch=(mpiguard run --timeout 3 -- mpirun -launcher ssh -hosts 203.0.113.1 true)
	export SLURM_JOB_ID=4160749571 SLURM_WORKING_CLUSTER='other:[10.0.0.1]:6817:10752'
	exits 1 "${launch[@]}"
	holds_only asked 'cluster=other show job 4160749571' \
		'cluster=other update JobId=4160749571 Comment=mpiguard: host-unreachable on 203.0.113.1'
	rm asked
	SLURMD_NODENAME=n1 exits 1 "${launch[@]}"
	exits 0 cat asked
	says_times 2 'cluster=local '
}
