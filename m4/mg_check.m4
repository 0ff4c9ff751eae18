# SPDX-License-Identifier: GPL-2.0-or-later
# Finds Check, which only the unit tests need. Sets CHECK_LIBS and the conditional HAVE_CHECK.
AC_DEFUN([MG_CHECK], [
  AC_MSG_CHECKING([for Check])
  CHECK_LIBS=$(pkg-config --libs 'check >= 0.13' 2>/dev/null)
  AS_IF([test -n "$CHECK_LIBS"], [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no, so "make check" runs no unit tests])])
  AC_SUBST([CHECK_LIBS])
  AM_CONDITIONAL([HAVE_CHECK], [test -n "$CHECK_LIBS"])
])
