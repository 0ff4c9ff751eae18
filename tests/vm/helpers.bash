# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # The lab sets the variables.
# What the tests on virtual machines add to the cluster tests' helpers.

load ../cluster/helpers
load ../cluster/programs

# A guest takes most of a minute to boot, so its faults are undone instead.
teardown() {
	local undo
	for undo in "$BATS_TEST_TMPDIR"/undo.*; do
		[[ ! -e $undo ]] || root "${undo##*.}" "$(tac "$undo")"
	done
	root head "scancel --user=$lab_user"
	poll 60 no_jobs && poll 30 all_idle && return
	reboot_nodes && false
}

# fault NODE SCRIPT UNDO: both run as root, the second after the test. Each is one line.
fault() {
	echo "$3" >>"$BATS_TEST_TMPDIR/undo.$1"
	root "$1" "$2"
}

# hide NODE FILE: the pattern matches one file.
hide() {
	local file
	file=$(root "$1" "realpath $2")
	fault "$1" "mv $file /root/hidden" "mv /root/hidden $file"
}

stop_nfs() {
	fault head 'pkill -STOP ganesha.nfsd' 'pkill -CONT ganesha.nfsd'
}

# lingering NAME COMPILER: the lab's program. It stays for as many seconds as its argument says, and
# then leaves without MPI_Finalize, in which UCX can hang on Soft-RoCE.
lingering() {
	login "sed 's/MPI_Finalize();/sleep(atoi(argv[1])); _exit(0);/' /src/contrib/lab/hello.c | $2 -o $1 -xc -"
}

# shellcheck disable=SC2034
TCP_ONLY='export UCX_TLS=tcp,self,sm'
