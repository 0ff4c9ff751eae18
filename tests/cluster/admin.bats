#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# mpiguard enable, disable and doctor.
# bats file_tags=portable

load helpers

ETC=${LAB_SLURM:+$LAB_SLURM/etc}
ETC=${ETC:-/etc/slurm}

# stack TEXT: plugstack.conf holds exactly this.
stack() {
	printf '%b' "$1" >"$state/etc-slurm/plugstack.conf"
}

# The files of the configuration folder, with their modes, owners and contents.
snapshot() {
	root head "cd $ETC; find . -type f -printf '%p %m %u\n' -exec cat {} + | cat -A"
}

plugin_works() {
	run login 'srun -N2 --mpi-pmi=auto hello-mpich'
	one_job 2
}

@test "enable makes a missing plugstack.conf and a drop-in, whatever the umask" {
	rm "$state/etc-slurm/plugstack.conf"
	run -0 root head 'umask 077; mpiguard enable check=WARN'
	[[ $(<"$state/etc-slurm/plugstack.conf") == "include $ETC/plugstack.conf.d/mpiguard.conf" ]]
	[[ $(<"$state/etc-slurm/plugstack.conf.d/mpiguard.conf") == "optional $PLUGIN check=warn" ]]
	plugin_works
}

@test "enable keeps every other line, the mode and the owner, and disable restores them" {
	stack '# site\r\n\n  optional /no/other.so a=b   # why\n'
	root head "chown munge:alice $ETC/plugstack.conf; chmod 664 $ETC/plugstack.conf"
	local before
	before=$(snapshot)
	root head 'mpiguard enable'
	[[ $(root head "stat -c '%a %U %G' $ETC/plugstack.conf") == '664 munge alice' ]]
	root head 'mpiguard disable'
	[[ $(snapshot) == "$before" ]]
	run -0 login 'srun --help'
	never_says --mpi-bootstrap
	if comparing; then
		run login 'srun -N2 hello-mpich'
		separate_runs 2
	fi
}

@test "enable copes with a last line that has no newline" {
	stack '# last'
	root head 'mpiguard enable'
	[[ $(head -n 1 "$state/etc-slurm/plugstack.conf") == '# last' ]]
	plugin_works
}

@test "enable uses an existing include, and leaves nothing else in its folder" {
	for pattern in "$ETC/plugstack.conf.d/*" 'plugstack.conf.d/*.conf'; do
		stack "include $pattern\n"
		root head 'mpiguard enable --required'
		[[ $(<"$state/etc-slurm/plugstack.conf") == "include $pattern" ]]
		[[ $(ls -A "$state/etc-slurm/plugstack.conf.d") == mpiguard.conf ]]
		grep -q ^required "$state/etc-slurm/plugstack.conf.d/mpiguard.conf"
		plugin_works
		root head 'mpiguard disable'
	done
}

@test "enable is repeatable, also many times at once, and removes a duplicate" {
	not_enabled
	root head 'for i in 1 2 3 4 5 6; do mpiguard enable & done; wait'
	run -0 root head 'mpiguard enable'
	has_line 'nothing to change'
	echo "optional $PLUGIN mode=observe" >>"$state/etc-slurm/plugstack.conf"
	run -1 root head 'mpiguard doctor'
	says '[plugin-listed-twice]'
	root head 'mpiguard enable pmi=auto'
	run snapshot
	count 1 spank_mpiguard.so
	plugin_works
}

@test "enable rolls back when srun does not load the plugin" {
	stack 'required /no/other.so\n'
	local before
	before=$(snapshot)
	run -1 root head 'mpiguard enable'
	says 'srun does not load the plugin' 'every file is as it was'
	[[ $(snapshot) == "$before" ]]
}

@test "enable follows PlugStackConfig through an include, and SLURM_CONF" {
	echo "plugstackconfig=$HERE/site.spank # ours" >"$here/more.conf"
	reconfigure "Include $HERE/more.conf"
	root head 'mpiguard enable'
	[[ -e $here/site.spank.d/mpiguard.conf ]]
	plugin_works
	root head "mkdir other; grep -v ^Include $ETC/slurm.conf >other/slurm.conf
		SLURM_CONF=\$PWD/other/slurm.conf mpiguard enable"
	[[ -e $here/other/plugstack.conf ]]
}

