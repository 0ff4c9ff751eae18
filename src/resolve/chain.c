// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/resolve.h"

#include "mpiguard/mpi.h"

#include <string.h>
#include <unistd.h>

#define SHELLS "sh bash dash"
/* What these run is not followed. */
#define RUNNERS                                                                                    \
	"zsh ksh csh tcsh fish busybox python* pypy* perl* ruby* julia R Rscript java node lua* "  \
	"tclsh* octave* matlab shifter enroot podman* docker valgrind* likwid-* xargs sudo "       \
	"unshare "                                                                                 \
	"flock uv pixi"
/* Whoever unsets or sets one of these wants separate runs. */
#define LAUNCHERS_VARIABLES                                                                        \
	"PMI_* PMIX_RANK PMIX_NAMESPACE SLURM_JOBID SLURM_JOB_ID SLURM_NODELIST SLURM_STEP* "      \
	"OMPI_MCA_ess*"
#define UNKNOWN_BYTES MG_UNKNOWN_TEXT MG_LOCAL_RANK_TEXT
/* The kernel reads no more of a script's first line. */
#define FIRST_LINE 256
#define MOST_LINKS 16

struct walk {
	struct mg_chain chain;
	const char *const *words; /* of the command line */
	bool guess;
};

const char *const *mg_chain_stop(struct mg_chain *chain, enum mg_stop stop, const char *place)
{
	chain->stop = stop;
	chain->stop_place = place;
	return NULL;
}

const char *mg_chain_variable(struct mg_chain *chain, const char *name)
{
	if (!mg_list_has(&chain->variables, name))
		mg_list_add(&chain->variables, name);
	return mg_env_get(&chain->env, name);
}

/* The result depends on the first `count` of these words, if they are the command line's own. */
static void note_read(struct walk *walk, const char *const *words, size_t count)
{
	size_t end = 0;

	while (walk->words[end])
		end++;
	for (size_t n = 0; n < count; n++) {
		for (size_t i = walk->chain.words_read; i <= end; i++)
			if (walk->words[i] == words[n])
				walk->chain.words_read = i + 1;
		if (!words[n])
			break;
	}
}

/* Only a binding tool may be given text that differs from task to task. */
static bool are_known(struct mg_chain *chain, const char *const *words, const char *const *end)
{
	for (const char *const *word = words; *word && word != end; word++) {
		bool sets_device = end && mg_equal(mg_basename(*words), "env") &&
				   mg_after(*word, "_VISIBLE_DEVICES=");

		/* The tool may expand it. */
		if (end && strchr(*word, '$') &&
		    (mg_mentions_rank(*word) || mg_mentions_local_rank(*word)))
			return mg_chain_stop(chain, MG_STOP_RANK, *words);
		if (end && mg_equal(mg_basename(*words), "env") &&
		    mg_among(*word, LAUNCHERS_VARIABLES))
			return mg_chain_stop(chain, MG_STOP_OPTION, *word);
		if (strpbrk(*word, UNKNOWN_BYTES) && !sets_device)
			return mg_chain_stop(chain,
					     mg_after(*word, MG_LOCAL_RANK_TEXT)
						     ? MG_STOP_RANK
						     : MG_STOP_UNKNOWN_VALUE,
					     *mg_list_array(&chain->links));
	}
	return true;
}

static bool hides_launcher(struct mg_pool *pool, const char *source)
{
	struct mg_list words = mg_split(
		pool, mg_after(source, "unset ") || mg_after(source, "_ess=") ? source : NULL,
		" \t\n;");

	for (size_t i = 0; i < words.count; i++)
		if (mg_among(words.items[i], LAUNCHERS_VARIABLES))
			return true;
	return false;
}

static const char *const *follow_source(struct walk *walk, const char *source,
					const char *const *arguments, const char *place)
{
	struct mg_chain *chain = &walk->chain;
	struct mg_env env = mg_env_copy(&chain->env);
	struct mg_script script = mg_read_script(source, arguments, &env);

	note_read(walk, arguments + 1, script.arguments_read);
	for (size_t i = 0; i < script.variables.count; i++)
		mg_chain_variable(chain, script.variables.items[i]);
	mg_list_split(&script.paths, script.folder, "");
	for (size_t i = 0; i < script.paths.count; i++)
		mg_chain_add_links(chain, script.paths.items[i]);
	chain->runs_mpirun = mg_text_runs_mpirun(env.pool, source);
	if (!script.command)
		return mg_chain_stop(chain, script.stop,
				     script.line ? mg_format(env.pool, "%s:%zu", place, script.line)
						 : place);
	if (hides_launcher(env.pool, source))
		return mg_chain_stop(chain, MG_STOP_OPTION, place);
	if (script.folder && chain->image)
		chain->folder = mg_path_in(env.pool, chain->folder, script.folder);
	else if (script.folder && chdir(script.folder) < 0)
		return mg_chain_stop(chain, MG_STOP_UNKNOWN_VALUE, place);
	if (mg_env_get(&env, mg_format(env.pool, "BASH_FUNC_%s%%%%", *script.command)) ||
	    (!strchr(*script.command, '/') &&
	     strpbrk(mg_or(mg_env_get(&env, "PATH"), ""), UNKNOWN_BYTES)))
		return mg_chain_stop(chain, MG_STOP_UNKNOWN_VALUE, place);
	chain->env = env;
	return script.command;
}

