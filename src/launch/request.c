// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/commands.h"
#include "mpiguard/gate.h"

#include <stdlib.h>
#include <string.h>

#define HEX "hex="

static const struct {
	const char *key;
	size_t offset;
	bool is_list;
} keys[] = {
	{ "type=", offsetof(struct mg_request, type) },
	{ "choosing=", offsetof(struct mg_request, choosing) },
	{ "plugin-dir=", offsetof(struct mg_request, plugin_dir) },
	{ "library-path=", offsetof(struct mg_request, library_path) },
	{ "library=", offsetof(struct mg_request, library) },
	{ "folder=", offsetof(struct mg_request, folder) },
	{ "callback=", offsetof(struct mg_request, callback) },
	{ "timeout=", offsetof(struct mg_request, timeout) },
	{ "prefix=", offsetof(struct mg_request, prefix) },
	{ "deep=", offsetof(struct mg_request, deep) },
	{ "node=", offsetof(struct mg_request, node) },
	{ "in-step=", offsetof(struct mg_request, in_step) },
	{ "daemon=", offsetof(struct mg_request, daemons), true },
	{ "set=", offsetof(struct mg_request, assignments), true },
	{ "command=", offsetof(struct mg_request, command), true },
};

struct mg_request mg_request_new(struct mg_pool *pool)
{
	return (struct mg_request){ .daemons.pool = pool,
				    .assignments.pool = pool,
				    .command.pool = pool };
}

void mg_request_set_command(struct mg_request *request, const char *const *command,
			    const struct mg_list *assignments)
{
	struct mg_pool *pool = request->command.pool;
	const char *const *program;
	struct mg_env scratch = mg_env_from(pool, NULL);

	for (size_t i = 0; assignments && i < assignments->count; i++)
		if (mg_after(assignments->items[i], "=") &&
		    mg_among(mg_before(pool, assignments->items[i], "="), MG_LOADING_VARIABLES))
			mg_list_add(&request->assignments, assignments->items[i]);
	program = mg_unwrap(command, &scratch);
	for (; *command && command <= program; command++)
		mg_list_add(&request->command, *command);
}

struct mg_list mg_request_command(const struct mg_request *request, const char *helper)
{
	struct mg_pool *pool = request->command.pool;
	struct mg_list words = { .pool = pool };

	mg_list_extend(&words, MG_WORDS(helper, "probe"));
	for (size_t i = 0; i < MG_COUNT(keys); i++) {
		const void *field = (const char *)request + keys[i].offset;
		const char *const *values = keys[i].is_list ? mg_list_array(field) : field;
		size_t count = keys[i].is_list ? ((const struct mg_list *)field)->count : 1;

		for (size_t v = 0; v < count && values[v]; v++)
			mg_list_add(&words, mg_format(pool, "%s%s", keys[i].key, values[v]));
	}
	return words;
}

const char *mg_request_word(const struct mg_request *request)
{
	struct mg_list words = mg_request_command(request, "");
	struct mg_buffer hex = { .pool = words.pool };

	mg_append(&hex, HEX);
	for (size_t i = 0; i < words.count; i++)
		for (size_t at = 0; at <= strlen(words.items[i]); at++)
			mg_append(&hex, "%02x", (unsigned char)words.items[i][at]);
	return mg_buffer_text(&hex);
}

static const char *const *decode(struct mg_pool *pool, const char *hex)
{
	struct mg_list words = { .pool = pool };
	struct mg_buffer bytes = { .pool = pool };

	for (; hex[0] && hex[1]; hex += 2)
		mg_append_bytes(
			&bytes,
			&(char){ (char)strtol((const char[]){ hex[0], hex[1], 0 }, NULL, 16) }, 1);
	for (size_t at = 0; at < bytes.length; at += strlen(bytes.data + at) + 1)
		mg_list_add(&words, bytes.data + at);
	return mg_list_array(&words);
}

struct mg_request mg_request_read(struct mg_pool *pool, const char *const *words)
{
	struct mg_request request = mg_request_new(pool);

	if (mg_starts(*words, HEX))
		words = decode(pool, *words + strlen(HEX));
	for (; *words; words++) {
		for (size_t i = 0; i < MG_COUNT(keys); i++) {
			void *field = (char *)&request + keys[i].offset;

			if (!mg_starts(*words, keys[i].key))
				continue;
			if (keys[i].is_list)
				mg_list_add(field, mg_after(*words, "="));
			else
				*(const char **)field = mg_after(*words, "=");
		}
	}
	return request;
}
