# SPDX-License-Identifier: GPL-2.0-or-later
# Finds Slurm's headers. Sets SLURM_CPPFLAGS, SLURM_RELEASE (such as 24.11) and SLURM_BINDIR.
AC_DEFUN([MG_SLURM], [
  AC_ARG_WITH([slurm], [AS_HELP_STRING([--with-slurm=PREFIX], [where Slurm is installed])])
  AS_CASE([$with_slurm], [""|yes|no], [with_slurm=], [
    test "$with_slurm" = /usr || SLURM_CPPFLAGS="-isystem $with_slurm/include"
    SLURM_BINDIR=$with_slurm/bin])
  mg_saved=$CPPFLAGS
  CPPFLAGS="$SLURM_CPPFLAGS $CPPFLAGS"
  AS_IF([test -n "$with_slurm" && test ! -f "$with_slurm/include/slurm/spank.h"],
    [MG_MISSING([Slurm's headers: there is no $with_slurm/include/slurm/spank.h])],
    [AC_CHECK_HEADER([slurm/spank.h], [MG_SLURM_RELEASE],
      [MG_MISSING([Slurm's headers: install libslurm-dev or slurm-devel, or give --with-slurm=PREFIX])])])
  CPPFLAGS=$mg_saved
  AC_SUBST([SLURM_CPPFLAGS])
  AC_SUBST([SLURM_RELEASE])
  AC_SUBST([SLURM_BINDIR])
])

# Slurm loads a plugin only if it was built for the same release.
AC_DEFUN([MG_SLURM_RELEASE], [
  AC_MSG_CHECKING([the release of Slurm's headers])
  AC_COMPUTE_INT([mg_number], [SLURM_VERSION_NUMBER], [#include <slurm/slurm.h>], [mg_number=0])
  SLURM_RELEASE=$(printf '%02d.%02d' $((mg_number / 65536)) $((mg_number / 256 % 256)))
  AC_MSG_RESULT([$SLURM_RELEASE])
  AC_PATH_PROG([SRUN], [srun], [], [${SLURM_BINDIR:+$SLURM_BINDIR:}$PATH])
  AS_IF([test -n "$SRUN"], [
    # Recent releases want a configuration even to print their version.
    printf 'ClusterName=x\nSlurmctldHost=localhost\n' >conftest.conf
    mg_installed=$(SLURM_CONF=conftest.conf "$SRUN" --version 2>/dev/null | sed 's/.* //')
    AS_CASE([$mg_installed], [""|"$SLURM_RELEASE".*], [],
      [AC_MSG_WARN([the headers are those of Slurm $SLURM_RELEASE, but $SRUN is $mg_installed and will not load this plugin; give --with-slurm=PREFIX])])])
])
