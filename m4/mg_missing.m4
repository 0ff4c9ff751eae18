# SPDX-License-Identifier: GPL-2.0-or-later
# MG_MISSING(TEXT) notes a missing dependency. MG_REPORT_MISSING names them all at once.
AC_DEFUN([MG_MISSING], [mg_missing="$mg_missing
  $1"])

AC_DEFUN([MG_REPORT_MISSING], [
  AS_IF([test -n "$mg_missing"], [AC_MSG_ERROR([mpiguard needs:$mg_missing])])
])
