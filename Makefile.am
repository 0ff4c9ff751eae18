# SPDX-License-Identifier: GPL-2.0-or-later
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include $(SLURM_CPPFLAGS) $(PMIX_CPPFLAGS) \
	-DMG_VERSION='"$(VERSION)"' -DMG_SLURM_RELEASE='"$(SLURM_RELEASE)"' \
	-DMG_SLURM_BINDIR='"$(SLURM_BINDIR)"' -DMG_BINDIR='"$(bindir)"' \
	-DMG_PLUGIN='"$(plugindir)/spank_mpiguard.so"'
if NO_SLURM_INTERNALS
AM_CPPFLAGS += -DMG_NO_SLURM_INTERNALS
endif
if HAVE_SQUASHFS
AM_CPPFLAGS += -DMG_HAVE_SQUASHFS
endif
AM_CFLAGS = -std=gnu11 $(WARNING_CFLAGS)

noinst_LTLIBRARIES = libcore.la
noinst_LIBRARIES = libhelper.a

# What the plugin may hold: it needs libc alone.
libcore_la_SOURCES = \
	src/base/child.c src/base/env.c src/base/file.c src/base/groups.c src/base/hostlist.c \
	src/base/list.c src/base/pool.c src/base/text.c \
	src/model/decision.c src/model/facts.c src/model/launch.c src/model/policy.c \
	src/model/protocol.c \
	src/mpi/cray.c src/mpi/intel.c src/mpi/mpi.c src/mpi/mpich.c src/mpi/mvapich.c \
	src/mpi/openmpi.c src/mpi/pmix.c \
	src/read/export.c src/read/mpirun.c src/read/multiprog.c src/read/options.c \
	src/read/options.h src/read/settings.c src/read/slots.c src/read/srun.c \
	src/collect/cache.c src/collect/deaths.c src/collect/local.c src/collect/slurmd.c \
	src/collect/step.c \
	src/decide/bootstrap.c src/decide/daemons.c src/decide/decide.c src/decide/inherit.c src/decide/job.c \
	src/decide/judge.c src/decide/mismatch.c src/decide/mixed.c src/decide/nested.c src/decide/network.c \
	src/decide/node.c src/decide/recover.c src/decide/rules.c src/decide/rules.h \
	src/decide/running.c src/decide/startup.c src/decide/translate.c src/decide/type.c \
	src/decide/unreported.c \
	src/report/syslog.c src/report/text.c \
	src/pipeline/components.c src/pipeline/gate.c src/pipeline/network.c src/pipeline/plan.c \
	src/pipeline/record.c src/pipeline/srun.c

# What runs only in the command's own process.
libhelper_a_SOURCES = \
	src/image/image.c src/image/sif.c src/image/squashfs.c \
	src/resolve/chain.c src/resolve/commands.c src/resolve/conda.c src/resolve/containers.c \
	src/resolve/csh.c src/resolve/files.c src/resolve/imports.c src/resolve/lines.c \
	src/resolve/notes.c src/resolve/packages.c src/resolve/python.c \
	src/resolve/r.c src/resolve/rank.c src/resolve/script.c src/resolve/shell.h \
	src/resolve/words.c src/resolve/wrappers.c \
	src/probe/components.c src/probe/cpu.c src/probe/elf.c src/probe/entry.c \
	src/probe/folders.c src/probe/handshake.c src/probe/library.c src/probe/loader.c \
	src/probe/network.c src/probe/pmix.c src/probe/ports.c src/probe/processes.c \
	src/probe/program.c src/probe/search.c src/probe/settings.c src/probe/sockets.c \
	src/probe/transport.c \
	src/admin/access.c src/admin/health.c src/admin/nodes.c src/admin/plugstack.c \
	src/admin/replace.c src/admin/rewrite.c src/admin/slurm.c \
	src/collect/ssh.c src/read/hostfile.c src/report/json.c \
	src/pipeline/answer.c src/pipeline/programs.c src/pipeline/mpirun.c
helper_libraries = libhelper.a libcore.la $(ELF_LIBS) $(SQUASHFS_LIBS) -lpthread -ldl

plugin_LTLIBRARIES = spank_mpiguard.la
spank_mpiguard_la_SOURCES = \
	spank/allocator.c spank/gate.c spank/interrupts.c spank/launcher.c spank/local.c \
	spank/messages.c spank/options.c spank/plugin.c spank/plugin.h spank/remote.c \
	spank/slurm_compat.h spank/watch.c
spank_mpiguard_la_LIBADD = libcore.la
# nodelete: salloc's fork handler must outlive Slurm's unloading of the plugin.
spank_mpiguard_la_LDFLAGS = -module -avoid-version -shared -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/spank/exports.map

bin_PROGRAMS = mpiguard
mpiguard_SOURCES = \
	src/cli/check.c src/cli/cli.h src/cli/doctor.c src/cli/enable.c src/cli/inspect.c \
	src/cli/jobs.c src/cli/log.c src/cli/log.h src/cli/logfile.c src/cli/main.c \
	src/cli/output.c src/cli/probe.c src/cli/record.c src/cli/report.c src/cli/run.c \
	src/cli/shared.c src/cli/summary.c src/cli/summary.h src/cli/wait.c src/cli/why.c
mpiguard_LDADD = $(helper_libraries)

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
$(mpiguard_OBJECTS) $(spank_mpiguard_la_OBJECTS) $(libhelper_a_OBJECTS): Makefile

if HAVE_CHECK
TESTS = unit-tests
check_PROGRAMS = unit-tests
unit_tests_SOURCES = \
	tests/unit/admin.c tests/unit/chain.c tests/unit/collect.c tests/unit/decide.c \
	tests/unit/edits.c tests/unit/fleet.c tests/unit/heterogeneous.c tests/unit/hosts.c \
	tests/unit/main.c tests/unit/nested.c tests/unit/node.c tests/unit/pipeline.c \
	tests/unit/probe.c tests/unit/read.c tests/unit/replay.c tests/unit/replay.h \
	tests/unit/report.c tests/unit/resolve.c tests/unit/script.c tests/unit/startup.c \
	tests/unit/translate.c tests/unit/type.c tests/unit/unit.h
unit_tests_CPPFLAGS = $(AM_CPPFLAGS) -DMG_SOURCE_DIR='"$(abs_srcdir)"'
unit_tests_LDADD = $(helper_libraries) $(CHECK_LIBS)
endif
include tests/command/Makefile.inc

# Built on request, by tests/fuzz/run and tests/bench/run.
EXTRA_PROGRAMS = fuzzer bench-reports
CLEANFILES += $(EXTRA_PROGRAMS)
fuzzer_SOURCES = tests/fuzz/targets.c src/cli/log.c
fuzzer_LDADD = $(helper_libraries)
fuzzer_LDFLAGS = -Xcompiler -fsanitize=fuzzer
bench_reports_SOURCES = tests/bench/reports.c
bench_reports_LDADD = libcore.la

EXTRA_DIST = .clang-format .clang-tidy LICENSE NEWS.md README.md contrib docs include spank/exports.map tests

# Whole folders are distributed, and a build in the source tree leaves files in them.
dist-hook:
	cd '$(distdir)' && chmod -R u+w . && rm -f $(nodist_man_MANS) && \
		find tests \( -name '*.o' -o -name .deps -o -name .dirstamp -o -name run.log -o -name run.trs \) -prune -exec rm -r {} +
