// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/protocol.h"

#include <stdlib.h>
#include <string.h>

/* Slurm keeps a task's lines whole only up to this, so a long value repeats its key. */
#define LINE_LIMIT 1024
#define CHUNK 200
#define SHELL_SAFE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/"

static const char *const booleans[] = { "false", "true", NULL };
static const char *const states[] = { "unchecked", "good", "bad", "unsure", NULL };
static const char *const kinds[] = { "unknown", "absent", "plain", "mpi", NULL };
static const char *const failures[] = { "none",	     "cancelled", "late",	   "error",
					"no-helper", "no-ssh",	  "no-connection", "no-address",
					"no-login",  NULL };

static const char *const stops[] = { "none",	      "rank",	   "loop",	    "commands",
				     "no-command",    "syntax",	   "unknown-value", "limit",
				     "option",	      "image",	   "not-in-image",  "interpreter",
				     "other-program", "line-ends", "variable",	    NULL };

#define TEXT MG_FIELD_TEXT
#define NUMBER MG_FIELD_NUMBER
#define BOOLEAN MG_FIELD_BOOLEAN, booleans
#define STATE MG_FIELD_CHOICE, states
#define FACT(name, ...) { #name, offsetof(struct mg_facts, name), __VA_ARGS__ }
#define ASK(name, ...) { #name, offsetof(struct mg_request, name), __VA_ARGS__ }
#define FINDING(name, ...) { "finding_" #name, offsetof(struct mg_finding, name), __VA_ARGS__ }

const struct mg_field mg_facts_fields[] = {
	FACT(node, TEXT),
	FACT(release, TEXT, .internal = true),
	FACT(has_plugin, BOOLEAN),
	FACT(failure, MG_FIELD_CHOICE, failures, .internal = true),
	FACT(failure_text, TEXT, .internal = true),
	FACT(slurm_types, TEXT, .separators = " "),
	FACT(pmix, STATE),
	FACT(pmix_path, TEXT),
	FACT(pmix_version, TEXT),
	FACT(pmix_error, TEXT),
	FACT(pmix_lacks, TEXT, .internal = true),
	FACT(pmix_absent, BOOLEAN, .internal = true),
	FACT(fence_chosen, BOOLEAN, .internal = true),
	FACT(slurmd_stale, BOOLEAN, .internal = true),
	FACT(default_type, TEXT, .internal = true),
	FACT(kind, MG_FIELD_CHOICE, kinds),
	FACT(name, TEXT, .internal = true),
	FACT(program, TEXT),
	FACT(position, NUMBER, .internal = true),
	FACT(words_read, NUMBER, .internal = true),
	FACT(sources, TEXT, .internal = true),
	FACT(variables, TEXT, .internal = true),
	FACT(chain, TEXT, .separators = "\n"),
	FACT(stop, MG_FIELD_CHOICE, stops),
	FACT(stop_place, TEXT),
	FACT(doubted, BOOLEAN, .internal = true),
	FACT(unsure, BOOLEAN, .internal = true),
	FACT(cut_off, TEXT, .internal = true),
	FACT(cut_off_by_option, BOOLEAN, .internal = true),
	FACT(partial, BOOLEAN, .internal = true),
	FACT(second_program, TEXT, .internal = true),
	FACT(second_mpi, TEXT),
	FACT(mpi_build, TEXT, .internal = true),
	FACT(spawns, BOOLEAN, .internal = true),
	FACT(needs_type, BOOLEAN, .internal = true),
	FACT(missing, TEXT, .separators = ","),
	FACT(program_lacks, TEXT, .internal = true),
	FACT(guessed, BOOLEAN),
	FACT(calls_init, BOOLEAN),
	FACT(may_call_init, BOOLEAN, .internal = true),
	FACT(family, TEXT),
	FACT(version, TEXT),
	FACT(library, TEXT),
	FACT(mpirun, TEXT, .internal = true),
	FACT(speaks, TEXT, .separators = " "),
	FACT(rejects, TEXT, .separators = " "),
	FACT(incomplete, TEXT),
	FACT(component_lacks, TEXT, .internal = true),
	FACT(pmi_library, TEXT),
	FACT(pmi2_settings, TEXT, .internal = true),
	FACT(pmi2_fault, TEXT, .internal = true),
	FACT(libfabric, TEXT, .internal = true),
	FACT(own_pmi_library, TEXT, .internal = true),
	FACT(pmi_shim, BOOLEAN),
	FACT(client_path, TEXT),
	FACT(client_version, TEXT),
	FACT(client_psec, TEXT, .separators = " "),
	FACT(client_gds, TEXT, .separators = " "),
	FACT(build, TEXT),
	FACT(truncated, TEXT),
	FACT(undefined, TEXT),
	FACT(cpu_error, TEXT),
	FACT(pmi_library_absent, BOOLEAN, .internal = true),
	FACT(slurm_folder_full, TEXT, .internal = true),
	FACT(session_folder_full, TEXT, .internal = true),
	FACT(shared_memory_full, TEXT, .internal = true),
	FACT(folder_absent, TEXT, .internal = true),
	FACT(settings, TEXT, .internal = true),
	FACT(transport_error, TEXT),
	FACT(addresses, TEXT, .separators = " "),
	FACT(interfaces_chosen, BOOLEAN, .internal = true),
	FACT(tcp_port, NUMBER, .internal = true),
	FACT(peer, TEXT),
	FACT(peer_reached, STATE),
	FACT(launcher_reached, STATE, .internal = true),
	FACT(worlds, TEXT, .internal = true),
	FACT(unanswered, TEXT, .internal = true),
	FACT(world, TEXT, .internal = true),
	FACT(step, TEXT, .internal = true),
	FACT(offered, TEXT, .internal = true),
	FACT(size, NUMBER, .internal = true),
	FACT(ranks, TEXT, .internal = true),
	FACT(stopped, TEXT, .internal = true),
	FACT(expected, NUMBER, .internal = true),
	FACT(one_core, TEXT, .internal = true),
	FACT(daemon, STATE),
	FACT(daemon_error, TEXT),
	FACT(daemon_lacks, TEXT, .internal = true),
	FACT(callback, STATE),
	FACT(callback_error, TEXT),
	FACT(handshake, STATE),
	FACT(handshake_error, TEXT),
	FACT(complete, BOOLEAN),
	{ 0 },
};

