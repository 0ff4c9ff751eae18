# SPDX-License-Identifier: GPL-2.0-or-later
# Finds libelf's headers. The command loads the library on first use, so nothing links it.
AC_DEFUN([MG_LIBELF], [
  AC_CHECK_HEADER([gelf.h], [], [MG_MISSING([libelf: install libelf-dev or elfutils-libelf-devel])])
])
