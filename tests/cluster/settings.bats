#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# --mpi-bootstrap, --mpi-explain, observe mode, and the precedence of flags, variables and defaults.
# bats file_tags=portable

load helpers

# Over ssh, Open MPI finds its daemon only if mpirun is called by its full path.
launch() {
	echo "with-mpi $1 bash -c '\$(command -v mpirun) -n 2 hello-$1'"
}

# each_mpi CHECK SBATCH-OPTION...
each_mpi() {
	need intel ompi4
	for mpi in intel mpich ompi4 debian; do
		root n2 ': >/var/log/sshd.log'
		run job -N2 "${@:2}" "$(launch "$mpi")"
		"$1"
	done
}

over_ssh() {
	one_job 2 && used_ssh
}

over_slurm() {
	one_job 2 && used_no_ssh
}

over_rsh() {
	over_ssh && rm "$here/rsh-was-used"
}

@test "--mpi-bootstrap=ssh makes every MPI use ssh" {
	each_mpi over_ssh --mpi-bootstrap=ssh
}

# bats test_tags=long
@test "--mpi-bootstrap=slurm overrides the user's variables for every MPI" {
	local ssh=I_MPI_HYDRA_BOOTSTRAP=ssh,HYDRA_LAUNCHER=ssh,OMPI_MCA_plm=rsh,PRTE_MCA_plm=ssh
	each_mpi over_ssh "--export=ALL,$ssh"
	each_mpi over_slurm "--export=ALL,$ssh" --mpi-bootstrap=slurm
}

@test "--mpi-bootstrap=rsh makes every MPI use rsh" {
	printf '#!/bin/sh\ntouch %s/rsh-was-used\nexec ssh "$@"\n' "$HERE" >"$here/rsh"
	for node in n1 n2; do damage "$node" 'install --backup rsh /usr/bin/rsh'; done
	each_mpi over_rsh --mpi-bootstrap=rsh
}

@test "--mpi-bootstrap=fork keeps MPICH and Open MPI on one node" {
	need ompi4
	for mpi in mpich ompi4 debian; do
		run job -N2 --mpi-bootstrap=fork "$(launch "$mpi")"
		one_job 2 1
	done
	used_no_ssh
}

@test "--mpi-bootstrap=fork gives Intel MPI its fork launcher, which uses ssh for other nodes" {
	need intel
	run job -N2 --mpi-bootstrap=fork 'with-mpi intel mpirun -v -n 2 hello-intel'
	over_ssh
	says '--launcher fork'
}

@test "--mpi-bootstrap leaves the variables consistent under sbatch, salloc and srun" {
	for launch in 'batch --mpi-bootstrap=ssh env' 'salloc --mpi-bootstrap=ssh env' \
		'srun --mpi-bootstrap=ssh env' 'batch --export=NONE --mpi-bootstrap=ssh env'; do
		run login "$launch"
		for line in I_MPI_HYDRA_BOOTSTRAP=ssh HYDRA_BOOTSTRAP=ssh OMPI_MCA_plm=rsh PRTE_MCA_plm=ssh; do
			has_line "$line"
		done
		never_says --external-launcher
	done
}

@test "#SBATCH takes the flags" {
	printf '#!/bin/sh\n#SBATCH --mpi-bootstrap=ssh\nprintenv HYDRA_BOOTSTRAP\n' >"$here/script"
	run login 'sbatch -Q -o out script; until [ -s out ]; do sleep 0.05; done; cat out'
	has_line ssh
}

@test "a flag beats a variable, which beats the site's default" {
	plugin bootstrap=fork
	run login 'srun printenv HYDRA_BOOTSTRAP
		MPIGUARD_BOOTSTRAP=rsh srun printenv HYDRA_BOOTSTRAP
		MPIGUARD_BOOTSTRAP=rsh srun --mpi-bootstrap=ssh printenv HYDRA_BOOTSTRAP'
	prints fork rsh ssh
}

@test "the site's default yields to the user's own launcher variable" {
	plugin bootstrap=ssh
	run login 'I_MPI_HYDRA_BOOTSTRAP=slurm batch env'
	has_line I_MPI_HYDRA_BOOTSTRAP=slurm
	has_line HYDRA_BOOTSTRAP=ssh
}

