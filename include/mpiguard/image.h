// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A container's files as its program will see them, without mounting or running anything. Helper
 * only. Where a function takes an image, NULL stands for this host.
 */
#pragma once

#include "mpiguard/base.h"

/* image.c */

struct mg_mount {
	const char *source;
	const char *target;
};

struct mg_image {
	struct mg_pool *pool;
	const char *path;
	bool is_dir;
	uint64_t offset; /* of the squashfs in the file */
	struct {
		struct mg_mount *items;
		size_t count, capacity;
	} mounts;
};

/* A file in a squashfs opens as an empty sparse copy. mg_file_fetch() fills in what is needed. */
struct mg_file {
	int fd; /* negative if it is no regular file that can be read */
	const struct mg_image *unfetched;
	const char *path;
};

/* Opens a directory, a squashfs or a SIF. NULL for anything else. */
struct mg_image *mg_image_open(struct mg_pool *pool, const char *path);
/* NULL if nothing is there. In an image, the path must be absolute. */
const char *mg_image_realpath(const struct mg_image *image, struct mg_pool *pool, const char *path);
/* The first absolute path that exists, of `name` in each directory. The image may not be NULL. */
const char *mg_image_find(const struct mg_image *image, const struct mg_list *dirs,
			  const char *name);
/* The host's paths of the symbolic links that the path goes through. */
struct mg_list mg_image_links(const struct mg_image *image, struct mg_pool *pool, const char *path);
/* The host's path of that file. NULL if it is absent, or inside a squashfs. */
const char *mg_image_host_path(const struct mg_image *image, const char *path);
struct mg_list mg_image_glob(const struct mg_image *image, struct mg_pool *pool, const char *dir,
			     const char *pattern);
struct mg_file mg_file_open(const struct mg_image *image, const char *path);
/* Makes sure that these bytes are in the open file. */
void mg_file_fetch(const struct mg_file *file, uint64_t start, uint64_t length);
/* At most `limit` bytes from the start of a regular file, or NULL. `length` may be NULL. */
const char *mg_image_read(const struct mg_image *image, struct mg_pool *pool, const char *path,
			  size_t limit, size_t *length);

/* sif.c: where the root file system starts in the first bytes of a SIF file, or 0. */

#define MG_SIF_HEAD 65536

uint64_t mg_sif_offset(const char *head, size_t length);

/* squashfs.c: by libsquashfs. A build without it finds nothing. The paths have no links in them. */

struct mg_entry {
	bool exists;
	bool is_file;
	uint64_t size;
	const char *link;
};

struct mg_entry mg_squashfs_entry(const struct mg_image *image, const char *path);
struct mg_list mg_squashfs_names(const struct mg_image *image, const char *dir);
/* Writes that part of the file to the same place in `fd`. */
void mg_squashfs_copy(const struct mg_image *image, const char *path, uint64_t start,
		      uint64_t length, int fd);
