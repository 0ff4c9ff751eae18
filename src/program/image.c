// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/image.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MOST_LINKS 40
#define MOST_MATCHES 4096
#define FETCH_LIMIT ((uint64_t)64 << 20)

struct mg_image *mg_image_open(struct mg_pool *pool, const char *path)
{
	struct mg_image *image = mg_alloc(pool, 1, sizeof(*image));
	size_t length = 0;
	const char *head = mg_image_read(NULL, pool, path, MG_SIF_HEAD, &length);

	if (!image || !(path = mg_realpath(pool, path)))
		return NULL;
	*image = (struct mg_image){ pool, path, mg_exists(mg_format(pool, "%s/.", path)),
				    head ? mg_sif_offset(head, length) : 0 };
	return image->is_dir || (head && mg_squashfs_entry(image, "/").exists) ? image : NULL;
}

/* Maps a path in the container to a path on this host. NULL if the file is inside the squashfs. */
static const char *on_host(const struct mg_image *image, const char *path)
{
	const char *found =
		image->is_dir ? mg_format(image->pool, "%s%s", image->path, path) : NULL;
	size_t longest = 0;

	MG_EACH (mount, &image->mounts) {
		size_t length = strlen(mount->target);

		if (length > longest && mg_starts(path, mount->target) &&
		    strchr("/", path[length])) {
			found = mg_format(
				image->pool, "%s%s",
				mg_or(mg_realpath(image->pool, mount->source), mount->source),
				path + length);
			longest = length;
		}
	}
	return found;
}

/* The runtime creates the directories above a mount point, even if the image lacks them. */
static bool leads_to_mount(const struct mg_image *image, const char *path)
{
	for (size_t i = 0; i < image->mounts.count; i++)
		if (mg_starts(image->mounts.items[i].target, mg_format(image->pool, "%s/", path)))
			return true;
	return false;
}

static struct mg_entry entry_at(const struct mg_image *image, const char *path)
{
	const char *host = on_host(image, path);
	struct mg_entry entry = { 0 };
	char link[PATH_MAX];
	ssize_t length = host ? readlink(host, link, sizeof(link)) : -1;

	if (length > 0)
		return (struct mg_entry){ true,
					  .link = mg_strndup(image->pool, link, (size_t)length) };
	if (host)
		entry.exists = mg_exists(host);
	else
		entry = mg_squashfs_entry(image, path);
	entry.exists = entry.exists || leads_to_mount(image, path);
	return entry;
}

/* Resolves a path as realpath() would, and adds the host's path of each link to `passed`. */
static const char *walk(const struct mg_image *image, const char *path, struct mg_list *passed)
{
	struct mg_pool *pool = passed->pool;
	const char *real = "/";
	size_t links = 0;

	while (*(path += strspn(path, "/")) && !pool->failed) {
		const char *name = mg_before(pool, path, "/");
		const char *next = mg_path_in(pool, real, name);
		struct mg_entry entry;

		path += strlen(name);
		if (mg_among(name, ". ..")) {
			real = name[1] ? mg_dirname(pool, real) : real;
			continue;
		}
		entry = entry_at(image, next);
		if (!entry.exists || strlen(path) > PATH_MAX ||
		    (entry.link && ++links > MOST_LINKS))
			return NULL;
		if (entry.link) {
			mg_list_split(passed, on_host(image, next), "");
			path = mg_format(pool, "%s%s", entry.link, path);
		}
		real = !entry.link ? next : *entry.link == '/' ? "/" : real;
	}
	return real;
}

const char *mg_image_realpath(const struct mg_image *image, struct mg_pool *pool, const char *path)
{
	return image ? walk(image, path, &(struct mg_list){ .pool = pool })
		     : mg_realpath(pool, path);
}

struct mg_list mg_image_links(const struct mg_image *image, struct mg_pool *pool, const char *path)
{
	struct mg_list links = { .pool = pool };

	if (image)
		walk(image, path, &links);
	else
		walk(&(struct mg_image){ pool, "", .is_dir = true },
		     mg_path_in(pool, mg_current_dir(pool), path), &links);
	return links;
}

