# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Programs that several files of tests build.

# with_own_library [LINKER OPTION]: ./app needs lib/libextra.so, which ./prolog would supply.
with_own_library() {
	login "mkdir lib; echo 'int extra;' | gcc -shared -fPIC -o lib/libextra.so -xc -
		mpicc.mpich -o app /src/contrib/lab/hello.c -Wl,--no-as-needed -Llib -lextra ${1:-}"
	printf '#!/bin/sh\necho export LD_LIBRARY_PATH=%s/lib\n' "$HERE" >"$here/prolog"
	chmod +x "$here/prolog"
}

# script NAME TEXT
script() {
	printf '#!/bin/bash\n%s\n' "$2" >"$here/$1"
	chmod +x "$here/$1"
}

# mpi_program NAME COMPILER TEXT [OPTION...]: the text is the body of main, after MPI_Init.
mpi_program() {
	local last=
	# MPICH with UCX over TCP can hang in MPI_Finalize unless its ranks have met.
	[[ $2 != *mpich* ]] || last='MPI_Barrier(MPI_COMM_WORLD);'
	printf '#include <mpi.h>\n#include <stdio.h>\n#include <stdlib.h>\n%s\n' \
		"int main(int c, char **v) { MPI_Init(&c, &v); $3; $last return MPI_Finalize(); }" >"$here/$1.c"
	login "$2 -o $1 $1.c ${*:4}"
}

# shellcheck disable=SC2034
OMPI4_CC='gcc -I/opt/mpi/ompi4/include -Wl,--no-as-needed,-rpath,/opt/mpi/ompi4/lib /opt/mpi/ompi4/lib/libmpi.so'
