# SPDX-License-Identifier: GPL-2.0-or-later
# Tests of the built command from outside. They see none of its headers and link none of its code.
if HAVE_CHECK
TESTS += command-tests
check_PROGRAMS += command-tests
command_tests_SOURCES = \
	tests/command/check.c tests/command/command.h tests/command/doctor.c tests/command/enable.c \
	tests/command/inspect.c tests/command/installed.c tests/command/main.c \
	tests/command/report.c tests/command/run.c \
	tests/command/scratch.c tests/command/shell.c tests/command/usage.c tests/command/wait.c
command_tests_CPPFLAGS = -D_GNU_SOURCE -DMG_SOURCE_DIR='"$(abs_srcdir)"' \
	-DMG_PLUGIN='"$(plugindir)/spank_mpiguard.so"' -DMG_SLURM_BINDIR='"$(SLURM_BINDIR)"'
command_tests_LDADD = $(CHECK_LIBS)
endif