# bats test_tags=main
@test "on a configless cluster the line goes in the file that Slurm ships" {
	stack 'include /etc/slurm/plugstack.conf.d/*\n'
	reconfigure SlurmctldParameters=enable_configless
	for node in n1 n2; do
		root "$node" 'kill "$(cat /run/slurmd.pid)"; while pgrep -x slurmd >/dev/null; do sleep 0.1; done
			umount /etc/slurm; rm -rf /etc/slurm; slurmd --conf-server head' &>/dev/null
	done
	run -0 root head 'mpiguard enable; scontrol reconfigure'
	says 'scontrol reconfigure'
	poll 30 root n2 'grep -qs mpiguard /run/slurm/conf/plugstack.conf'
	poll 30 root n1 'grep -qs mpiguard /run/slurm/conf/plugstack.conf'
	poll 30 all_idle
	run job -w n1,n2 'mpiexec.hydra -launcher ssh hello-mpich'
	one_job 2
	run -1 root n2 'mpiguard disable'
	says 'run this on the controller'
}

@test "doctor exits 0 on a healthy cluster, for root and for a user" {
	run -0 root head 'mpiguard doctor --partition all'
	says 'ok: listed once' 'ok: srun loads it' 'ok: n[1-3]: all checks pass'
	silent
	run -0 login 'mpiguard doctor n[1-2]'
}

# bats test_tags=pmix
@test "set keeps the other arguments, and a partition or program that is absent is named" {
	dirty
	root head 'scontrol create PartitionName=made Nodes=ALL'
	run -1 root head 'mpiguard enable partitions=all,compute notify=/no/such'
	says 'names compute, ' 'names /no/such, '
	never_says 'names all'
	run -0 root head 'mpiguard set partitions=all,made help=here; mpiguard doctor n1'
	run login 'srun -N2 --mpi=pmix hello-mpich'
	refused pmi-mismatch 'n[1-2]'
	has_line 'mpiguard: help: here'
	run -0 root head 'mpiguard set check=off; cat /etc/slurm/plugstack.conf'
	has_line "optional $PLUGIN pmi=auto partitions=all,made help=here check=off"
	run -1 root head 'scontrol delete PartitionName=made; mpiguard doctor'
	says 'names made, '
	run -0 root head 'mpiguard enable check=off'
	says 'dropped pmi=auto partitions=all,made help=here;'
}

# Makes a node's copy of the plugin claim to be for Slurm 21.08.
make_stale() {
	damage "$1" "echo 'const char plugin_name[] = \"mpiguard\", plugin_type[] = \"spank\";
		const unsigned plugin_version = 0x150800;' | gcc -shared -fPIC -o /tmp/old.so -xc -
		mount --bind /tmp/old.so $PLUGIN"
}

@test "doctor finds a stale or missing plugin on some nodes, and enable refuses a stale one" {
	make_stale n1
	damage n2 'mount -t tmpfs tmpfs /usr/local/lib/slurm'
	damage n3 'mount -t tmpfs tmpfs /usr/local/bin'
	run -1 root head 'mpiguard doctor n[1-3]'
	says "n1: $PLUGIN was built for Slurm 21.08" '[plugin-stale]' "n2: $PLUGIN is missing" \
		'n3: /usr/local/bin/mpiguard is missing'
	not_enabled
	run -1 root n1 'mpiguard enable --required'
	says '[plugin-stale]'
	[[ ! -s $state/etc-slurm/plugstack.conf ]]
}

@test "fleet: a stale plugin fails check --local, also a required one" {
	run -0 root n1 'mpiguard check --local'
	make_stale n1
	for need in optional required; do
		stack "$need $PLUGIN\n"
		run -1 root n1 'mpiguard check --local'
		says '[plugin-stale]'
	done
}

# bats test_tags=main
@test "fleet: enable keeps a bare name that Slurm finds in PluginDir" {
	for node in $(node_names); do
		damage "$node" "cp $PLUGIN /usr/lib/*/slurm-wlm/"
	done
	stack 'optional spank_mpiguard.so mode=observe\n'
	root head 'mpiguard enable check=warn'
	[[ $(<"$state/etc-slurm/plugstack.conf") == 'optional spank_mpiguard.so check=warn' ]]
	run -0 root head 'mpiguard doctor n1'
	has_line 'setting: check=warn (plugstack.conf)'
	plugin_works
}

# bats test_tags=main
@test "fleet: the health script, as HealthCheckProgram, drains only the broken node" {
	root head 'cp /src/contrib/health/mpiguard-health health'
	reconfigure "HealthCheckProgram=$HERE/health" HealthCheckInterval=2
	make_stale n2
	poll 60 root head 'sinfo -hR -o %E | grep -q plugin-stale'
	run -0 root head "sinfo -hR -o '%N %E'"
	[[ $output == 'n2 mpiguard: plugin-stale' ]]
	not_enabled
	root head 'scontrol update NodeName=n2 State=RESUME'
}

