#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Slurm's PMIx on each node, the cures that make it work, and the fixes that are printed.
# bats file_tags=main

load helpers
load differential
load programs

# Shell text that prints how many gates the job has had.
GATES='echo gates $(($(srun -N1 -n1 --mpi=none printenv SLURM_STEP_ID) - steps))'

@test "PMIx is checked on each node that a step lands on, once in a job" {
	remove_libpmix n3
	script hold 'touch on.$SLURMD_NODENAME; until [[ -e done ]]; do sleep 0.05; done'
	for program in hello-debian true; do
		run job -N3 -n6 "rm -f on.* done; step() { srun -N1 -n2 --exact --mpi=pmix \"\$@\"; }
			for node in n1 n2; do
				step $program; srun -w \$node -N1 -n2 --exact --mpi=none ./hold &
				until [[ -e on.\$node ]]; do sleep 0.05; done
			done
			step $program; touch done; wait"
		says 'mpiguard: error: n3: ' '[pmix-missing]' '--exclude=n3'
		count 1 'mpiguard: error'
		never_says 'Unspecified error'
	done
}

@test "under MpiDefault=pmix, a program without MPI costs one gate for the job, and a broken node is named" {
	reconfigure MpiDefault=pmix
	run -0 job -N3 "steps=4; for name in a b; do srun echo \$name; srun -N2 printf '%s\n' \$name; done; $GATES"
	has_line 'gates 1'
	silent
	remove_libpmix n2
	run login 'srun -N2 touch started'
	refused pmix-missing n2
}

# Rank 0 is late for MPI_Finalize by the seconds given, and rank 1 tells whether it waited.
late_program() {
	cat >"$here/late.c" <<-'END'
		#include <mpi.h>
		#include <stdio.h>
		#include <stdlib.h>
		#include <unistd.h>
		int main(int c, char **v) { int rank; MPI_Init(&c, &v); MPI_Comm_rank(MPI_COMM_WORLD, &rank);
		if (rank == 0) { sleep(atoi(v[1])); fclose(fopen("arrived", "w")); }
		MPI_Finalize(); if (rank == 1) puts(unlink("arrived") ? "left early" : "waited"); }
	END
	login 'mpicc.openmpi -o late late.c'
}

@test "a type of our choice gets the ring fence, and a rank may still finalize after PMIxTimeout" {
	late_program
	LAB_MPI_CONF=PMIxTimeout=1 reconfigure
	run -0 login 'srun -N2 ./late 4'
	prints waited
	script show 'echo "fence ${SLURM_PMIX_FENCE:-unset}"; [[ -z $RUN ]] || hello-debian'
	run -0 job -N2 'srun ./show; srun --mpi=pmix ./show; SLURM_PMIX_FENCE=tree srun ./show'
	count 2 'fence ring'
	count 2 'fence unset'
	count 2 'fence tree'
	LAB_MPI_CONF=PMIxCollFence=tree reconfigure
	run -0 login 'srun -N2 ./show'
	count 2 'fence unset'
}

@test "a type that this Slurm never had is answered with one that it has" {
	run login 'srun -N2 --mpi=pmix_v3 hello-debian'
	failed
	says 'no plugin for --mpi=pmix_v3' 'fix: use --mpi=pmix'
	never_says restore
	damage head 'rm /usr/lib/*/slurm-wlm/mpi_pmix*'
	run login 'srun -N2 --mpi=pmix hello-mpich'
	failed
	says 'no plugin for --mpi=pmix' 'fix: use --mpi=pmi2'
}

@test "--exclude is not advised where all of the job's nodes have the fault" {
	for node in n1 n2; do remove_libpmix "$node"; done
	run login 'srun -N2 hello-debian'
	refused pmix-missing 'n[1-2]'
	never_says --exclude
}

@test "a PATH or HOME that --export leaves behind is named, by srun and by check" {
	login 'mkdir bin; cp /usr/local/bin/hello-mpich bin/app'
	run job -N2 --export=NONE "PATH=$HERE/bin:\$PATH; srun app"
	failed
	says 'app needs PATH' 'give srun --export=ALL'
	run job -N2 --export=NONE 'srun /usr/local/bin/hello-debian'
	failed
	says 'needs HOME' '[variable-missing]'
	run -1 job -N2 --export=NONE "PATH=$HERE/bin:\$PATH; mpiguard check app"
	says '[variable-missing]'
	run job -N2 --export=NONE "PATH=$HERE/bin:\$PATH; mpiguard check hello-mpich && srun --export=ALL app"
	one_job 2
}

@test "a helper of another release is named, and the tasks are said to run separately" {
	helper_is n2 '$real "$@" | sed "/ release /d"'
	run login 'srun -N2 hello-mpich'
	ranks 2 2
	warned check-incomplete
	says 'n2: not checked: the mpiguard command there is of another release'
	never_says 'does not load'
}

@test "a task under another root directory is not asked for Slurm's own PMIx" {
	cat >"$here/jail.c" <<-'END'
		#include <slurm/spank.h>
		#include <unistd.h>
		SPANK_PLUGIN(jail, 1)
		int slurm_spank_task_init_privileged(spank_t spank, int count, char **words) { return chroot("/jail"); }
	END
	root head 'gcc -shared -fPIC -o jail.so jail.c'
	for node in n1 n2; do
		damage "$node" 'mkdir /jail; mount -t tmpfs tmpfs /jail
			for name in bin lib lib64; do ln -s usr/$name /jail/$name; done
			for name in dev etc home proc sys tmp usr var; do mkdir /jail/$name; mount --rbind /$name /jail/$name; done
			mount -t tmpfs tmpfs /jail/usr/lib/*/pmix2'
	done
	echo "required $HERE/jail.so" >>"$state/etc-slurm/plugstack.conf"
	run -0 login 'srun -N2 --mpi=pmix echo ran'
	count 2 ran
	silent
}
