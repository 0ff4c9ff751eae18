// SPDX-License-Identifier: GPL-2.0-or-later
/* What the parts of the shell script reader share. It parses and evaluates in one pass. */
#pragma once

#include "mpiguard/resolve.h"

#include <string.h>

#define DIGITS "0123456789"
#define WORD_ENDS " \t\n;&|<>()"

/* When a statement runs, or a condition holds. Of two that must both hold, the later one counts. */
enum when {
	ALWAYS,
	MAYBE,
	BY_LOCAL_RANK,
	NEVER
};

struct shell_variable {
	const char *name;
	const char *value; /* NULL when unset */
	bool assigned;
	bool exported;
	bool export_known; /* `exported` does not depend on the environment */
	bool listed;	   /* in the result's `variables` */
};

struct shell {
	struct mg_pool *pool;
	struct mg_env *env;
	struct mg_script result;
	const char *source;
	const char *statement; /* where the present one starts */
	const char *at;	       /* "" once stopped, which ends every loop */

	const char *const *arguments;
	size_t count; /* without $0 */
	size_t shifted;
	size_t spreads; /* uses of $@ other than as the command's last word */
	struct {
		struct shell_variable *items;
		size_t count;
		size_t capacity;
	} variables;

	enum when when;
	bool conditional; /* under a condition, even one that was evaluated */
	bool in_condition;
	bool in_backquotes;
	/* Whatever makes these grow while it is read depends on the local rank, or on a tool. */
	size_t local_reads;
	size_t queries;
	size_t depth;
	size_t expanded; /* bytes */
};

static inline bool is_known(const char *text)
{
	return !text || !strpbrk(text, MG_UNKNOWN_TEXT MG_LOCAL_RANK_TEXT);
}

static inline bool is_local(const char *text)
{
	return text && strchr(text, MG_LOCAL_RANK_TEXT[0]);
}

static inline bool is_one_of(char character, const char *set)
{
	return character && strchr(set, character);
}

static inline enum when both(enum when one, enum when other)
{
	if (one > other)
		return one;
	return other;
}

/* scan.c */

/* The first reason is kept. */
void mg_sh_stop(struct shell *sh, enum mg_stop stop);
/* These two stop at their limit. Leave a level with `depth--`. */
void mg_sh_enter(struct shell *sh);
bool mg_sh_spend(struct shell *sh, size_t bytes);
void mg_sh_advance(struct shell *sh, size_t length);
bool mg_sh_take(struct shell *sh, const char *text);
void mg_sh_expect(struct shell *sh, const char *text);
/* Skips blanks and a comment, and with `lines` newlines too. */
void mg_sh_skip(struct shell *sh, bool lines);
/* The next word as it is written, or "" if it is too long for a keyword. */
const char *mg_sh_peek(struct shell *sh);
bool mg_sh_keyword(struct shell *sh, const char *word);
size_t mg_sh_name_length(const char *text);

/* variables.c */

const char *mg_sh_get(struct shell *sh, const char *name);
/* A NULL value unsets. */
void mg_sh_set(struct shell *sh, const char *name, const char *value);
void mg_sh_export(struct shell *sh, const char *name);
void mg_sh_write_exports(struct shell *sh);
/* Reads each name in an arithmetic expression. */
void mg_sh_read_names(struct shell *sh, const char *expression);
void mg_sh_mark_argument(struct shell *sh, size_t number);
/* What stands for a value made from `text` by reading that began at this count of `local_reads`. */
const char *mg_sh_unknown(const struct shell *sh, size_t local_reads, const char *text);

/* expand.c */

/* Adds the fields of the next word. */
void mg_sh_fields(struct shell *sh, struct mg_list *fields);
/* The next word, not split. It may be empty. */
const char *mg_sh_value(struct shell *sh);
/* Reads what follows "((". */
void mg_sh_arithmetic(struct shell *sh);

/* substitute.c */

/* What the commands up to `end` print. */
const char *mg_sh_substitute(struct shell *sh, const char *end);
/* The absolute name of `path`, or with NULL of the script's present folder, as pwd gives it. */
const char *mg_sh_folder(struct shell *sh, const char *path);
/* The folder that cd is given in these words, or NULL. */
const char *mg_sh_cd_target(struct shell *sh, const struct mg_list *words);

/* statement.c */

struct shell_words {
	struct mg_list list;
	bool writes_file; /* by a redirection */
	bool ends_in_all; /* the last one is "$@" */
};

struct shell_words mg_sh_words(struct shell *sh);
/* Reads assignments, a builtin or the command. */
void mg_sh_simple_statement(struct shell *sh);
