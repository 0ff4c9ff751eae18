# SPDX-License-Identifier: GPL-2.0-or-later
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include $(SLURM_CPPFLAGS) \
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

noinst_LTLIBRARIES = libshared.la
noinst_LIBRARIES = libhelper.a

# What the plugin shares with the command. tests/lint holds the plugin to its size.
libshared_la_SOURCES = \
	src/base/env.c src/base/file.c src/base/list.c src/base/pool.c src/base/process.c \
	src/base/text.c src/job/edit.c src/job/inherit.c src/job/messages.c src/job/settings.c \
	src/job/slurmd.c src/mpi/bootstrap.c src/mpi/translate.c src/mpi/variables.c

# What runs only in the command's own process.
libhelper_a_SOURCES = \
	src/admin/access.c src/admin/health.c src/admin/nodes.c src/admin/plugstack.c \
	src/admin/replace.c src/admin/rewrite.c src/admin/slurm.c src/base/child.c src/base/find.c \
	src/base/groups.c src/base/hostlist.c src/base/lazy.c src/base/record.c \
	src/checks/address_duplicate.c src/checks/callback_unresolved.c src/checks/check.c \
	src/checks/check.h src/checks/confirmation.c src/checks/cpu_too_old.c \
	src/checks/daemon_missing.c src/checks/daemons_not_started.c src/checks/file_missing.c \
	src/checks/folder_missing.c src/checks/launcher_mismatch.c src/checks/memlock_low.c \
	src/checks/mpi_failed.c src/checks/rdma_unusable.c \
	src/checks/mpi_mixed.c src/checks/no_space.c src/checks/node_differs.c \
	src/checks/placement.c src/checks/pmi_cut_off.c src/checks/pmi_mismatch.c \
	src/checks/pmix_missing.c src/checks/port_blocked.c src/checks/rank_died.c \
	src/checks/reach.c src/checks/serial_build.c src/checks/slurmd_stale.c src/checks/split.c \
	src/checks/step_blocked.c src/checks/symbol_missing.c src/checks/transport_missing.c \
	src/checks/unreported.c src/checks/variable_missing.c src/checks/wrong_launcher.c \
	src/launch/answer.c src/launch/ask_here.c src/launch/ask_ssh.c src/launch/ask_step.c \
	src/launch/cache.c src/launch/canary_task.c src/launch/channel.c src/launch/daemons.c \
	src/launch/decide.c src/launch/decision.c src/launch/export.c src/launch/facts.c \
	src/launch/gate.c src/launch/heterogeneous.c src/launch/json.c src/launch/judge.c \
	src/launch/launch.c src/launch/log.c src/launch/messages.c src/launch/multiprog.c \
	src/launch/nested.c src/launch/parent.c src/launch/plan.c src/launch/programs.c \
	src/launch/record.c src/launch/recover.c src/launch/refusal.c src/launch/ring.c \
	src/launch/run.c src/launch/scontrol.c src/launch/script_watch.c src/launch/srun.c \
	src/launch/srun_command.c src/launch/srun_options.c src/launch/srun_options.h \
	src/launch/supervisor.c src/launch/supervisor.h src/launch/task_reports.c src/launch/type.c \
	src/launch/watch.c src/launch/worlds.c src/mpi/canary.c src/mpi/cray.c src/mpi/cures.c \
	src/mpi/hostfile.c src/mpi/installation.c src/mpi/intel.c src/mpi/mpi.c src/mpi/mpich.c \
	src/mpi/mpirun.c src/mpi/mvapich.c src/mpi/network.c src/mpi/openmpi.c \
	src/mpi/openmpi_components.c src/mpi/ranks.c src/mpi/settings_files.c src/mpi/slots.c \
	src/mpi/translate_command.c src/program/activity.c src/program/chain.c \
	src/program/commands.c src/program/conda.c src/program/containers.c src/program/csh.c \
	src/program/elf.c src/program/entry.c src/program/files.c src/program/image.c \
	src/program/imports.c src/program/library.c src/program/lines.c src/program/loader.c \
	src/program/notes.c src/program/packages.c src/program/pmix_client.c src/program/process.h \
	src/program/processes.c src/program/program.c src/program/python.c src/program/r.c \
	src/program/rank.c src/program/script.c src/program/search.c src/program/shell.h \
	src/program/sif.c src/program/sockets.c src/program/squashfs.c src/program/words.c \
	src/program/wrappers.c
helper_libraries = libhelper.a libshared.la -lpthread -ldl

plugin_LTLIBRARIES = spank_mpiguard.la
spank_mpiguard_la_SOURCES = \
	spank/allocator.c spank/commands.c spank/gate.c spank/local.c spank/local.h spank/plugin.c \
	spank/plugin.h spank/remote.c spank/slurm_compat.h spank/supervisor.c
spank_mpiguard_la_LIBADD = libshared.la
# nodelete: salloc's fork handler must outlive Slurm's unloading of the plugin.
spank_mpiguard_la_LDFLAGS = -module -avoid-version -shared -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/spank/exports.map