# bats test_tags=pmix
@test "doctor finds a libpmix that is missing, and one that came after slurmd started" {
	damage n2 'mv /usr/lib/*/pmix2/lib /tmp/lib'
	run -1 root head 'mpiguard doctor n[1-3]'
	says 'error: n2: ' '[pmix-missing]' 'ok: n[1,3]'
	local restart='kill "$(cat /run/slurmd.pid)"; while pgrep -x slurmd >/dev/null; do sleep 0.1; done; slurmd'
	root n2 "$restart; until scontrol show slurmd; do sleep 0.1; done; mv /tmp/lib /usr/lib/*/pmix2/" &>/dev/null
	run -1 root head 'mpiguard doctor n2'
	says '[slurmd-stale]' 'fix: restart slurmd'
	root n2 "$restart; until scontrol show slurmd; do sleep 0.1; done" &>/dev/null
	run -0 root head 'mpiguard doctor n2'
}

@test "root is told of a plugin and a helper that users cannot reach" {
	damage head "cp -a ${PLUGIN%/*} /tmp/plugins; cp /usr/local/bin/mpiguard /tmp
		chmod 750 /tmp/plugins /tmp/mpiguard; mount --bind /tmp/plugins ${PLUGIN%/*}
		mount --bind /tmp/mpiguard /usr/local/bin/mpiguard"
	run -0 login 'srun --help'
	never_says --mpi-bootstrap
	for command in doctor 'enable --required'; do
		run -1 root head "mpiguard $command"
		says "fix: chmod o+rx ${PLUGIN%/*}" 'users cannot run /usr/local/bin/mpiguard'
	done
	run -0 root head 'chmod o+rx /tmp/plugins /tmp/mpiguard; mpiguard doctor'
	silent
}

@test "Windows line ends are named where Slurm trips on them" {
	for text in "optional $PLUGIN\r\n" 'include plugstack.conf.d/*.conf\r\n'; do
		stack "$text"
		run -0 login 'srun --help'
		never_says --mpi-bootstrap
		run -1 root head 'mpiguard doctor'
		says 'plugstack.conf:1: Slurm misreads Windows line ends'
	done
	run -1 root head 'mpiguard enable'
	says 'every file is as it was' 'Windows line ends'
	stack "# site\r\noptional $PLUGIN check=warn\r\n"
	run -0 root head 'mpiguard doctor'
	plugin_works
}

# bats test_tags=main
@test "doctor leaves out nodes that are powered down" {
	reconfigure MaxNodeCount=30 SuspendProgram=/bin/true ResumeProgram=/bin/true SuspendTime=3600
	root head 'scontrol create NodeName=cloud[1-20] State=CLOUD'
	run -0 root head 'mpiguard doctor --partition all'
	says 'ok: n[1-3]: all checks pass' 'cloud[1-20]: not checked: powered down'
}

@test "check asks all nodes after a task's prologs, and starts no step from inside one" {
	printf '#!/bin/sh\n[ -e %s/prolog ] || /usr/local/bin/mpiguard check >%s/prolog\n' "$HERE" "$HERE" >"$here/script"
	chmod +x "$here/script"
	reconfigure "TaskProlog=$HERE/script"
	run -0 job -N3 'mpiguard check hello-mpich
		srun -N1 -n1 --prolog=/bin/true mpiguard check hello-mpich'
	count 2 'n[1-3] '
	grep -q '^n1 ' "$here/prolog"
}

# bats test_tags=pmix
@test "root believes no user's slurmd, and gives a user none of its secrets" {
	login 'cp /bin/sleep slurmd'
	run -0 login 'timeout 20 ./slurmd 20 &>/dev/null & echo $!'
	local pid=$output
	run -0 root head "mpiguard doctor; kill $pid"
	never_says 'running slurmd'
	login 'mkdir bin; printf "#!/bin/sh\nenv >seen\nexit 1\n" >bin/srun; chmod +x bin/srun'
	run root head 'PATH=$PWD/bin:$PATH SLURM_JOB_ID=1 SLURM_JOB_NODELIST=n1 SLURM_JWT=secret \
		mpiguard check --user alice hello-mpich'
	run -0 cat "$here/seen"
	has_line USER=alice
	never_says secret
	run -0 root head 'SLURM_JWT=secret mpiguard check --deep --user alice hello-debian'
	says 'loads and starts here'
}
