// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/json.h"

const char *mg_json_string(struct mg_pool *pool, const char *text)
{
	struct mg_buffer json = { .pool = pool };

	if (!text)
		return "null";
	mg_append(&json, "\"");
	while (*text) {
		size_t length = mg_printable_length(text);

		if (length == 0)
			mg_append(&json, "\\u%04x", (unsigned char)*text);
		else if (*text == '"' || *text == '\\')
			mg_append(&json, "\\%c", *text);
		else
			mg_append_bytes(&json, text, length);
		text += length > 0 ? length : 1;
	}
	mg_append(&json, "\"");
	return mg_buffer_text(&json);
}

const char *mg_json_strings(struct mg_pool *pool, const struct mg_list *list)
{
	struct mg_list quoted = { .pool = pool };

	for (size_t i = 0; i < list->count; i++)
		mg_list_add(&quoted, mg_json_string(pool, list->items[i]));
	return mg_format(pool, "[%s]", mg_join(&quoted, ", "));
}
