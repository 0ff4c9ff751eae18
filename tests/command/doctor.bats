#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# These tests run "mpiguard doctor".

load helpers

@test "a healthy installation passes" {
	list_plugin
	exits 0 mpiguard doctor
	says 'ok: listed once' 'ok: srun loads it'
	never_says mpiguard:
}

@test "a plugin that is not listed is named, with the fix" {
	: >etc/plugstack.conf
	exits 1 mpiguard doctor
	says '[plugin-not-listed]' 'fix: run mpiguard enable'
}

@test "each fault in plugstack.conf has its fix" {
	mkdir etc/drop
	echo 'half a line' >etc/drop/sedAb12Cd
	list_plugin chek=off
	echo "include $PWD/etc/drop/*" >>etc/plugstack.conf
	exits 1 mpiguard doctor
	says 'chek=off is not an argument' 'sedAb12Cd looks like a leftover' 'sedAb12Cd:1 is not a line'
	says_times 3 'fix: '
}

@test "a plugin that is listed twice is named" {
	list_plugin
	echo "optional $PLUGIN" >>etc/plugstack.conf
	exits 1 mpiguard doctor
	says '[plugin-listed-twice]'
}

@test "a file that two includes reach lists the plugin twice" {
	echo "optional $PLUGIN" >etc/ours
	printf 'include %s\n' ours 'our*' >etc/plugstack.conf
	exits 1 mpiguard doctor
	says '[plugin-listed-twice]'
}

@test "another plugin that is required and missing is named" {
	list_plugin
	echo required other.so >>etc/plugstack.conf
	exits 1 mpiguard doctor
	says 'requires other.so, which is missing'
}

@test "a plugstack.conf that cannot be read is invalid" {
	list_plugin
	chmod 0 etc/plugstack.conf
	exits 1 mpiguard doctor
	says '[plugstack-invalid]'
}

@test "an empty file in the plugin's place counts as a missing plugin" {
	list_plugin
	: >spank_mpiguard.so
	exits 1 mpiguard doctor
	says '[plugin-missing]'
}

@test "a plugin that was built for another Slurm is stale" {
	list_plugin
	RELEASE=21.08 exits 1 mpiguard doctor
	says '[plugin-stale]'
}

@test "a plugin that srun does not load is named" {
	list_plugin
	HELP='srun: error' exits 1 mpiguard doctor
	says '[plugin-not-loaded]'
}

