#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# These tests run "mpiguard run". The other hosts are addresses kept for documentation, and get no
# packet.

load helpers

A=203.0.113.1
B=203.0.113.2
OPEN_MPI_5='mpirun (Open MPI) 5.0.7'

# Builds a program that both hosts can load.
build_for_two_hosts() {
	mpicc mpich app
	echo "export LD_LIBRARY_PATH=$PWD/mpich/lib" | tee "$A.profile" >"$B.profile"
}

@test "the process, its stdin and its status are the command's own" {
	exits 7 mpiguard run -- sh -c 'cat; exit 7' <<<in
	says_only in
	"${AS_USER[@]}" mpiguard run sh -c 'echo $$' >pid &
	local pid=$!
	wait "$pid"
	holds_only pid "$pid"
	exits 127 mpiguard run -- ./absent
	exits 126 mpiguard run -- ./etc
}

@test "the deadline never limits the job" {
	stand_in mpiexec <<-'END'
		[ "$1" != --version ] || exec mpirun --version
		sleep 1
		echo done
	END
	exits 0 mpiguard run --timeout 0.5 -- ./mpiexec true
	says $'done\n'
}

@test "a healthy launch is silent" {
	build_for_two_hosts
	exits 0 mpiguard run -- mpirun -hosts "$A,alice@$B" ./app
	says "launched -hosts $A,alice@$B ./app"$'\n'
	never_says mpiguard:
	exits 0 cat calls
	says '-l alice '
	never_says mpiguard:
}

@test "a host without the library stops the launch" {
	build_for_two_hosts
	rm "$B.profile"
	printf '%s\n' "$A" "$B" >hosts
	HYDRA_HOST_FILE=hosts exits 1 mpiguard run -- mpirun ./app
	says "error: $B: " '[library-missing]'
	never_says launched
	exits 0 mpiguard run -- mpirun -f hosts -n 1 ./app
	says "warning: $B: " launched
}

@test "hosts without mpiguard are mentioned once" {
	echo 'exit 127' | tee "$A.profile" >"$B.profile"
	exits 0 mpiguard run -- mpirun -hosts "$A,$B" true
	says_times 1 'not checked: mpiguard is not installed there'
	says launched
}

@test "a hostfile's user is the one who logs in" {
	echo "$A:2:mlx5_0 user=bob" >hosts
	exits 0 mpiguard run -- mpirun -f hosts true
	never_says mpiguard:
	exits 0 cat calls
	says '-l bob '
	never_says mpiguard:
}

@test "another agent is not used for checks" {
	BANNER=$OPEN_MPI_5 PRTE_MCA_plm_ssh_agent=true exits 0 mpiguard run -- mpirun -H "$A" true
	says launched
	exits 0 test ! -e calls
}

@test "a host name is never taken for an ssh option" {
	printf '%s\n' "$A" "-oProxyCommand=touch\${IFS}started" >hosts
	exits 0 mpiguard run -- mpirun -f hosts -n 1 true
	says 'hosts:2: ' 'is not a host name'
	exits 0 cat calls
	says "-oBatchMode=yes -- $A "
	never_says ProxyCommand
}

@test "a form that the launcher misreads is pointed out" {
	echo 127.0.0.1:2 >hosts
	BANNER=$OPEN_MPI_5 exits 0 mpiguard run -- mpirun --hostfile hosts true
	says 'hosts:1: Open MPI misreads host:N'
	exits 0 mpiguard run -- mpirun -f hosts true
	never_says mpiguard:
}

@test "the wrong launcher is refused unless a variable says otherwise" {
	local -x BANNER=$OPEN_MPI_5
	build_mpich_app
	exits 1 mpiguard run -- mpirun -n 2 ./app
	says '[launcher-mismatch]' 'nothing was started'
	MPIGUARD_CHECK=warn exits 0 mpiguard run -- mpirun -n 2 ./app
	says 'warning: '
	MPIGUARD_CHECK=off exits 0 mpiguard run -- mpirun -n 2 ./app
	never_says mpiguard:
	MPIGUARD_DISABLE=1 exits 0 mpiguard run -- mpirun -n 2 ./app
	never_says mpiguard:
	MPIGUARD_CHECK=maybe exits 2 mpiguard run -- mpirun -n 2 ./app
	says 'enforce, warn, off'
}

@test "Open MPI 4's settings are translated and explained" {
	export OMPI_MCA_rmaps_base_ranking_policy=node
	BANNER=$OPEN_MPI_5 MPIGUARD_EXPLAIN=1 exits 0 mpiguard run -- mpirun true
	says $'\nPRTE_MCA_rmaps_default_ranking_policy=node\n'
	says 'mpiguard: set PRTE_MCA_rmaps_default_ranking_policy=node: '
	MPIGUARD_TRANSLATE=off exits 0 mpiguard run -- env
	never_says PRTE_MCA_rmaps_default_ranking_policy=
	MPIGUARD_MODE=observe exits 0 mpiguard run -- env
	never_says PRTE_MCA_rmaps_default_ranking_policy=
}

@test "an enclosing MPI program's variables are dropped, and the user's stay" {
	export OMPI_MCA_ess=singleton
	BANNER=$OPEN_MPI_5 OMPI_APP_CTX_NUM_PROCS=1 exits 0 mpiguard run -- mpirun true
	never_says OMPI_MCA_ess=
	BANNER=$OPEN_MPI_5 exits 0 mpiguard run -- mpirun true
	says $'OMPI_MCA_ess=singleton\n'
}

@test "a build with only a PMIx client is not sent to its own mpirun" {
	build_mpich_app
	mkdir mpich/bin
	cp bin/mpirun mpich/bin
	exits 0 mpiguard run -- mpirun -n 2 ./app
	never_says mpiguard:

	cc -shared -fPIC -o libpmix.so.2 -xc - <<<'int PMIx_Init(void) { return 0; }'
	cc -shared -fPIC -o mpich/lib/libmpi.so.999 -xc - -xnone "$PWD/libpmix.so.2" <<-'END'
		const char a[] = "MPICH Version: 4.2.0";
		int PMIx_Init(void), MPI_Init, PMPI_Init;
		int f(void) { return PMIx_Init(); }
	END
	exits 1 mpiguard run -- mpirun -n 2 ./app
	says '[launcher-mismatch]'
	says "fix: this build has only a PMIx client, so use Open MPI's mpirun, or srun"
	BANNER=$OPEN_MPI_5 exits 0 mpiguard run -- mpirun -n 2 ./app
	never_says mpiguard:
}

@test "Slurm's flag stays only under Slurm's bootstrap" {
	export SLURM_JOBID=7 SLURM_JOB_NODELIST=127.0.0.1 HYDRA_LAUNCHER_EXTRA_ARGS=--external-launcher
	exits 0 mpiguard run -- mpirun true
	says $'HYDRA_LAUNCHER_EXTRA_ARGS=--external-launcher\n'
	exits 0 mpiguard run -- mpirun -launcher ssh true
	never_says HYDRA_LAUNCHER_EXTRA_ARGS=--external-launcher
}
