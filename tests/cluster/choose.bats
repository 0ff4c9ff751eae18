#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Plain srun gives one job with any MPI, because the program's library decides the PMI.
# bats file_tags=portable

load helpers

# plain_srun_is_repaired MPI [separate]: "separate" if each of its tasks runs alone on stock Slurm.
plain_srun_is_repaired() {
	need "$1"
	run login "with-mpi $1 srun -N2 -n4 hello-$1"
	one_job 4 2
	only_lines 4
	if comparing; then
		stock
		run login "with-mpi $1 srun -N2 -n4 hello-$1"
		no_job
		[[ -z ${2:-} ]] || separate_runs 4
	fi
}

# bats test_tags=pmix
@test "plain srun: Debian's Open MPI" {
	plain_srun_is_repaired debian
}

# bats test_tags=pmix
@test "plain srun: Open MPI 4.1" {
	plain_srun_is_repaired ompi4
}

@test "plain srun: Debian's MPICH" {
	plain_srun_is_repaired mpich separate
}

@test "plain srun: MPICH 5" {
	plain_srun_is_repaired mpich5 separate
}

@test "plain srun: Intel MPI" {
	plain_srun_is_repaired intel separate
}

@test "plain srun: MVAPICH" {
	plain_srun_is_repaired mvapich separate
}

# bats test_tags=main
@test "plain srun: GROMACS" {
	cat >"$here/topol.top" <<-'END'
		#include "oplsaa.ff/forcefield.itp"
		#include "oplsaa.ff/spc.itp"
		[ system ]
		water
		[ molecules ]
	END
	printf 'nsteps = 2\nrvdw = 0.8\nrcoulomb = 0.8\n' >"$here/grompp.mdp"
	login 'cp topol.top t.top && gmx solvate -cs -box 3 3 3 -p t.top -o conf.gro &&
		gmx grompp -p t.top -maxwarn 5' &>/dev/null
	run login 'srun -N2 gmx_mpi mdrun -ntomp 1'
	succeeded
	says 'Using 2 MPI processes'
	silent
	if comparing; then
		stock
		run login 'srun -N2 gmx_mpi mdrun -ntomp 1'
		never_says 'Using 2 MPI processes'
	fi
}

write_python_hello() {
	cat >"$here/hello.py" <<-END
		#!$1
		from mpi4py import MPI
		world = MPI.COMM_WORLD
		print(f"rank {world.rank} of {world.size} on {MPI.Get_processor_name()}")
	END
	chmod +x "$here/hello.py"
}

# bats test_tags=main
@test "plain srun: mpi4py, by interpreter, by first line and through env" {
	write_python_hello '/usr/bin/env python3'
	for command in 'python3 hello.py' ./hello.py 'env A=b /usr/bin/python3 -u hello.py'; do
		run login "srun -N2 $command"
		one_job 2
	done
	if comparing; then
		stock
		run login 'srun -N2 ./hello.py'
		separate_runs 2
	fi
}

# bats test_tags=main
@test "a venv decides for itself whether it has mpi4py" {
	write_python_hello "$HERE/open/bin/python"
	login 'python3 -m venv --without-pip closed
		python3 -m venv --without-pip --system-site-packages open'
	run login 'srun -N2 ./hello.py'
	one_job 2
	run login 'srun -N2 closed/bin/python -c "import os; print(os.getenv(\"SLURM_MPI_TYPE\"))"'
	count 2 None
}

# bats test_tags=main
@test "plain srun: mpi4py in a conda environment, with that environment's MPICH" {
	need python
	write_python_hello /opt/mpi/python/bin/python
	run login "$NO_UCX srun -N2 --mpi-explain ./hello.py"
	ranks 2 2
	says 'SLURM_MPI_TYPE=pmi2' 'uses MPICH 5'
}

# bats test_tags=main
@test "Horovod's extension module identifies the MPI too, and Python is not run" {
	login 'mkdir -p site/horovod/torch; echo "open(\"started\", \"w\")" >site/sitecustomize.py
		mpicc.mpich -shared -fPIC -o site/horovod/torch/mpi_lib_v2.so /src/contrib/lab/hello.c
		python3 -m venv --without-pip venv'
	run login 'PYTHONPATH=$PWD/site srun -N2 --mpi-explain venv/bin/python -I -c "import horovod.torch"'
	says 'SLURM_MPI_TYPE=pmi2' 'uses MPICH'
	[[ ! -e $here/started ]]
}

