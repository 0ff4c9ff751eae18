// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/resolve.h"

#include <string.h>

static const struct wrapper {
	const char *name;
	const char *flags;
	const char *with_value;
	int operands;	      /* words between the options and the command */
	const char *commands; /* for a tool: the words of which one comes first, or "" */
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
	{ "prlimit", "--*", "" },
	{ "hwloc-bind",
	  "--single --strict --cpubind --membind --no-smt* -l --logical -p --physical -v -q -f",
	  "--mempolicy --restrict", 0, "" },
	{ "likwid-pin", "-q -i -m -S -V*", "-c -C -s -d", 0, "" },
	{ "valgrind", "-*", "", 0, "" },
	{ "gdb",
	  "-q -quiet --quiet -silent -batch --batch -n -nx -nh -return-child-result "
	  "--return-child-result",
	  "-ex --ex -iex -x --eval-command --command", 0, "" },
	{ "perf",
	  "-a -d -dd -ddd -g -i -q -s -v -S -B -N --quiet --verbose --append --no-inherit "
	  "--detailed",
	  "-e --event -o --output -F --freq -c --count -x -m -D -I --call-graph", 0,
	  "stat record" },
	{ "strace", "-f -ff -c -C -k -q -qq -r -t -tt -ttt -T -v -w -x -y -yy -fc",
	  "-o --output -e --trace -s -a -P", 0, "" },
	{ "ltrace", "-f -c -C -r -S -t -tt -T", "-o -e -l -s -x", 0, "" },
	{ "heaptrack", "", "-o --output", 0, "" },
	{ "nsys", "",
	  "-o --output -t --trace -f --force-overwrite -s --sample -y --delay -d --duration -c "
	  "--capture-range --stats",
	  0, "profile" },
	{ "ncu", "-f --force-overwrite",
	  "-o --export -k --kernel-name -c --launch-count -s --launch-skip --set --metrics "
	  "--section --target-processes",
	  0, "" },
	{ "rocprof*", "", "-i -o -d", 0, "" },
	{ "nvprof", "", "-o", 0, "" },
	{ "compute-sanitizer", "", "", 0, "" },
	{ "hpcrun", "", "-e -o", 0, "" },
	{ "vtune", "", "-collect -r -result-dir", 0, "" },
	{ "advisor unitrace omnitrace*", "", "", 0, "" },
};

/* A user's program may be called "time", so a plain wrapper must be in a system directory. */
static const struct wrapper *find_wrapper(struct mg_pool *pool, const char *path)
{
	const char *name = mg_basename(path);

	for (size_t i = 0; path && i < MG_COUNT(wrappers); i++)
		if (mg_among(name, wrappers[i].name) &&
		    (name == path ||
		     mg_among(mg_dirname(pool, path), "/bin /usr/bin /usr/local/bin") ||
		     (*path == '/' && (wrappers[i].commands || mg_among(name, "numactl taskset")))))
			return &wrappers[i];
	return NULL;
}

const char *mg_read_option(struct mg_pool *pool, const char *const **word, const char *with_value,
			   const char **value)
{
	const char *text = **word;
	/* gdb's long options have one dash. */
	bool is_long = text[1] == '-' || mg_among(text, with_value);
	const char *name = is_long ? mg_before(pool, text, "=") : mg_strndup(pool, text, 2);
	const char *rest = text + strlen(name);

	*value = *rest ? rest + (*rest == '=') : NULL;
	if (!mg_among(name, with_value))
		return is_long ? name : text;
	if (!*value && (*word)[1])
		*value = *++*word;
	return *value ? name : NULL;
}

/* The words after the option at `word`, or NULL if it is not known. */
static const char *const *skip_option(const struct wrapper *wrapper, const char *const *word,
				      struct mg_env *env)
{
	const char *name;
	const char *value;

	if (mg_among(*word, wrapper->flags) ||
	    (wrapper->commands && mg_starts(*word, "--") && strchr(*word, '=')))
		return word + 1;
	name = mg_read_option(env->pool, &word, wrapper->with_value, &value);
	if (mg_among(name, wrapper->with_value)) {
		if (mg_equal(wrapper->name, "env"))
			mg_env_set(env, value, NULL, NULL);
		return word + 1;
	}
	if (!name || !wrapper->commands)
		return NULL;
	/* Profilers have too many options to list. A word after one is its value, or a program. */
	return word + 1 +
	       (word[1] && *word[1] != '-' && !mg_starts(word[1], "./") &&
		!mg_find_program(env->pool, word[1], mg_env_get(env, "PATH")));
}

/* hwloc-bind takes locations among its options, and a script may compute any tool's options. */
static bool is_location(const struct wrapper *wrapper, const char *word)
{
	return (mg_is_only_marks(word) && wrapper->operands == 0) ||
	       (mg_equal(wrapper->name, "hwloc-bind") &&
		(mg_after(word, ":") || mg_among(word, "0x* all")));
}

const char *const *mg_unwrap_one(const char *const *command, struct mg_env *env)
{
	const struct wrapper *wrapper = find_wrapper(env->pool, *command);
	const char *ends = mg_equal(mg_basename(*command), "gdb") ? "--args -args" : "--";
	const char *const *word = command + 1;

	if (!wrapper || (mg_is_set(wrapper->commands) && !mg_among(*word++, wrapper->commands)))
		return NULL;
	while (word && (mg_starts(*word, "-") || is_location(wrapper, *word)) &&
	       !mg_among(*word, ends))
		word = mg_starts(*word, "-") ? skip_option(wrapper, word, env) : word + 1;
	if (!word)
		return NULL;
	word += mg_among(*word, ends);
	for (int i = 0; i < wrapper->operands && *word; i++)
		word++;
	for (; mg_is_only_marks(*word) || (mg_equal(wrapper->name, "env") && mg_after(*word, "="));
	     word++)
		mg_env_put(env, *word);
	return *word ? word : NULL;
}

const char *const *mg_unwrap(const char *const *command, struct mg_env *env)
{
	for (const char *const *inner; (inner = mg_unwrap_one(command, env));)
		command = inner;
	return command;
}

bool mg_is_wrapper(struct mg_pool *pool, const char *path)
{
	return find_wrapper(pool, path) != NULL;
}