bin_PROGRAMS = mpiguard
mpiguard_SOURCES = \
	src/cli/check.c src/cli/cli.h src/cli/deep.c src/cli/doctor.c src/cli/enable.c \
	src/cli/explain.c src/cli/inspect.c src/cli/internal.c src/cli/log.c src/cli/log.h \
	src/cli/log_time.c src/cli/logfile.c src/cli/main.c src/cli/output.c src/cli/prometheus.c \
	src/cli/report.c src/cli/run.c src/cli/shared.c src/cli/summary.c src/cli/summary.h \
	src/cli/wait.c src/cli/why.c
nodist_mpiguard_SOURCES = explanations.c
mpiguard_LDADD = $(helper_libraries)

findings = $(srcdir)/docs/findings.awk $(srcdir)/docs/findings.md

explanations.c: $(findings)
	$(AM_V_GEN)$(AWK) -v form=c -f $(findings) >$@.new && mv $@.new $@

dist_pkgdata_SCRIPTS = contrib/health/mpiguard-health

# The manual keeps its directory, so that its links work.
nobase_dist_doc_DATA = NEWS.md README.md docs/admin.md docs/command.md docs/compatibility.md \
	docs/contributing.md docs/cost.md docs/findings.md docs/how-it-works.md docs/logs.md \
	docs/parallelcluster.md docs/programs.md docs/security.md docs/settings.md \
	docs/troubleshooting.md docs/users.md

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = contrib/completion/mpiguard

install-data-hook:
	rm -f '$(DESTDIR)$(plugindir)/spank_mpiguard.la'

uninstall-hook:
	rm -f '$(DESTDIR)$(plugindir)/spank_mpiguard.so'

nodist_man_MANS = docs/mpiguard.1 docs/spank_mpiguard.8
CLEANFILES = $(nodist_man_MANS) explanations.c
substitute = $(MKDIR_P) docs && sed -e 's|[@]VERSION@|$(VERSION)|' -e 's|[@]bindir@|$(bindir)|' \
	-e 's|[@]docdir@|$(docdir)|' -e 's|[@]plugindir@|$(plugindir)|' \
	-e 's|[@]SLURM_RELEASE@|$(SLURM_RELEASE)|'

docs/mpiguard.1: $(srcdir)/docs/mpiguard.1.in $(findings) Makefile
	$(AM_V_GEN)$(AWK) -f $(findings) $(srcdir)/docs/mpiguard.1.in | { $(substitute) >$@; }

docs/spank_mpiguard.8: $(srcdir)/docs/spank_mpiguard.8.in Makefile
	$(AM_V_GEN)$(substitute) $(srcdir)/docs/spank_mpiguard.8.in >$@

# These hold the prefix and Slurm's release, so a new configure must rebuild them.
$(mpiguard_OBJECTS) $(spank_mpiguard_la_OBJECTS) $(libhelper_a_OBJECTS): Makefile

if HAVE_CHECK
TESTS = unit-tests
check_PROGRAMS = unit-tests
unit_tests_SOURCES = \
	tests/unit/admin.c tests/unit/canary.c tests/unit/chain.c tests/unit/collect.c \
	tests/unit/decide.c tests/unit/edits.c tests/unit/fleet.c tests/unit/heterogeneous.c \
	tests/unit/hosts.c tests/unit/main.c tests/unit/nested.c tests/unit/node.c \
	tests/unit/pipeline.c tests/unit/probe.c tests/unit/read.c tests/unit/replay.c \
	tests/unit/replay.h tests/unit/report.c tests/unit/resolve.c tests/unit/running.c \
	tests/unit/script.c tests/unit/startup.c tests/unit/translate.c tests/unit/type.c \
	tests/unit/unit.h
unit_tests_CPPFLAGS = $(AM_CPPFLAGS) -DMG_SOURCE_DIR='"$(abs_srcdir)"'
unit_tests_LDADD = $(helper_libraries) $(CHECK_LIBS)
endif
include tests/command/Makefile.inc
include tests/host/Makefile.inc

# Built on request, by tests/fuzz/run and tests/bench/run.
EXTRA_PROGRAMS = fuzzer bench-reports
CLEANFILES += $(EXTRA_PROGRAMS)
fuzzer_SOURCES = tests/fuzz/targets.c src/cli/log.c src/cli/log_time.c
fuzzer_LDADD = $(helper_libraries)
fuzzer_LDFLAGS = -Xcompiler -fsanitize=fuzzer
bench_reports_SOURCES = tests/bench/reports.c
bench_reports_LDADD = $(helper_libraries)

EXTRA_DIST = .clang-format .clang-tidy LICENSE contrib docs include spank/exports.map tests

# Whole directories are distributed, and a build in the source tree leaves files in them.
dist-hook:
	cd '$(distdir)' && chmod -R u+w . && rm -f $(nodist_man_MANS) && \
		find tests \( -name '*.o' -o -name .deps -o -name .dirstamp -o -name run.log -o -name '?san.log' -o -name '*.trs' \) -prune -exec rm -r {} +