@test "a job's choice reaches its steps under every --export mode, and a step can override it" {
	local script='export PATH='${PATH_ON_NODES@Q}'; srun /usr/bin/printenv HYDRA_BOOTSTRAP
		MPIGUARD_BOOTSTRAP=fork srun /usr/bin/printenv HYDRA_BOOTSTRAP'
	for export in ALL NONE HOME; do
		run login "MPIGUARD_BOOTSTRAP=rsh batch --export=$export --mpi-bootstrap=ssh ${script@Q}"
		prints ssh fork
		run login "MPIGUARD_BOOTSTRAP=rsh batch --export=$export ${script@Q}"
		prints rsh fork
	done
}

@test "values ignore letter case and surrounding spaces" {
	plugin BOOTSTRAP=Fork
	run login 'srun printenv HYDRA_BOOTSTRAP; srun "--mpi-bootstrap= SSH " printenv HYDRA_BOOTSTRAP
		MPIGUARD_BOOTSTRAP=" Rsh" srun printenv HYDRA_BOOTSTRAP'
	prints fork ssh rsh
}

@test "a user's bad value is refused at submission, with the valid ones" {
	for need in optional required; do
		PLUGIN_NEED=$need plugin
		for client in srun salloc batch; do
			run login "$client --mpi-bootstrap=telnet true"
			failed
			says '--mpi-bootstrap=telnet is not valid; use one of auto, slurm, ssh, rsh, fork'
			run login "MPIGUARD_TIMEOUT=soon $client true"
			failed
			says 'MPIGUARD_TIMEOUT=soon is not valid' '[setting-invalid]'
		done
	done
	no_jobs
}

@test "a typo in plugstack.conf is reported and ignored" {
	PLUGIN_NEED=required plugin chek=off bootstrap=ssh mode=loud
	run job 'srun printenv HYDRA_BOOTSTRAP'
	succeeded
	has_line ssh
	count 1 'chek=off is not an argument'
	count 1 'mode=loud is not valid; use one of active, observe'
}

# bats test_tags=injects
@test "--mpi-explain prints each change with its reason" {
	for launch in 'batch --mpi-explain true' 'salloc --mpi-explain true' 'MPIGUARD_EXPLAIN=1 srun -n2 true'; do
		run login "$launch"
		count 1 'mpiguard: unset HYDRA_LAUNCHER_EXTRA_ARGS: ssh would be given --external-launcher'
	done
	run job -N2 --mpi-explain 'mpiexec.hydra -n 2 hello-mpich; srun hello-mpich'
	says 'mpiguard: set SLURM_MPI_TYPE=pmi2: /usr/local/bin/hello-mpich uses MPICH' 'checked n[1-2]'
}

# same_as_stock PREFIX: the variables of a job, apart from those that differ between any two.
same_as_stock() {
	local show='env | grep -E "MPI|HYDRA|MCA" | grep -v ^MPIGUARD_DISABLE= | sort'
	local launches="export OMPI_MCA_rmaps_base_ranking_policy=node; batch ${show@Q}; salloc -Q bash -c ${show@Q}
		srun -Q bash -c ${show@Q}" with
	run login "$1 $launches"
	count 3 OMPI_MCA_rmaps_base_ranking_policy=node
	never_says PRTE_MCA_rmaps
	never_says HYDRA_BOOTSTRAP=ssh
	with=$output
	if comparing; then
		stock
		run login "$launches"
		says OMPI_MCA_rmaps_base_ranking_policy=node
		[[ $with == "$output" ]] || fail "with the plugin: $with"
	fi
}

@test "MPIGUARD_DISABLE=1 gives stock Slurm's environment and launch" {
	plugin bootstrap=ssh
	run login 'MPIGUARD_DISABLE=1 srun -N2 hello-mpich'
	separate_runs 2
	same_as_stock 'export MPIGUARD_DISABLE=1;'
}

@test "mode=observe changes nothing and logs what it would have done" {
	plugin mode=observe bootstrap=ssh
	run login 'srun -N2 hello-mpich'
	separate_runs 2
	silent
	poll 10 logged head action=would-change
	same_as_stock ''
}

@test "mode=observe refuses nothing and logs the finding" {
	plugin mode=observe
	run -127 login 'mkdir lib; : >lib/libmpich.so.12
		MPIGUARD_PMI=bogus LD_LIBRARY_PATH=$PWD/lib srun -N2 --mpi=pmi2 hello-mpich'
	silent
	count 2 'error while loading shared libraries'
	run login 'srun -N2 --mpi=pmi2 hello-debian'
	silent
	poll 10 logged head action=would-refuse
	logged head 'at=n[1-2] message="hello-debian uses'
}
