# SPDX-License-Identifier: GPL-2.0-or-later
# MG_SANITIZER(NAME, FLAGS): sets NAME_FLAGS, and the conditional HAVE_NAME if a program links with
# them. The user's own flags are left out, since they may name a sanitizer that excludes this one.
AC_DEFUN([MG_SANITIZER], [
  AC_MSG_CHECKING([whether $CC links with $2])
  mg_saved_cflags=$CFLAGS mg_saved_ldflags=$LDFLAGS
  CFLAGS="$2" LDFLAGS=
  AC_LINK_IFELSE([AC_LANG_PROGRAM()], [mg_links=yes], [mg_links=no])
  CFLAGS=$mg_saved_cflags LDFLAGS=$mg_saved_ldflags
  AC_MSG_RESULT([$mg_links])
  AC_SUBST([$1_FLAGS], ["$2"])
  AM_CONDITIONAL([HAVE_$1], [test "$mg_links" = yes])
])

# Only the tests of the plugin need these.
AC_DEFUN([MG_SANITIZERS], [
  MG_SANITIZER([ASAN], [-fsanitize=address,undefined -fno-sanitize-recover=all])
  MG_SANITIZER([TSAN], [-fsanitize=thread])
])
