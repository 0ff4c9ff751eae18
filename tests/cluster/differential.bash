# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Launches that work on stock Slurm must give the same result with the plugin, and no added output.

# An MPI launch that works on stock Slurm, and that the plugin gates.
# shellcheck disable=SC2034
SRUN='srun -Q --mpi=pmi2'

# The last run's lines, in one order. srun says so when its step waited for CPUs, and it does now and
# then after any other step, as that one's srun exits before the controller has freed them.
steady_lines() {
	sed -E '/^srun: (Step created for |Job [0-9]+ step creation \w+ disabled)/d' <<<"$output" | sort
}

# same SCRIPT EXPECTED-TEXT [RUNNER]: with the default settings, or under each of the values in PMI, it
# succeeds with that text and no word from mpiguard. When comparing, its lines are stock Slurm's.
# ALSO names a function to call before each run, and CHECK one more assertion on each with the plugin.
same() {
	local without pmi
	if comparing; then
		stock
		works "$@" || return
		without=$(steady_lines)
	fi
	for pmi in ${PMI:-verify}; do
		defaults "pmi=$pmi"
		works "$@" && silent && "${CHECK:-true}" || return
		if comparing && [[ $(steady_lines) != "$without" ]]; then
			fail "pmi=$pmi differs; stock Slurm gave: $without" || return
		fi
	done
	plugin
	[[ -z ${ALSO:-} ]] || "$ALSO"
}

# One of the runs of "same".
works() {
	[[ -z ${ALSO:-} ]] || "$ALSO"
	run "${3:-login}" "$1"
	succeeded && says "$2"
}

# two_ranks SRUN-ARGUMENTS
two_ranks() {
	CHECK=has_rank_0 same "$SRUN $1" 'rank 1 of 2'
}

has_rank_0() {
	count 1 'rank 0 of 2'
}

# joined SCRIPT [RUNNER]: two separate runs on stock Slurm, and one job of two ranks under pmi=auto.
joined() {
	if comparing; then
		stock
		run "${2:-login}" "$1"
		separate_runs 2 || return
	fi
	plugin
	run "${2:-login}" "$1"
	one_job 2 "${HOSTS:-2}"
}

# farm SCRIPT: its tasks stay separate runs.
farm() {
	PMI='verify auto' CHECK=no_job same "$1" 'rank 0 of 1'
}
