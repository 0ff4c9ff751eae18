#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Every way of choosing a bootstrap starts, and Slurm's keeps its external-launcher behaviour.
# bats file_tags=portable,injects

load helpers
load differential
load programs

# ssh_is_repaired LAUNCH...: it fails on stock Slurm, and runs over ssh with the plugin.
ssh_is_repaired() {
	if comparing; then
		stock
		ssh_rejects_flag "$@"
	fi
	plugin
	run "$@"
	one_job 2
	used_ssh
}

@test "Intel MPI: mpirun -launcher=ssh" {
	need intel
	ssh_is_repaired job -N2 'with-mpi intel mpirun -launcher=ssh -n 2 hello-intel'
}

@test "Intel MPI: mpirun -rsh=ssh" {
	need intel
	ssh_is_repaired job -N2 'with-mpi intel mpirun -rsh=ssh -n 2 hello-intel'
}

@test "Intel MPI: mpirun -bootstrap ssh" {
	need intel
	ssh_is_repaired job -N2 'with-mpi intel mpirun -bootstrap ssh -n 2 hello-intel'
}

@test "Intel MPI: I_MPI_HYDRA_BOOTSTRAP=ssh exported inside the job" {
	need intel
	ssh_is_repaired job -N2 'export I_MPI_HYDRA_BOOTSTRAP=ssh; with-mpi intel mpirun -n 2 hello-intel'
}

@test "Intel MPI: sbatch --export=ALL,I_MPI_HYDRA_BOOTSTRAP=ssh" {
	need intel
	ssh_is_repaired job -N2 --export=ALL,I_MPI_HYDRA_BOOTSTRAP=ssh \
		'with-mpi intel mpirun -n 2 hello-intel'
}

@test "MPICH: mpiexec -launcher ssh" {
	ssh_is_repaired job -N2 'mpiexec.hydra -launcher ssh -n 2 hello-mpich'
}

@test "MPICH: HYDRA_LAUNCHER=ssh" {
	ssh_is_repaired job -N2 'HYDRA_LAUNCHER=ssh mpiexec.hydra -n 2 hello-mpich'
}

# A program named ssh that notes its first argument, and goes no further with one of srun's.
careful_ssh() {
	script ssh "echo \"\$1\" >>$HERE/ssh.first; [[ \$1 != -N && \$1 != --nodelist ]] && exec /usr/bin/ssh \"\$@\""
}

@test "an ssh that is named as the launcher's program selects the ssh bootstrap" {
	need intel
	careful_ssh
	for launch in "I_MPI_HYDRA_BOOTSTRAP_EXEC=$HERE/ssh batch -w n1,n2 'with-mpi intel mpirun -n 2 -ppn 1 hello-intel'" \
		"HYDRA_LAUNCHER_EXEC=$HERE/ssh batch -w n1,n2 'mpiexec.hydra -n 2 -ppn 1 hello-mpich'" \
		"HYDRA_LAUNCHER_EXEC=$HERE/ssh salloc -Q -w n1,n2 mpiexec.hydra -n 2 -ppn 1 hello-mpich"; do
		run login "$launch"
		one_job 2
	done
	(($(ssh_logins n2) == 3)) || fail "not three logins on n2"
	if comparing; then
		stock
		goes_wrong login "I_MPI_HYDRA_BOOTSTRAP_EXEC=$HERE/ssh batch -N2 'with-mpi intel mpirun -n 2 hello-intel'"
		grep -qx -- -N "$here/ssh.first" || fail "ssh was not given srun's options"
	fi
}

@test "an srun that is named as the launcher's program keeps the Slurm bootstrap" {
	need intel
	same 'export I_MPI_HYDRA_BOOTSTRAP_EXEC=$(command -v srun) HYDRA_LAUNCHER_EXEC=$(command -v srun)
		batch -w n1,n2 "with-mpi intel mpirun hello-intel; mpiexec.hydra hello-mpich"' 'rank 1 of 2'
	count 2 'rank 1 of 2'
	used_no_ssh
}

@test "ssh bootstrap from salloc's shell" {
	ssh_is_repaired login 'salloc -N2 mpiexec.hydra -launcher ssh -n 2 hello-mpich'
}

@test "ssh bootstrap from salloc with use_interactive_step" {
	reconfigure LaunchParameters=use_interactive_step
	printf '#!/bin/sh\necho "shell on $(hostname)"\nexec %s\n' \
		'mpiexec.hydra -launcher ssh -n 2 hello-mpich' >"$here/shell"
	chmod +x "$here/shell"
	ssh_is_repaired terminal "SHELL=$HERE/shell salloc -N2"
	says 'shell on n1'
}

@test "ssh bootstrap from an srun --pty shell" {
	ssh_is_repaired terminal \
		"srun -N2 --pty bash -c '[ \$SLURM_PROCID = 1 ] || mpiexec.hydra -launcher ssh -n 2 hello-mpich'"
}

