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
