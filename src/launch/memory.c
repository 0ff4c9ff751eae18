// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The file is a fixed table with a checksum. It is read and written whole and never locked, so
 * nothing can wait on it: a torn or lost update costs one more gate.
 */
#include "mpiguard/gate.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define SLOTS 64
#define FORMAT 1

struct slot {
	uint64_t key;
	int64_t time;
	uint64_t count;
};

struct table {
	struct slot launches[SLOTS];
	struct slot jobs[SLOTS];
	uint64_t checksum;
};

static uint64_t checksum(const struct table *table)
{
	const unsigned char *bytes = (const unsigned char *)table;
	uint64_t sum = FORMAT;

	for (size_t i = 0; i < offsetof(struct table, checksum); i++)
		sum = (sum ^ bytes[i]) * 0x100000001b3U;
	return sum;
}

/* Returns the open file, or -1. Either way `table` holds what can be believed. */
static int load(const char *path, struct table *table)
{
	int fd =
		open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | O_NOCTTY, 0600);
	struct stat status;

	*table = (struct table){ 0 };
	if (fd < 0)
		return -1;
	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
	    status.st_nlink != 1 || (status.st_mode & 077) != 0) {
		close(fd);
		return -1;
	}
	if (pread(fd, table, sizeof(*table), 0) != sizeof(*table) ||
	    table->checksum != checksum(table))
		*table = (struct table){ 0 };
	return fd;
}

/* The key's slot, or else the oldest, emptied for it. */
static struct slot *slot_for(struct slot *slots, uint64_t key)
{
	struct slot *oldest = slots;

	for (struct slot *slot = slots; slot < slots + SLOTS; slot++) {
		if (slot->key == key)
			return slot;
		if (slot->time < oldest->time)
			oldest = slot;
	}
	*oldest = (struct slot){ .key = key };
	return oldest;
}

struct mg_recollection mg_memory_recall(const char *path, uint64_t job, uint64_t launch,
					int64_t now)
{
	struct table table;
	int fd = load(path, &table);
	const struct slot *pass = slot_for(table.launches, launch);
	uint64_t gates = slot_for(table.jobs, job)->count;

	if (fd >= 0)
		close(fd);
	return (struct mg_recollection){
		.usable = table.checksum != 0,
		.seen = pass->count > 0 && pass->time <= now &&
			pass->time > now - MG_MEMORY_SECONDS,
		.gates = (unsigned)gates,
	};
}

void mg_memory_record(const char *path, uint64_t job, uint64_t launch, int64_t now)
{
	struct table table;
	int fd = load(path, &table);
	struct slot *counter = slot_for(table.jobs, job);

	if (fd < 0)
		return;
	counter->time = now;
	counter->count++;
	if (launch != 0)
		*slot_for(table.launches, launch) = (struct slot){ launch, now, 1 };
	table.checksum = checksum(&table);
	/* A short write fails the checksum, which is all the handling that it needs. */
	(void)!pwrite(fd, &table, sizeof(table), 0);
	close(fd);
}
