// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/resolve.h"

#include <string.h>

static const struct wrapper {
	const char *name;
	const char *flags;
	const char *with_value;
	int operands; /* words between the options and the command */
} wrappers[] = {
	{ "env", "", "-u --unset" },
	{ "numactl", "-l --localalloc -a --all -b --balancing",
	  "-m --membind -N --cpunodebind -C --physcpubind -i --interleave -p --preferred "
	  "-P --preferred-many -c --cpubind -w --weighted-interleave" },
	{ "taskset", "-c --cpu-list -a --all-tasks", "", 1 },
	{ "time", "-p --portability -v --verbose -a --append -q --quiet",
	  "-f --format -o --output" },
	{ "nice", "-0* -1* -2* -3* -4* -5* -6* -7* -8* -9*", "-n --adjustment" },
	{ "ionice", "-t --ignore", "-c --class -n --classdata" },
	{ "chrt", "-b --batch -f --fifo -i --idle -o --other -r --rr -R --reset-on-fork", "", 1 },
	{ "nohup", "", "" },
	{ "setsid", "-w --wait -f --fork -c --ctty", "" },
	{ "stdbuf", "", "-i --input -o --output -e --error" },
	{ "timeout", "--foreground --preserve-status -v --verbose", "-s --signal -k --kill-after",
	  1 },
};

/* A program of the user's may have any name, so only the system's own count as wrappers. */
static const struct wrapper *find_wrapper(struct mg_pool *pool, const char *path)
{
	if (strchr(path, '/') && !mg_among(mg_dirname(pool, path), "/bin /usr/bin /usr/local/bin"))
		return NULL;
	for (size_t i = 0; i < MG_COUNT(wrappers); i++)
		if (mg_equal(mg_basename(path), wrappers[i].name))
			return &wrappers[i];
	return NULL;
}

/* The words after the option at `word`, or NULL if it is not known. */
static const char *const *skip_option(const struct wrapper *wrapper, const char *const *word,
				      struct mg_env *env)
{
	bool is_long = (*word)[1] == '-';
	const char *name =
		is_long ? mg_before(env->pool, *word, "=") : mg_strndup(env->pool, *word, 2);
	const char *value = is_long ? mg_after(*word, "=") : mg_or(*word + strlen(name), NULL);

	if (mg_among(*word, wrapper->flags))
		return word + 1;
	if (!mg_among(name, wrapper->with_value) || (!value && !word[1]))
		return NULL;
	if (!value)
		value = *++word;
	if (mg_equal(wrapper->name, "env"))
		mg_env_set(env, value, NULL, NULL);
	return word + 1;
}

static const char *const *skip_wrapper(const struct wrapper *wrapper, const char *const *word,
				       struct mg_env *env)
{
	while (word && mg_starts(*word, "-") && !mg_equal(*word, "--"))
		word = skip_option(wrapper, word, env);
	if (!word)
		return NULL;
	word += mg_equal(*word, "--");
	for (int i = 0; i < wrapper->operands && *word; i++)
		word++;
	for (; mg_equal(wrapper->name, "env") && mg_after(*word, "="); word++)
		mg_env_put(env, *word);
	return *word ? word : NULL;
}

const char *const *mg_unwrap(const char *const *command, struct mg_env *env)
{
	const struct wrapper *wrapper;

	while (*command && (wrapper = find_wrapper(env->pool, *command))) {
		const char *const *inner = skip_wrapper(wrapper, command + 1, env);

		if (!inner)
			break;
		command = inner;
	}
	return command;
}

bool mg_is_wrapper(const char *name)
{
	for (size_t i = 0; i < MG_COUNT(wrappers); i++)
		if (mg_equal(name, wrappers[i].name))
			return true;
	return false;
}