const struct mg_field mg_finding_fields[] = {
	FINDING(kind, MG_FIELD_CHOICE, mg_finding_names),
	FINDING(verdict, MG_FIELD_CHOICE, mg_severities),
	FINDING(nodes, TEXT),
	FINDING(text, TEXT),
	FINDING(fix, TEXT),
	FINDING(some_nodes, BOOLEAN),
	{ 0 },
};

#define DEATH(name, ...) { #name, offsetof(struct mg_death, name), __VA_ARGS__ }

const struct mg_field mg_death_fields[] = {
	DEATH(node, TEXT),	DEATH(task, NUMBER), DEATH(status, NUMBER),
	DEATH(seconds, NUMBER), DEATH(token, TEXT),  { 0 },
};

static const struct mg_field request_fields[] = {
	ASK(type, TEXT),
	ASK(choosing, BOOLEAN),
	ASK(guess, BOOLEAN),
	ASK(read_config, BOOLEAN),
	ASK(planning, BOOLEAN),
	ASK(plugin_dir, TEXT),
	ASK(library_path, TEXT),
	ASK(library, TEXT),
	ASK(folder, TEXT),
	ASK(brief, BOOLEAN),
	ASK(no_pmi2, BOOLEAN),
	ASK(only, NUMBER),
	ASK(multiple, BOOLEAN),
	ASK(task_prolog, TEXT),
	ASK(image, TEXT),
	ASK(mounts, TEXT),
	ASK(callback, TEXT),
	ASK(timeout, TEXT),
	ASK(prefix, TEXT),
	ASK(deep, BOOLEAN),
	ASK(node, TEXT),
	ASK(in_step, BOOLEAN),
	ASK(symbols, BOOLEAN),
	ASK(spool, TEXT),
	ASK(tmp_fs, TEXT),
	ASK(slurm_conf, TEXT),
	ASK(needed_folder, TEXT),
	ASK(session_variables, TEXT),
	ASK(ring, TEXT),
	ASK(contact, TEXT),
	ASK(contact_ports, TEXT),
	ASK(job, TEXT),
	ASK(daemons, MG_FIELD_LIST),
	ASK(assignments, MG_FIELD_LIST),
	ASK(words, MG_FIELD_LIST),
	{ 0 },
};

