// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/base.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

union mg_block {
	union mg_block *next;
	max_align_t alignment;
};

void mg_pool_clear(struct mg_pool *pool)
{
	while (pool->blocks) {
		union mg_block *block = pool->blocks;

		pool->blocks = block->next;
		free(block);
	}
	pool->failed = false;
}

void *mg_alloc(struct mg_pool *pool, size_t count, size_t size)
{
	union mg_block *block = NULL;

	if (count < SIZE_MAX / 2 / size)
		block = calloc(1, sizeof(*block) + count * size);
	if (!block) {
		pool->failed = true;
		return NULL;
	}
	block->next = pool->blocks;
	pool->blocks = block;
	return block + 1;
}

void *mg_grow(struct mg_pool *pool, void *array, size_t *capacity, size_t wanted, size_t size)
{
	size_t larger = *capacity * 2 > wanted ? *capacity * 2 : wanted + 3;
	void *copy;

	if (array && wanted <= *capacity)
		return array;
	copy = mg_alloc(pool, larger, size);
	if (!copy)
		return NULL;
	if (array)
		memcpy(copy, array, *capacity * size);
	*capacity = larger;
	return copy;
}

const char *mg_strndup(struct mg_pool *pool, const char *text, size_t length)
{
	size_t size = strnlen(text, length);
	char *copy = mg_alloc(pool, size + 1, 1);

	return copy ? memcpy(copy, text, size) : "";
}

const char *mg_strdup(struct mg_pool *pool, const char *text)
{
	return mg_strndup(pool, text, strlen(text));
}

const char *mg_vformat(struct mg_pool *pool, const char *format, va_list args)
{
	const char *copy;
	char *text;

	if (vasprintf(&text, format, args) < 0) {
		pool->failed = true;
		return "";
	}
	copy = mg_strdup(pool, text);
	free(text);
	return copy;
}

const char *mg_format(struct mg_pool *pool, const char *format, ...)
{
	const char *text;
	va_list args;

	va_start(args, format);
	text = mg_vformat(pool, format, args);
	va_end(args);
	return text;
}
