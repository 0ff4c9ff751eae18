// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The structure of a shell script. Following a task farm would merge it into one MPI job, while
 * stopping at a wrapper costs little, so whatever is not in this grammar stops the reader.
 */
#include "shell.h"

static void read_block(struct shell *sh, enum when when, const char *ends);
static enum when read_chain(struct shell *sh);

static enum when opposite(enum when when)
{
	if (when == ALWAYS)
		return NEVER;
	if (when == NEVER)
		return ALWAYS;
	return when;
}

static enum when unevaluated(const struct shell *sh, size_t local_reads)
{
	return sh->local_reads == local_reads ? MAYBE : BY_LOCAL_RANK;
}

static void expect_keyword(struct shell *sh, const char *word)
{
	mg_sh_skip(sh, true);
	if (!mg_sh_keyword(sh, word))
		mg_sh_stop(sh, MG_STOP_SYNTAX);
}

/* Only -z and -n of a known value are evaluated. */
static enum when evaluate(const struct mg_list *list, enum when otherwise)
{
	const char *const *words = mg_list_array(list);
	size_t first = mg_equal(words[0], "!");
	size_t count = list->count - first;
	bool holds;

	if (count < 1 || count > 2 || !mg_among(words[first], "-z -n") ||
	    !is_known(words[first + 1]))
		return otherwise;
	/* An option alone is a string that is not empty. */
	holds = count == 1 || mg_is_set(words[first + 1]) == mg_equal(words[first], "-n");
	return holds == (first == 0) ? ALWAYS : NEVER;
}

/* Between [[ and ]] nothing is split, and a name beside -eq and its like is a variable. */
static struct mg_list read_double_brackets(struct shell *sh)
{
	struct mg_list words = { .pool = sh->pool };

	for (mg_sh_skip(sh, true); !mg_sh_keyword(sh, "]]"); mg_sh_skip(sh, true)) {
		if (strchr(";", *sh->at)) {
			mg_sh_stop(sh, MG_STOP_SYNTAX);
			break;
		}
		if (is_one_of(*sh->at, WORD_ENDS))
			mg_list_add(&words, mg_strndup(sh->pool, sh->at++, 1));
		else
			mg_list_add(&words, mg_sh_value(sh));
	}
	for (size_t i = 1; i + 1 < words.count; i++) {
		if (mg_among(words.items[i], "-eq -ne -lt -le -gt -ge")) {
			mg_sh_read_names(sh, words.items[i - 1]);
			mg_sh_read_names(sh, words.items[i + 1]);
		}
	}
	return words;
}

static bool at_test(struct shell *sh)
{
	return mg_starts(sh->at, "((") || mg_among(mg_sh_peek(sh), "! [ [[ test");
}

static enum when read_test(struct shell *sh)
{
	struct mg_list words = { .pool = sh->pool };
	size_t local_reads = sh->local_reads;
	bool negated = mg_sh_keyword(sh, "!");
	enum when holds;

	if (mg_sh_keyword(sh, "[[")) {
		words = read_double_brackets(sh);
	} else if (mg_sh_take(sh, "((")) {
		mg_sh_arithmetic(sh);
	} else if (mg_sh_keyword(sh, "test")) {
		words = mg_sh_words(sh).list;
	} else if (mg_sh_keyword(sh, "[")) {
		words = mg_sh_words(sh).list;
		if (words.count == 0 || !mg_equal(words.items[words.count - 1], "]"))
			mg_sh_stop(sh, MG_STOP_SYNTAX);
		else
			words.items[--words.count] = NULL;
	} else {
		mg_sh_stop(sh, MG_STOP_COMMANDS);
	}
	holds = evaluate(&words, unevaluated(sh, local_reads));
	return negated ? opposite(holds) : holds;
}

static enum when read_condition(struct shell *sh, enum when when)
{
	enum when outer = sh->when;
	enum when holds;

	sh->when = both(outer, when);
	sh->in_condition = true;
	holds = read_chain(sh);
	sh->in_condition = false;
	sh->when = outer;
	mg_sh_take(sh, ";");
	expect_keyword(sh, "then");
	return holds;
}

static void read_if(struct shell *sh)
{
	enum when reached = ALWAYS;

	do {
		enum when holds = read_condition(sh, reached);

		read_block(sh, both(reached, holds), "elif else fi");
		reached = both(reached, opposite(holds));
	} while (mg_sh_keyword(sh, "elif"));
	if (mg_sh_keyword(sh, "else"))
		read_block(sh, reached, "fi");
	expect_keyword(sh, "fi");
}

static enum when read_case_word(struct shell *sh)
{
	size_t local_reads = sh->local_reads;

	mg_sh_skip(sh, false);
	mg_sh_value(sh);
	mg_sh_skip(sh, false);
	return unevaluated(sh, local_reads);
}

static void read_case(struct shell *sh)
{
	enum when when = read_case_word(sh);

	expect_keyword(sh, "in");
	do {
		mg_sh_skip(sh, true);
		if (mg_sh_keyword(sh, "esac"))
			return;
		sh->statement = *sh->at ? sh->at : sh->statement;
		mg_sh_take(sh, "(");
		do
			when = both(when, read_case_word(sh));
		while (mg_sh_take(sh, "|"));
		mg_sh_expect(sh, ")");
		read_block(sh, when, "esac");
	} while (mg_sh_take(sh, ";;"));
	expect_keyword(sh, "esac");
}