# bats test_tags=main
@test "under pmi=guess any Python is warned about, and never refused" {
	run login 'MPIGUARD_PMI=guess srun -N2 --mpi=pmi2 python3 -c "print(\"ran\")"'
	succeeded
	warned pmi-mismatch
	has_line ran
}

# bats test_tags=long
@test "the program is found as srun finds it" {
	login 'mkdir -p "my dir" bin; cp /usr/local/bin/hello-mpich "my dir/my app"
		cp /usr/local/bin/hello-mpich bin/app; cp bin/app here; ln -s bin/app link'
	for command in '-N2 ./here' '-N2 here' '-N2 bin/app' '-N2 ./link' '-N2 "my dir/my app"' \
		'-N2 --chdir "my dir" "./my app"' '-N2 -Dbin ./app' '-lN2 -- ./here' \
		'-w n1,n2 ./here' '-lQn2 -mcyclic -N 2 --nice ./here'; do
		run login "srun $command"
		one_job 2
	done
	run login 'PATH=$PWD/bin:$PATH srun --nodes 2 --job-n hello-debian app'
	one_job 2
}

# bats test_tags=main
@test "transparent wrappers are looked through" {
	for wrapper in env 'env -u X A=b' 'numactl --physcpubind=all' 'taskset -c 0' '/usr/bin/time -p' \
		'nice -n 5' 'nice -5 timeout -s KILL 60 stdbuf -oL' nohup; do
		run login "srun -N2 $wrapper hello-mpich"
		one_job 2
	done
}

@test "a library path that env supplies counts" {
	need mpich5
	login 'gcc -I/opt/mpi/mpich5/include -o app /src/contrib/lab/hello.c /opt/mpi/mpich5/lib/libmpi.so'
	run login "$NO_UCX srun -N2 env LD_LIBRARY_PATH=/opt/mpi/mpich5/lib ./app"
	one_job 2
}

@test "MPI that comes in through another library is found, and at most warned about" {
	login 'mpicc.mpich -shared -fPIC -Dmain=solve -o libsolver.so /src/contrib/lab/hello.c
		echo "int solve(int, char **); int main(int c, char **v) { return solve(c, v); }" >app.c
		gcc -o app app.c $PWD/libsolver.so'
	run login 'srun -N2 ./app'
	one_job 2
	run job -N2 'mpirun.openmpi -n 2 ./app'
	warned launcher-mismatch
	says 'may use MPICH'
}

@test "a script that is not followed passes untouched, unless --mpi-library names its MPI" {
	printf '#!/bin/sh\necho hello-mpich | xargs env\n' >"$here/script"
	chmod +x "$here/script"
	run login 'srun -N2 ./script'
	separate_runs 2
	silent
	run login 'srun -N2 --mpi-library=$(echo /usr/lib/*/libmpich.so.12) ./script'
	one_job 2
	run login 'ln -s /usr/lib/*/libmpich.so.12 lib.so; batch -N2 --mpi-library=lib.so "cd /; srun $PWD/script"'
	one_job 2
	unmark
	run login 'srun -N2 --mpi-library=/no/libmpi.so ./script'
	refused library-missing 'n[1-2]'
	says '/no/libmpi.so (named by --mpi-library)'
}

@test "a static program passes untouched" {
	login 'echo "int main(void) { return 0; }" | gcc -static -o app -xc -'
	run login 'srun -N2 --mpi-explain ./app'
	succeeded
	never_says SLURM_MPI_TYPE
	never_says checked
}

@test "--mpi=none means separate runs, by flag or by variable, and so does pmi=off" {
	for launch in 'srun --mpi=none' 'SLURM_MPI_TYPE=none srun' 'MPIGUARD_PMI=off srun'; do
		run login "$launch -N2 hello-mpich"
		separate_runs 2
		silent
	done
	plugin pmi=off
	run login 'srun -N2 hello-mpich'
	separate_runs 2
}

@test "a step of one task is left alone" {
	run job -N2 --mpi-explain 'srun -N1 -n1 hello-mpich'
	separate_runs 1
	never_says SLURM_MPI_TYPE
}

# bats test_tags=pmix
@test "the site's MpiDefault is kept where the library speaks it" {
	need intel ompi4
	reconfigure MpiDefault=pmix
	run login 'with-mpi intel srun -N2 --mpi-explain hello-intel'
	ranks 2 2
	never_says SLURM_MPI_TYPE
	run login 'srun -N2 hello-mpich'
	one_job 2
	reconfigure MpiDefault=pmi2
	run login 'srun -N2 hello-ompi4'
	one_job 2
}

