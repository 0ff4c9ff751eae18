#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What an MPI needs in order to work with Slurm's PMI, without the lab's own cures.
# bats file_tags=main

load helpers

# The mlx provider takes UCX from MPICH's folder, and uses TCP where there is no Mellanox card.
MLX='with-mpi intel env FI_PROVIDER=mlx FI_MLX_DEVICES=all UCX_TLS=tcp,self,sm
	LD_LIBRARY_PATH=/opt/mpi/intel/lib:/opt/mpi/mpich5/lib'
MLX=${MLX//$'\n'/}

@test "Intel MPI's mlx provider works under pmi2, whoever chose the type" {
	need intel mpich5
	run login "$MLX srun -N2 -n4 hello-intel"
	one_job 4 2
	defaults
	run login "$MLX srun -N2 -n4 --mpi=pmi2 hello-intel"
	one_job 4 2
	if comparing; then
		stock
		goes_wrong login "$MLX srun -N2 --mpi=pmi2 hello-intel"
		no_job
	fi
}

@test "Intel MPI's limit on values is set only under pmi2, and only if the user has none" {
	need intel
	defaults
	local srun='with-mpi intel srun -N2 --mpi-explain'
	run login "$srun --mpi=pmi2 hello-intel"
	ranks 2 2
	says 'set I_MPI_PMI_VALUE_LENGTH_MAX=900'
	for launch in "I_MPI_PMI_VALUE_LENGTH_MAX=512 $srun --mpi=pmi2 hello-intel" \
		"$srun --mpi=pmix hello-intel" "$srun --mpi=pmi2 hello-mpich"; do
		run login "$launch"
		ranks 2 2
		never_says I_MPI_PMI_VALUE_LENGTH_MAX
	done
}

# MPICH 5.0 sends what follows its UCX address on the heap, and shortens only runs of equal bytes.
# This program leaves holes for the address between blocks of random bytes.
build_with_used_heap() {
	cat >"$here/heap.c" <<-'END'
		#include <stdlib.h>
		__attribute__((constructor)) static void use_heap(void)
		{
			static char *holes[20000];
			for (int i = 0; i < 20000; i++) {
				holes[i] = malloc(32 + 16 * (i % 50));
				char *block = malloc(2000);
				for (int n = 0; n < 2000; n++)
					block[n] = rand();
			}
			for (int i = 0; i < 20000; i++)
				free(holes[i]);
		}
	END
	login 'gcc -I/opt/mpi/mpich5/include -o app heap.c /src/contrib/lab/hello.c \
		/opt/mpi/mpich5/lib/libmpi.so -Wl,-rpath,/opt/mpi/mpich5/lib -Wl,--allow-shlib-undefined'
}

@test "MPICH 5's fault with UCX is named beside the type, and both ways round it work" {
	need mpich5
	build_with_used_heap
	defaults
	run login 'srun -N2 ./app'
	refused pmi-mismatch 'n[1-2]'
	says 'use --mpi=pmi2' 'over UCX it can hang'
	run -0 login 'mpiguard inspect ./app'
	says 'caution  over UCX it can hang'
	run login "$NO_UCX srun -N2 --mpi=pmi2 ./app"
	one_job 2
	run job -N2 '/opt/mpi/mpich5/bin/mpiexec ./app'
	one_job 2
	run login 'srun -N1 -n2 --mpi=pmi2 ./app'
	one_job 2 1
}

# bats test_tags=long
@test "MPICH 5 keeps UCX under pmi2, and is warned of before it hangs" {
	need mpich5
	build_with_used_heap
	dirty
	login 'setsid srun -N2 --mpi-explain ./app &>out &'
	poll 60 grep -q 'value not properly terminated' "$here/out"
	run cat "$here/out"
	warned pmi-mismatch
	says 'over UCX it can hang' 'fix: export MPIR_CVAR_CH4_NETMOD=ofi'
	never_says 'set MPIR_CVAR'
}

@test "by default, Open MPI 4 is given a type only where its Slurm support is sure to abort" {
	need ompi4
	defaults
	run login 'srun -N2 hello-ompi4'
	one_job 2
	unmark
	run login 'OMPI_MCA_schizo=^slurm srun -N2 hello-ompi4'
	refused pmi-mismatch 'n[1-2]'
	for node in $(node_names); do damage "$node" 'rm /opt/mpi/ompi4/lib/openmpi/mca_*_slurm.so'; done
	run login 'cp /usr/local/bin/hello-ompi4 app; srun -N2 ./app'
	refused pmi-unavailable 'n[1-2]'
	says 'built without Slurm support' 'mpirun and a --hostfile'
	run job -N2 'scontrol show hostnames >hosts; /opt/mpi/ompi4/bin/mpirun --hostfile hosts -N 1 ./app'
	one_job 2
	if comparing; then
		stock
		run login 'srun -N2 --mpi=pmix ./app'
		failed
	fi
}

@test "a program that reaches MPI only through PMPI_Init is an MPI program" {
	login 'mpicc.mpich -DMPI_Init=PMPI_Init -o app /src/contrib/lab/hello.c'
	run login 'srun -N2 ./app'
	one_job 2
	unmark
	defaults
	run login 'srun -N2 ./app'
	refused pmi-mismatch 'n[1-2]'
}
