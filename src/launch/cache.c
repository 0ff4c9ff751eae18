// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The file is a table of slots, and then a fixed place for each slot's text. Reading and writing
 * take no lock: a torn or lost update fails its checksum, and costs one more check.
 */
#include "mpiguard/pipeline.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define SLOTS 128
#define TEXT_SIZE 8192
#define TURN_PAUSE_MS 10

/* Linux has had these for longer than the C library of some sites. */
#ifndef F_OFD_SETLK
#define F_OFD_GETLK 36
#define F_OFD_SETLK 37
#endif

struct slot {
	uint64_t key;
	int64_t time;
	uint64_t checksum;
};

static off_t text_offset(size_t slot)
{
	return (off_t)(SLOTS * sizeof(struct slot) + slot * TEXT_SIZE);
}

/* Returns the open file, or -1. */
static int load(const char *path, int flags, struct slot *slots)
{
	int fd = open(path, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | O_NOCTTY, 0600);
	struct stat status;

	if (fd < 0)
		return -1;
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
	    status.st_nlink == 1 && (status.st_mode & 077) == 0 &&
	    pread(fd, slots, SLOTS * sizeof(*slots), 0) >= 0)
		return fd;
	close(fd);
	return -1;
}

const char *mg_cache_find(struct mg_pool *pool, const char *path, const uint64_t *keys,
			  size_t count, int64_t now, int64_t max_age)
{
	struct slot slots[SLOTS] = { 0 };
	int fd = load(path, O_RDONLY, slots);
	const char *found = NULL;

	if (fd < 0)
		return NULL;
	for (size_t i = 0; i < SLOTS * count && !found; i++) {
		const struct slot *slot = &slots[i % SLOTS];

		if (slot->key == keys[i / SLOTS] && slot->time <= now + 1 &&
		    slot->time > now - max_age) {
			char text[TEXT_SIZE] = "";

			if (pread(fd, text, sizeof(text) - 1, text_offset(i % SLOTS)) > 0 &&
			    mg_hash(slot->key, text) == slot->checksum)
				found = mg_strdup(pool, text);
		}
	}
	close(fd);
	return found;
}

/* The key's slot, or else the oldest. A time in the future is damage. */
static size_t slot_for(const struct slot *slots, uint64_t key, int64_t now)
{
	size_t oldest = 0;

	for (size_t i = 0; i < SLOTS; i++) {
		if (slots[i].key == key)
			return i;
		if (slots[oldest].time <= now + 1 &&
		    (slots[i].time < slots[oldest].time || slots[i].time > now + 1))
			oldest = i;
	}
	return oldest;
}

bool mg_cache_store(const char *path, uint64_t key, const char *text, int64_t now)
{
	const struct slot slot = { key, now, mg_hash(key, text) };
	struct slot slots[SLOTS] = { 0 };
	size_t size = strlen(text) + 1;
	struct rlimit limit;
	bool stored;
	size_t at;
	int fd;

	/* Writing past `ulimit -f` would kill this process. */
	if (size > TEXT_SIZE || getrlimit(RLIMIT_FSIZE, &limit) < 0 ||
	    limit.rlim_cur < (rlim_t)text_offset(SLOTS) ||
	    (fd = load(path, O_RDWR | O_CREAT, slots)) < 0)
		return false;
	at = slot_for(slots, key, now);
	stored = pwrite(fd, text, size, text_offset(at)) == (ssize_t)size &&
		 pwrite(fd, &slot, sizeof(slot), (off_t)(at * sizeof(slot))) == sizeof(slot);
	close(fd);
	return stored;
}

/* The lock is on a byte that the key picks, and goes with the process if that dies. */
int mg_cache_take_turn(const char *path, uint64_t key, double deadline)
{
	const struct flock wanted = { .l_type = F_WRLCK,
				      .l_start = (off_t)(key >> 33),
				      .l_len = 1 };
	struct slot slots[SLOTS];
	int fd = load(path, O_RDWR | O_CREAT, slots);

	if (fd < 0 || fcntl(fd, F_OFD_SETLK, &wanted) == 0)
		return fd;
	for (struct flock held = wanted;
	     fcntl(fd, F_OFD_GETLK, &held) == 0 && held.l_type != F_UNLCK && mg_now() < deadline;
	     held = wanted)
		poll(NULL, 0, TURN_PAUSE_MS);
	close(fd);
	return -1;
}

uint64_t mg_sources_stamp(const struct mg_env *env, const struct mg_facts *facts)
{
	struct mg_pool *pool = env->pool;
	struct mg_list paths = mg_split(pool, facts->sources, "\n");
	const char *named[] = { facts->program, facts->library, facts->client_path,
				facts->pmix_path };
	uint64_t stamp = 0;

	MG_EACH_TEXT (name, mg_env_names(env, facts->variables))
		stamp = mg_hash(mg_hash(stamp, name), mg_env_get(env, name));
	for (size_t i = 0; i < MG_COUNT(named); i++)
		mg_list_split(&paths, named[i], "");
	MG_EACH_TEXT (path, paths) {
		const char *link = mg_starts(path, MG_LINK_MARK) ? path + 1 : NULL;
		struct stat file;

		if ((link ? lstat(link, &file) : stat(path, &file)) < 0)
			file = (struct stat){ 0 };
		stamp = mg_hash(stamp,
				mg_format(pool, "%ju %jd %jd.%ld", (uintmax_t)file.st_ino,
					  (intmax_t)file.st_size, (intmax_t)file.st_ctim.tv_sec,
					  file.st_ctim.tv_nsec));
	}
	return stamp;
}
