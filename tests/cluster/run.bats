#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# mpiguard run, for what the plugin cannot see.
# bats file_tags=main

load helpers

OMPI4=/opt/mpi/ompi4/bin/mpirun

KUBEFLOW='OMPI_MCA_orte_default_hostfile=$PWD/hosts OMPI_MCA_orte_keep_fqdn_hostnames=true
	OMPI_MCA_orte_set_default_slots=1 OMPI_MCA_plm_rsh_args="-o ConnectionAttempts=10"'

# Names the nodes as pods, with no Slurm on the launcher.
pods() {
	printf '%s.job.svc slots=1\n' head n1 n2 >"$here/hosts"
	for node in head n1 n2; do
		damage "$node" 'printf "10.77.0.254 head.job.svc\n10.77.0.1 n1.job.svc\n" >>/etc/hosts'
	done
	damage head 'rm /usr/bin/s{run,control,info,queue}; rm -r /usr/lib/*/slurm-wlm'
}

last_pod_appears() {
	for node in head n1 n2; do
		root "$node" "(sleep $1; echo 10.77.0.2 n2.job.svc >>/etc/hosts) &>/dev/null &"
	done
}

@test "with Kubeflow's variables, Open MPI 5 and 4.1 both run on all three hosts" {
	need ompi4
	pods
	last_pod_appears 0
	run login "export ${KUBEFLOW//$'\n'/}; mpiguard run -- mpirun.openmpi -n 3 hello-debian"
	one_job 3
	run login "export ${KUBEFLOW//$'\n'/}; mpiguard run -- $OMPI4 -n 3 hello-ompi4"
	one_job 3
	if comparing; then
		run login "export ${KUBEFLOW//$'\n'/}; mpirun.openmpi -n 2 hello-debian"
		ranks 2 1
	fi
}

@test "Open MPI 4 keeps the domains of names that resolve only with them" {
	need ompi4
	pods
	last_pod_appears 0
	for node in head n1 n2; do forget "$node" n2; done
	local launch="$OMPI4 --hostfile hosts hello-ompi4"
	if comparing; then
		run login "$launch"
		failed
	fi
	run login "mpiguard run -- $launch"
	one_job 3
	run login "OMPI_MCA_orte_keep_fqdn_hostnames=0 mpiguard run -- $launch"
	failed
	run login "MPIGUARD_EXPLAIN=1 mpiguard run -- $OMPI4 -H head.job.svc,n1.job.svc hello-ompi4"
	ranks 2 2
	never_says keep_fqdn
	printf 'Host n2\nHostName 10.77.0.2\nHost *\nInclude /etc/ssh/ssh_config\n' >"$here/config"
	run login "MPIGUARD_EXPLAIN=1 OMPI_MCA_plm_rsh_args='-F $HERE/config' mpiguard run -- $launch"
	ranks 3 3
	never_says keep_fqdn
}

@test "an mpirun that an Open MPI 4 program starts runs a job of its own" {
	need ompi4
	cat >"$here/parent.c" <<-'END'
		#include <mpi.h>
		#include <stdlib.h>
		int main(int argc, char **argv)
		{
			MPI_Init(&argc, &argv);
			int status = system(argv[1]);
			return MPI_Finalize() || status;
		}
	END
	login 'gcc -I/opt/mpi/ompi4/include -o parent parent.c /opt/mpi/ompi4/lib/libmpi.so \
		-Wl,-rpath,/opt/mpi/ompi4/lib -Wl,--allow-shlib-undefined'
	for parent in ./parent "$OMPI4 -n 1 ./parent"; do
		if comparing; then
			run login "$parent '$OMPI4 -H n1,n2 hello-ompi4'"
			failed
		fi
		for child in "$OMPI4 -H head,n2 hello-ompi4" 'mpiexec.hydra -hosts n1,n2 hello-mpich'; do
			run login "$parent 'mpiguard run -- $child'"
			one_job 2
		done
	done
	run login "./parent 'mpiguard run -- mpirun.openmpi -H head,n2 hello-debian'"
	one_job 2
}

