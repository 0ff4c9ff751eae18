# SPDX-License-Identifier: GPL-2.0-or-later
AC_PREREQ([2.69])
AC_INIT([mpiguard], [0.2.0])
AC_CONFIG_SRCDIR([spank/plugin.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AC_CONFIG_MACRO_DIR([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])
AM_MAINTAINER_MODE([enable])

AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static])

AC_SEARCH_LIBS([clock_gettime], [rt])
AC_SEARCH_LIBS([pthread_atfork], [pthread])

AC_ARG_ENABLE([slurm-internals],
  [AS_HELP_STRING([--disable-slurm-internals], [use only Slurm's public interface])])
AM_CONDITIONAL([NO_SLURM_INTERNALS], [test "$enable_slurm_internals" = no])

AC_ARG_WITH([plugindir],
  [AS_HELP_STRING([--with-plugindir=DIR], [install the plugin in DIR @<:@LIBDIR/slurm@:>@])],
  [AS_CASE([$withval], [/*], [],
    [AC_MSG_ERROR([--with-plugindir needs an absolute path])])],
  [with_plugindir='${libdir}/slurm'])
AC_SUBST([plugindir], [$with_plugindir])

MG_WARNINGS
MG_SLURM
MG_LIBELF
MG_SQUASHFS
MG_CHECK
MG_SANITIZERS
MG_REPORT_MISSING

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
