// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/record.h"

#include <stdlib.h>
#include <string.h>

/* Slurm keeps a task's lines whole only up to this, so a long value repeats its key. */
#define LINE_LIMIT 1024
#define CHUNK 200
#define SHELL_SAFE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/"

const char *const mg_booleans[] = { "false", "true", NULL };

static void *place(const struct mg_field *field, const void *record)
{
	return (char *)record + field->offset;
}

const char *mg_field_text(struct mg_pool *pool, const struct mg_field *field, const void *record)
{
	const void *value = place(field, record);

	if (field->kind == MG_FIELD_TEXT)
		return *(const char *const *)value;
	return field->choices ? field->choices[*(const int *)value]
			      : mg_format(pool, "%d", *(const int *)value);
}

bool mg_field_is_set(const struct mg_field *field, const void *record)
{
	const void *value = place(field, record);

	return field->kind == MG_FIELD_TEXT ? *(const char *const *)value != NULL
					    : *(const int *)value != 0;
}

static const char *sent_text(struct mg_pool *pool, const struct mg_field *field, const void *record)
{
	return mg_field_is_set(field, record) ? mg_field_text(pool, field, record) : NULL;
}

static void escape(struct mg_buffer *out, const char *text, size_t length, bool for_shell)
{
	for (const char *c = text; c < text + length; c++) {
		if (for_shell ? strchr(SHELL_SAFE, *c) != NULL
			      : *c >= ' ' && *c <= '~' && *c != '%')
			mg_append_bytes(out, c, 1);
		else
			mg_append(out, "%%%02x", (unsigned char)*c);
	}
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

/* Text continues what the field holds. Returns false if it cannot be a continuation. */
static bool store(struct mg_pool *pool, const struct mg_field *field, void *record, const char *key,
		  char *value)
{
	const char **text;

	while (field->key && (field->key[0] != key[0] || strcmp(field->key, key) != 0))
		field++;
	if (!field->key)
		return true;
	unescape(value);
	if (field->kind == MG_FIELD_LIST)
		mg_list_add(place(field, record), mg_strdup(pool, value));
	if (field->kind == MG_FIELD_NUMBER && mg_number(value) > 0)
		*(int *)place(field, record) = (int)mg_number(value);
	for (int i = 0; field->choices && field->choices[i]; i++)
		if (mg_equal(field->choices[i], value) &&
		    !mg_equal(mg_field_text(pool, field, record), value))
			*(int *)place(field, record) = i;
	if (field->kind != MG_FIELD_TEXT)
		return true;
	text = place(field, record);
	if (*text && (strlen(*text) % CHUNK != 0 || strlen(*text) >= MG_VALUE_LIMIT))
		return false;
	*text = *text ? mg_format(pool, "%s%s", *text, value) : mg_strdup(pool, value);
	return true;
}

void mg_env_put(struct mg_env *env, const char *assignment)
{
	const char *value = mg_after(assignment, "=");

	if (value)
		mg_env_set(env, mg_before(env->pool, assignment, "="), value, NULL);
}

void mg_arguments_write(struct mg_list *words, const struct mg_field *fields, const void *record)
{
	for (const struct mg_field *field = fields; field->key; field++) {
		const char *const *value =
			field->kind == MG_FIELD_LIST
				? mg_items(*(struct mg_list *)place(field, record))
				: MG_WORDS(sent_text(words->pool, field, record));

		for (; *value; value++) {
			struct mg_buffer word = { .pool = words->pool };

			mg_append(&word, "%s=", field->key);
			escape(&word, *value, strlen(*value), true);
			mg_list_add(words, mg_buffer_text(&word));
		}
	}
}

void mg_arguments_read(struct mg_pool *pool, const struct mg_field *fields,
		       const char *const *words, void *record)
{
	for (; *words; words++) {
		char *value = (char *)mg_strdup(pool, *words);
		const char *key = pool->failed ? NULL : strsep(&value, "=");

		if (key && value)
			store(pool, fields, record, key, value);
	}
}

const char *mg_record_write(struct mg_pool *pool, const struct mg_field *fields, const void *record,
			    size_t position)
{
	struct mg_buffer lines = { .pool = pool };

	/* Whatever was written before may not have ended its line. */
	mg_append_bytes(&lines, "\n", 1);
	for (const struct mg_field *field = fields; field->key; field++) {
		for (const char *rest = sent_text(pool, field, record); mg_is_set(rest);
		     rest += strnlen(rest, CHUNK)) {
			mg_append(&lines, MG_REPORT_TAG "%zu %s ", position, field->key);
			escape(&lines, rest, strnlen(rest, CHUNK), false);
			mg_append_bytes(&lines, "\n", 1);
		}
	}
	return mg_buffer_text(&lines);
}

const char *mg_records_read(struct mg_pool *pool, const struct mg_field *fields, const char *text,
			    void *records, size_t size, size_t count)
{
	bool *damaged = mg_alloc(pool, count, sizeof(*damaged));
	const char *stray = NULL;

	for (size_t length; damaged && *text; text += length + (text[length] != '\0')) {
		char line[LINE_LIMIT];
		char *value = line + strlen(MG_REPORT_TAG);
		const char *key;
		long position;

		length = strcspn(text, "\n");
		if (length >= sizeof(line) || !text[length] || !mg_starts(text, MG_REPORT_TAG)) {
			if (!stray && length > 0)
				stray = mg_trim(pool,
						mg_strndup(pool, text, strnlen(text, LINE_LIMIT)));
			continue;
		}
		*(char *)mempcpy(line, text, length) = '\0';
		position = mg_number(strsep(&value, " "));
		key = strsep(&value, " ");
		if (position >= 0 && (size_t)position < count && mg_is_set(value))
			damaged[position] |=
				!store(pool, fields, (char *)records + (size_t)position * size, key,
				       value);
	}
	for (size_t i = 0; damaged && i < count; i++)
		if (damaged[i])
			memset((char *)records + i * size, 0, size);
	return stray ? mg_before(pool, stray, "\n") : NULL;
}
