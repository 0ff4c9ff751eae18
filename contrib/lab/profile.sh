# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # common.sh sets the variables.
# The lab's profiles. "plain" is the least that runs a job, and "production" adds what large sites have.
# guests.sh has the third.

production_packages=(slurmdbd slurm-wlm-mysql-plugin mariadb-server)
other_plugin=/usr/local/lib/other_plugin.so

# The profile that the nodes were last booted with.
current_profile() {
	local name=plain
	[[ ! -e $state/profile ]] || read -r name <"$state/profile"
	echo "$name"
}

in_production() {
	[[ $(current_profile) == production ]]
}

check_profile_name() {
	[[ ${LAB_PROFILE:-plain} =~ ^(plain|production|vm)$ ]] || die "LAB_PROFILE is plain, production or vm"
}

# Before the first boot, since the image must not change under running nodes.
profile_install() {
	case ${LAB_PROFILE:-} in
	production) image_install "${production_packages[@]}" ;;
	vm) guests_install ;;
	esac
}

# The profile's own lines of plugstack.conf.
profile_plugins() {
	! in_production || echo "required $other_plugin"
}

# The profile's lines of slurm.conf. Accounting outlives a reboot, so each boot has its own job ids.
profile_settings() {
	[[ $(current_profile) == plain ]] || sed "s/@NODES@/$compute_count/" "$lab_dir/$(current_profile)/slurm.conf"
	in_production || return 0
	echo "FirstJobId=$(($(wc -l <"$state/production-boots") * 10000))"
}

# What the production profile keeps from one boot to the next.
production_prepare() {
	[[ -x $root/usr/sbin/slurmdbd && -x $root/usr/sbin/mariadbd ]] ||
		die "the image has no accounting; say 'lab down', and then 'LAB_PROFILE=production lab up'"
	on_node root tools gcc -shared -fPIC ${LAB_SLURM:+"-I$LAB_SLURM/include"} -o "$other_plugin" \
		/src/tests/cluster/other_plugin.c || exit
	on_node root tools /src/contrib/lab/production/start-database >"$state/logs/database" 2>&1 ||
		die "the database did not start: $(tail "$state/logs/database")"
}

# Switches to LAB_PROFILE, if that is set, and writes the profile's shared files.
profile_select() {
	local etc=$state/etc-slurm name=${LAB_PROFILE:-$(current_profile)}
	[[ ! -e $state/profile || $name == "$(current_profile)" || $name$(current_profile) != *vm* ]] ||
		die "a reboot cannot switch to or from the profile vm; say 'lab down' first"
	[[ $name != production || -e $state/production-boots ]] || production_prepare
	echo "$name" >"$state/profile"
	rm -f "$etc"/{gres,job_container,slurmdbd}.conf
	[[ ! -f $etc/plugstack.conf ]] || sed -i "\|$other_plugin|d" "$etc/plugstack.conf"
	! in_guests || guests_configure
	in_production || return 0
	echo >>"$state/production-boots"
	install -m 644 "$lab_dir"/production/{gres,job_container}.conf "$etc"
	install -m 600 "$lab_dir/production/slurmdbd.conf" "$etc"
	install -m 666 /dev/null "$state/home/task-hooks.log"
	profile_plugins >>"$etc/plugstack.conf"
}

# Slurm takes any device for a GPU.
add_gpus() {
	on_node root "$1" sh -ec 'cp -a /dev/null /dev/gpu0; cp -a /dev/null /dev/gpu1'
}

# profile_start NODE...: what must be there before Slurm starts on the head and these nodes.
profile_start() {
	in_production || return 0
	on_node root head slurmdbd && each_node add_gpus "$@" && poll 60 head_listens 6819 && return
	die "slurmdbd did not come up: $(on_node root head tail /var/log/slurmdbd.log)"
}

# accounting_is_complete JOB: whether sacct shows an end for the job and for each of its steps.
accounting_is_complete() {
	local ends
	ends=$(on_node root head sacct -nP -j "$1" -o End </dev/null) && [[ $ends && $ends != *Unknown* ]]
}