@test "a refused login is shown in ssh's words, with a fix that suits it" {
	local launch='setsid -w mpiguard run -- mpiexec.hydra -hosts n1,n2 hello-mpich'
	local key="HYDRA_LAUNCHER_EXTRA_ARGS='-oIdentitiesOnly=yes -i $HERE/key'"
	login 'install -m 644 ~/.ssh/id_ed25519 key'
	run login "$key $launch"
	refused login-refused 'n[1-2]'
	says "Permissions 0644 for '$HERE/key' are too open" 'fix: run chmod 600'
	run login "chmod 600 key; $key $launch"
	one_job 2
	unmark
	damage n2 'mount -t tmpfs -o mode=777,uid=2000 tmpfs ~alice/.ssh
		install -o alice -m 600 <(ssh-keygen -y -f key) ~alice/.ssh/authorized_keys'
	run login "$launch"
	refused login-refused n2
	says 'Permission denied (publickey' 'others can write to your home directory or ~/.ssh'
	root n2 'chmod 700 ~alice/.ssh'
	run login "$launch"
	one_job 2
	unmark
	damage n1 'echo DenyUsers alice >>/etc/ssh/sshd_config; kill -HUP "$(cat /run/sshd.pid)"'
	poll 10 root n1 'grep -q SIGHUP /var/log/sshd.log'
	run login "$launch"
	refused login-refused n1
	says 'Permission denied (publickey' DenyUsers
}

# bats test_tags=long
@test "a dropped ssh port is named, and mpirun may still try" {
	damage n2 "nft 'add table inet lab; add chain inet lab input { type filter hook input priority 0; }
		add rule inet lab input tcp dport 22 drop'"
	printf '#!/bin/sh\n[ "$1" != --version ] || exec mpiexec.hydra --version\necho launched\n' >"$here/mpiexec"
	chmod +x "$here/mpiexec"
	run -0 login 'mpiguard run --timeout 5 -- ./mpiexec -hosts n1,n2 hello-mpich'
	warned host-unreachable
	says 'warning: n2: cannot connect: port 22: connection timed out' firewall launched
}

# bats test_tags=long
@test "a worker whose name resolves only after a few seconds is waited for" {
	pods
	run login 'mpirun.openmpi --hostfile hosts hello-debian'
	failed
	last_pod_appears 3
	run login 'mpiguard run --timeout 60 -- mpirun.openmpi --hostfile hosts hello-debian'
	one_job 3
}

# bats test_tags=long
@test "a worker that never resolves is named at the deadline" {
	pods
	run -1 login "export ${KUBEFLOW//$'\n'/}; mpiguard run --timeout 4 -- mpirun.openmpi hello-debian"
	refused host-unresolved n2.job.svc
}

# bats test_tags=long
@test "a worker whose sshd starts late is waited for, and one without is named" {
	damage n2 'kill "$(cat /run/sshd.pid)"'
	run -1 login 'mpiguard run --timeout 4 -- mpiexec.hydra -hosts n1,n2 hello-mpich'
	refused host-unreachable n2
	root n2 '(sleep 1; /usr/sbin/sshd -o UsePAM=no) &>/dev/null &'
	run login 'mpiguard run --timeout 60 -- mpiexec.hydra -hosts n1,n2 hello-mpich'
	one_job 2
}

# bats test_tags=long
@test "hostfiles named by Hydra's variables are waited for" {
	need intel
	echo gone >"$here/hosts"
	run -1 login 'HYDRA_HOST_FILE=hosts mpiguard run --timeout 3 -- mpiexec.hydra hello-mpich'
	refused host-unresolved gone
	run -1 login 'I_MPI_HYDRA_HOST_FILE=hosts with-mpi intel mpiguard run --timeout 3 -- mpirun hello-intel'
	refused host-unresolved gone
}