/* Anything but an exit with the command's own status stops; it is read for a better reason. */
static void read_after_command(struct shell *sh)
{
	if (mg_sh_keyword(sh, "exit")) {
		if (!mg_sh_keyword(sh, "$?") && !mg_sh_keyword(sh, "\"$?\"")) {
			mg_sh_skip(sh, false);
			mg_sh_advance(sh, strspn(sh->at, DIGITS));
		}
		mg_sh_skip(sh, false);
		if (strchr(";\n", *sh->at))
			return;
	} else if (!at_test(sh) && !mg_among(mg_sh_peek(sh), "if case {")) {
		mg_sh_simple_statement(sh);
	}
	mg_sh_stop(sh, MG_STOP_COMMANDS);
}

/* Tells when it succeeds. A setting is taken to, as no task would get to the command otherwise. */
static enum when read_statement(struct shell *sh)
{
	size_t local_reads = sh->local_reads;
	size_t queries = sh->queries;

	if (mg_among(mg_sh_peek(sh), "for while until select")) {
		mg_sh_stop(sh, MG_STOP_LOOP);
	} else if (*sh->at == '(' && !at_test(sh)) {
		mg_sh_stop(sh, MG_STOP_COMMANDS);
	} else if (sh->result.command) {
		read_after_command(sh);
	} else if (sh->in_condition || at_test(sh)) {
		return read_test(sh);
	} else if (mg_sh_keyword(sh, "if")) {
		read_if(sh);
	} else if (mg_sh_keyword(sh, "case")) {
		read_case(sh);
	} else if (mg_sh_keyword(sh, "{")) {
		read_block(sh, ALWAYS, "}");
		expect_keyword(sh, "}");
	} else {
		mg_sh_simple_statement(sh);
		if (sh->queries == queries)
			return ALWAYS;
	}
	return unevaluated(sh, local_reads);
}

/* Statements joined by && and ||. */
static enum when read_chain(struct shell *sh)
{
	bool conditional = sh->conditional;
	enum when outer = sh->when;
	enum when status = ALWAYS;
	bool after_or = false;
	bool test = false;

	do {
		enum when reached = after_or ? opposite(status) : status;
		enum when holds;

		/* What was taken to succeed may fail. */
		if (after_or && !test && status == ALWAYS)
			reached = MAYBE;
		mg_sh_skip(sh, true);
		sh->statement = *sh->at ? sh->at : sh->statement;
		sh->conditional |= after_or || test || reached != ALWAYS;
		sh->when = both(outer, reached);
		test = at_test(sh);
		holds = read_statement(sh);
		if (after_or)
			status = opposite(both(opposite(status), opposite(holds)));
		else
			status = both(status, holds);
		mg_sh_skip(sh, false);
	} while ((after_or = mg_sh_take(sh, "||")) || mg_sh_take(sh, "&&"));
	/* Under set -e, a test on its own is an exit. */
	if (test && !sh->in_condition && both(sh->when, status) == BY_LOCAL_RANK)
		mg_sh_stop(sh, MG_STOP_RANK);
	sh->conditional = conditional;
	sh->when = outer;
	return status;
}

static void read_statements(struct shell *sh, const char *ends)
{
	for (mg_sh_skip(sh, true); *sh->at; mg_sh_skip(sh, true)) {
		if (ends && (mg_starts(sh->at, ";;") || mg_among(mg_sh_peek(sh), ends)))
			return;
		read_chain(sh);
		if (is_one_of(*sh->at, "|&"))
			mg_sh_stop(sh, MG_STOP_COMMANDS);
		else if (!strchr(";\n", *sh->at))
			mg_sh_stop(sh, MG_STOP_SYNTAX);
		else if (!mg_starts(sh->at, ";;"))
			mg_sh_advance(sh, 1);
	}
}

static void read_block(struct shell *sh, enum when when, const char *ends)
{
	bool conditional = sh->conditional;
	enum when outer = sh->when;

	mg_sh_enter(sh);
	sh->conditional = true;
	sh->when = both(outer, when);
	read_statements(sh, ends);
	sh->conditional = conditional;
	sh->when = outer;
	sh->depth--;
}

struct mg_script mg_read_script(const char *source, const char *const *arguments,
				struct mg_env *env)
{
	struct shell sh = { .pool = env->pool,
			    .env = env,
			    .result.variables.pool = env->pool,
			    .result.paths.pool = env->pool,
			    .source = source,
			    .statement = source,
			    .at = source,
			    .arguments = arguments[0] ? arguments : MG_WORDS("sh") };

	if (strnlen(source, MG_SCRIPT_LIMIT + 1) > MG_SCRIPT_LIMIT) {
		sh.result.stop = MG_STOP_LIMIT;
		return sh.result;
	}
	while (sh.arguments[sh.count + 1])
		sh.count++;
	read_statements(&sh, NULL);
	mg_sh_write_exports(&sh);
	if (sh.spreads > 0)
		mg_sh_mark_argument(&sh, sh.count + 1);
	if (sh.result.stop == MG_FOLLOWED && !sh.result.command)
		sh.result.stop = MG_STOP_NO_COMMAND;
	if (sh.result.stop != MG_FOLLOWED)
		sh.result.command = NULL;
	return sh.result;
}
