// SPDX-License-Identifier: GPL-2.0-or-later
/* A shell script's simple statements: assignments, builtins and the one command. */
#include "shell.h"

#define BUILTINS "set unset shift cd exit ulimit umask : true echo printf"
/* These change the shell in ways that are not followed, or are out of place. */
#define REFUSED                                                                                    \
	"source . module ml eval trap function alias builtin command coproc enable getopts let "   \
	"local mapfile readarray read return pushd popd shopt exec then elif else fi esac do "     \
	"done "                                                                                    \
	"in } ! -*"

static bool is_all_arguments(const char *written)
{
	return mg_equal(written, "$*") ||
	       mg_among(written, "\"$@\" $@ \"${@}\" ${@} ${*} ${1+\"$@\"}");
}

static bool read_redirection(struct shell *sh, struct shell_words *words)
{
	const char *sign = sh->at + (mg_starts(sh->at, "&>") ? 1 : strspn(sh->at, DIGITS));
	const char *target;

	if (!is_one_of(*sign, "<>"))
		return false;
	sh->at = sign + (is_one_of(sign[1], ">&|") ? 2 : 1);
	mg_sh_skip(sh, false);
	target = mg_sh_value(sh);
	if (!*target)
		mg_sh_stop(sh, MG_STOP_SYNTAX);
	if (!is_known(target) || strpbrk(target, "*?["))
		mg_sh_stop(sh, is_local(target) ? MG_STOP_RANK : MG_STOP_UNKNOWN_VALUE);
	if (*sign == '>' && !mg_among(target, "/dev/null /dev/stdout /dev/stderr"))
		words->writes_file |= sign[1] != '&' || (mg_number(target) < 0 && *target != '-');
	return true;
}

static bool at_word(struct shell *sh)
{
	mg_sh_skip(sh, false);
	return !strchr(WORD_ENDS, *sh->at) && !(*sh->at == '`' && sh->in_backquotes);
}

struct shell_words mg_sh_words(struct shell *sh)
{
	struct shell_words words = { .list.pool = sh->pool };

	for (;;) {
		bool more = at_word(sh);

		if (read_redirection(sh, &words))
			continue;
		if (!more)
			return words;
		words.ends_in_all = is_all_arguments(mg_sh_peek(sh));
		mg_sh_fields(sh, &words.list);
	}
}

static bool at_assignment(struct shell *sh)
{
	size_t length = at_word(sh) ? mg_sh_name_length(sh->at) : 0;

	return length > 0 && (sh->at[length] == '=' || mg_starts(sh->at + length, "+="));
}

/* An array is kept as one text that is not known, but shows what its elements depend on. */
static const char *read_array(struct shell *sh)
{
	struct mg_list elements = { .pool = sh->pool };

	mg_list_add(&elements, MG_UNKNOWN_TEXT);
	for (mg_sh_skip(sh, true); at_word(sh); mg_sh_skip(sh, true))
		mg_sh_fields(sh, &elements);
	mg_sh_expect(sh, ")");
	return mg_join(&elements, "");
}

/* Gives NAME=VALUE. */
static const char *read_assignment(struct shell *sh)
{
	const char *name = mg_strndup(sh->pool, sh->at, mg_sh_name_length(sh->at));
	const char *old;

	mg_sh_take(sh, name);
	old = mg_sh_take(sh, "+") ? mg_sh_get(sh, name) : NULL;
	mg_sh_expect(sh, "=");
	return mg_format(sh->pool, "%s=%s%s", name, mg_or(old, ""),
			 mg_sh_take(sh, "(") ? read_array(sh) : mg_sh_value(sh));
}

/* Takes NAME=VALUE or NAME. */
static void assign(struct shell *sh, const char *text, bool export)
{
	const char *name = mg_before(sh->pool, text, "=");
	const char *value = mg_after(text, "=");

	if (!*name || name[mg_sh_name_length(name)])
		mg_sh_stop(sh, MG_STOP_SYNTAX);
	if (mg_mentions_rank(name))
		mg_sh_stop(sh, MG_STOP_RANK);
	if (value)
		mg_sh_set(sh, name, value);
	if (export)
		mg_sh_export(sh, name);
}

/* The shell expands all the words before it assigns any. */
static void declare(struct shell *sh, bool export)
{
	struct mg_list words = { .pool = sh->pool };

	while (at_word(sh)) {
		if (at_assignment(sh))
			mg_list_add(&words, read_assignment(sh));
		else
			mg_sh_fields(sh, &words);
	}
	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i];

		if (*word == '-' && !word[strspn(word, "-xrag")])
			export |= strchr(word, 'x') != NULL;
		else
			assign(sh, word, export);
	}
}

static void set_options(struct shell *sh, const char *const *words)
{
	for (; *words; words++) {
		const char *rest = *words;

		if (is_one_of(*rest, "-+") && rest[1])
			rest += 1 + strspn(rest + 1, "euxvE");
		if (rest > *words && mg_equal(rest, "o") &&
		    mg_among(words[1], "pipefail errexit nounset xtrace"))
			words++;
		else if (*rest || rest == *words)
			mg_sh_stop(sh, MG_STOP_SYNTAX);
	}
}

