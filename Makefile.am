# SPDX-License-Identifier: GPL-2.0-or-later
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include $(SLURM_CPPFLAGS) $(PMIX_CPPFLAGS) \
	-DMG_VERSION='"$(VERSION)"' -DMG_SLURM_RELEASE='"$(SLURM_RELEASE)"' \
	-DMG_SLURM_BINDIR='"$(SLURM_BINDIR)"' -DMG_BINDIR='"$(bindir)"' \
	-DMG_PLUGIN='"$(plugindir)/spank_mpiguard.so"'
AM_CFLAGS = -std=gnu11 $(WARNING_CFLAGS)

noinst_LTLIBRARIES = libcore.la libhelper.la

# What the plugin may hold: it needs libc alone.
libcore_la_SOURCES = \
	src/env/bootstrap.c src/env/env.c src/env/inherit.c src/env/job.c src/env/settings.c \
	src/env/translate.c \
	src/launch/gate.c src/launch/launcher.c src/launch/memory.c src/launch/mpirun.c \
	src/launch/plan.c src/launch/request.c src/launch/srun.c src/launch/verdict.c \
	src/launch/wrappers.c \
	src/report/facts.c src/report/finding.c src/report/hostlist.c src/report/json.c \
	src/report/output.c \
	src/rules/choose.c src/rules/judge.c src/rules/mixed.c src/rules/rule.h src/rules/rules.c \
	src/util/child.c src/util/file.c src/util/groups.c src/util/list.c src/util/pool.c \
	src/util/text.c

# What runs only in the command's own process.
libhelper_la_SOURCES = \
	src/admin/health.c src/admin/plugstack.c src/admin/replace.c src/admin/rewrite.c \
	src/admin/slurm.c \
	src/hosts/hostfile.c src/hosts/remote.c src/hosts/route.c src/hosts/wait.c \
	src/inspect/elf.c src/inspect/handshake.c src/inspect/library.c src/inspect/loader.c src/inspect/openmpi.c \
	src/inspect/pmix.c src/inspect/probe.c src/inspect/program.c src/inspect/python.c
libhelper_la_LIBADD = $(ELF_LIBS) -lpthread -ldl

plugindir = $(libdir)/slurm
plugin_LTLIBRARIES = spank_mpiguard.la
spank_mpiguard_la_SOURCES = \
	spank/allocator.c spank/interrupts.c spank/local.c spank/messages.c spank/options.c \
	spank/plugin.c spank/plugin.h spank/remote.c spank/slurm_compat.h
spank_mpiguard_la_LIBADD = libcore.la
# nodelete: salloc's fork handler must outlive Slurm's unloading of the plugin.
spank_mpiguard_la_LDFLAGS = -module -avoid-version -shared -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/spank/exports.map

bin_PROGRAMS = mpiguard
mpiguard_SOURCES = \
	src/cli/check.c src/cli/cli.h src/cli/doctor.c src/cli/enable.c src/cli/inspect.c \
	src/cli/main.c src/cli/output.c src/cli/preflight.c src/cli/preflight.h src/cli/probe.c \
	src/cli/run.c src/cli/shared.c src/cli/wait.c
mpiguard_LDADD = libhelper.la libcore.la

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = contrib/completion/mpiguard

install-data-hook:
	rm -f '$(DESTDIR)$(plugindir)/spank_mpiguard.la'

uninstall-hook:
	rm -f '$(DESTDIR)$(plugindir)/spank_mpiguard.so'

nodist_man_MANS = docs/mpiguard.1 docs/spank_mpiguard.8
CLEANFILES = $(nodist_man_MANS)
substitute = $(MKDIR_P) docs && sed -e 's|[@]VERSION@|$(VERSION)|' -e 's|[@]bindir@|$(bindir)|' \
	-e 's|[@]plugindir@|$(plugindir)|' -e 's|[@]SLURM_RELEASE@|$(SLURM_RELEASE)|'

docs/mpiguard.1: $(srcdir)/docs/mpiguard.1.in Makefile
	$(AM_V_GEN)$(substitute) $(srcdir)/docs/mpiguard.1.in >$@

docs/spank_mpiguard.8: $(srcdir)/docs/spank_mpiguard.8.in Makefile
	$(AM_V_GEN)$(substitute) $(srcdir)/docs/spank_mpiguard.8.in >$@

# These hold the prefix and Slurm's release, so a new configure must rebuild them.
$(mpiguard_OBJECTS) $(spank_mpiguard_la_OBJECTS) $(libhelper_la_OBJECTS): Makefile

if HAVE_CHECK
TESTS = unit-tests
check_PROGRAMS = unit-tests
unit_tests_SOURCES = \
	tests/unit/admin.c tests/unit/commands.c tests/unit/edits.c tests/unit/hosts.c \
	tests/unit/inspect.c tests/unit/main.c tests/unit/process.c tests/unit/report.c \
	tests/unit/rules.c tests/unit/unit.h
unit_tests_CPPFLAGS = $(AM_CPPFLAGS) -DMG_SOURCE_DIR='"$(abs_srcdir)"'
unit_tests_LDADD = libhelper.la libcore.la $(CHECK_LIBS)
endif
include tests/command/Makefile.inc

# Built on request, by tests/fuzz/run and tests/bench/run.
EXTRA_PROGRAMS = fuzzer bench-reports
CLEANFILES += $(EXTRA_PROGRAMS)
fuzzer_SOURCES = tests/fuzz/targets.c
fuzzer_LDADD = libhelper.la libcore.la
fuzzer_LDFLAGS = -Xcompiler -fsanitize=fuzzer
bench_reports_SOURCES = tests/bench/reports.c
bench_reports_LDADD = libcore.la

EXTRA_DIST = .clang-format .clang-tidy LICENSE README.md contrib docs include spank/exports.map tests

# Whole folders are distributed, and a build in the source tree leaves files in them.
dist-hook:
	cd '$(distdir)' && chmod -R u+w . && rm -f $(nodist_man_MANS) && \
		find tests \( -name '*.o' -o -name .deps -o -name .dirstamp \) -prune -exec rm -r {} +
