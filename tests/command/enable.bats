#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# These tests look at what "mpiguard enable" and "mpiguard disable" do to the files.

load helpers

describe_files() {
	find etc -type f -printf '%p %m %u\n' -exec cat {} + | sort
}

remember_files() {
	give_files_to_user
	describe_files >before
}

files_are_unchanged() {
	describe_files | diff before -
}

# refuses STATUS TEXT COMMAND...: the command fails with those, and leaves every file as it was.
refuses() {
	remember_files
	exits "$1" "${@:3}"
	says "$2"
	files_are_unchanged
}

@test "a missing file and a drop-in are made, whatever the umask" {
	umask 077
	exits 0 mpiguard enable check=WARN
	says_times 2 'created '
	holds_only etc/plugstack.conf "include $PWD/etc/plugstack.conf.d/mpiguard.conf"
	holds_only etc/plugstack.conf.d/mpiguard.conf "optional $PLUGIN check=warn"
	exits 0 stat -c %a etc/plugstack.conf etc/plugstack.conf.d etc/plugstack.conf.d/*
	says_only 644 755 644
}

@test "disable restores every other line and the mode" {
	printf '# site\r\n\n  optional /no/other.so a=b   # why\n' >etc/plugstack.conf
	chmod 664 etc/plugstack.conf
	remember_files
	exits 0 mpiguard enable
	exits 0 stat -c %a etc/plugstack.conf
	says_only 664
	exits 0 mpiguard disable
	says 'removed '
	files_are_unchanged
}

@test "a last line without a newline stays a line" {
	printf '# last' >etc/plugstack.conf
	exits 0 mpiguard enable
	never_says mpiguard:
	exits 0 head -n 1 etc/plugstack.conf
	says_only '# last'
}

@test "an existing include is used" {
	echo 'include drop/*.conf' >etc/plugstack.conf
	exits 0 mpiguard enable --required
	never_says mpiguard:
	holds_only etc/plugstack.conf 'include drop/*.conf'
	exits 0 ls -A etc/drop
	says_only mpiguard.conf
	holds_only etc/drop/mpiguard.conf "required $PLUGIN"
}

@test "a line is changed in place, through a link, and its duplicate goes" {
	printf 'optional %s # ours\n' "$PLUGIN" "$PLUGIN" >real
	ln -s ../real etc/plugstack.conf
	exits 0 mpiguard enable pmi=off
	exits 0 test -L etc/plugstack.conf
	exits 0 cat real
	says_times 1 spank_mpiguard.so
	says $'spank_mpiguard.so pmi=off # ours\n'
}

@test "many runs at once add one line" {
	exits 0 xargs -P 6 -I {} mpiguard enable < <(seq 6)
	says_times 5 'nothing to change'
	exits 0 grep -r spank_ etc
	says_times 1 spank_mpiguard.so
}

@test "--dry-run shows the change and makes none" {
	list_plugin
	remember_files
	exits 0 mpiguard enable --dry-run check=off
	says_times 1 "would have changed $PWD/etc/plugstack.conf"
	says_times 1 "  - optional $PLUGIN"$'\n'
	says "  + optional $PLUGIN check=off"$'\n'
	exits 0 mpiguard disable --dry-run
	says_times 1 "would have changed $PWD/etc/plugstack.conf"
	says_times 1 "  - optional $PLUGIN"$'\n'
	files_are_unchanged
}

@test "PlugStackConfig is followed through an include" {
	echo 'Include more.conf' >>etc/slurm.conf
	echo 'plugstackconfig = "site.spank" # ours' >etc/more.conf
	exits 0 mpiguard enable
	holds_only etc/site.spank.d/mpiguard.conf "optional $PLUGIN"
}

@test "a configless cluster gets the line in the file that Slurm ships" {
	echo SlurmctldParameters=enable_configless >>etc/slurm.conf
	exits 0 mpiguard enable
	says 'scontrol reconfigure'
	holds_only etc/plugstack.conf "optional $PLUGIN"
}

@test "Windows line ends that spare the plugin are a warning" {
	printf 'optional %s\r\n' "$PLUGIN" >etc/plugstack.conf
	exits 0 mpiguard enable
	never_says mpiguard:
	printf '\r\n' >>etc/plugstack.conf
	exits 0 mpiguard enable
	says 'warning: ' 'plugstack.conf:2: Slurm misreads Windows line ends'
}

@test "a bare name stays, and the file in PluginDir is checked" {
	mv spank_mpiguard.so plugins
	echo optional spank_mpiguard.so mode=observe >etc/plugstack.conf
	exits 0 mpiguard enable check=warn
	never_says mpiguard:
	holds_only etc/plugstack.conf 'optional spank_mpiguard.so check=warn'
	RELEASE=21.08 exits 1 mpiguard enable
	says '/plugins/spank_mpiguard.so was built for Slurm'
	mv plugins/spank_mpiguard.so .
	exits 0 mpiguard enable
	holds_only etc/plugstack.conf "optional $PLUGIN"
}

@test "a new line is bare only if this build is in PluginDir" {
	cp spank_mpiguard.so plugins
	echo "PluginDir=$PWD/plugins:$PWD" >etc/slurm.conf
	exits 0 mpiguard enable
	never_says 'optional spank_'
	rm plugins/spank_mpiguard.so
	exits 0 mpiguard enable
	says 'nothing to change'
	exits 0 mpiguard disable
	exits 0 mpiguard enable
	says $'+ optional spank_mpiguard.so\n'
}

@test "enable says which arguments it drops" {
	list_plugin help=https://a.example/ Check=warn recover=requeue
	exits 0 mpiguard enable check=off
	says $'\ndropped help=https://a.example/ recover=requeue; mpiguard set '
	exits 0 mpiguard enable check=warn
	never_says dropped
}

@test "set changes only what it is given, even if the rest is wrong" {
	printf 'required /gone/spank_mpiguard.so notify=/gone CHECK=warn later=1 # ours\r\n' >etc/plugstack.conf
	HELP=broken exits 0 mpiguard set check=OFF
	holds_only etc/plugstack.conf $'required /gone/spank_mpiguard.so notify=/gone later=1 check=off # ours\r'
	exits 0 mpiguard set notify=  pmi=auto
	exits 0 mpiguard set check=off
	says_only 'nothing to change'
	exits 0 mpiguard set --optional
	holds_only etc/plugstack.conf $'optional /gone/spank_mpiguard.so later=1 check=off pmi=auto # ours\r'
}

@test "set needs a line, and a valid key and value" {
	refuses 1 'run mpiguard enable' mpiguard set check=off
	list_plugin check=warn
	refuses 2 'enforce, warn, off' mpiguard set check=maybe
	refuses 2 'enforce, warn, off' mpiguard set check
	refuses 2 'chek= is not an argument' mpiguard set chek=
	refuses 0 'would have changed' mpiguard set --dry-run check=off
}

@test "enable, set and doctor name a partition or a program that does not exist" {
	local command
	echo 'PartitionName=compute Nodes=ALL' >>etc/slurm.conf
	stand_in bin/sinfo <<<'echo made-by-scontrol'
	list_plugin
	for command in enable set; do
		refuses 1 'names Compute, and there is no such' mpiguard "$command" partitions=compute,Compute
		refuses 1 'names /no/such, which does not exist' mpiguard "$command" notify=/no/such
		exits 0 mpiguard "$command" partitions=compute,made-by-scontrol "notify=$PWD/bin/sinfo"
	done
	exits 0 mpiguard doctor
	rm bin/sinfo
	exits 1 mpiguard doctor
	says 'names made-by-scontrol' "names $PWD/bin/sinfo"
	never_says 'names compute' 'arguments are valid'
}

@test "a wrong value changes no file" {
	refuses 2 'enforce, warn, off' mpiguard enable check=maybe
}

@test "a folder that cannot be written changes no file" {
	list_plugin
	chmod 555 etc
	refuses 1 'Permission denied' mpiguard enable check=off
	chmod 755 etc
}

@test "a stale plugin changes no file" {
	RELEASE=21.08 refuses 1 '[plugin-stale]' mpiguard enable --required
}

@test "a missing plugin changes no file" {
	rm spank_mpiguard.so
	refuses 1 '[plugin-missing]' mpiguard enable
}

@test "a change that breaks srun is undone" {
	echo '# site' >etc/plugstack.conf
	HELP=broken refuses 1 'every file is as it was' mpiguard enable
}

@test "a change is undone if srun does not load the plugin" {
	HELP=Usage refuses 1 'srun does not load the plugin' mpiguard enable
}

@test "a change is undone if Windows line ends hide the plugin" {
	printf 'include drop/*\r\n' >etc/plugstack.conf
	HELP=Usage refuses 1 'plugstack.conf:1: Slurm misreads Windows line ends' mpiguard enable
}

@test "a file with a NUL byte is left as it is" {
	printf 'a\0' >etc/plugstack.conf
	refuses 1 'NUL byte' mpiguard enable
}

@test "a plugstack.conf that cannot be read changes no file" {
	mkdir etc/plugstack.conf
	refuses 1 'cannot read' mpiguard disable
}

@test "another file in the drop-in's place is left as it is" {
	mkdir etc/plugstack.conf.d
	echo optional /x.so >etc/plugstack.conf.d/mpiguard.conf
	refuses 1 'move it away first' mpiguard enable
}

@test "a configless node's copy of the configuration is left as it is" {
	mkdir etc/conf-cache
	cp etc/slurm.conf etc/conf-cache
	SLURM_CONF=etc/conf-cache/slurm.conf refuses 1 'run this on the controller' mpiguard enable
}
