// SPDX-License-Identifier: GPL-2.0-or-later
/* Strings and lists of strings. Where a test takes text, NULL is allowed and matches nothing. */
#ifndef MPIGUARD_TEXT_H
#define MPIGUARD_TEXT_H

#include "mpiguard/pool.h"

#include <stdint.h>

/* Start one as { .pool = pool }. It does not copy its items. */
struct mg_list {
	struct mg_pool *pool;
	const char **items;
	size_t count;
	size_t capacity;
};

void mg_list_add(struct mg_list *list, const char *item);
/* Adds each item of an array that ends with NULL. */
void mg_list_extend(struct mg_list *list, const char *const *items);
/* The items, followed by NULL. */
const char *const *mg_list_array(const struct mg_list *list);
bool mg_list_has(const struct mg_list *list, const char *item);
const char *mg_join(const struct mg_list *list, const char *separator);
/* The non-empty parts between any of the separator characters. */
struct mg_list mg_split(struct mg_pool *pool, const char *text, const char *separators);

#define MG_WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* A growing string. Start one as { .pool = pool }. */
struct mg_buffer {
	struct mg_pool *pool;
	char *data;
	size_t length;
	size_t capacity;
};

void mg_append_bytes(struct mg_buffer *buffer, const char *bytes, size_t length);
void mg_append(struct mg_buffer *buffer, const char *format, ...) MG_PRINTF(2, 3);
const char *mg_buffer_text(const struct mg_buffer *buffer);

static inline bool mg_is_set(const char *text)
{
	return text && *text;
}

static inline const char *mg_or(const char *text, const char *fallback)
{
	return mg_is_set(text) ? text : fallback;
}

bool mg_equal(const char *text, const char *other);
bool mg_starts(const char *text, const char *prefix);
bool mg_ends(const char *text, const char *suffix);
/* Is `word` among the space-separated `words`? One that ends in `*` there stands for a prefix. */
bool mg_among(const char *word, const char *words);

const char *mg_trim(struct mg_pool *pool, const char *text);
const char *mg_lower(struct mg_pool *pool, const char *text);
/* The part before the first of `stops`, or all of it. */
const char *mg_before(struct mg_pool *pool, const char *text, const char *stops);
/* The part after the first `mark`, or NULL. */
const char *mg_after(const char *text, const char *mark);
/* Text that is safe on a terminal: control characters and invalid UTF-8 become \xNN. */
const char *mg_printable(struct mg_pool *pool, const char *text);
/* The length of the printable UTF-8 character at `text`, or 0. */
size_t mg_printable_length(const char *text);
/* One word for a POSIX shell, quoted only if it needs to be. */
const char *mg_shell_word(struct mg_pool *pool, const char *text);

/* A decimal number of at most nine digits and nothing else, or -1. */
long mg_number(const char *text);

/* FNV-1a, continuing from `hash`. Start from 0. */
uint64_t mg_hash(uint64_t hash, const char *text);

#endif
