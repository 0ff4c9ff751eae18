// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * An environment as a value. It is a copy, of the process's, a task's or a test's array, that
 * remembers what was changed and why. Editing it changes nothing else; a front applies the changes.
 */
#ifndef MPIGUARD_ENV_H
#define MPIGUARD_ENV_H

#include "mpiguard/text.h"

struct mg_variable {
	const char *name;
	const char *value;  /* NULL when unset */
	const char *before; /* the value at the last mg_env_settle() */
	const char *reason; /* NULL for mpiguard's own bookkeeping, which is not explained */
};

struct mg_env {
	struct mg_pool *pool;
	struct mg_variable *items;
	size_t count;
	size_t capacity;
	struct mg_list remarks; /* what was left alone on purpose, for --mpi-explain */
};

/* `entries` is an array of NAME=VALUE that ends with NULL, or is NULL. */
struct mg_env mg_env_from(struct mg_pool *pool, const char *const *entries);
struct mg_env mg_env_of_process(struct mg_pool *pool);
struct mg_env mg_env_copy(const struct mg_env *env);
const char *const *mg_env_array(const struct mg_env *env);

const char *mg_env_get(const struct mg_env *env, const char *name);
/* A NULL value unsets. */
void mg_env_set(struct mg_env *env, const char *name, const char *value, const char *reason);
/* Sets from NAME=VALUE, and ignores anything else. */
void mg_env_put(struct mg_env *env, const char *assignment);
/* The names that are set and among `patterns`, as mg_among() reads them. */
struct mg_list mg_env_names(const struct mg_env *env, const char *patterns);
void mg_env_drop(struct mg_env *env, const char *patterns, const char *reason);

/* Sets a variable, and records beside it that the value is mpiguard's rather than the user's. */
void mg_env_make(struct mg_env *env, const char *name, const char *value, const char *reason);
/* Unsets what mg_env_make() set among `patterns`, unless someone has changed it since. */
void mg_env_retract(struct mg_env *env, const char *patterns);

bool mg_variable_changed(const struct mg_variable *variable);
/* One line for each change that has a reason, and for each remark. */
struct mg_list mg_env_explain(const struct mg_env *env);
/* Takes the present values as the starting point for further changes. */
void mg_env_settle(struct mg_env *env);
/* Makes the changes in this process's environment, and settles. */
void mg_env_apply(struct mg_env *env);

#endif
