#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Runs the console examples of the manual.
# bats file_tags=main

load helpers
load programs

SOURCE=$BATS_TEST_DIRNAME/../..

# block PAGE NUMBER: prints that console example.
block() {
	awk -v wanted="$2" '/^```$/ { inside = 0 } inside; /^```console$/ { inside = ++seen == wanted }' "$SOURCE/$1"
}

# shows PAGE NUMBER [BEFORE]: runs the example's commands, with BEFORE in front of a user's. Each other
# line must be in the output, where "..." is any text. The job 1234 is $id.
shows() {
	local line pattern found
	[[ $(block "$1" "$2") == [\$#]\ * ]]
	while IFS= read -r line; do
		line=${line//1234/${id:-1234}}
		case $line in
		'$ '*) run login "${3:-bash -c} $(printf %q "${line#? }")" ;;
		'# '*) run root head "${line#? }" ;;
		*)
			pattern=$(sed 's/[][\\*?(]/\\&/g; s/\.\.\./*/g' <<<"${line//\/home\/alice/$HERE}")
			while IFS= read -r found; do
				# shellcheck disable=SC2053 # It is a pattern.
				[[ $found != $pattern ]] || continue 2
			done <<<"$output"
			fail "$1 shows a line that is not printed: $line"
			;;
		esac
	done < <(block "$1" "$2")
}

# app_is MPI
app_is() {
	defaults
	login "cp /usr/local/bin/hello-$1 app"
}

@test "every console example has a test" {
	local page number
	cd "$SOURCE"
	for page in *.md docs/*.md; do
		for number in $(seq "$(grep -c '^```console$' "$page")"); do
			grep -qE "shows $page $number( |$)" "$BATS_TEST_FILENAME" || fail "no test for example $number of $page"
		done
	done
}

@test "the examples of a missing libpmix" {
	app_is debian
	remove_libpmix n2
	shows README.md 1
	if comparing; then
		stock
		dirty
		shows docs/troubleshooting.md 6
	fi
}

@test "the examples of a healthy program" {
	app_is debian
	shows docs/users.md 1
	shows docs/users.md 2
	shows docs/command.md 1 'batch -N2'
	script select_gpu 'export CUDA_VISIBLE_DEVICES=$SLURM_LOCALID; exec "$@"'
	shows docs/programs.md 1
}

@test "the examples of one-rank jobs, a rank that dies and a setting that names nothing" {
	app_is mpich
	shows docs/troubleshooting.md 1
	printf '%s\n' 'import solver' 'from mpi4py import MPI' >"$here/solve.py"
	damage n1 'touch /usr/lib/python3/dist-packages/solver.py'
	shows docs/troubleshooting.md 2
	shows docs/troubleshooting.md 4 'batch -N2'
}

@test "the example of why" {
	app_is mpich
	script job "srun --mpi=pmi2 --mpi-check=off sh -c '[ \$SLURM_PROCID = 0 ] || exec sleep 60; exec ./app'"
	id=$(login 'sbatch --parsable -N2 job')
	login "until mpiguard why $id 2>&1 | grep -q 'waiting for PMI'; do sleep 0.2; done"
	shows docs/troubleshooting.md 3
	login "scancel $id"
}

# bats test_tags=long
@test "the examples of mpirun's own messages" {
	need intel ompi4
	app_is intel
	stock
	dirty
	shows docs/troubleshooting.md 5 'salloc -Q -N2 with-mpi intel bash -c'
	app_is ompi4
	stock
	shows docs/troubleshooting.md 7 'salloc -Q -N2 with-mpi debian bash -c'
}

@test "the administrator's examples" {
	rm "$state/etc-slurm/plugstack.conf"
	shows docs/admin.md 1
	shows docs/admin.md 2
	login 'cp /usr/local/bin/hello-mpich app'
	damage n3 'rm /usr/lib/*/libmpich.so*'
	run login 'srun -N3 --mpi=pmi2 ./app'
	poll 10 logged head action=refused
	shows docs/logs.md 1
}
