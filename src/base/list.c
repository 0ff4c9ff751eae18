// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/base.h"

#include <string.h>

void mg_list_add(struct mg_list *list, const char *item)
{
	const char **items = (const char **)mg_grow(list->pool, (void *)list->items,
						    &list->capacity, list->count + 2, sizeof(item));

	if (!items)
		return;
	items[list->count++] = item;
	items[list->count] = NULL;
	list->items = items;
}

void mg_list_add_once(struct mg_list *list, const char *item)
{
	if (!mg_list_has(list, item))
		mg_list_add(list, item);
}

void mg_list_extend(struct mg_list *list, const char *const *items)
{
	for (; *items; items++)
		mg_list_add(list, *items);
}

const char *const *mg_items(struct mg_list list)
{
	static const char *const empty[] = { NULL };

	return list.count > 0 ? list.items : empty;
}

bool mg_list_has(const struct mg_list *list, const char *item)
{
	for (size_t i = 0; i < list->count; i++)
		if (mg_equal(list->items[i], item))
			return true;
	return false;
}

const char *mg_join(const struct mg_list *list, const char *separator)
{
	struct mg_buffer joined = { .pool = list->pool };

	for (size_t i = 0; i < list->count; i++) {
		if (i > 0)
			mg_append_bytes(&joined, separator, strlen(separator));
		mg_append_bytes(&joined, list->items[i], strlen(list->items[i]));
	}
	return mg_buffer_text(&joined);
}

void mg_list_split(struct mg_list *list, const char *text, const char *separators)
{
	while (text && *(text += strspn(text, separators))) {
		size_t length = strcspn(text, separators);

		mg_list_add(list, mg_strndup(list->pool, text, length));
		text += length;
	}
}

struct mg_list mg_split(struct mg_pool *pool, const char *text, const char *separators)
{
	struct mg_list parts = { .pool = pool };

	mg_list_split(&parts, text, separators);
	return parts;
}

void mg_append_bytes(struct mg_buffer *buffer, const char *bytes, size_t length)
{
	char *data = mg_grow(buffer->pool, buffer->data, &buffer->capacity,
			     buffer->length + length + 1, 1);

	if (!data)
		return;
	memcpy(data + buffer->length, bytes, length);
	buffer->length += length;
	data[buffer->length] = '\0';
	buffer->data = data;
}

void mg_append(struct mg_buffer *buffer, const char *format, ...)
{
	struct mg_pool scratch = { 0 };
	const char *text;
	va_list args;

	va_start(args, format);
	text = mg_vformat(&scratch, format, args);
	va_end(args);
	mg_append_bytes(buffer, text, strlen(text));
	buffer->pool->failed |= scratch.failed;
	mg_pool_clear(&scratch);
}

const char *mg_buffer_text(const struct mg_buffer *buffer)
{
	return buffer->data ? buffer->data : "";
}
