# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # The file that sources this one sets the variables.
# Runs one case without the plugin and with it, and says what differs.

launch_seconds=15
rank_line='rank [0-9]+ of [0-9]+ on n[0-9]+'

# Each is keyed by "stock" or "plugin".
declare -A output status started job

no_jobs() {
	[[ -z $(on_node root head squeue --noheader) ]]
}

hung() {
	[[ ${status[$1]} == 124 || ${status[$1]} == 137 ]]
}

# What outlives its launch would be in the way of the next.
clear_cluster() {
	if hung "$1" || ! poll 10 no_jobs; then
		job[$1]=
		"$lab_dir/lab" reboot
	fi
}

next_job() {
	on_node root head scontrol show config | sed -n 's/^NEXT_JOB_ID *= //p'
}

# launch stock|plugin TOOL WORDS [in-job|job-options]
launch() {
	local side=$1 setting=on
	[[ $side == plugin ]] || setting=off
	"$lab_dir/lab" plugin "$setting"
	job[$side]=
	! in_production || [[ ${4:-} == job-options ]] || job[$side]=$(next_job)
	output[$side]=$(on_node "$lab_user" head env MPIGUARD_EXPLAIN=1 LAUNCH_SECONDS="$launch_seconds" \
		setsid --wait /src/tests/differential/launch "${@:2}" 2>&1)
	status[$side]=$?
	started[$side]=no
	if [[ -e $state/home/$lab_user/differential/started || ${output[$side]} =~ $rank_line ]]; then
		started[$side]=yes
	fi
	[[ -z ${job[$side]} || ${job[$side]} != "$(next_job)" ]] || job[$side]=
	clear_cluster "$side"
}

ranks() {
	grep -aoE "$rank_line" <<<"${output[$1]}" | sort
}

# All but the ranks' lines and those of MPIGUARD_EXPLAIN.
other_lines() {
	grep -avE "$rank_line|^a rank on |mpiguard: |^$" <<<"${output[$1]}"
}

# A tool's own reports vary from run to run, so where it gives any, only mpiguard's count as added.
added_lines() {
	grep -aE 'mpiguard: (error|warning|interrupted)' <<<"${output[plugin]}"
	[[ $(other_lines stock) ]] || other_lines plugin
}

# The job's rows in order, without the gate's and without step numbers. The plugin makes Open MPI 5's
# daemons an external launcher's step, whose row repeats the job's billing, so steps are compared without it.
# Its mpirun ends that step with SIGTERM, which wins or loses a race with the daemons' own exit.
# So does Open MPI 4's after a failure, and Slurm may then record a failed step whose tasks exited with 0.
accounting() {
	[[ ${job[$1]} ]] || return 0
	poll 30 accounting_is_complete "${job[$1]}" || echo "job ${job[$1]} has no end"
	on_node root head sacct -nP -j "${job[$1]}" -o JobName,State,ExitCode,DerivedExitCode,AllocTRES |
		sed '/^mpiguard|/d; 2,$s/billing=[0-9]*,//; s/^orted|FAILED|0:0|/orted|COMPLETED|0:0|/' |
		sed -z '/prted|CANCELLED|0:15|/ { s//prted|COMPLETED|0:0|/; s/|0:15|billing/|0:0|billing/ }'
}

# differs TITLE WITHOUT WITH
differs() {
	[[ $2 == "$3" ]] || echo "$1: '${2//$'\n'/; }' on stock Slurm, and '${3//$'\n'/; }' with the plugin"
}

# Prints a line for each way in which the last two launches differ.
differences() {
	! hung stock || echo 'it does not end on stock Slurm'
	differs status "${status[stock]}" "${status[plugin]}"
	differs 'a rank started' "${started[stock]}" "${started[plugin]}"
	differs ranks "$(ranks stock)" "$(ranks plugin)"
	differs sacct "$(accounting stock)" "$(accounting plugin)"
	added_lines | sed 's/^/added: /; 5q'
}

resources() {
	grep -a '^a rank on ' <<<"${output[$1]}" | sort
}

# Under a job's options, the ranks must start with the plugin even where they do not on stock Slurm.
job_differences() {
	if ((status[plugin] != 0)) || [[ -z $(ranks plugin) ]]; then
		echo "no ranks ran with the plugin, status ${status[plugin]}:"
		other_lines plugin | head -n 4
	elif ((status[stock] == 0)); then
		differs ranks "$(ranks stock)" "$(ranks plugin)"
		differs resources "$(resources stock)" "$(resources plugin)"
	fi
	grep -aE 'mpiguard: (error|warning)' <<<"${output[plugin]}"
}

# Prints why the plugin did not find the program, if it did not.
why_not_found() {
	local summary
	summary=$(grep -aoE 'mpiguard: (checked |the nodes were not looked at).*' <<<"${output[plugin]}")
	grep -qE '^mpiguard: checked [^ ]+$' <<<"$summary" ||
		echo "not found: $(sort -u <<<"${summary:-the plugin said nothing}" | paste -sd' ')"
}
