// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/base.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MADE "MPIGUARD_MADE_"

static struct mg_variable *find(const struct mg_env *env, const char *name)
{
	MG_EACH (variable, env)
		if (*variable->name == *name && strcmp(variable->name, name) == 0)
			return variable;
	return NULL;
}

struct mg_env mg_env_from(struct mg_pool *pool, const char *const *entries)
{
	struct mg_env env = { .pool = pool, .remarks.pool = pool };

	for (; entries && *entries; entries++) {
		const char *value = mg_after(*entries, "=");

		if (!value)
			continue;
		value = mg_strdup(pool, value);
		MG_APPEND(pool, &env,
			  (struct mg_variable){ .name = mg_before(pool, *entries, "="),
						.value = value,
						.before = value });
	}
	return env;
}

struct mg_env mg_env_of_process(struct mg_pool *pool)
{
	return mg_env_from(pool, (const char *const *)environ);
}

struct mg_env mg_env_copy(const struct mg_env *env)
{
	struct mg_env copy = mg_env_from(env->pool, NULL);

	copy.items = mg_grow(env->pool, NULL, &copy.capacity, env->count, sizeof(*copy.items));
	MG_EACH (variable, env)
		MG_APPEND(env->pool, &copy, *variable);
	mg_env_settle(&copy);
	return copy;
}

const char *const *mg_env_array(const struct mg_env *env)
{
	struct mg_list entries = { .pool = env->pool };

	MG_EACH (variable, env)
		if (variable->value)
			mg_list_add(&entries,
				    mg_format(env->pool, "%s=%s", variable->name, variable->value));
	return mg_items(entries);
}

const char *mg_env_get(const struct mg_env *env, const char *name)
{
	const struct mg_variable *variable = find(env, name);

	return variable ? variable->value : NULL;
}

const char *mg_env_first(const struct mg_env *env, const char *names)
{
	MG_EACH_TEXT (name, mg_split(env->pool, names, " "))
		if (mg_is_set(mg_env_get(env, name)))
			return mg_env_get(env, name);
	return NULL;
}

void mg_env_set(struct mg_env *env, const char *name, const char *value, const char *reason)
{
	struct mg_variable *variable = find(env, name);

	if (variable) {
		variable->value = value;
		variable->reason = reason;
	} else if (value) {
		MG_APPEND(env->pool, env,
			  (struct mg_variable){ .name = name, .value = value, .reason = reason });
	}
}

struct mg_list mg_env_names(const struct mg_env *env, const char *patterns)
{
	struct mg_list names = { .pool = env->pool };

	MG_EACH (variable, env)
		if (variable->value && mg_among(variable->name, patterns))
			mg_list_add(&names, variable->name);
	return names;
}

void mg_env_drop(struct mg_env *env, const char *patterns, const char *reason)
{
	MG_EACH (variable, env)
		if (variable->value && mg_among(variable->name, patterns))
			*variable = (struct mg_variable){ variable->name, NULL, variable->before,
							  reason };
}

void mg_env_make(struct mg_env *env, const char *name, const char *value, const char *reason)
{
	mg_env_set(env, name, value, reason);
	mg_env_set(env, mg_format(env->pool, MADE "%s", name), value, NULL);
}

void mg_env_retract(struct mg_env *env, const char *patterns)
{
	MG_EACH_TEXT (record, mg_env_names(env, MADE "*")) {
		const char *name = record + strlen(MADE);

		if (!mg_among(name, patterns))
			continue;
		if (mg_equal(mg_env_get(env, name), mg_env_get(env, record)))
			mg_env_set(env, name, NULL, "mpiguard set it for an enclosing job or step");
		mg_env_set(env, record, NULL, NULL);
	}
}

bool mg_variable_changed(const struct mg_variable *variable)
{
	return variable->value != variable->before && !mg_equal(variable->value, variable->before);
}

void mg_env_settle(struct mg_env *env)
{
	MG_EACH (variable, env)
		variable->before = variable->value;
	env->remarks = (struct mg_list){ .pool = env->pool };
}

void mg_env_write(const struct mg_env *env)
{
	MG_EACH (variable, env)
		if (mg_variable_changed(variable) && !env->pool->failed)
			variable->value ? setenv(variable->name, variable->value, 1)
					: unsetenv(variable->name);
}
