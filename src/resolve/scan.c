// SPDX-License-Identifier: GPL-2.0-or-later
/* Moves through a shell script, within the reader's limits. */
#include "shell.h"

#define DEPTH_LIMIT 16
#define EXPANSION_LIMIT ((size_t)1 << 20)
#define KEYWORD_LIMIT 16

void mg_sh_stop(struct shell *sh, enum mg_stop stop)
{
	sh->at = "";
	if (sh->result.stop != MG_FOLLOWED)
		return;
	sh->result.stop = stop;
	sh->result.line = 1;
	for (const char *at = sh->source; at < sh->statement; at++)
		sh->result.line += *at == '\n';
}

void mg_sh_enter(struct shell *sh)
{
	if (++sh->depth > DEPTH_LIMIT)
		mg_sh_stop(sh, MG_STOP_LIMIT);
}

bool mg_sh_spend(struct shell *sh, size_t bytes)
{
	sh->expanded += bytes;
	if (sh->expanded > EXPANSION_LIMIT || mg_pool_failed(sh->pool))
		mg_sh_stop(sh, MG_STOP_LIMIT);
	return sh->result.stop == MG_FOLLOWED;
}

void mg_sh_advance(struct shell *sh, size_t length)
{
	sh->at += strnlen(sh->at, length);
}

bool mg_sh_take(struct shell *sh, const char *text)
{
	if (!mg_starts(sh->at, text))
		return false;
	sh->at += strlen(text);
	return true;
}

void mg_sh_expect(struct shell *sh, const char *text)
{
	if (!mg_sh_take(sh, text))
		mg_sh_stop(sh, MG_STOP_SYNTAX);
}

void mg_sh_skip(struct shell *sh, bool lines)
{
	do {
		sh->at += strspn(sh->at, " \t");
		if (*sh->at == '#')
			sh->at += strcspn(sh->at, "\n");
	} while (mg_sh_take(sh, "\\\n") || (lines && mg_sh_take(sh, "\n")));
}

const char *mg_sh_peek(struct shell *sh)
{
	size_t length = strcspn(sh->at, WORD_ENDS);

	return length > KEYWORD_LIMIT ? "" : mg_strndup(sh->pool, sh->at, length);
}

bool mg_sh_keyword(struct shell *sh, const char *word)
{
	mg_sh_skip(sh, false);
	return mg_starts(sh->at, word) && strchr(WORD_ENDS, sh->at[strlen(word)]) &&
	       mg_sh_take(sh, word);
}

size_t mg_sh_name_length(const char *text)
{
	if (is_one_of(*text, DIGITS))
		return 0;
	return strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_" DIGITS);
}
