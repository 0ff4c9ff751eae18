// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/protocol.h"
#include "mpiguard/report.h"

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

static const char *json_strings(struct mg_pool *pool, const struct mg_list *list)
{
	struct mg_list quoted = { .pool = pool };

	for (size_t i = 0; i < list->count; i++)
		mg_list_add(&quoted, mg_json_string(pool, list->items[i]));
	return mg_format(pool, "[%s]", mg_join(&quoted, ", "));
}

const char *mg_facts_json(struct mg_pool *pool, const struct mg_facts *facts)
{
	struct mg_list members = { .pool = pool };

	for (const struct mg_field *field = mg_facts_fields; field->key; field++) {
		const char *value = mg_field_text(pool, field, facts);
		struct mg_list items =
			mg_split(pool, field->separators ? value : NULL, field->separators);

		if (field->separators)
			value = json_strings(pool, &items);
		else if (field->kind != MG_FIELD_BOOLEAN)
			value = mg_json_string(pool, value);
		if (!field->internal)
			mg_list_add(&members, mg_format(pool, "\"%s\": %s", field->key, value));
	}
	return mg_format(pool, "{%s}", mg_join(&members, ", "));
}

const char *mg_findings_json(const struct mg_findings *findings)
{
	struct mg_pool *pool = findings->pool;
	struct mg_list objects = { .pool = pool };

	for (size_t i = 0; i < findings->count; i++) {
		const struct mg_finding *finding = &findings->items[i];

		mg_list_add(&objects,
			    mg_format(pool,
				      "{\"name\": \"%s\", \"severity\": \"%s\", \"nodes\": %s, "
				      "\"message\": %s, \"details\": %s, \"fix\": %s}",
				      mg_finding_names[finding->kind],
				      mg_severities[finding->verdict],
				      mg_json_string(pool, finding->nodes),
				      mg_json_string(pool, finding->text),
				      json_strings(pool, &finding->details),
				      mg_json_string(pool, finding->fix)));
	}
	return mg_format(pool, "[%s]", mg_join(&objects, ", "));
}
