# SPDX-License-Identifier: GPL-2.0-or-later
# Tests of the plugin in a program that plays Slurm. Both are built once for each sanitizer, without
# CFLAGS and LDFLAGS, which may name another.
TESTS += tests/host/asan.sh tests/host/tsan.sh

check_DATA =
if HAVE_ASAN
check_DATA += host-asan host-asan.so
endif
if HAVE_TSAN
check_DATA += host-tsan host-tsan.so
endif
CLEANFILES += host-asan host-asan.so host-tsan host-tsan.so

.PHONY: hosts
hosts: $(check_DATA)

compile_for_host = case $@ in *-asan*) flags='$(ASAN_FLAGS)' ;; *) flags='$(TSAN_FLAGS)' ;; esac; \
	$(CC) $(AM_CPPFLAGS) $(CPPFLAGS) -U_FORTIFY_SOURCE $(AM_CFLAGS) -g $$flags -pthread -o $@
fake_host_sources = $(srcdir)/tests/host/host.c $(srcdir)/tests/host/slurm.c \
	$(srcdir)/tests/host/hostlist.c

host-asan host-tsan: $(fake_host_sources) $(srcdir)/tests/host/host.h Makefile
	$(AM_V_GEN)$(compile_for_host) -rdynamic $(fake_host_sources) -ldl

# The ordinary plugin is made again whenever one of its sources or headers has changed.
host-asan.so host-tsan.so: spank_mpiguard.la
	$(AM_V_GEN)$(compile_for_host) -shared -fPIC -Wl,-z,nodelete \
		-Wl,--version-script=$(srcdir)/spank/exports.map \
		$$(for file in $(spank_mpiguard_la_SOURCES) $(libshared_la_SOURCES); do \
			case $$file in (*.c) echo $(srcdir)/$$file ;; esac; done) -ldl
