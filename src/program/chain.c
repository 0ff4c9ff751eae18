// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/resolve.h"

#include <string.h>

#define SHELLS "sh bash dash ksh zsh csh tcsh"
/* These run other programs, so their own libraries say nothing about MPI. */
#define RUNNERS                                                                                    \
	"fish busybox python* pypy* perl* ruby* julia R Rscript java node lua* tclsh* octave* "    \
	"matlab shifter enroot podman* docker valgrind* likwid-* xargs sudo unshare flock uv pixi"
/* The kernel reads no more of a script's first line. */
#define FIRST_LINE 256
#define MOST_LINKS 16

static void add_link(struct mg_chain *chain)
{
	mg_chain_add_file(chain, chain->image ? NULL : chain->path);
	mg_list_add(&chain->links, chain->name);
}

/* sh [OPTION...] FILE [ARGUMENT...], or sh [OPTION...] -c TEXT [NAME [ARGUMENT...]]. */
static void follow_shell(struct mg_chain *chain, const char *const *command)
{
	struct mg_pool *pool = chain->env.pool;
	const char *const *shell_only = MG_WORDS(*command);
	const char *const *word = command + 1;
	struct mg_script script = { .is_bash = mg_ends(*command, "bash") };
	bool has_text = false;

	for (; mg_starts(*word, "-"); word++) {
		const char *letters = (*word)[1] == '-' ? "" : *word + 1;

		mg_chain_note_words(chain, word, 2);
		if (*letters ? letters[strspn(letters, "cefluxvo")]
			     : !mg_among(*word, "--login --noprofile --norc --")) {
			mg_chain_stop(chain, MG_STOP_OPTION, *word);
			return;
		}
		has_text |= strchr(letters, 'c') != NULL;
		chain->unsure |= mg_equal(*word, "--login") || strchr(letters, 'l');
		word += strchr(letters, 'o') && word[1];
	}
	mg_chain_note_words(chain, word, has_text ? 2 : 1);
	script.text = !*word || has_text ? *word : mg_chain_read_script(chain, *word);
	if (script.text && mg_ends(*command, "csh"))
		script.text = mg_csh_as_sh(pool, script.text);
	if (!script.text) {
		mg_chain_stop(chain, MG_STOP_INTERPRETER, *command);
		return;
	}
	script.name = has_text ? mg_format(pool, "%s -c", *command) : *word;
	/* csh takes some descriptors for itself, and the launcher's socket may be one of them. */
	if (mg_ends(*command, "csh")) {
		chain->closes_files = mg_basename(*command);
		chain->unsure = true;
	}
	script.arguments = !has_text ? word : word[1] ? word + 1 : shell_only;
	add_link(chain);
	mg_follow_script(chain, &script);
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
	/* env's -S only splits the line into words, and it is already split. */
	if (mg_equal(words.items[1], "-S"))
		words.items[1] = "--";
	mg_list_add(&words, chain->path);
	mg_list_extend(&words, command + 1);
	return mg_unwrap(mg_items(words), &chain->env);
}

static void enter_interpreter(struct mg_chain *chain, const char *runner,
			      const char *const *arguments)
{
	const char *name = mg_basename(runner);

	if (mg_starts(name, "python"))
		mg_chain_note_words(chain, arguments, mg_resolve_python(chain, runner, arguments));
	else if (mg_among(name, "R Rscript"))
		mg_chain_note_words(chain, arguments, mg_resolve_r(chain, runner, arguments));
	else
		mg_chain_stop(chain, MG_STOP_INTERPRETER, mg_or(name, chain->name));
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
	return mg_items(command);
}

/*
 * The rank may reach most tools' options. Those of gdb, conda and container runtimes can choose the
 * program's input or directory, so there it is a sign of a task farm.
 */
static void judge_options(struct mg_chain *chain, const char *const *command,
			  const char *const *end)
{
	const char *tool = mg_basename(*command);
	bool chooses_input = mg_equal(tool, "gdb") || !mg_is_wrapper(chain->env.pool, *command);

	for (const char *const *word = command + 1; word < end; word++) {
		bool is_variable = mg_among(word[-1], "--env --set-env") ||
				   mg_among(*word, "--env=* --set-env=*");

		if (mg_equal(tool, "env"))
			mg_chain_note_unset(chain, mg_or(mg_after(*word, "--unset="), *word), tool);
		if (chooses_input && !is_variable &&
		    (mg_after(*word, MG_RANK_TEXT) ||
		     (strchr(*word, '$') && mg_names_rank(chain->env.pool, *word))))
			mg_chain_doubt(chain, MG_STOP_RANK, tool);
	}
}

/* Goes through a tool or a container, and returns its command. NULL if that ends the chain. */
static const char *const *follow_tool(struct mg_chain *chain, const char *const *command)
{
	const char *const *inner = follow_wrapper(chain, command);

	if (!inner && !chain->stop && mg_is_wrapper(chain->env.pool, *command))
		mg_chain_stop(chain, MG_STOP_OPTION, mg_basename(*command));
	if (!inner) {
		mg_chain_note_words(chain, command, chain->stop ? SIZE_MAX : 0);
		return NULL;
	}
	mg_chain_note_words(chain, command, (size_t)(inner - command));
	judge_options(chain, command, inner);
	add_link(chain);
	return chain->runscript ? with_runscript(chain, inner) : inner;
}

