// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A report is lines of "mpiguard/1 POSITION KEY VALUE", and ends with the key "complete".
 * Slurm keeps a task's lines whole only up to 1,024 bytes, so a long value repeats its key.
 */
#include "mpiguard/facts.h"

#include "mpiguard/json.h"

#include <stdlib.h>
#include <string.h>

#define TAG "mpiguard/1 "
#define CHUNK 200
#define LINE_LIMIT 1024

static const char *const booleans[] = { "false", "true", NULL };
static const char *const states[] = { "unchecked", "good", "bad", "unsure", NULL };
static const char *const kinds[] = { "unknown", "absent", "plain", "mpi", NULL };

#define FIELD(name, ...) { #name, offsetof(struct mg_facts, name), __VA_ARGS__ }

static const struct field {
	const char *key;
	size_t offset;
	const char *const *words; /* the names of an int's values, or NULL for text */
	const char *separators;	  /* for text that is a list */
} fields[] = {
	FIELD(node, NULL),
	FIELD(has_plugin, booleans),
	FIELD(slurm_types, NULL, " "),
	FIELD(pmix, states),
	FIELD(pmix_path, NULL),
	FIELD(pmix_version, NULL),
	FIELD(pmix_error, NULL),
	FIELD(kind, kinds),
	FIELD(program, NULL),
	FIELD(missing, NULL, ","),
	FIELD(guessed, booleans),
	FIELD(calls_init, booleans),
	FIELD(family, NULL),
	FIELD(version, NULL),
	FIELD(library, NULL),
	FIELD(speaks, NULL, " "),
	FIELD(rejects, NULL, " "),
	FIELD(incomplete, NULL),
	FIELD(pmi_library, NULL),
	FIELD(pmi_shim, booleans),
	FIELD(client_path, NULL),
	FIELD(client_version, NULL),
	FIELD(client_psec, NULL, " "),
	FIELD(client_gds, NULL, " "),
	FIELD(daemon, states),
	FIELD(daemon_error, NULL),
	FIELD(callback, states),
	FIELD(callback_error, NULL),
	FIELD(handshake, states),
	FIELD(handshake_error, NULL),
	FIELD(complete, booleans),
};

static int number_of(const struct mg_facts *facts, const struct field *field)
{
	return *(const int *)(const void *)((const char *)facts + field->offset);
}

static const char *text_of(const struct mg_facts *facts, const struct field *field)
{
	if (field->words)
		return field->words[number_of(facts, field)];
	return *(const char *const *)(const void *)((const char *)facts + field->offset);
}

const char *mg_report_write(struct mg_pool *pool, const struct mg_facts *facts, size_t position)
{
	struct mg_buffer report = { .pool = pool };

	for (const struct field *field = fields; field < fields + MG_COUNT(fields); field++) {
		const unsigned char *byte = (const unsigned char *)text_of(facts, field);

		if (!byte || (field->words && number_of(facts, field) == 0))
			continue;
		while (*byte) {
			mg_append(&report, TAG "%zu %s ", position, field->key);
			for (size_t i = 0; i < CHUNK && *byte; i++, byte++) {
				if (*byte < ' ' || *byte > '~' || *byte == '%')
					mg_append(&report, "%%%02x", *byte);
				else
					mg_append_bytes(&report, (const char *)byte, 1);
			}
			mg_append(&report, "\n");
		}
	}
	return mg_buffer_text(&report);
}

static void unescape(char *text)
{
	char *out = strchrnul(text, '%');

	for (text = out; *text; text++) {
		if (*text == '%' && strspn(text + 1, "0123456789abcdef") >= 2) {
			*out++ = (char)strtol((const char[]){ text[1], text[2], '\0' }, NULL, 16);
			text += 2;
		} else {
			*out++ = *text;
		}
	}
	*out = '\0';
}

static bool store(struct mg_pool *pool, struct mg_facts *facts, const struct field *field,
		  const char *value)
{
	void *place = (char *)facts + field->offset;
	const char *before = field->words ? NULL : text_of(facts, field);

	for (int i = 0; field->words && field->words[i]; i++)
		if (mg_equal(field->words[i], value))
			*(int *)place = i;
	if (field->words || !*value)
		return true;
	if (before && (strlen(before) % CHUNK != 0 || strlen(before) >= MG_REPORT_VALUE_LIMIT))
		return false;
	*(const char **)place =
		before ? mg_format(pool, "%s%s", before, value) : mg_strdup(pool, value);
	return true;
}

static void read_line(struct mg_pool *pool, char *line, struct mg_facts *nodes, bool *damaged,
		      size_t count)
{
	long position = mg_number(strsep(&line, " "));
	const char *key = strsep(&line, " ");

	if (position < 0 || (size_t)position >= count || !line)
		return;
	unescape(line);
	for (size_t i = 0; i < MG_COUNT(fields); i++)
		if (fields[i].key[0] == key[0] && strcmp(fields[i].key, key) == 0 &&
		    !store(pool, &nodes[position], &fields[i], line))
			damaged[position] = true;
}

const char *mg_reports_read(struct mg_pool *pool, const char *text, struct mg_facts *nodes,
			    size_t count)
{
	bool *damaged = mg_alloc(pool, count, sizeof(*damaged));
	const char *stray = NULL;

	while (damaged && *text) {
		size_t length = strcspn(text, "\n");
		char line[LINE_LIMIT];

		if (length < sizeof(line) && text[length] && mg_starts(text, TAG)) {
			memcpy(line, text, length);
			line[length] = '\0';
			read_line(pool, line + strlen(TAG), nodes, damaged, count);
		} else if (!stray && length > 0) {
			stray = mg_trim(
				pool,
				mg_strndup(pool, text, length < LINE_LIMIT ? length : LINE_LIMIT));
		}
		text += length + (text[length] != '\0');
	}
	for (size_t i = 0; damaged && i < count; i++)
		if (damaged[i] || !nodes[i].complete || !nodes[i].node)
			nodes[i] = (struct mg_facts){ 0 };
	return stray;
}

const char *mg_facts_json(struct mg_pool *pool, const struct mg_facts *facts)
{
	struct mg_list members = { .pool = pool };

	for (const struct field *field = fields; field < fields + MG_COUNT(fields); field++) {
		const char *value = text_of(facts, field);

		if (field->separators) {
			struct mg_list items = mg_split(pool, value, field->separators);

			value = mg_json_strings(pool, &items);
		} else if (field->words != booleans) {
			value = mg_json_string(pool, value);
		}
		mg_list_add(&members, mg_format(pool, "\"%s\": %s", field->key, value));
	}
	return mg_format(pool, "{%s}", mg_join(&members, ", "));
}

const char *mg_facts_mpi(struct mg_pool *pool, const struct mg_facts *facts)
{
	const char *family = mg_or(facts->family, "an unknown MPI");

	return facts->version ? mg_format(pool, "%s %s", family, facts->version) : family;
}
