# SPDX-License-Identifier: GPL-2.0-or-later
# Finds PMIx's headers, and sets PMIX_CPPFLAGS. The library itself is opened at run time.
AC_DEFUN([MG_PMIX], [
  AC_ARG_WITH([pmix], [AS_HELP_STRING([--with-pmix=PREFIX], [where PMIx is installed])])
  AS_CASE([$with_pmix],
    [""|yes|no], [with_pmix= mg_dir=$(pkg-config --variable=includedir pmix 2>/dev/null)],
    [mg_dir=$with_pmix/include])
  AS_CASE([$mg_dir], [""|/usr/include], [], [PMIX_CPPFLAGS="-isystem $mg_dir"])
  mg_saved=$CPPFLAGS
  CPPFLAGS="$PMIX_CPPFLAGS $CPPFLAGS"
  AS_IF([test -n "$with_pmix" && test ! -f "$mg_dir/pmix_server.h"],
    [MG_MISSING([PMIx's headers: there is no $mg_dir/pmix_server.h])],
    [AC_CHECK_HEADER([pmix_server.h], [],
      [MG_MISSING([PMIx's headers: install libpmix-dev or pmix-devel, or give --with-pmix=PREFIX])])])
  CPPFLAGS=$mg_saved
  AC_SUBST([PMIX_CPPFLAGS])
])
