// SPDX-License-Identifier: GPL-2.0-or-later
/* A script's words. Only what can lead to a program is expanded, and marks stand for the rest. */
#include "shell.h"

/* What these print differs between tasks, whatever their arguments. */
#define PRINT_RANK "hostname mktemp uuidgen shuf"

bool mg_sh_spend(struct mg_scan *scan, size_t work)
{
	scan->chain->work += work + scan->variables.count / 8;
	if (!scan->chain->stop &&
	    (scan->chain->work > MG_WORK_LIMIT || scan->depth > DEPTH_LIMIT || scan->pool->failed))
		mg_chain_stop(scan->chain, MG_STOP_LIMIT, NULL);
	return !scan->chain->stop;
}

size_t mg_sh_name_length(const char *text)
{
	return strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
}

/* Inside an array or a command substitution. */
static bool is_comment(const char *at)
{
	return strchr(" \t\n", at[0]) && at[1] == '#';
}

const char *mg_sh_find(const char *at, const char *ends, unsigned depth)
{
	bool quoted = *ends == '"' || *ends == '`';

	for (; *at && !strchr(ends, *at); at += *at != '\0') {
		if (depth > DEPTH_LIMIT)
			return at + strlen(at);
		if (*at == '\\')
			at++;
		else if (*at == '\'' && !quoted)
			at = strchrnul(at + 1, '\'');
		else if (*ends == ')' && is_comment(at))
			at = strchrnul(at + 1, '\n');
		else if (*at == '"' || *at == '`')
			at = mg_sh_find(at + 1, *at == '"' ? "\"" : "`", depth + 1);
		else if (*at == '$' && (at[1] == '{' || at[1] == '('))
			at = mg_sh_find(at + 2, at[1] == '{' ? "}" : ")", depth + 1);
		else if (!quoted && (*at == '(' || mg_starts(at, "=(")))
			at = mg_sh_find(strchr(at, '(') + 1, ")", depth + 1);
	}
	return at;
}

const char *mg_sh_value(struct mg_scan *scan, const char *name)
{
	const char *value = mg_env_get(&scan->variables, mg_equal(name, "*") ? "@" : name);
	long number = mg_number(name);

	if (number > 0) {
		struct mg_list all = mg_split(scan->pool, mg_sh_value(scan, "@"), FIELD_END);

		value = (size_t)number <= all.count ? all.items[number - 1] : NULL;
		mg_chain_note_words(scan->chain, &value, 1);
	} else if (!value) {
		value = mg_equal(name, "PWD") ? scan->chain->dir
					      : mg_chain_variable(scan->chain, name);
	}
	return mg_sh_spend(scan, strlen(mg_or(value, "")) + strlen(name)) ? value : NULL;
}

bool mg_sh_has_rank(struct mg_scan *scan, const char *text)
{
	bool found =
		mg_after(text, "$$") || mg_after(text, "uname -n") || mg_after(text, MG_RANK_TEXT);

	scan->depth++;
	for (size_t length; !found && mg_is_set(text) && mg_sh_spend(scan, 1); text += length) {
		const char *name = mg_strndup(scan->pool, text, mg_sh_name_length(text));

		length = strlen(mg_or(name, " "));
		if (*text == '$' && strspn(text + 1 + (text[1] == '{'), "123456789@*") > 0)
			name = "@";
		found = *name &&
			(mg_among(name, PRINT_RANK) || mg_is_rank_variable(name) ||
			 mg_after(mg_env_get(&scan->variables, name), MG_RANK_TEXT) ||
			 mg_after(mg_env_get(&scan->chain->env, name), MG_RANK_TEXT) ||
			 (scan->depth < DEPTH_LIMIT / 4 &&
			  mg_sh_has_rank(scan, mg_env_get(&scan->variables,
							  mg_format(scan->pool, "%s()", name)))));
	}
	scan->depth--;
	return found;
}

/* $(TEXT). Only the commands by which a script finds a directory or a program are worked out. */
static const char *printed_by(struct mg_scan *scan, const char *text)
{
	struct mg_list words = mg_split(scan->pool, mg_sh_expand(scan, text), FIELD_END ";&>");
	const char *const *word = mg_items(words);
	const char *command = *word;

	while (*word && (word == words.items || **word == '-'))
		word++;
	if (mg_sh_has_rank(scan, text))
		return MG_RANK_TEXT;
	if (*text == '(' || mg_equal(command, "pwd"))
		return *text == '(' ? MG_UNKNOWN_TEXT : scan->chain->dir;
	if (!*word || strpbrk(*word, MG_MARKS) ||
	    !mg_among(command, "dirname basename which cd readlink realpath"))
		return MG_OUTPUT_TEXT;
	mg_chain_note_words(scan->chain, word, 1);
	if (mg_among(command, "dirname basename"))
		return *command == 'd' ? mg_dirname(scan->pool, *word) : mg_basename(*word);
	mg_chain_add_links(scan->chain, *word);
	return mg_or(*command == 'w' ? mg_chain_find(scan->chain, *word)
				     : mg_chain_realpath(scan->chain, *word),
		     MG_UNKNOWN_TEXT);
}

