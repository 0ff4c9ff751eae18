# SPDX-License-Identifier: GPL-2.0-or-later
# Finds libelf, for the helper alone. Sets ELF_LIBS.
AC_DEFUN([MG_LIBELF], [
  AC_ARG_VAR([ELF_LIBS], [linker flags for libelf, in place of -lelf])
  AC_CHECK_HEADER([gelf.h],
    [AS_IF([test -z "$ELF_LIBS"], [AC_CHECK_LIB([elf], [elf_begin], [ELF_LIBS=-lelf])])],
    [ELF_LIBS=])
  AS_IF([test -z "$ELF_LIBS"], [MG_MISSING([libelf: install libelf-dev or elfutils-libelf-devel])])
])