# bats test_tags=main
@test "Open MPI 5's mpirun starts while another step holds the CPUs" {
	local script="$BUSY; mpirun.openmpi -n 4 hello-debian"
	run job -N2 -n4 "$script"
	ranks 4 2
	silent
	if comparing; then
		stock
		hangs job -N2 -n4 "$script"
		no_job
	fi
}

# starts_beside_busy_step MPI [SHELL TEXT]
starts_beside_busy_step() {
	need "$1"
	run job -N2 -n4 "$BUSY; ${2:-} with-mpi $1 mpirun -n 4 hello-$1"
	one_job 4 2
	used_no_ssh
}

# bats test_tags=long
@test "the Slurm bootstrap stays an external launcher for every MPI" {
	for mpi in debian mpich intel ompi4 mpich5; do
		starts_beside_busy_step "$mpi"
	done
}

# bats test_tags=main,long
@test "the same under MpiParams=disable_slurm_hydra_bootstrap" {
	reconfigure MpiParams=disable_slurm_hydra_bootstrap
	for mpi in debian mpich intel ompi4; do
		starts_beside_busy_step "$mpi"
	done
	stock
	dirty
	LIMIT=3 run job -N2 -n4 "$BUSY; with-mpi intel mpirun -n 4 hello-intel"
	no_job
}

@test "the same when a script sets its own OMPI_MCA_plm_slurm_args" {
	starts_beside_busy_step ompi4 OMPI_MCA_plm_slurm_args=--quiet
	if comparing; then
		stock
		hangs job -N2 -n4 "$BUSY; OMPI_MCA_plm_slurm_args=--quiet with-mpi ompi4 mpirun -n 4 hello-ompi4"
	fi
}

@test "daemons keep the flag when MPIGUARD_DISABLE is set after the job has started" {
	starts_beside_busy_step mpich MPIGUARD_DISABLE=1
}

# bats test_tags=long
@test "a user's own steps are never external launchers" {
	run job -N2 -n4 "$BUSY"'
		ln -s /bin/true a
		for step in "srun -I1 -J orted ./a" "srun -I1 echo prted" "srun -I1 -Jprted true"; do
			$step 2>/dev/null && echo "started: $step"
		done
		mpirun.openmpi -n 1 srun -I1 true &>/dev/null && echo "started: a rank of Open MPI"
		srun -I1 --external-launcher -N1 -n1 echo end'
	never_says started
	has_line end
}

@test "ranks do not inherit SLURM_EXTERNAL_LAUNCHER" {
	need intel
	run job -N2 'with-mpi intel mpirun -n 2 bash -c "echo flag=\${SLURM_EXTERNAL_LAUNCHER-unset}"'
	count 2 flag=unset
}

@test "a user's own arguments survive sbatch" {
	local names='I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS HYDRA_LAUNCHER_EXTRA_ARGS'
	names+=' OMPI_MCA_plm_slurm_args PRTE_MCA_plm_slurm_args'
	run login "for name in $names; do export \$name='-o  A=\"b c\"'; done; batch 'printenv $names'"
	count 4 '-o  A="b c"'
	never_says external-launcher
}

@test "arguments that salloc overwrites reach no launcher, as on stock Slurm" {
	need ompi4
	same 'OMPI_MCA_plm_slurm_args=--no-such salloc -Q -w n1,n2 -n4 with-mpi ompi4 mpirun -n 4 hello-ompi4' \
		'rank 3 of 4'
	same 'HYDRA_LAUNCHER_EXTRA_ARGS=--no-such salloc -Q -w n1,n2 -n4 bash -c \
		"HYDRA_LAUNCHER_EXTRA_ARGS+=\" --quiet\" mpiexec.hydra -n 4 hello-mpich"' 'rank 3 of 4'
}

@test "with task/affinity, ranks under mpirun keep all of the job's cores" {
	need intel ompi4
	reconfigure TaskPlugin=task/affinity
	# On stock Slurm too, Open MPI 5's mpirun can hang if its ranks end at once without starting MPI.
	run job -N2 -n4 'srun --cpu-bind=cores nproc
		echo "hydra $(mpiexec.hydra -n 4 nproc | xargs)"
		echo "intel $(I_MPI_PIN=off with-mpi intel mpirun -n 4 nproc | xargs)"
		echo "ompi4 $(with-mpi ompi4 mpirun --bind-to none -n 4 nproc | xargs)"
		echo "debian $(mpirun.openmpi --bind-to none -n 4 sh -c "nproc; exec hello-debian >/dev/null" | xargs)"'
	has_line 1
	says 'hydra 2 2 2 2' 'intel 2 2 2 2' 'ompi4 2 2 2 2' 'debian 2 2 2 2'
}