static void unset(struct shell *sh, const char *const *names)
{
	for (names += mg_equal(*names, "-v"); *names; names++) {
		if (!**names || (*names)[mg_sh_name_length(*names)])
			mg_sh_stop(sh, MG_STOP_SYNTAX);
		mg_sh_set(sh, *names, NULL);
	}
}

static void shift(struct shell *sh, const char *word)
{
	long number = word ? mg_number(word) : 1;

	if (number < 0) {
		mg_sh_stop(sh, is_local(word) ? MG_STOP_RANK : MG_STOP_UNKNOWN_VALUE);
		return;
	}
	mg_sh_mark_argument(sh, sh->shifted + (size_t)number);
	/* Past the end, bash goes on and dash exits. */
	if ((size_t)number > sh->count - sh->shifted)
		mg_sh_stop(sh, MG_STOP_UNKNOWN_VALUE);
	else
		sh->shifted += (size_t)number;
}

static void change_folder(struct shell *sh, const struct mg_list *words)
{
	const char *path = mg_sh_cd_target(sh, words);

	if (!path) {
		mg_sh_stop(sh, is_local(mg_join(words, "")) ? MG_STOP_RANK : MG_STOP_UNKNOWN_VALUE);
		return;
	}
	sh->result.folder = mg_path_in(sh->pool, sh->result.folder, path);
	mg_sh_spend(sh, strlen(sh->result.folder));
}

/* exit, shift and cd change what the command is, or whether it runs. */
static void run_control(struct shell *sh, const struct mg_list *words)
{
	const char *const *argv = mg_list_array(words);

	if (sh->when == BY_LOCAL_RANK) {
		mg_sh_stop(sh, MG_STOP_RANK);
	} else if (mg_equal(argv[0], "exit")) {
		if (sh->when == ALWAYS)
			mg_sh_stop(sh, MG_STOP_NO_COMMAND);
	} else if (sh->when == MAYBE) {
		mg_sh_stop(sh, MG_STOP_UNKNOWN_VALUE);
	} else if (mg_equal(argv[0], "shift")) {
		shift(sh, argv[1]);
	} else {
		change_folder(sh, words);
	}
}

static void run_builtin(struct shell *sh, const struct mg_list *words)
{
	const char *const *argv = mg_list_array(words);

	if (mg_equal(argv[0], "set"))
		set_options(sh, argv + 1);
	else if (mg_equal(argv[0], "unset"))
		unset(sh, argv + 1);
	else if (mg_equal(argv[0], "printf") && mg_starts(argv[1], "-v"))
		mg_sh_stop(sh, MG_STOP_SYNTAX);
	else if (sh->when != NEVER && mg_among(argv[0], "exit shift cd"))
		run_control(sh, words);
}

static void take_command(struct shell *sh, const struct shell_words *words)
{
	if (mg_among(words->list.items[0], REFUSED) || *sh->at == '(')
		mg_sh_stop(sh, MG_STOP_SYNTAX);
	if (sh->conditional || sh->result.command)
		mg_sh_stop(sh, MG_STOP_COMMANDS);
	sh->result.command = words->list.items;
	sh->spreads -= words->ends_in_all;
}

/* Passes over the assignments before a command, whose words must not see them. */
static bool skip_assignments(struct shell *sh)
{
	enum when when = sh->when;
	bool any = at_assignment(sh);

	sh->when = NEVER;
	while (at_assignment(sh))
		read_assignment(sh);
	sh->when = when;
	return any;
}

static void run_assignments(struct shell *sh, const char *start, bool export)
{
	const char *end = sh->at;

	if (sh->result.stop != MG_FOLLOWED)
		return;
	for (sh->at = start; at_assignment(sh);)
		assign(sh, read_assignment(sh), export);
	if (sh->result.stop == MG_FOLLOWED)
		sh->at = end;
}

void mg_sh_simple_statement(struct shell *sh)
{
	const char *start = sh->at;
	bool assigns = skip_assignments(sh);
	const char *name = mg_sh_peek(sh);
	struct shell_words words;

	if (!assigns && mg_among(name, "export readonly declare typeset")) {
		mg_sh_take(sh, name);
		declare(sh, mg_equal(name, "export"));
		return;
	}
	mg_sh_keyword(sh, "exec");
	words = mg_sh_words(sh);
	if (mg_among(name, BUILTINS)) {
		if (assigns || *sh->at == '(')
			mg_sh_stop(sh, MG_STOP_SYNTAX);
		if (words.writes_file)
			mg_sh_stop(sh, MG_STOP_COMMANDS);
		run_builtin(sh, &words.list);
		return;
	}
	if (words.list.count > 0)
		take_command(sh, &words);
	else if (sh->at == start)
		mg_sh_stop(sh, MG_STOP_SYNTAX);
	run_assignments(sh, start, words.list.count > 0);
}
