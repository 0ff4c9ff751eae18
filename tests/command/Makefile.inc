# SPDX-License-Identifier: GPL-2.0-or-later
# Tests of the built command from outside. The TAP driver reports each of them, and each skip.
if !HAVE_CHECK
TESTS =
endif
TESTS += tests/command/run.sh
TEST_EXTENSIONS = .sh
SH_LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
AM_SH_LOG_DRIVER_FLAGS = --comments