const char *mg_image_host_path(const struct mg_image *image, const char *path)
{
	if (!image)
		return path;
	path = mg_image_realpath(image, image->pool, path);
	return path ? on_host(image, path) : NULL;
}

/* Adds the paths in a directory that match one component of a pattern. */
static void add_matches(const struct mg_image *image, struct mg_list *paths, const char *dir,
			const char *part)
{
	struct mg_pool *pool = paths->pool;
	const char *real = mg_image_realpath(image, pool, dir);
	const char *host = real ? on_host(image, real) : NULL;
	struct mg_list names = { .pool = pool };

	if (real && !strpbrk(part, "*?[")) {
		if (mg_image_realpath(image, pool, mg_path_in(pool, real, part)))
			mg_list_add(paths, mg_path_in(pool, real, part));
	} else if (real) {
		names = host ? mg_glob(pool, host, "*") : mg_squashfs_names(image, real);
	}
	for (size_t i = 0; i < names.count && paths->count < MOST_MATCHES; i++)
		if (fnmatch(part, mg_basename(names.items[i]), 0) == 0)
			mg_list_add(paths, mg_path_in(pool, real, mg_basename(names.items[i])));
}

struct mg_list mg_image_glob(const struct mg_image *image, struct mg_pool *pool, const char *dir,
			     const char *pattern)
{
	struct mg_list paths = mg_split(pool, dir, "");

	if (!image)
		return mg_glob(pool, dir, pattern);
	MG_EACH_TEXT (part, mg_split(pool, pattern, "/")) {
		struct mg_list dirs = paths;

		paths = (struct mg_list){ .pool = pool };
		for (size_t i = 0; i < dirs.count; i++)
			add_matches(image, &paths, dirs.items[i], part);
	}
	return paths;
}

const char *mg_image_find(const struct mg_image *image, const struct mg_list *dirs,
			  const char *name)
{
	MG_EACH_TEXT (dir, *dirs) {
		const char *path = mg_path_in(image->pool, dir, name);

		if (*path == '/' && mg_image_realpath(image, image->pool, path))
			return path;
	}
	return NULL;
}

/* Opening a pipe or a device could disturb whoever uses it. */
static int open_regular(const char *path)
{
	struct stat status;

	return path && stat(path, &status) == 0 && S_ISREG(status.st_mode)
		       ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
		       : -1;
}

static int memory_file(void)
{
#ifdef SYS_memfd_create
	return (int)syscall(SYS_memfd_create, "mpiguard", 0);
#else
	return -1;
#endif
}

struct mg_file mg_file_open(const struct mg_image *image, const char *path)
{
	struct mg_file file = { -1 };
	struct mg_entry entry;

	if (!path || (image && !(path = mg_image_realpath(image, image->pool, path))))
		return file;
	if (!image || on_host(image, path))
		return (struct mg_file){ open_regular(image ? on_host(image, path) : path) };
	entry = mg_squashfs_entry(image, path);
	if (entry.is_file)
		file = (struct mg_file){ memory_file(), image, path };
	if (file.fd >= 0 && ftruncate(file.fd, (off_t)entry.size) < 0) {
		close(file.fd);
		file.fd = -1;
	}
	return file;
}

void mg_file_fetch(const struct mg_file *file, uint64_t start, uint64_t length)
{
	if (file->unfetched && length <= FETCH_LIMIT)
		mg_squashfs_copy(file->unfetched, file->path, start, length, file->fd);
}

const char *mg_image_read(const struct mg_image *image, struct mg_pool *pool, const char *path,
			  size_t limit, size_t *length)
{
	struct mg_file file = mg_file_open(image, path);
	struct stat status;
	char *text;
	ssize_t got;

	if (file.fd < 0)
		return NULL;
	/* Files in /proc and /sys claim to be empty. */
	if (fstat(file.fd, &status) == 0 && status.st_size > 0 && (uint64_t)status.st_size < limit)
		limit = (size_t)status.st_size;
	mg_file_fetch(&file, 0, limit);
	text = mg_alloc(pool, limit + 1, 1);
	got = text ? pread(file.fd, text, limit, 0) : -1;
	close(file.fd);
	if (length && got >= 0)
		*length = (size_t)got;
	return got < 0 ? NULL : text;
}
