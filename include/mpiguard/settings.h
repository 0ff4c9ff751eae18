// SPDX-License-Identifier: GPL-2.0-or-later
/* The settings: their flags, variables and plugstack.conf arguments, and which of those wins. */
#ifndef MPIGUARD_SETTINGS_H
#define MPIGUARD_SETTINGS_H

#include "mpiguard/env.h"

enum mg_setting {
	MG_BOOTSTRAP,
	MG_CHECK,
	MG_LIBRARY,
	MG_EXPLAIN,
	MG_DISABLE,
	MG_PMI,
	MG_TRANSLATE,
	MG_INHERIT,
	MG_MODE,
	MG_TIMEOUT,
	MG_SETTING_COUNT
};

/* Weakest first. */
enum mg_source {
	MG_FROM_DEFAULT,
	MG_FROM_SITE,
	MG_FROM_VARIABLE,
	MG_FROM_FLAG
};

enum mg_value_kind {
	MG_VALUE_CHOICE,
	MG_VALUE_SWITCH, /* "0" or "1" */
	MG_VALUE_PATH,
	MG_VALUE_SECONDS
};

struct mg_setting_info {
	const char *variable;
	const char *site_key; /* NULL if plugstack.conf has no such argument */
	enum mg_value_kind kind;
	const char *initial;
	const char *values; /* as --help shows them */
	const char *flag;   /* NULL if there is none */
	const char *help;
};

extern const struct mg_setting_info mg_setting_table[MG_SETTING_COUNT];

struct mg_settings {
	struct mg_pool *pool;
	const char *value[MG_SETTING_COUNT];
	enum mg_source source[MG_SETTING_COUNT];
	/* One sentence for each value that was not accepted, and so changed nothing. */
	struct mg_list site_errors;
	struct mg_list user_errors;
};

/* The defaults, overridden by plugstack.conf's arguments. */
struct mg_settings mg_settings_of_site(struct mg_pool *pool, const char *const *args, size_t count);
/* Takes the value unless a stronger source has spoken. */
void mg_settings_offer(struct mg_settings *settings, enum mg_setting which, enum mg_source source,
		       const char *text);
void mg_settings_read_variables(struct mg_settings *settings, const struct mg_env *env);

/*
 * From a client to its tasks. mg_settings_send() puts the user's choices where every --export mode
 * keeps them. mg_settings_receive() turns those, flags included, into the MPIGUARD_ variables, so
 * that steps inherit the job's choice and a script can still override it.
 */
void mg_settings_send(const struct mg_settings *settings, struct mg_env *env);
void mg_settings_receive(struct mg_settings *settings, struct mg_env *env);

bool mg_setting_is(const struct mg_settings *settings, enum mg_setting which, const char *value);
/* Neither disabled nor only observing. */
bool mg_settings_active(const struct mg_settings *settings);
double mg_settings_timeout(const struct mg_settings *settings);
/* A timeout as users write it, or a negative number. */
double mg_parse_seconds(const char *text);

#endif