static void *place(const struct mg_field *field, const void *record)
{
	return (char *)record + field->offset;
}

const char *mg_field_text(struct mg_pool *pool, const struct mg_field *field, const void *record)
{
	const void *value = place(field, record);

	if (field->kind == TEXT)
		return *(const char *const *)value;
	return field->choices ? field->choices[*(const int *)value]
			      : mg_format(pool, "%d", *(const int *)value);
}

/* A zero is not sent. */
static const char *sent_text(struct mg_pool *pool, const struct mg_field *field, const void *record)
{
	bool zero = field->kind != TEXT && *(const int *)place(field, record) == 0;

	return zero ? NULL : mg_field_text(pool, field, record);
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
	if (field->kind == NUMBER && mg_number(value) > 0)
		*(int *)place(field, record) = (int)mg_number(value);
	for (int i = 0; field->choices && field->choices[i]; i++)
		if (mg_equal(field->choices[i], value) &&
		    !mg_equal(mg_field_text(pool, field, record), value))
			*(int *)place(field, record) = i;
	if (field->kind != TEXT)
		return true;
	text = place(field, record);
	if (*text && (strlen(*text) % CHUNK != 0 || strlen(*text) >= MG_VALUE_LIMIT))
		return false;
	*text = *text ? mg_format(pool, "%s%s", *text, value) : mg_strdup(pool, value);
	return true;
}

struct mg_request mg_request_new(struct mg_pool *pool)
{
	return (struct mg_request){ .daemons.pool = pool,
				    .assignments.pool = pool,
				    .words.pool = pool };
}

struct mg_list mg_request_write(const struct mg_request *request)
{
	struct mg_pool *pool = request->words.pool;
	struct mg_list words = mg_split(pool, "probe", "");

	for (const struct mg_field *field = request_fields; field->key; field++) {
		const char *one[2] = { NULL };
		const char *const *value = one;

		if (field->kind == MG_FIELD_LIST)
			value = mg_list_array(place(field, request));
		else
			one[0] = sent_text(pool, field, request);
		for (; *value; value++) {
			struct mg_buffer word = { .pool = pool };

			mg_append(&word, "%s=", field->key);
			escape(&word, *value, strlen(*value), true);
			mg_list_add(&words, mg_buffer_text(&word));
		}
	}
	return words;
}

struct mg_request mg_request_read(struct mg_pool *pool, const char *const *words)
{
	struct mg_request request = mg_request_new(pool);

	for (; *words; words++) {
		char *value = (char *)mg_strdup(pool, *words);
		const char *key = mg_pool_failed(pool) ? NULL : strsep(&value, "=");

		if (key && value)
			store(pool, request_fields, &request, key, value);
	}
	return request;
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

const char *mg_reports_read(struct mg_pool *pool, const char *text, struct mg_facts *nodes,
			    size_t count)
{
	const char *stray =
		mg_records_read(pool, mg_facts_fields, text, nodes, sizeof(*nodes), count);

	for (size_t i = 0; i < count; i++)
		if (!nodes[i].complete || !nodes[i].node)
			nodes[i] = (struct mg_facts){ 0 };
		else if (nodes[i].failure)
			nodes[i] = (struct mg_facts){ nodes[i].node, false, nodes[i].has_plugin,
						      nodes[i].failure,
						      mg_or(nodes[i].failure_text, "it failed") };
	return stray;
}
