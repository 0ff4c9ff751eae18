// SPDX-License-Identifier: GPL-2.0-or-later
/* Apptainer's format: a header, and a table of descriptors. Both are packed and little-endian. */
#include "mpiguard/image.h"

#include <endian.h>
#include <string.h>

#define MAGIC "SIF_MAGIC"
#define PARTITION 0x4004
#define SQUASHFS 1
#define ROOT 2

struct __attribute__((packed)) header {
	char launch_line[32], magic[10], unused[46];
	uint64_t descriptor_count, descriptors_offset, rest[3];
};

struct __attribute__((packed)) descriptor {
	uint32_t type;
	char used, ids[12];
	uint64_t offset;
	char unused[176];
	uint32_t file_system, role;
	char rest[376];
};

uint64_t mg_sif_offset(const char *head, size_t length)
{
	const struct header *header = (const void *)head;

	if (length < sizeof(*header) || memcmp(header->magic, MAGIC, sizeof(MAGIC)) != 0)
		return 0;
	for (uint64_t at = le64toh(header->descriptors_offset),
		      left = le64toh(header->descriptor_count);
	     left > 0 && at < length && length - at >= sizeof(struct descriptor);
	     left--, at += sizeof(struct descriptor)) {
		const struct descriptor *entry = (const void *)(head + at);

		if (entry->used && le32toh(entry->type) == PARTITION &&
		    le32toh(entry->file_system) == SQUASHFS && le32toh(entry->role) == ROOT)
			return le64toh(entry->offset);
	}
	return 0;
}
