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

const char *mg_json_array(const struct mg_list *values)
{
	return mg_format(values->pool, "[%s]", mg_join(values, ", "));
}

const char *mg_json_strings(struct mg_pool *pool, const struct mg_list *texts)
{
	struct mg_list quoted = { .pool = pool };

	MG_EACH_TEXT (text, *texts)
		mg_list_add(&quoted, mg_json_string(pool, text));
	return mg_json_array(&quoted);
}

const char *mg_json_object(struct mg_pool *pool, const struct mg_json_member *members)
{
	struct mg_buffer json = { .pool = pool };

	for (const struct mg_json_member *member = members; member->key; member++)
		mg_append(&json, "%s\"%s\": %s", member > members ? ", " : "", member->key,
			  mg_or(member->json, mg_json_string(pool, member->text)));
	return mg_format(pool, "{%s}", mg_buffer_text(&json));
}

const char *mg_facts_json(struct mg_pool *pool, const struct mg_facts *facts)
{
	struct mg_list members = { .pool = pool };

	for (const struct mg_field *field = mg_facts_fields; field->key; field++) {
		const char *value = mg_field_text(pool, field, facts);
		struct mg_list items =
			mg_split(pool, field->separators ? value : NULL, field->separators);

		if (field->separators)
			value = mg_json_strings(pool, &items);
		else if (field->kind != MG_FIELD_BOOLEAN)
			value = mg_json_string(pool, value);
		if (field->flags & MG_SHOWN)
			mg_list_add(&members, mg_format(pool, "\"%s\": %s", field->key, value));
	}
	return mg_format(pool, "{%s}", mg_join(&members, ", "));
}

const char *mg_findings_json(const struct mg_findings *findings)
{
	struct mg_pool *pool = findings->pool;
	struct mg_list objects = { .pool = pool };

	MG_EACH (finding, findings) {
		mg_list_add(&objects,
			    MG_JSON(pool, { "name", mg_finding_names[finding->kind] },
				    { "severity", mg_severities[finding->verdict] },
				    { "nodes", finding->nodes }, { "message", finding->text },
				    { "details", .json = mg_json_strings(pool, &finding->details) },
				    { "fix", finding->fix }));
	}
	return mg_json_array(&objects);
}
