#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Some of Open MPI 4's settings take effect under Open MPI 5, and none stops a launch that works.
# bats file_tags=main

load helpers

OMPI5=mpirun.openmpi
OMPI4=/opt/mpi/ompi4/bin/mpirun
RUN="mpiguard run -- $OMPI5"

# Open MPI 5's mpirun can hang if its ranks end at once without starting MPI, so these start it.
# Prints where each rank runs, in rank order.
PLACES='hello-debian | sort -nk2 | cut -d" " -f6 | xargs'
CORES='sh -c "nproc; exec hello-debian >/dev/null"'

# under SETTINGS SCRIPT [SBATCH OPTIONS]: the script, in a job submitted with OMPI_MCA_ settings.
under() {
	local words
	read -ra words <<<"$1"
	login "export ${words[*]/#/OMPI_MCA_}; batch ${3:--N2 -n4} ${2@Q}"
}

# takes_effect SETTINGS SCRIPT EXPECTED: the job prints EXPECTED only where settings are translated.
takes_effect() {
	defaults
	run under "$1" "$2"
	says "$3"
	silent
	defaults translate=off
	run under "$1" "export MPIGUARD_TRANSLATE=off; $2"
	never_says "$3"
}

# The functions from here to the first test run on the cluster.

# The settings that the product's table names.
known_settings() {
	sed -n 's/^\t{ "\([a-z_]*\)",.*/OMPI_MCA_\1/p' /src/src/mpi/translate.c
}

# listed OPTION: the values that mpirun's help lists for it.
listed() {
	sed -n "/^\[$1\]/,/^\[/"'s/^\* "\([A-Z0-9-]*\)".*/\L\1/p' /usr/share/prte/help-prterun.txt
}

# One line for each way to map, rank, bind or count the ranks. Those that mpirun rejects do no harm.
placing_options() {
	local value
	for value in $(listed map-by) PE=2; do
		printf -- '--map-by %s\n' "$value" ":$value"
	done
	listed rank-by | sed 's/^/--rank-by /'
	listed bind-to | sed 's/^/--bind-to /'
	sed -n '/^\[placement-deprecated\]/,/^\[/s/^| "\(--[a-z-]*\)" .*/\1/p' \
		/usr/share/prte/help-prterun.txt | grep -vE 'display|do-not|report|output'
	echo "rank 0=$HOSTNAME slot=0" >ranks
	echo "$HOSTNAME slots=2" >listed-hosts
	printf '%s\n' '-n '{1,2,3,4} '-N '{1,2} '-n 6 --oversubscribe' '-n 1 true : -n 1' \
		'--map-by '{ppr:{1,2}:{node,package},pe-list=0,slot:PE=2,rankfile:file=ranks} \
		'-n 1 --map-by slot:PE=2' '-n 1 --cpus-per-rank 2' '--cpu-list 0' '--npersocket 2' \
		'--bind-to package --rank-by fill' "-H $HOSTNAME:2" '--hostfile listed-hosts' \
		'--prtemca rmaps_default_ranking_policy fill' '--prtemca hwloc_default_binding_policy package'
}

# hosts_used COMMAND...: how many hosts get a rank, or 0 if the launch fails. Open MPI 5.0.7 now and
# then hangs as a very short program ends, so a launch that times out gets another try.
hosts_used() {
	local status
	for _ in 1 2 3; do
		timeout -k 1 5 "$@" hostname >out 2>/dev/null </dev/null
		status=$?
		((status == 124 || status == 137)) || break
	done
	((status == 0)) || : >out
	grep -E '^n[0-9]+$' out | sort -u | wc -l
}

# try LABEL COMMAND...: with each line of options that works without any setting. A launch that
# crowds its ranks onto fewer hosts counts as a failure, since they may not fit there.
try() {
	local hosts words
	[[ -e working ]] || placing_options | while read -ra words; do
		echo "$(hosts_used mpirun.openmpi "${words[@]}") ${words[*]}"
	done | grep -v '^0' >working
	while read -ra words; do
		hosts=$(hosts_used "${@:2}" "${words[@]:1}")
		echo "$1 $( ((hosts >= words[0])) && echo works || echo fails) ${words[*]:1}"
	done <working
}

