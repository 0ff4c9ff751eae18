# SPDX-License-Identifier: GPL-2.0-or-later
# Finds libsquashfs, with which the helper reads SIF and squashfs images. Sets SQUASHFS_LIBS.
AC_DEFUN([MG_SQUASHFS], [
  AC_CHECK_HEADER([sqfs/data_reader.h],
    [AC_CHECK_LIB([squashfs], [sqfs_dir_reader_find_by_path], [SQUASHFS_LIBS=-lsquashfs])])
  AS_IF([test -z "$SQUASHFS_LIBS"],
    [AC_MSG_NOTICE([without libsquashfs, only container images that are folders can be read])])
  AC_SUBST([SQUASHFS_LIBS])
  AM_CONDITIONAL([HAVE_SQUASHFS], [test -n "$SQUASHFS_LIBS"])
])
