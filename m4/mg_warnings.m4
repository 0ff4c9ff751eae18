# SPDX-License-Identifier: GPL-2.0-or-later
# Sets WARNING_CFLAGS. Tables leave trailing fields at zero on purpose.
AC_DEFUN([MG_WARNINGS], [
  AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
  WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wvla"
  WARNING_CFLAGS="$WARNING_CFLAGS -Wno-missing-field-initializers"
  AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
  AC_SUBST([WARNING_CFLAGS])
])