@test "a missing libpmix is named" {
	list_plugin
	add-pmix
	rm pmix/lib/*
	exits 1 mpiguard doctor
	says '[pmix-missing]'
}

@test "a partition without nodes is wrong usage" {
	list_plugin
	exits 2 mpiguard doctor --partition none
	says 'no nodes for partition none'
}

@test "a plugin without a path is sought in PluginDir" {
	mv spank_mpiguard.so plugins
	echo optional spank_mpiguard.so >etc/plugstack.conf
	exits 0 mpiguard doctor
	says 'ok: srun loads it'
}

@test "the settings in force are shown with their source" {
	list_plugin mode=OBSERVE
	exits 0 mpiguard doctor
	says $'setting: mode=observe (plugstack.conf)\n' $'setting: check=enforce (default)\n'
	: >etc/plugstack.conf
	exits 1 mpiguard doctor
	never_says setting:
}

@test "JSON is one line with the settings, nodes and findings" {
	list_plugin mode=observe
	echo export RELEASE=21.08 >n2.profile
	exits 1 mpiguard doctor --json n1 n2
	says_times 1 $'\n'
	says '{"ok": false, ' '"mode": {"value": "observe", "source": "plugstack.conf"}'
	says '"n1: all checks pass"]' '"name": "plugin-stale"'
	exits 0 mpiguard doctor --json
	says '{"ok": true, '
	: >etc/plugstack.conf
	exits 1 mpiguard doctor --json
	says '"plugin": null, "settings": {}, '
}

# With a pmix plugin, the status also depends on any slurmd that this machine runs.
@test "Slurm's PMIx is shown with its version" {
	list_plugin
	add-pmix
	exits '[01]' mpiguard doctor
	says '/pmix/lib/libpmix.so.2 (PMIx 4.2.9)'
}

@test "a partition's nodes are examined" {
	list_plugin
	exits 0 mpiguard doctor --partition all
	says 'ok: n[1-3]: all checks pass'
}

@test "nodes with the same fault share a message" {
	list_plugin
	echo export RELEASE=21.08 | tee n2.profile >n3.profile
	cat >n4.profile <<-'END'
		echo "error: execve(): $1: No such file or directory"
		exit 2
	END
	echo 'echo Node is down; exit 1' >n5.profile
	exits 1 mpiguard doctor 'n[1-5]' n6
	says 'ok: n[1,6]: all checks pass' 'error: n[2-3]: '
	says_times 1 '[plugin-stale]'
	says '/bin/mpiguard is missing [plugin-missing]' 'n5: not checked: Node is down [check-incomplete]'
}

@test "a node that never answers is given up" {
	list_plugin
	echo exec sleep 100 >n1.profile
	exits 1 mpiguard doctor --timeout 0.3 n1
	says 'n1: not checked'
}

@test "no step starts on a node that is not up" {
	list_plugin
	for node in n{1..7}; do echo "touch $node.visited" >"$node.profile"; done
	echo MIXED+CLOUD+DRAIN >n1.state
	echo IDLE+CLOUD+POWERED_DOWN+NOT_RESPONDING | tee n2.state >n3.state
	echo IDLE+CLOUD+POWERING_DOWN >n4.state
	echo ALLOCATED+NOT_RESPONDING+POWERING_UP >n5.state
	exits 0 mpiguard doctor 'n[1-5]'
	says 'ok: n1: all checks pass' 'warning: n[2-3]: not checked: powered down [check-incomplete]'
	says 'n4: not checked: powering down' 'n5: not checked: powering up'

	echo DOWN+NOT_RESPONDING >n6.state
	exits 1 mpiguard doctor n6 n7
	says 'error: n6: not checked: not responding' 'error: n7: not checked: scontrol shows no such node'

	stand_in bin/scontrol <<<'echo no controller; exit 1'
	exits 1 mpiguard doctor n2
	says 'n2: not checked: scontrol gives no node states: no controller'

	exits 0 ls -- *.visited
	says_only n1.visited
}

@test "Windows line ends are named only where Slurm trips over them" {
	printf '%s\r\n' '# site' "optional $PLUGIN" >etc/plugstack.conf
	exits 1 mpiguard doctor
	says 'plugstack.conf:2: Slurm misreads Windows line ends (CRLF) [plugstack-invalid]'
	printf '\xef\xbb\xbfoptional %s\n' "$PLUGIN" >etc/plugstack.conf
	exits 1 mpiguard doctor
	says 'plugstack.conf:1: Slurm misreads a byte-order mark'
	printf '%s\r\n' '# site' "optional $PLUGIN # ours" 'optional x.so a=b' >etc/plugstack.conf
	exits 0 mpiguard doctor
	never_says mpiguard:
}

@test "a user's process named slurmd is not believed" {
	list_plugin
	add-pmix
	cp "$BASH" slurmd
	exits '[01]' mpiguard doctor
	local before=$output
	# The process lives until its input ends, which is with this test at the latest.
	coproc { exec "${AS_USER[@]}" ./slurmd -c 'echo ready; read -r; exit' 3>&-; }
	read -r <&"${COPROC[0]}"
	exits '[01]' mpiguard doctor
	echo >&"${COPROC[1]}"
	says_only "${before%$'\n'}"
}

install_as_root() {
	need_root
	list_plugin
	mkdir etc/drop
	echo 'include drop/*' >>etc/plugstack.conf
	chmod 755 .
}

# root_is_told STATUS TEXT: doctor says that, and enable makes the plugin required only on status 0.
root_is_told() {
	caller_exits "$1" mpiguard doctor
	says "$2"
	caller_exits "$1" mpiguard enable --required
	caller_exits "$1" grep -q required etc/plugstack.conf
}

@test "root is told that other users cannot read the plugin" {
	install_as_root
	chmod 750 spank_mpiguard.so
	root_is_told 1 'spank_mpiguard.so, whose mode is 750 [plugin-not-loaded]'
}

@test "root is told that other users cannot read plugstack.conf" {
	install_as_root
	chmod 640 etc/plugstack.conf
	root_is_told 1 'plugstack.conf, whose mode is 640 [plugstack-invalid]'
}

@test "root is told that other users cannot enter the folder of plugstack.conf" {
	install_as_root
	chmod 750 etc
	root_is_told 1 'ordinary users cannot enter /tmp/'
}

@test "root is told that other users cannot list an included folder" {
	install_as_root
	chmod 751 etc/drop
	root_is_told 1 '/etc/drop, whose mode is 751'
}

@test "root is told that other users cannot follow a link to the plugin" {
	install_as_root
	mkdir -m 700 real
	mv spank_mpiguard.so real
	ln -s real/spank_mpiguard.so .
	root_is_told 1 '/real, whose mode is 700'
}

@test "root is only warned of a folder that a group of users can enter" {
	install_as_root
	chgrp "$NOBODY" etc
	chmod 750 etc
	root_is_told 0 'warning: some users cannot enter '
}

@test "root may give other users no more access than they need" {
	install_as_root
	chmod 711 etc
	chmod 444 spank_mpiguard.so
	root_is_told 0 'ok: srun loads it'
}
