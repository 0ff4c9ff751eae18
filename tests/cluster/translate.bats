#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Open MPI 4's settings take effect under Open MPI 5. Each row is shown by what it does.
# bats file_tags=main

load helpers

# Vendor scripts hide the job from mpirun, which then goes by its own settings.
HIDDEN='env -u SLURM_JOBID -u SLURM_JOB_ID'

# Prints where each rank runs, in rank order.
PLACES='bash -c "echo \$OMPI_COMM_WORLD_RANK \$(hostname)" | sort -n | cut -d" " -f2 | xargs'

setup_file() {
	export OMPI5=mpirun.openmpi OMPI4=/opt/mpi/ompi4/bin/mpirun
}

# under SETTINGS SCRIPT [SALLOC OPTION...]: the script, in a job submitted with OMPI_MCA_ settings.
under() {
	local words
	read -ra words <<<"$1"
	login "export ${words[*]/#/OMPI_MCA_}; salloc -Q ${3:--N2 -n4} srun -N1 -n1 --external-launcher \
		--preserve-env bash -c ${2@Q}"
}

# takes_effect SETTINGS SCRIPT EXPECTED [SALLOC OPTIONS]: Open MPI 5 prints EXPECTED only with the
# plugin. MPIRUN in the script stands for the launcher.
takes_effect() {
	local script=${2//MPIRUN/$OMPI5}
	stock
	run under "$1" "$script" "${4:-}"
	never_says "$3"
	plugin
	run under "$1" "$script" "${4:-}"
	says "$3"
	silent
}

# An ssh that shows how it was called.
write_agent() {
	printf '#!/bin/sh\necho "agent on $(hostname): $*" >>%s/calls\nexec /usr/bin/ssh "$@"\n' "$HERE" \
		>"$here/ssh"
	chmod +x "$here/ssh"
}

# over_ssh SETTINGS EXPECTED [HOSTS]: EXPECTED is in the calls to ssh only with the plugin.
over_ssh() {
	write_agent
	takes_effect "$1" "rm -f calls; PATH=\$PWD:\$PATH $HIDDEN MPIRUN -H ${3:-n2} true; cat calls" "$2"
}

@test "rmaps_base_oversubscribe lets mpirun -n 2 run in a one-task job" {
	local launch="OMPI_MCA_rmaps_base_oversubscribe=1 batch -n1 '$OMPI5 -n 2 hello-debian'"
	run login "$launch"
	one_job 2 1
	stock
	run login "$launch"
	says 'not enough slots'
}

@test "plm=rsh launches with ssh" {
	local launch="OMPI_MCA_plm=rsh batch -N2 '$OMPI5 hello-debian'"
	stock
	run login "$launch"
	used_no_ssh
	plugin
	run login "$launch"
	one_job 2
	used_ssh
}

@test "orte_default_hostfile spreads the ranks of a script that hides the job" {
	printf 'n1 slots=1\nn2 slots=1\n' >"$here/my hosts=2"
	local launch="OMPI_MCA_orte_default_hostfile='$HERE/my hosts=2' batch -N2 '$HIDDEN $OMPI5 -n 2 hello-debian'"
	run login "$launch"
	one_job 2
	stock
	run login "$launch"
	ranks 2 1
}

# Open MPI 5.0.7 accepts these three and does nothing with them.
@test "orte_default_dash_host, plm_rsh_pass_environ_mca_params and plm_rsh_force_rsh do no harm" {
	run under 'orte_default_dash_host=n2 plm_rsh_pass_environ_mca_params=false plm_rsh_force_rsh=1' \
		"env | grep ^PRTE; $OMPI5 hello-debian"
	one_job 4 2
	says PRTE_MCA_prte_default_dash_host=n2 plm_ssh_pass_environ_mca_params=0 plm_ssh_force_ssh=1
}

@test "orte_set_default_slots" {
	echo n2 >"$here/hosts"
	takes_effect orte_set_default_slots=3 "$HIDDEN MPIRUN --hostfile hosts --bind-to none $PLACES" 'n2 n2 n2'
}

@test "orte_tmpdir_base, orte_local_tmpdir_base and orte_remote_tmpdir_base" {
	login 'mkdir base'
	local show='MPIRUN --map-by node -n 2 bash -c "echo \$(hostname) \$PMIX_SERVER_TMPDIR"'
	takes_effect "orte_tmpdir_base=$HERE/base" "$show" "n2 $HERE/base/"
	takes_effect "orte_local_tmpdir_base=$HERE/base" "$show" "n1 $HERE/base/"
	takes_effect "orte_remote_tmpdir_base=$HERE/base" "$show" "n2 $HERE/base/"
}

@test "orte_allowed_exit_without_sync" {
	login 'sed /MPI_Finalize/d /src/contrib/lab/hello.c | mpicc.openmpi -o app -xc -'
	takes_effect orte_allowed_exit_without_sync=true 'MPIRUN -n 1 ./app; echo status=$?' status=0
}

@test "orte_max_vm_size" {
	takes_effect orte_max_vm_size=1 \
		"$HIDDEN MPIRUN -H n1:2,n2:2 --map-by node:oversubscribe -n 2 $PLACES" 'n1 n1'
}

@test "ras" {
	takes_effect 'ras=^slurm' "MPIRUN --map-by node -n 2 $PLACES" 'n1 n1'
}

@test "plm_rsh_agent and orte_rsh_agent" {
	write_agent
	for name in plm_rsh_agent orte_rsh_agent; do
		takes_effect "$name=$HERE/ssh" "rm -f calls; $HIDDEN MPIRUN -H n2 true; cat calls" 'agent on n1'
	done
}

@test "plm_rsh_args, with a space and an equals sign" {
	over_ssh 'plm_rsh_args=-o${IFS:0:1}ConnectionAttempts=7' '-o ConnectionAttempts=7 n2'
}

@test "plm_rsh_no_tree_spawn" {
	write_agent
	takes_effect plm_rsh_no_tree_spawn=1 \
		"rm -f calls; PATH=\$PWD:\$PATH $HIDDEN MPIRUN -H n2 true; echo tree=\$(grep -c tree-spawn calls)" tree=0
}

@test "plm_rsh_num_concurrent is not translated, because its twin hangs Open MPI 5" {
	run under plm_rsh_num_concurrent=1 "$HIDDEN $OMPI5 -H n2,n3 hello-debian"
	one_job 2
	hangs login "PRTE_MCA_plm_ssh_num_concurrent=1 $OMPI5 -H n2,n3 hello-debian &>log"
}

@test "plm_rsh_assume_same_shell" {
	over_ssh plm_rsh_assume_same_shell=0 'echo $SHELL'
}

@test "plm_rsh_pass_libpath" {
	over_ssh plm_rsh_pass_libpath=/my/libs /my/libs
}

@test "plm_rsh_chdir" {
	over_ssh plm_rsh_chdir=/var/tmp 'cd /var/tmp'
}

@test "oob_tcp_if_include and oob_tcp_if_exclude" {
	damage n1 'ip link add spare address 02:00:00:00:01:01 up type veth; ip address add 10.78.0.1/24 dev spare'
	write_agent
	for setting in oob_tcp_if_include=eth0 oob_tcp_if_exclude=spare; do
		takes_effect "$setting" "rm -f calls; PATH=\$PWD:\$PATH $HIDDEN MPIRUN -H n2 true
			echo spare=\$(grep -c 10.78.0.1 calls)" spare=0
	done
}

@test "oob_tcp port ranges" {
	over_ssh oob_tcp_static_ipv4_ports=45123 10.77.0.1:45123
	over_ssh oob_tcp_dynamic_ipv4_ports=45200-45209 10.77.0.1:4520
}

@test "oob_tcp keep-alive" {
	takes_effect 'oob_tcp_keepalive_time=77 oob_tcp_keepalive_intvl=7 oob_tcp_keepalive_probes=5' \
		'strace -f -e trace=setsockopt MPIRUN -n 4 true 2>&1 | grep -o "TCP_KEEP[A-Z]*, \[[0-9]*" | head -n 3 | xargs' \
		'TCP_KEEPIDLE, [77 TCP_KEEPINTVL, [7 TCP_KEEPCNT, [5'
}

@test "rmaps_base_mapping_policy, with socket as package" {
	takes_effect rmaps_base_mapping_policy=node "MPIRUN $PLACES" 'n1 n2 n1 n2'
	takes_effect rmaps_base_mapping_policy=ppr:1:socket "echo \"<\$(MPIRUN $PLACES)>\"" '<n1 n2>'
}

@test "rmaps_base_no_oversubscribe overrules rmaps_base_oversubscribe, as in Open MPI 4" {
	run under 'rmaps_base_oversubscribe=1' "$OMPI5 -n 5 true"
	succeeded
	run under 'rmaps_base_oversubscribe=1 rmaps_base_no_oversubscribe=1' "$OMPI5 -n 5 true"
	says 'not enough slots'
}

@test "rmaps_base_no_schedule_local, composed with the policy and oversubscription" {
	takes_effect 'rmaps_base_no_schedule_local=1 rmaps_base_oversubscribe=1 rmaps_base_mapping_policy=slot' \
		"MPIRUN -n 3 $PLACES" 'n2 n2 n2'
}

@test "rmaps_base_ranking_policy" {
	takes_effect rmaps_base_ranking_policy=node "MPIRUN $PLACES" 'n1 n2 n1 n2'
}

@test "hwloc_base_binding_policy, with socket as package" {
	for policy in none socket; do
		takes_effect "hwloc_base_binding_policy=$policy" 'echo cores=$(MPIRUN -n 1 nproc)' cores=2
	done
}

@test "a binding wider than the mapping, and pe=N, would stop Open MPI 5 and are left alone" {
	for settings in 'rmaps_base_mapping_policy=core hwloc_base_binding_policy=socket' \
		rmaps_base_mapping_policy=slot:PE=2; do
		run under "$settings" "$OMPI5 hello-debian"
		one_job 4 2
	done
}

@test "Open MPI 4.1 behaves as before" {
	need ompi4
	local settings='plm=rsh rmaps_base_mapping_policy=node rmaps_base_oversubscribe=1'
	settings+=' hwloc_base_binding_policy=none plm_rsh_args=-4 orte_keep_fqdn_hostnames=1'
	for state_of_plugin in plugin stock; do
		"$state_of_plugin"
		run under "$settings" "$OMPI4 -n 6 $PLACES"
		[[ $output == 'n1 n2 n1 n2 n1 n2' ]]
	done
}

@test "a value that Open MPI 5 would reject is left alone and explained" {
	local settings='rmaps_base_mapping_policy=dist:span rmaps_base_ranking_policy=core plm=isolated'
	run under "$settings orte_keep_fqdn_hostnames=1 btl=^openib" "$OMPI5 -n 4 hello-debian" '-N2 -n4 --mpi-explain'
	ranks 4 2
	says 'OMPI_MCA_rmaps_base_mapping_policy is not translated: Open MPI 5 would reject "dist:span"' \
		'OMPI_MCA_rmaps_base_ranking_policy is not translated' 'OMPI_MCA_plm is not translated' \
		'OMPI_MCA_orte_keep_fqdn_hostnames is not translated: it has no safe equivalent'
	never_says OMPI_MCA_btl
}

@test "--mpi-explain lists a translation; the user's twin and translate=off prevent it" {
	run login 'OMPI_MCA_plm=rsh srun --mpi-explain true'
	says 'mpiguard: set PRTE_MCA_plm=ssh: Open MPI 5 ignores OMPI_MCA_plm'
	run login 'OMPI_MCA_plm=rsh PRTE_MCA_plm=slurm srun printenv PRTE_MCA_plm OMPI_MCA_plm'
	[[ ${lines[*]} == 'slurm rsh' ]]
	plugin translate=off
	run login 'OMPI_MCA_plm=rsh srun env'
	never_says PRTE_MCA_plm=
}

@test "a nested job or step follows the original when it has changed or gone" {
	run login 'OMPI_MCA_plm_rsh_args=-4 batch "
		show=\"printenv PRTE_MCA_plm_ssh_args\"
		OMPI_MCA_plm_rsh_args=-6 srun \$show
		OMPI_MCA_plm_rsh_args=-6 batch \"\$show\"
		OMPI_MCA_plm_rsh_args=-6 salloc -Q \$show
		PRTE_MCA_plm_ssh_args=-C OMPI_MCA_plm_rsh_args=-6 srun \$show
		unset OMPI_MCA_plm_rsh_args
		srun sh -c \"\$show || echo gone\"
		batch \"\$show || echo gone\""'
	[[ ${lines[*]} == '-6 -6 -6 -C gone gone' ]] || fail "wrong twins"
}
