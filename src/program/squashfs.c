// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/image.h"

#ifdef MG_HAVE_SQUASHFS

#include "mpiguard/lazy.h"

#include <fcntl.h>
#include <sqfs/compressor.h>
#include <sqfs/data_reader.h>
#include <sqfs/dir.h>
#include <sqfs/dir_reader.h>
#include <sqfs/error.h>
#include <sqfs/inode.h>
#include <sqfs/io.h>
#include <sqfs/super.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIBSQUASHFS "libsquashfs.so.1"
#define sqfs_compressor_config_init MG_LAZY(LIBSQUASHFS, sqfs_compressor_config_init)
#define sqfs_compressor_create MG_LAZY(LIBSQUASHFS, sqfs_compressor_create)
#define sqfs_data_reader_create MG_LAZY(LIBSQUASHFS, sqfs_data_reader_create)
#define sqfs_data_reader_load_fragment_table                                                       \
	MG_LAZY(LIBSQUASHFS, sqfs_data_reader_load_fragment_table)
#define sqfs_data_reader_read MG_LAZY(LIBSQUASHFS, sqfs_data_reader_read)
#define sqfs_dir_reader_create MG_LAZY(LIBSQUASHFS, sqfs_dir_reader_create)
#define sqfs_dir_reader_find_by_path MG_LAZY(LIBSQUASHFS, sqfs_dir_reader_find_by_path)
#define sqfs_dir_reader_open_dir MG_LAZY(LIBSQUASHFS, sqfs_dir_reader_open_dir)
#define sqfs_dir_reader_read MG_LAZY(LIBSQUASHFS, sqfs_dir_reader_read)
#define sqfs_inode_get_file_size MG_LAZY(LIBSQUASHFS, sqfs_inode_get_file_size)
#define sqfs_super_read MG_LAZY(LIBSQUASHFS, sqfs_super_read)

#define MOST_NAMES 65536

/* Open for one request, so that nothing outlives the pool. */
struct reader {
	sqfs_file_t file; /* first, so that the library's pointer to it is one to us */
	int fd;
	uint64_t offset;
	sqfs_super_t super;
	sqfs_compressor_t *compressor;
	sqfs_dir_reader_t *dirs;
	sqfs_inode_generic_t *inode;
};

static int read_at(sqfs_file_t *file, sqfs_u64 offset, void *buffer, size_t size)
{
	const struct reader *reader = (const struct reader *)file;

	return pread(reader->fd, buffer, size, (off_t)(reader->offset + offset)) == (ssize_t)size
		       ? 0
		       : SQFS_ERROR_IO;
}

static sqfs_u64 get_size(const sqfs_file_t *file)
{
	const struct reader *reader = (const struct reader *)file;

	return (sqfs_u64)lseek(reader->fd, 0, SEEK_END) - reader->offset;
}

static bool find(struct reader *reader, const struct mg_image *image, const char *path)
{
	sqfs_compressor_config_t config;

	*reader = (struct reader){ { .read_at = read_at, .get_size = get_size },
				   open(image->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK),
				   image->offset };
	return sqfs_super_read(&reader->super, &reader->file) == 0 &&
	       sqfs_compressor_config_init(&config, reader->super.compression_id,
					   reader->super.block_size,
					   SQFS_COMP_FLAG_UNCOMPRESS) == 0 &&
	       sqfs_compressor_create(&config, &reader->compressor) == 0 &&
	       (reader->dirs = sqfs_dir_reader_create(&reader->super, reader->compressor,
						      &reader->file, 0)) &&
	       sqfs_dir_reader_find_by_path(reader->dirs, NULL, path, &reader->inode) == 0;
}

static void finish(struct reader *reader)
{
	free(reader->inode);
	if (reader->dirs)
		sqfs_destroy(reader->dirs);
	if (reader->compressor)
		sqfs_destroy(reader->compressor);
	if (reader->fd >= 0)
		close(reader->fd);
}

struct mg_entry mg_squashfs_entry(const struct mg_image *image, const char *path)
{
	struct reader reader;
	struct mg_entry entry = { find(&reader, image, path) };
	sqfs_u64 size = 0;

	entry.is_file = entry.exists && sqfs_inode_get_file_size(reader.inode, &size) == 0;
	entry.size = size;
	if (entry.exists && S_ISLNK(reader.inode->base.mode))
		entry.link = mg_strndup(image->pool, (const char *)reader.inode->extra,
					reader.inode->payload_bytes_used);
	finish(&reader);
	return entry;
}

struct mg_list mg_squashfs_names(const struct mg_image *image, const char *dir)
{
	struct mg_list names = { .pool = image->pool };
	struct reader reader;
	sqfs_dir_entry_t *entry;
	bool listed = find(&reader, image, dir) &&
		      sqfs_dir_reader_open_dir(reader.dirs, reader.inode, 0) == 0;

	while (listed && names.count < MOST_NAMES &&
	       sqfs_dir_reader_read(reader.dirs, &entry) == 0) {
		mg_list_add(&names,
			    mg_strndup(image->pool, (const char *)entry->name, entry->size + 1U));
		free(entry);
	}
	finish(&reader);
	return names;
}

void mg_squashfs_copy(const struct mg_image *image, const char *path, uint64_t start,
		      uint64_t length, int fd)
{
	struct reader reader;
	sqfs_data_reader_t *data = NULL;
	char chunk[65536];

	if (find(&reader, image, path))
		data = sqfs_data_reader_create(&reader.file, reader.super.block_size,
					       reader.compressor, 0);
	for (bool going = data && sqfs_data_reader_load_fragment_table(data, &reader.super) == 0;
	     going && length > 0;) {
		sqfs_s32 got = sqfs_data_reader_read(
			data, reader.inode, start, chunk,
			(sqfs_u32)(length < sizeof(chunk) ? length : sizeof(chunk)));

		going = got > 0 && pwrite(fd, chunk, (size_t)got, (off_t)start) == got;
		start += (uint64_t)got;
		length -= (uint64_t)got;
	}
	if (data)
		sqfs_destroy(data);
	finish(&reader);
}

#else

struct mg_entry mg_squashfs_entry(const struct mg_image *image, const char *path)
{
	(void)image, (void)path;
	return (struct mg_entry){ 0 };
}

struct mg_list mg_squashfs_names(const struct mg_image *image, const char *dir)
{
	(void)dir;
	return (struct mg_list){ .pool = image->pool };
}

void mg_squashfs_copy(const struct mg_image *image, const char *path, uint64_t start,
		      uint64_t length, int fd)
{
	(void)image, (void)path, (void)start, (void)length, (void)fd;
}

#endif
