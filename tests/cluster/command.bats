#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# mpiguard inspect and check, with real MPIs and real Slurm.
# bats file_tags=portable

load helpers

# json FILTER: applies it to the last output.
json() {
	printf '%s' "$output" >"$here/output.json"
	login "jq -er ${1@Q} output.json"
}

# bats test_tags=pmix
@test "inspect gives the MPI, version, library, PMIx, protocols and command line" {
	need ompi4 intel
	run login 'mpiguard inspect hello-ompi4'
	succeeded
	has_line 'MPI      Open MPI 4.1.6'
	has_line 'speaks   pmix'
	has_line 'launch   srun --mpi=pmix -n N hello-ompi4'
	says 'library  /opt/mpi/ompi4/lib/libmpi.so.40' 'PMIx     3.2.'
	run login 'mpiguard inspect hello-intel; mpiguard inspect hostname; mpiguard inspect bash'
	has_line 'MPI      Intel MPI 2021.17'
	has_line 'speaks   pmi2 pmix'
	has_line 'MPI      none'
	says 'MPI      unknown'
}

@test "inspect's version is the one that each library gives of itself" {
	need intel ompi4 mpich5 mvapich
	cat >"$here/ask.c" <<-'END'
		#include <stdio.h>
		int MPI_Get_library_version(char *, int *);
		int main(void) { static char text[9000]; int n; MPI_Get_library_version(text, &n); puts(text); }
	END
	for mpi in debian mpich intel ompi4 mpich5 mvapich; do
		run login "mpiguard inspect hello-$mpi >facts
			gcc -o ask ask.c \$(awk '/^library/ { print \$2 }' facts) -Wl,--allow-shlib-undefined
			version=\$(awk '/^MPI/ { print \$NF }' facts)
			LD_LIBRARY_PATH=/opt/mpi/$mpi/lib ./ask | head -n 1 | tr ' \tv,' '\n' | grep ^[0-9] | grep -xF \$version"
		succeeded
	done
}

@test "the command line that inspect gives runs as one job, with Slurm and without" {
	need mpich5
	login 'cp /usr/local/bin/hello-mpich5 "my app"'
	local launch='line=$(mpiguard inspect "./my app" | sed -n "s/^launch *//p"); echo "$line"; eval "${line/-n N/-n 2}"'
	if comparing; then stock; else defaults; fi
	run login "$launch"
	ranks 2 1
	says 'srun --mpi=pmi2'
	damage head 'for srun in $(type -ap srun); do mount --bind /dev/null "$srun"; done'
	run login "$launch"
	ranks 2 1
	says /opt/mpi/mpich5/bin/mpirun
}

# bats test_tags=main
@test "inspect and check print JSON, also for odd names" {
	login "cp /usr/local/bin/hello-mpich \$'a \"b\"\\t\\xff'"
	run login 'mpiguard inspect --json ./a*'
	[[ $(json '.facts | [.family, .speaks[0], .calls_init] | join(" ")') == 'MPICH pmi2 true' ]]
	[[ $(json .facts.program) == *'a "b"'$'\t'* ]]
	damage n2 'rm /usr/lib/*/libmpich.so*'
	run login 'salloc -Q -N3 mpiguard check --json hello-mpich 2>/dev/null'
	[[ $(json '[.ok, (.nodes | length), .findings[0].name, .findings[0].nodes] | join(" ")') == 'false 3 library-missing n2' ]]
}

# bats test_tags=pmix
@test "check in an allocation folds like nodes into ranges" {
	run job -N3 'mpiguard check hello-debian'
	succeeded
	[[ ${lines[1]} =~ ^n\[1-3\]\ +[0-9.]+.*Open\ MPI ]] || fail "wrong table"
	remove_libpmix n2
	run -1 job -N3 'mpiguard check hello-debian'
	says 'n[1,3] ' '[pmix-missing]'
	[[ $output =~ n2\ +cannot\ load ]]
}

# bats test_tags=pmix
@test "check outside an allocation is about this node, and works as a HealthCheckProgram" {
	printf '#!/bin/sh\n/usr/local/bin/mpiguard check >%s/check.$(hostname) 2>&1\necho status=$? >>%s/check.$(hostname)\n' \
		"$HERE" "$HERE" >"$here/health"
	chmod +x "$here/health"
	reconfigure "HealthCheckProgram=$HERE/health" HealthCheckInterval=1
	poll 60 grep -qs status=0 "$here/check.n2"
	remove_libpmix n2
	poll 60 grep -qs status=1 "$here/check.n2"
	run -1 root n2 'mpiguard check'
	says 'error: n2: ' '[pmix-missing]'
	run -0 root n1 'mpiguard check'
}

@test "--version names the Slurm release that it was built for" {
	run -0 login 'mpiguard --version; srun --version'
	[[ ${lines[1]} == *" ${lines[0]##* }."* ]]
}
