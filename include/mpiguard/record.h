// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * How mpiguard's processes send each other structs. A record is a list of keys and values, with
 * %XX for awkward bytes. It travels as arguments, KEY=VALUE, or as lines, "mpiguard/1 POSITION KEY
 * VALUE". Readers skip the keys of other versions.
 */
#pragma once

#include "mpiguard/base.h"

/* A record with a longer value counts as damaged. */
#define MG_VALUE_LIMIT 16000

enum mg_field_kind {
	MG_FIELD_TEXT,	 /* NULL if it is absent */
	MG_FIELD_NUMBER, /* an int, as are the next two */
	MG_FIELD_CHOICE,
	MG_FIELD_BOOLEAN,
	MG_FIELD_LIST /* a struct mg_list, only among arguments */
};

enum {
	MG_SHOWN = 1,	/* in JSON */
	MG_MENDABLE = 2 /* it shows a fault, which the cache must not keep */
};

struct mg_field {
	const char *key; /* NULL ends a table */
	size_t offset;
	enum mg_field_kind kind;
	const char *const *choices;
	const char *separators; /* for text that is a list */
	int flags;
};

/*
 * A record is declared as a list of X(NAME, TYPE) or X(NAME, TYPE, FLAGS). MG_MEMBER makes each a
 * member of its struct, and MG_FIELD a row of its table. A TYPE is a C type and the row's middle.
 */
#define MG_TYPE_TEXT const char *, MG_FIELD_TEXT, NULL, NULL
#define MG_TYPE_WORDS const char *, MG_FIELD_TEXT, NULL, " "
#define MG_TYPE_LINES const char *, MG_FIELD_TEXT, NULL, "\n"
#define MG_TYPE_COMMAS const char *, MG_FIELD_TEXT, NULL, ","
#define MG_TYPE_NUMBER int, MG_FIELD_NUMBER, NULL, NULL
#define MG_TYPE_BOOLEAN int, MG_FIELD_BOOLEAN, mg_booleans, NULL
#define MG_TYPE_LIST struct mg_list, MG_FIELD_LIST, NULL, NULL
#define MG_TYPE_STATE int, MG_FIELD_CHOICE, states, NULL
#define MG_TYPE_KIND int, MG_FIELD_CHOICE, kinds, NULL
#define MG_TYPE_FAILURE int, MG_FIELD_CHOICE, failures, NULL
#define MG_TYPE_STOP int, MG_FIELD_CHOICE, stops, NULL

#define MG_CALL(macro, ...) macro(__VA_ARGS__)
#define MG_HEAD(head, ...) head
#define MG_TAIL(head, ...) __VA_ARGS__
#define MG_MEMBER(name, type, ...) MG_CALL(MG_HEAD, MG_TYPE_##type) name;
#define MG_FIELD(record, name, type, ...)                                                          \
	{ #name, offsetof(record, name), MG_CALL(MG_TAIL, MG_TYPE_##type), __VA_ARGS__ },

/* An enumeration is declared as a list of X(NAME, WORD, ...). */
#define MG_ENUMERATOR(name, ...) name,
#define MG_WORD_OF(name, word, ...) word,

extern const char *const mg_booleans[];

/* A field's value as text, or NULL. */
const char *mg_field_text(struct mg_pool *pool, const struct mg_field *field, const void *record);
bool mg_field_is_set(const struct mg_field *field, const void *record);

/* Sets a variable from NAME=VALUE, and ignores anything else. */
void mg_env_put(struct mg_env *env, const char *assignment);
/* Adds a record to a command line. Neither srun nor a remote shell can misread any of its words. */
void mg_arguments_write(struct mg_list *words, const struct mg_field *fields, const void *record);
void mg_arguments_read(struct mg_pool *pool, const struct mg_field *fields,
		       const char *const *words, void *record);

const char *mg_record_write(struct mg_pool *pool, const struct mg_field *fields, const void *record,
			    size_t position);
/*
 * Reads interleaved records into `count` zeroed ones of `size` bytes, and leaves damaged ones
 * zeroed. Returns the first line that belongs to no record, which is often an error, or NULL.
 */
const char *mg_records_read(struct mg_pool *pool, const struct mg_field *fields, const char *text,
			    void *records, size_t size, size_t count);