@test "a name that ssh's configuration or another agent resolves is not waited for" {
	printf 'Host alias\nHostName n2\nInclude /etc/ssh/ssh_config\n' >"$here/config"
	run -0 login 'PRTE_MCA_plm_ssh_args="-F $PWD/config" mpiguard run -- mpirun.openmpi -H alias -n 1 hello-debian'
	has_line 'rank 0 of 1 on n2'
	printf '#!/bin/sh\nshift\nexec ssh n2 "$@"\n' >"$here/agent"
	chmod +x "$here/agent"
	run -0 login 'PRTE_MCA_plm_ssh_agent=$PWD/agent mpiguard run -- mpirun.openmpi -H pod -n 1 hello-debian'
	has_line 'rank 0 of 1 on n2'
}

@test "libraries are checked on each host that ssh reaches, whatever the program's name" {
	login "cp /usr/local/bin/hello-mpich 'a b;\$(touch started)'"
	damage n2 'rm /usr/lib/*/libmpich.so*'
	run -1 login 'mpiguard run -- mpiexec.hydra -hosts n1,n2,n3 ./a*'
	refused library-missing n2
	run login 'mpiguard run -- mpiexec.hydra -hosts n1,n3 ./a*'
	one_job 2
	run -1 job -N2 'mpiguard run -- mpiexec.hydra -launcher ssh hello-mpich'
	says 'error: n2: ' '[library-missing]'
}

@test "a broken host that may get no rank is only warned about" {
	damage n3 'rm /usr/lib/*/libmpich.so*'
	run login 'mpiguard run -- mpiexec.hydra -hosts n1,n2,n3 -n 2 hello-mpich'
	ranks 2 2
	warned library-missing
}

@test "a library that Open MPI's prefix or its list of variables supplies is not missed" {
	need ompi4
	login 'mkdir lib; echo "int extra;" | gcc -shared -fPIC -o lib/libextra.so -xc -
		gcc -I/opt/mpi/ompi4/include -o bare /src/contrib/lab/hello.c /opt/mpi/ompi4/lib/libmpi.so \
			-Wl,--allow-shlib-undefined
		mpicc.openmpi -o app /src/contrib/lab/hello.c -Wl,--no-as-needed -Llib -lextra'
	damage head 'rm /usr/lib/*/libmpi.so*'
	run login "LD_LIBRARY_PATH=/elsewhere mpiguard run -- $OMPI4 -n 2 ./bare"
	one_job 2 1
	run login 'OMPI_MCA_mca_base_env_list=LD_LIBRARY_PATH=$PWD/lib mpiguard run -- mpirun.openmpi -H n1,n2 ./app'
	silent
}

# bats test_tags=long
@test "a host that cannot resolve the launcher is named" {
	forget n2 head
	run -1 login 'mpiguard run --timeout 4 -- mpiexec.hydra -hosts n1,n2 hello-mpich'
	refused host-unresolved n2
	says 'cannot resolve head'
}

@test "hosts without mpiguard are mentioned once, and the job runs" {
	for node in n1 n2; do
		damage "$node" 'cp /usr/local/bin/hello-mpich /usr/bin; mount -t tmpfs tmpfs /usr/local/bin'
	done
	run login 'mpiguard run -- mpiexec.hydra -hosts n1,n2 hello-mpich'
	ranks 2 2
	count 1 mpiguard:
	says 'n[1-2]: not checked: mpiguard is not installed there'
}

@test "the launcher is checked against the program, on one node too" {
	run -1 login 'mpiguard run -- mpirun.openmpi -n 2 hello-mpich'
	refused launcher-mismatch head
	says 'mpirun of Open MPI 5.0'
	run -1 job -n2 'mpiguard run -- mpiexec.hydra hello-debian'
	says '[launcher-mismatch]'
	run login 'mpiguard run -- mpirun.openmpi -n 2 hello-debian'
	one_job 2 1
	run login 'MPIGUARD_CHECK=warn mpiguard run -- mpirun.openmpi -n 2 hello-mpich'
	separate_runs 2
	warned launcher-mismatch
}

