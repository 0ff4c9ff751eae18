// SPDX-License-Identifier: GPL-2.0-or-later
/* Apptainer's format: a header, and a table of packed, little-endian descriptors. */
#include "mpiguard/image.h"

#include <string.h>

#define MAGIC "SIF_MAGIC"

enum {
	MAGIC_AT = 32,
	COUNT_AT = 88,
	TABLE_AT = 96,
	HEADER_SIZE = 128
};
enum {
	USED_AT = 4,
	OFFSET_AT = 17,
	FILE_SYSTEM_AT = 201,
	ROLE_AT = 205,
	DESCRIPTOR_SIZE = 585
};
enum {
	PARTITION = 0x4004,
	SQUASHFS = 1,
	ROOT = 2
};

static uint64_t number(const char *bytes, size_t size)
{
	uint64_t value = 0;

	while (size-- > 0)
		value = value << 8 | (unsigned char)bytes[size];
	return value;
}

uint64_t mg_sif_offset(const char *head, size_t length)
{
	uint64_t at;

	if (length < HEADER_SIZE || memcmp(head + MAGIC_AT, MAGIC, sizeof(MAGIC)) != 0)
		return 0;
	at = number(head + TABLE_AT, 8);
	for (uint64_t left = number(head + COUNT_AT, 8);
	     left > 0 && at < length && length - at >= DESCRIPTOR_SIZE;
	     left--, at += DESCRIPTOR_SIZE) {
		const char *entry = head + at;

		if (number(entry, 4) == PARTITION && entry[USED_AT] &&
		    number(entry + FILE_SYSTEM_AT, 4) == SQUASHFS &&
		    number(entry + ROLE_AT, 4) == ROOT)
			return number(entry + OFFSET_AT, 8);
	}
	return 0;
}