# Prints each NAME=VALUE that the product translates, which are those that it makes no remark about.
# rmaps_base_no_oversubscribe would overrule another.
translated_settings() {
	local value assignments
	for value in 1 /gone socket ppr:1:node $({ listed map-by; listed rank-by; listed bind-to; } | sort -u); do
		mapfile -t assignments < <(known_settings | grep -v no_oversubscribe | sed "s|\$|=$value|")
		env "${assignments[@]}" MPIGUARD_EXPLAIN=1 MPIGUARD_CHECK=off mpiguard run -- mpirun.openmpi true 2>&1 </dev/null |
			sed -n 's/^mpiguard: \(\S*\) is not translated.*/\1=/p' >left-alone
		printf '%s\n' "${assignments[@]}" | grep -vFf left-alone
	done
}

# Tries each with the twins that the plugin gives a task, or under `mpiguard run` if it gives none.
try_each_translation() {
	local setting twins all
	mapfile -t all < <(translated_settings)
	for setting in "${all[@]}"; do
		mapfile -t twins < <(env "$setting" srun -N1 -n1 env | grep '^PRTE_MCA_' | grep -v slurm_args)
		if ((${#twins[@]} > 0)); then
			try "plugin $setting" env "${twins[@]}" mpirun.openmpi
		else
			try "run $setting" env "$setting" mpiguard run -- mpirun.openmpi
		fi
	done
	try 'run all' env "${all[@]}" mpiguard run -- mpirun.openmpi
}

FUNCTIONS=$(declare -f known_settings listed placing_options hosts_used try translated_settings \
	try_each_translation)

# none_fails LABEL...: and each label's launches, of which there are many, were tried.
none_fails() {
	local label
	! grep ' fails ' <<<"$output" >&2 || return
	succeeded || return
	echo "# launches compared: $(grep -c ' works ' <<<"$output")" >&3
	for label; do
		(($(grep -c "^$label works " <<<"$output") >= 40)) || fail "too few launches: $label" || return
	done
}

# bats test_tags=long
@test "no translated setting conflicts with a mapping, binding or slot option" {
	defaults
	LIMIT=240 run login "BATCH_SECONDS=230 batch -N2 -n4 ${FUNCTIONS@Q}'; try_each_translation'"
	none_fails 'run all' 'plugin OMPI_MCA_rmaps_base_ranking_policy=node' 'run OMPI_MCA_rmaps_base_oversubscribe=1' \
		'run OMPI_MCA_rmaps_base_mapping_policy=node' 'run OMPI_MCA_hwloc_base_binding_policy=none'
}

# bats test_tags=long
@test "nor does a default hostfile that has fewer slots than mpirun's own host" {
	echo 'n2 slots=1' >"$here/hosts"
	run on n1 "$FUNCTIONS; try hostfile env OMPI_MCA_orte_default_hostfile=hosts $RUN"
	none_fails hostfile
	used_ssh
}

@test "a mapping or a binding gives way to mpirun's options" {
	defaults
	run under rmaps_base_mapping_policy=core "$OMPI5 --oversubscribe -n 6 hello-debian"
	succeeded
	count 6 ' of 6 on '
	run under hwloc_base_binding_policy=socket "$OMPI5 --map-by core hello-debian"
	one_job 4 2
	run under rmaps_base_mapping_policy=node "$RUN --oversubscribe -n 6 hello-debian"
	succeeded
	count 6 ' of 6 on '
}

@test "settings that name something absent stop no launch, by srun or by ssh" {
	defaults
	for launch in "$OMPI5" "$RUN" "env -u SLURM_JOBID "{"$OMPI5","$RUN"}" -H n1,n2"; do
		run login "$FUNCTIONS; export \$(known_settings | grep -v _exclude | sed 's|\$|=/gone/away|')
			batch -N2 'printenv OMPI_MCA_orte_tmpdir_base; $launch hello-debian'"
		says /gone/away
		one_job 2
	done
}

@test "settings that would shrink the job, or need ssh where there is none, stop no launch" {
	defaults
	damage n2 'kill "$(cat /run/sshd.pid)"'
	for launch in "$OMPI5" "$RUN"; do
		run under 'plm=rsh orte_max_vm_size=1 rmaps_base_no_schedule_local=1 rmaps_base_mapping_policy=ppr:1:node' \
			"$launch -n 4 hello-debian"
		one_job 4 2
	done
	run under 'ras=^slurm' "$OMPI5 -n 4 hello-debian"
	one_job 4 2
}

@test "rmaps_base_oversubscribe takes effect under mpiguard run alone, and keeps the ranks spread" {
	run under rmaps_base_oversubscribe=1 "$OMPI5 $PLACES"
	has_line 'n1 n1 n2 n2'
	run under 'rmaps_base_oversubscribe=1 rmaps_base_no_oversubscribe=1' "$RUN -n 6 true"
	says 'not enough slots'
	takes_effect rmaps_base_oversubscribe=1 "$RUN -n 6 $PLACES" 'n1 n1 n1 n2 n2 n2'
}

@test "rmaps_base_ranking_policy" {
	takes_effect rmaps_base_ranking_policy=node "$OMPI5 $PLACES" 'n1 n2 n1 n2'
}

@test "orte_allowed_exit_without_sync" {
	login 'sed /MPI_Finalize/d /src/contrib/lab/hello.c | mpicc.openmpi -o app -xc -'
	takes_effect orte_allowed_exit_without_sync=true "$OMPI5 -n 1 ./app; echo status=\$?" status=0
}

@test "rmaps_base_mapping_policy takes effect under mpiguard run alone" {
	run under rmaps_base_mapping_policy=node "$OMPI5 -n 2 $PLACES"
	has_line 'n1 n1'
	takes_effect 'rmaps_base_mapping_policy=node rmaps_base_oversubscribe=1' "$RUN -n 6 $PLACES" \
		'n1 n2 n1 n2 n1 n2'
}

@test "hwloc_base_binding_policy takes effect under mpiguard run alone" {
	run under hwloc_base_binding_policy=none "$OMPI5 -n 1 $CORES"
	has_line 1
	takes_effect hwloc_base_binding_policy=none "echo cores=\$($RUN -n 1 $CORES)" cores=2
}

@test "a default hostfile brings its slots, agent and arguments, if the ranks fit and the agent exists" {
	local settings='OMPI_MCA_orte_default_hostfile=hosts OMPI_MCA_orte_set_default_slots=1
		OMPI_MCA_plm_rsh_agent=$PWD/agent OMPI_MCA_plm_rsh_args="-o ConnectionAttempts=7"'
	settings="export ${settings//$'\n'/}"
	printf 'n1\nn2\n' >"$here/hosts"
	run login "$settings; $RUN -n 2 $PLACES"
	has_line 'head head'
	printf '#!/bin/sh\necho "$*" >>%s/calls\nexec ssh "$@"\n' "$HERE" >"$here/agent"
	chmod +x "$here/agent"
	run login "$settings; $RUN hello-debian && cat calls"
	one_job 2
	says '-o ConnectionAttempts=7 n2'
	echo n1 >"$here/hosts"
	run login "$settings; $RUN -n 2 $PLACES"
	has_line 'head head'
}

@test "Open MPI 4.1 behaves as before" {
	need ompi4
	local settings='plm=rsh rmaps_base_mapping_policy=node rmaps_base_oversubscribe=1'
	settings+=' hwloc_base_binding_policy=none plm_rsh_args=-4 orte_keep_fqdn_hostnames=1'
	defaults
	run under "$settings" "$OMPI4 -n 6 ${PLACES/debian/ompi4}"
	has_line 'n1 n2 n1 n2 n1 n2'
	if comparing; then
		stock
		run under "$settings" "$OMPI4 -n 6 ${PLACES/debian/ompi4}"
		has_line 'n1 n2 n1 n2 n1 n2'
	fi
}

@test "--mpi-explain lists each translation, and what to use for a setting that is left alone" {
	run login 'OMPI_MCA_rmaps_base_ranking_policy=node OMPI_MCA_hwloc_base_binding_policy=core \
		OMPI_MCA_plm=rsh OMPI_MCA_btl=^openib srun --mpi-explain true'
	says 'set PRTE_MCA_rmaps_default_ranking_policy=node: Open MPI 5 ignores OMPI_MCA_rmaps_base_ranking_policy' \
		"OMPI_MCA_hwloc_base_binding_policy is not translated: it could conflict with mpirun's options" \
		'mpirun --bind-to' '--mpi-bootstrap or PRTE_MCA_plm'
	count 1 'OMPI_MCA_plm is not translated'
	never_says OMPI_MCA_btl
}

@test "a nested job or step follows the original when it has changed or gone, and keeps the user's twin" {
	local old=OMPI_MCA_rmaps_base_ranking_policy new=PRTE_MCA_rmaps_default_ranking_policy
	run under rmaps_base_ranking_policy=slot "
		$old=node srun printenv $new
		$old=node batch 'printenv $new'
		$old=node salloc -Q printenv $new
		$new=fill $old=node srun printenv $new
		unset $old
		srun sh -c 'printenv $new || echo gone'
		batch 'printenv $new || echo gone'" -n1
	prints node node node fill gone gone
}