static const char *read_source(struct mg_chain *chain, const char *path)
{
	mg_chain_add_file(chain, path);
	return mg_chain_read(chain, path, MG_SCRIPT_LIMIT + 1);
}

/* sh [OPTION...] FILE [ARGUMENT...], or sh [OPTION...] -c TEXT [NAME [ARGUMENT...]]. */
static const char *const *follow_shell(struct walk *walk, const char *const *command)
{
	struct mg_chain *chain = &walk->chain;
	const char *const *word = command + 1;
	bool has_text = false;
	const char *source;

	for (; *word && **word == '-'; word++) {
		note_read(walk, word, 2);
		if (!mg_among(*word, "--login --noprofile --norc --") &&
		    (*word)[1 + strspn(*word + 1, "celuxvo")])
			return mg_chain_stop(chain, MG_STOP_OPTION, *word);
		has_text |= (*word)[1] != '-' && strchr(*word, 'c');
		chain->unsure |=
			(*word)[1] == '-' ? mg_equal(*word, "--login") : strchr(*word, 'l') != NULL;
		word += (*word)[1] != '-' && strchr(*word, 'o') && word[1];
	}
	note_read(walk, word, has_text ? 2 : 1);
	source = !*word || has_text ? *word : read_source(chain, *word);
	if (!source)
		return mg_chain_stop(chain, MG_STOP_INTERPRETER, *command);
	if (has_text)
		return follow_source(walk, source, word[1] ? word + 1 : MG_WORDS(*command),
				     mg_format(chain->env.pool, "%s -c", *command));
	return follow_source(walk, source, word, *word);
}

/* The command by which the kernel would run a script, or NULL if it is none. */
static const char *const *interpreter_command(struct mg_chain *chain, const char *const *command)
{
	struct mg_pool *pool = chain->env.pool;
	const char *line = mg_image_read(chain->image, pool, chain->path, FIRST_LINE, NULL);
	struct mg_list words;

	if (!mg_starts(line, "#!"))
		return NULL;
	words = mg_split(pool, mg_before(pool, line + 2, "\n"), " \t\r");
	if (words.count == 0)
		return NULL;
	/* env's -S only splits the line, which has been done. */
	if (mg_equal(words.items[1], "-S"))
		words.items[1] = "--";
	mg_list_add(&words, chain->path);
	mg_list_extend(&words, command + 1);
	return mg_unwrap(mg_list_array(&words), &chain->env);
}

static void enter_interpreter(struct walk *walk, const char *runner, const char *const *arguments)
{
	struct mg_chain *chain = &walk->chain;
	const char *name = mg_basename(runner);

	if (runner && mg_starts(name, "python"))
		note_read(walk, arguments,
			  mg_resolve_python(chain, runner, arguments, walk->guess));
	else if (runner && mg_among(name, "R Rscript"))
		note_read(walk, arguments, mg_resolve_r(chain, runner, arguments));
	else
		mg_chain_stop(chain, MG_STOP_INTERPRETER, mg_or(name, chain->name));
}

/* An mpirun that a script names has been judged by that script's text. */
static void enter_launcher(struct walk *walk, const char *const *command)
{
	struct mg_chain *chain = &walk->chain;
	struct mg_list words = { .pool = chain->env.pool };

	mg_list_extend(&words, command);
	note_read(walk, command, SIZE_MAX);
	if (chain->position > 0 || chain->links.count == 0)
		chain->runs_mpirun |= mg_text_runs_mpirun(words.pool, mg_join(&words, " "));
	mg_chain_stop(chain, MG_STOP_INTERPRETER, mg_basename(chain->path));
}

static const char *const *follow_wrapper(struct mg_chain *chain, const char *const *command)
{
	const char *name = mg_basename(*command);

	if (mg_among(name, "conda mamba micromamba"))
		return mg_follow_conda(chain, command);
	if (mg_among(name, "apptainer singularity"))
		return mg_follow_apptainer(chain, command);
	if (mg_equal(name, "ch-run"))
		return mg_follow_charliecloud(chain, command);
	return mg_unwrap_one(command, &chain->env);
}

static const char *const *with_runscript(struct mg_chain *chain, const char *const *arguments)
{
	struct mg_list command = mg_split(chain->env.pool, chain->runscript, "");

	chain->runscript = NULL;
	mg_list_extend(&command, arguments);
	return mg_list_array(&command);
}

