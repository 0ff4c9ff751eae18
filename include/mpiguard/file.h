// SPDX-License-Identifier: GPL-2.0-or-later
/* Paths and whole files. */
#ifndef MPIGUARD_FILE_H
#define MPIGUARD_FILE_H

#include "mpiguard/text.h"

const char *mg_basename(const char *path);
const char *mg_dirname(struct mg_pool *pool, const char *path);
/* `path` if it is absolute or `folder` is NULL, else `path` inside `folder`. */
const char *mg_path_in(struct mg_pool *pool, const char *folder, const char *path);

/* These give NULL and set errno when they fail. */
const char *mg_realpath(struct mg_pool *pool, const char *path);
const char *mg_current_folder(struct mg_pool *pool);
/* A file larger than `limit` fails with EFBIG. `length` may be NULL. */
const char *mg_read_file(struct mg_pool *pool, const char *path, size_t limit, size_t *length);

bool mg_exists(const char *path);
/* Is it a pipe or a device, which reading would use up or wait on? */
bool mg_is_stream(const char *path);
/* The matches of a glob pattern below `folder`, whose own name is taken literally. */
struct mg_list mg_glob(struct mg_pool *pool, const char *folder, const char *pattern);
/* The first executable of that name in a PATH value, or NULL. A name with a slash is a path. */
const char *mg_which(struct mg_pool *pool, const char *name, const char *search_path);
/* The strings in a file such as /proc/PID/cmdline, or an empty list. */
struct mg_list mg_read_strings(struct mg_pool *pool, const char *path);

/* This program's own file. */
const char *mg_own_path(struct mg_pool *pool);

bool mg_write_all(int fd, const char *text);

#endif