@test "the bootstrap is reconciled without the plugin, and Slurm's keeps its flag" {
	need intel
	not_enabled
	run job -N2 'with-mpi intel mpiguard run -- mpirun -launcher=ssh -n 2 hello-intel'
	one_job 2
	used_ssh
	run job -N2 -n4 "$BUSY; mpiguard run -- mpiexec.hydra hello-mpich"
	one_job 4 2
}

@test "what a script exports late is translated" {
	local script='export OMPI_MCA_rmaps_base_oversubscribe=1; RUN mpirun.openmpi -n 2 hello-debian'
	run job -n1 "${script/RUN/}"
	says 'not enough slots'
	run job -n1 "${script/RUN/mpiguard run --}"
	one_job 2 1
}

@test "the process, its stdin and its exit status are the command's own" {
	run -7 login 'echo in | mpiguard run -- mpiexec.hydra -n 1 sh -c "cat; exit 7"'
	has_line in
	run login 'mpiguard run -- sh -c "echo \$\$; ulimit -Sn; grep Sig[BI] /proc/self/status" >with & echo $! >without; wait
		sh -c "ulimit -Sn; grep Sig[BI] /proc/self/status" >>without & wait; diff with without'
	succeeded
	run -127 login 'mpiguard run -- no-such-command'
}

# misread LAUNCHER TEXT WHAT: the launcher really fails on this hostfile, and run says why.
misread() {
	# shellcheck disable=SC2059 # The text holds escapes.
	printf "$2" >"$here/hosts"
	LIMIT=10 run login "mpiguard run -- $1 -hostfile hosts -n 1 hostname >log 2>&1; tr -d '\0' <log"
	says 'hosts:1: ' "misreads $3"
	! grep -qx n1 <<<"$output" || fail "the launcher understood it"
}

@test "forms that the launcher would misread are pointed out" {
	need ompi4 mpich5
	for launcher in mpirun.openmpi "$OMPI4"; do
		misread "$launcher" 'n1:2\n' host:N
		misread "$launcher" 'n1\r\n' 'Windows line ends'
		misread "$launcher" '\xef\xbb\xbfn1\n' 'a byte-order mark'
	done
	misread mpiexec.hydra 'n1 slots=2\n' 'host slots=N'
	misread /opt/mpi/mpich5/bin/mpiexec 'n1\t# note\n' 'a tab'
	printf 'n1:2\r\n' >"$here/hosts"
	run login 'mpiguard run -- mpiexec.hydra -f hosts hello-mpich'
	one_job 2 1
}

@test "a Hydra host that gets no rank need not exist" {
	need intel
	printf 'n1:2\nn2:2\ngone:2\n' >"$here/hosts"
	LIMIT=20 run login 'mpiguard run --timeout 60 -- mpiexec.hydra -f hosts -n 4 hello-mpich'
	one_job 4 2
	run login 'with-mpi intel mpiguard run --timeout 1 -- mpirun -machinefile hosts -n 3 hello-intel'
	ranks 3 2
	warned host-unresolved
	unmark
	run -1 login 'mpiguard run --timeout 1 -- mpiexec.hydra -f hosts -n 5 hello-mpich'
	refused host-unresolved gone
}

@test "hostfiles that their launcher accepts are accepted" {
	need ompi4
	printf '/* spare:\ngone\n*/\nn1 slots=1 max-cpu=2 // first\nrank 1=n2 slot=0\n' >"$here/hosts"
	run login 'mpiguard run -- mpirun.openmpi --hostfile hosts hello-debian'
	one_job 2
	printf 'n1.gone slots=1 /* one */ n2.gone slots=1\n' >"$here/hosts"
	run -0 login "mpiguard run --timeout 1 -- $OMPI4 --hostfile hosts hostname"
	has_line n2
	warned host-unresolved
	printf 'n1:2:mlx5_0\nn2:1:mlx5_0\n' >"$here/hosts"
	run login 'mpiguard run -- mpiexec.hydra -f hosts hello-mpich'
	one_job 3 2
}