# bats test_tags=pmix
@test "a type inherited from an enclosing step is not the user's choice" {
	need mpich5 ompi4
	local inner='[ $SLURM_PROCID != 0 ] || with-mpi MPI srun --overlap hello-MPI'
	for pair in pmix:mpich5 pmi2:ompi4 pmi2:debian pmix:mpich; do
		run login "srun -N2 --mpi=${pair%:*} bash -c '${inner//MPI/${pair#*:}}'"
		one_job 2
	done
}

@test "a type that the user exported stays the user's inside a job" {
	need ompi4
	run login 'SLURM_MPI_TYPE=pmi2 batch -N2 "srun hello-ompi4"'
	failed
	says 'error: n[1-2]: hello-ompi4 uses Open MPI 4.1'
}

@test "a chosen type does not reach a nested srun" {
	run login 'srun -N2 --mpi-library=$(echo /usr/lib/*/libmpich.so.12) bash -c \
		"uname; echo outer=\$SLURM_MPI_TYPE; MPIGUARD_LIBRARY= srun --overlap -N1 -n1 bash -c \"echo inner=\\\$SLURM_MPI_TYPE.\""'
	count 2 outer=pmi2
	count 2 inner=.
}

# bats test_tags=main
@test "Open MPI 4.1 starts under Slurm's PMIx 5 without errors, and the user's choice stands" {
	need ompi4
	run login 'srun -N2 --mpi=pmix hello-ompi4'
	one_job 2
	never_says munge
	never_says ERROR
	only_lines 2
	run login 'PMIX_MCA_gds=^ds12 srun -N2 --mpi=pmix --mpi-explain hello-ompi4'
	says 'set PMIX_MCA_psec=native'
	never_says 'set PMIX_MCA_gds'
	if comparing; then
		stock
		run login 'srun -N2 --mpi=pmix hello-ompi4'
		says munge
	fi
}

# Releases of Intel MPI that need the variable are not on conda-forge. This copy of a recent one has
# the name of the variable by which it detects Slurm's type spoilt, and so looks like them.
# bats test_tags=main
@test "I_MPI_PMI_LIBRARY is set for an Intel MPI that does not detect Slurm, unless the user has" {
	need intel
	login 'mkdir old; sed s/SLURM_MPI_TYPE/XLURM_MPI_TYPE/ /opt/mpi/intel/lib/libmpi.so.12 >old/libmpi.so.12'
	local srun='LD_LIBRARY_PATH=$PWD/old with-mpi intel srun -N2 --mpi-explain hello-intel'
	run login "$srun"
	ranks 2 2
	says 'set I_MPI_PMI_LIBRARY=/usr/lib/'
	run login "I_MPI_PMI_LIBRARY=libpmi2.so.0 $srun"
	ranks 2 2
	never_says 'set I_MPI_PMI_LIBRARY'
	run login 'with-mpi intel srun -N2 --mpi-explain hello-intel'
	never_says I_MPI_PMI_LIBRARY
}

# bats test_tags=main
@test "the user's I_MPI_PMI_LIBRARY decides the type, and one that contradicts it is refused" {
	need intel
	local srun='I_MPI_PMI_LIBRARY=libpmix.so.2 with-mpi intel srun -N2'
	run login "$srun --mpi=pmi2 hello-intel"
	refused pmi-library-mismatch 'n[1-2]'
	run login "$srun hello-intel"
	one_job 2
	if comparing; then
		stock
		run login "$srun --mpi=pmi2 hello-intel"
		failed
	fi
}

@test "where Slurm has nothing that the library speaks, it says to use mpirun" {
	need ompi4
	for node in $(node_names); do
		damage "$node" 'find /usr/lib -name "mpi_pmix*.so" -delete'
		[[ -z ${LAB_SLURM:-} ]] || root "$node" "mkdir /tmp/plugins
			cp -a $LAB_SLURM/lib/slurm/. /tmp/plugins; rm /tmp/plugins/mpi_pmix*
			mount --bind /tmp/plugins $LAB_SLURM/lib/slurm"
	done
	run job -N2 'srun hello-ompi4'
	refused pmi-unavailable 'n[1-2]'
	says 'start it with mpirun'
	run job -N2 'with-mpi ompi4 mpirun hello-ompi4'
	one_job 2
}