static void enter_program(struct mg_chain *chain, const char *const *command)
{
	const char *name = mg_basename(*command);
	const char *const *inner =
		mg_among(name, SHELLS " " RUNNERS) ? command : interpreter_command(chain, command);

	chain->runs_others = inner || mg_is_launcher_command(name);
	if (mg_is_launcher_command(name)) {
		mg_chain_stop(chain, MG_STOP_INTERPRETER, name);
	} else if (inner && mg_among(mg_basename(*inner), SHELLS)) {
		follow_shell(chain, inner);
		return;
	} else if (inner) {
		enter_interpreter(chain, mg_chain_find(chain, mg_or(*inner, "")), inner + 1);
	}
	for (const char *const *word = chain->arguments; *word; word++)
		mg_chain_doubt_input(chain, *word, chain->place);
	mg_chain_doubt_variables(chain);
}

static void name_link(struct mg_chain *chain, const char *const *command)
{
	mg_chain_note_words(chain, command, 1);
	if (!*command || strpbrk(*command, MG_MARKS)) {
		mg_chain_stop(chain, MG_STOP_UNKNOWN_VALUE, chain->place);
		return;
	}
	chain->name = *command;
	chain->path = mg_chain_find(chain, *command);
	chain->arguments = command + 1;
	chain->position = mg_chain_position(chain, *command);
	if (chain->image || chain->links.count > 0)
		mg_chain_add_file(chain, chain->path);
	if (chain->links.count > MOST_LINKS)
		mg_chain_stop(chain, MG_STOP_LIMIT, chain->name);
}

void mg_follow_command(struct mg_chain *chain, const char *const *command)
{
	while (!chain->stop) {
		const char *const *inner;

		name_link(chain, command);
		if (chain->stop || !(inner = follow_tool(chain, command)))
			break;
		command = inner;
	}
	if (chain->stop)
		return;
	if (chain->path)
		enter_program(chain, command);
	/* A program that is not found may still come from a site's mount, a module or the shell. */
	else if (chain->image)
		mg_chain_stop(chain, MG_STOP_NOT_IN_IMAGE, chain->name);
	else if (chain->links.count > 0 && !chain->position && !strchr(chain->name, '/'))
		mg_chain_stop(chain, MG_STOP_UNKNOWN_VALUE, chain->name);
}

/* A task prolog may give each task its own variables, or change the MPI. Messages are harmless. */
static void read_task_prolog(struct mg_chain *chain, const char *path)
{
	const char *text = mg_chain_read_script(chain, path);
	struct mg_list lines = mg_split(chain->env.pool, text, "\n;");

	if (!mg_starts(text, "#!") || strlen(text) > MG_SCRIPT_LIMIT)
		mg_chain_stop(chain, MG_STOP_SYNTAX, path);
	MG_EACH_TEXT (line, lines) {
		const char *name = mg_or(mg_after(line, "export "), "");

		if (mg_names_rank(lines.pool, line) && !mg_after(line, "print ") &&
		    !mg_may_carry_rank(mg_before(lines.pool, name, "=")))
			mg_chain_doubt(chain, MG_STOP_VARIABLE, path);
	}
	chain->unsure = mg_after(text, "PATH") || mg_after(text, "LD_PRELOAD");
}

struct mg_chain mg_resolve(const struct mg_setup *setup)
{
	struct mg_pool *pool = setup->env->pool;
	struct mg_list none = { .pool = pool };
	struct mg_chain chain = { setup,
				  *setup->words,
				  .dir = mg_or(mg_current_dir(pool), "/"),
				  .links = none,
				  .modules = none,
				  .sources = none,
				  .variables = none,
				  .env = mg_env_copy(setup->env) };
	struct mg_list searched;

	if (setup->task_prolog)
		read_task_prolog(&chain, setup->task_prolog);
	if (setup->image && !chain.stop)
		mg_enter_pyxis(&chain);
	mg_chain_note_words(&chain, setup->words, 1);
	mg_follow_command(&chain, setup->words);
	if (chain.doubt == MG_STOP_RANK || chain.doubt == MG_STOP_LOOP)
		mg_chain_stop(&chain, chain.doubt, chain.doubt_place);
	if (chain.stop) {
		chain.runs_others = true;
		chain.path = mg_or(
			chain.path,
			mg_or(mg_find_program(pool, *setup->words, mg_env_get(setup->env, "PATH")),
			      *setup->words));
	}
	searched = mg_env_names(&chain.env, MG_SEARCH_VARIABLES);
	MG_EACH_TEXT (name, searched)
		chain.unsure |= strpbrk(mg_env_get(&chain.env, name), MG_MARKS) != NULL;
	return chain;
}
