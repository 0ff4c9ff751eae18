// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A pool owns all the memory of one piece of work and frees it in one go.
 *
 * Running out of memory is remembered instead of being returned from every call: the string
 * functions then give "", and lists stop growing. Whoever acts on a result asks mg_pool_failed()
 * first, and does nothing if it is true.
 */
#ifndef MPIGUARD_POOL_H
#define MPIGUARD_POOL_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#define MG_PRINTF(text, first) __attribute__((format(printf, text, first)))
#define MG_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* A zeroed pool is empty and ready. */
struct mg_pool {
	union mg_block *blocks;
	bool failed;
};

/* Frees everything, and leaves the pool empty and ready. */
void mg_pool_clear(struct mg_pool *pool);
bool mg_pool_failed(const struct mg_pool *pool);

/* Zeroed memory, or NULL. */
void *mg_alloc(struct mg_pool *pool, size_t count, size_t size);

/* `array` if it has room for `wanted` elements, else a larger copy with a zeroed tail, or NULL. */
void *mg_grow(struct mg_pool *pool, void *array, size_t *capacity, size_t wanted, size_t size);

/* These never return NULL. */
const char *mg_strdup(struct mg_pool *pool, const char *text);
const char *mg_strndup(struct mg_pool *pool, const char *text, size_t length);
const char *mg_format(struct mg_pool *pool, const char *format, ...) MG_PRINTF(2, 3);
const char *mg_vformat(struct mg_pool *pool, const char *format, va_list args) MG_PRINTF(2, 0);

#endif