/* Returns the next command, or NULL where the chain ends. */
static const char *const *follow(struct walk *walk, const char *const *command)
{
	struct mg_chain *chain = &walk->chain;
	const char *name = mg_basename(*command);
	const char *const *inner = follow_wrapper(chain, command);

	chain->runs_others = true;
	if (inner || chain->stop || mg_is_wrapper(chain->env.pool, *command)) {
		note_read(walk, command, inner ? (size_t)(inner - command) : SIZE_MAX);
		if (!inner && !chain->stop)
			mg_chain_stop(chain, MG_STOP_OPTION, name);
		if (!inner || !(mg_is_binding_tool(name) || are_known(chain, command, inner)))
			return NULL;
		return chain->runscript ? with_runscript(chain, inner) : inner;
	}
	if (!are_known(chain, command, NULL) || !chain->path)
		return NULL;
	if (mg_among(name, SHELLS))
		return follow_shell(walk, command);
	if (mg_is_launcher_command(name))
		enter_launcher(walk, command);
	else if (mg_among(name, RUNNERS))
		enter_interpreter(walk, chain->path, command + 1);
	else if (!(inner = interpreter_command(chain, command)))
		chain->runs_others = false;
	else if (mg_among(mg_basename(*inner), SHELLS))
		return follow_shell(walk, inner);
	else
		enter_interpreter(walk, mg_chain_find(chain, mg_or(*inner, "")), inner + 1);
	return NULL;
}

static bool local_rank_picks_more(struct mg_pool *pool, const char *text)
{
	struct mg_list lines = mg_split(pool, text, "\n;");

	for (size_t i = 0; i < lines.count; i++)
		if (mg_mentions_local_rank(lines.items[i]) &&
		    !mg_after(lines.items[i], "_VISIBLE_DEVICES="))
			return true;
	return false;
}

/* A task prolog may export a variable for each task, or another MPI. */
static void read_task_prolog(struct mg_chain *chain, const char *path)
{
	const char *text = read_source(chain, mg_or(mg_chain_find(chain, path), path));

	if (!mg_starts(text, "#!") || strlen(text) > MG_SCRIPT_LIMIT)
		mg_chain_stop(chain, MG_STOP_SYNTAX, path);
	else if (mg_mentions_rank(text) || local_rank_picks_more(chain->env.pool, text))
		mg_chain_stop(chain, MG_STOP_RANK, path);
	chain->unsure = mg_after(text, "PATH") || mg_after(text, "LD_PRELOAD");
}

static void name_link(struct walk *walk, const char *const *command)
{
	struct mg_chain *chain = &walk->chain;

	note_read(walk, command, 1);
	chain->name = *command;
	chain->path = mg_chain_find(chain, mg_or(*command, ""));
	chain->arguments = command + 1;
	if (chain->image || chain->links.count > 0)
		mg_chain_add_file(chain, chain->path);
	chain->position = 0;
	for (size_t i = 0; walk->words[i]; i++)
		if (walk->words[i] == *command)
			chain->position = i;
}

struct mg_chain mg_resolve(const char *const *words, const struct mg_env *env,
			   struct mg_setup setup)
{
	struct mg_list none = { .pool = env->pool };
	struct walk walk = { { .links = none,
			       .modules = none,
			       .sources = none,
			       .variables = none,
			       .env = mg_env_copy(env) },
			     words,
			     setup.guess };
	struct mg_chain *chain = &walk.chain;
	const char *const *command = words;
	const char *last = NULL;

	if (setup.task_prolog)
		read_task_prolog(chain, setup.task_prolog);
	if (setup.image && !chain->stop)
		mg_follow_pyxis(chain, words, &setup);
	name_link(&walk, command);
	while (!chain->stop && (command = follow(&walk, command))) {
		last = mg_or(chain->path, last);
		mg_chain_add_file(chain, chain->image ? NULL : chain->path);
		mg_list_add(&chain->links, chain->name);
		name_link(&walk, command);
		if (chain->links.count > MOST_LINKS)
			mg_chain_stop(chain, MG_STOP_LIMIT, chain->name);
	}
	/* The site's runtime may mount it, and a shell may have it built in. */
	if (!chain->path && !chain->stop && chain->image)
		mg_chain_stop(chain, MG_STOP_NOT_IN_IMAGE, chain->name);
	else if (!chain->path && !chain->stop && chain->links.count > 0 && !chain->position &&
		 !strchr(chain->name, '/'))
		mg_chain_stop(chain, MG_STOP_UNKNOWN_VALUE, chain->name);
	if (chain->stop) {
		chain->runs_others = true;
		chain->path = mg_or(chain->path, mg_or(last, *words));
	}
	chain->unsure |=
		strpbrk(mg_or(mg_env_get(&chain->env, "LD_LIBRARY_PATH"), ""), UNKNOWN_BYTES) ||
		strpbrk(mg_or(mg_env_get(&chain->env, "LD_PRELOAD"), ""), UNKNOWN_BYTES);
	return *chain;
}
