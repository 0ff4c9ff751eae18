# SPDX-License-Identifier: GPL-2.0-or-later
# Finds the headers of libsquashfs, which the command loads to read a SIF or squashfs image.
AC_DEFUN([MG_SQUASHFS], [
  AC_CHECK_HEADER([sqfs/data_reader.h], [],
    [AC_MSG_NOTICE([without libsquashfs, only container images that are directories can be read])])
  AM_CONDITIONAL([HAVE_SQUASHFS], [test "$ac_cv_header_sqfs_data_reader_h" = yes])
])