/* $NAME, or ${NAME} with whatever follows the name inside the braces. */
static const char *parameter(struct mg_scan *scan, const char *text)
{
	size_t length = mg_sh_name_length(text) > 0 ? mg_sh_name_length(text) : *text != '\0';
	const char *name = mg_strndup(scan->pool, text, length);
	const char *value = mg_sh_value(scan, name);
	const char *form = text + length;
	const char *sign = form + (*form == ':');

	if (!*form || mg_among(form, "[@] [*]") ||
	    (mg_equal(form, "[0]") && !mg_after(value, FIELD_END)) || *sign == '?')
		return value;
	if (*sign == '=' && !mg_is_set(value))
		mg_env_set(&scan->variables, name, mg_sh_expand(scan, sign + 1), NULL);
	if (*sign && strchr("-=+", *sign))
		return mg_is_set(value) == (*sign == '+') ? mg_sh_expand(scan, sign + 1) : value;
	if (mg_equal(form, "%/*") && mg_after(value, "/") && !strpbrk(value, MG_MARKS))
		return mg_dirname(scan->pool, value);
	if (mg_equal(text, "@:2"))
		return mg_after(value, FIELD_END);
	if (mg_after(value, MG_RANK_TEXT) || mg_sh_has_rank(scan, form))
		return MG_RANK_TEXT;
	return *text == '!' || mg_after(value, MG_OUTPUT_TEXT) ? MG_OUTPUT_TEXT : MG_UNKNOWN_TEXT;
}

/* Takes the substitution or the quoted text that starts at `*at`, and moves to its last byte. */
static const char *take_part(struct mg_scan *scan, const char **at)
{
	const char *first = *at;
	const char *start = first + 1 + (*first == '$' && (first[1] == '(' || first[1] == '{'));
	char opener = start[-1];
	const char *end = opener == '\''  ? strchrnul(start, '\'')
			  : opener == '$' ? start + (strchr("0123456789@*#?$!", *start)
							     ? 1
							     : mg_sh_name_length(start))
					  : mg_sh_find(start,
						       opener == '('   ? ")"
						       : opener == '{' ? "}"
								       : "`",
						       0);
	const char *text = mg_strndup(scan->pool, start, (size_t)(end - start));

	*at = end - (opener == '$' || !*end);
	if (mg_starts(first, "$["))
		return mg_sh_has_rank(scan, first) ? MG_RANK_TEXT : MG_UNKNOWN_TEXT;
	if (opener == '\'' || end == start)
		return opener == '$' ? "$" : text;
	return opener == '(' || opener == '`' ? printed_by(scan, text) : parameter(scan, text);
}

const char *mg_sh_expand(struct mg_scan *scan, const char *word)
{
	struct mg_buffer text = { .pool = scan->pool };
	bool quoted = false;

	scan->depth++;
	if (mg_starts(word, "~/"))
		mg_append(&text, "%s", mg_or(mg_sh_value(scan, "HOME"), ""));
	for (const char *at = word + mg_starts(word, "~/"); *at && mg_sh_spend(scan, 1); at++) {
		bool literal = quoted || *at == '\'' || *at == '\\';
		const char *part = "";

		if (!quoted && is_comment(at))
			at = strchrnul(at + 1, '\n') - 1;
		else if (*at == '"')
			quoted = !quoted;
		else if (*at == '\\' && at[1])
			part = *++at == '\n' ? "" : mg_strndup(scan->pool, at, 1);
		else if ((*at == '$' && at[1]) || *at == '`' || (*at == '\'' && !quoted))
			part = mg_or(take_part(scan, &at), "");
		else if (quoted || !strchr("()", *at))
			part = mg_strndup(scan->pool, at, 1);
		for (; *part; part++)
			mg_append_bytes(&text,
					!literal && strchr(" \t\n", *part) ? FIELD_END : part, 1);
	}
	scan->depth--;
	return mg_buffer_text(&text);
}
