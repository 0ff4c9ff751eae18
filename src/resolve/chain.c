// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/mpi.h"
#include "mpiguard/resolve.h"

#include <fcntl.h>
#include <unistd.h>

#define RUNNERS                                                                                    \
	"sh bash dash zsh ksh csh tcsh fish busybox python* pypy* perl* ruby* julia R Rscript "    \
	"java "                                                                                    \
	"node lua* tclsh* octave* matlab apptainer singularity shifter enroot ch-run podman* "     \
	"docker gdb valgrind* strace ltrace perf nsys ncu hwloc-bind likwid-* xargs sudo "         \
	"unshare prlimit flock uv conda micromamba pixi"

/* The kernel reads no more of a script's first line. */
#define FIRST_LINE 256

static const char *find(const char *name, const struct mg_env *env)
{
	return mg_find_program(env->pool, name, mg_env_get(env, "PATH"));
}

/* The interpreter that a script's first line names, as a path, or NULL. */
static const char *interpreter_of(const char *script, struct mg_env *env)
{
	char line[FIRST_LINE] = "";
	int fd = open(script, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	bool is_script = fd >= 0 && read(fd, line, sizeof(line) - 1) > 2 && mg_starts(line, "#!");
	struct mg_list words = mg_split(env->pool, mg_before(env->pool, line + 2, "\n"), " \t\r");

	if (fd >= 0)
		close(fd);
	if (!is_script || words.count == 0)
		return NULL;
	/* env's -S only splits the line, which has been done. */
	if (mg_equal(words.items[1], "-S"))
		words.items[1] = "--";
	return find(*mg_unwrap(words.items, env), env);
}

struct mg_chain mg_resolve(const char *const *words, const struct mg_env *env, bool guess)
{
	struct mg_chain chain = { .modules.pool = env->pool,
				  .sources.pool = env->pool,
				  .env = mg_env_copy(env) };
	const char *const *program = mg_unwrap(words, &chain.env);
	const char *runner;
	const char *name;

	chain.position = (size_t)(program - words);
	chain.words_read = chain.position + 1;
	/* A wrapper that could not be followed might be, with other words after it. */
	while (mg_is_wrapper(mg_basename(*program)) && words[chain.words_read - 1])
		chain.words_read++;
	chain.path = find(*program, &chain.env);
	/* Without PATH, env and the other wrappers search where the C library says. */
	if (!chain.path && program != words && !mg_env_get(&chain.env, "PATH"))
		chain.path = mg_which(env->pool, *program, "/bin:/usr/bin");
	if (!chain.path)
		return chain;
	runner = mg_or(interpreter_of(chain.path, &chain.env), chain.path);
	name = mg_basename(runner);
	chain.runs_others =
		mg_is_wrapper(name) || mg_among(name, RUNNERS) || mg_is_launcher_command(name);
	if (mg_starts(name, "python") && runner == chain.path)
		chain.words_read += mg_resolve_python(&chain, runner, program + 1, guess);
	else if (mg_starts(name, "python"))
		mg_resolve_python(&chain, runner, MG_WORDS(chain.path), guess);
	return chain;
}
