// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/base.h"

#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"

bool mg_equal(const char *text, const char *other)
{
	return text && other && strcmp(text, other) == 0;
}

bool mg_starts(const char *text, const char *prefix)
{
	return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

bool mg_ends(const char *text, const char *suffix)
{
	return text && strlen(text) >= strlen(suffix) &&
	       mg_equal(text + strlen(text) - strlen(suffix), suffix);
}

/* Each variable of each task goes through this many times, so it is one pass over `words`. */
bool mg_among(const char *word, const char *words)
{
	while (word && words && *words) {
		const char *rest = word;

		for (; *words && *words != ' ' && *words == *rest; words++)
			rest++;
		if ((*words == '*' && (!words[1] || words[1] == ' ')) ||
		    (!*rest && rest > word && (!*words || *words == ' ')))
			return true;
		words = strchrnul(words, ' ');
		words += *words == ' ';
	}
	return false;
}

const char *mg_trim(struct mg_pool *pool, const char *text)
{
	size_t length;

	text += strspn(text, BLANKS);
	length = strlen(text);
	while (length > 0 && strchr(BLANKS, text[length - 1]))
		length--;
	return mg_strndup(pool, text, length);
}

const char *mg_lower(struct mg_pool *pool, const char *text)
{
	char *lower = mg_alloc(pool, strlen(text) + 1, 1);

	if (!lower)
		return "";
	for (size_t i = 0; text[i]; i++)
		lower[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]);
	return lower;
}

const char *mg_before(struct mg_pool *pool, const char *text, const char *stops)
{
	return mg_strndup(pool, text, strcspn(text, stops));
}

const char *mg_after(const char *text, const char *mark)
{
	const char *found = text ? strstr(text, mark) : NULL;

	return found ? found + strlen(mark) : NULL;
}

size_t mg_printable_length(const char *text)
{
	/* The lowest code point of each length. Below U+00A0 are the C1 control characters. */
	static const uint32_t lowest[] = { 0, 0, 0xa0, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length = 2U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
	uint32_t point = bytes[0] & (0x7fU >> length);

	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return bytes[0] >= 0x20 && bytes[0] < 0x7f;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		point = point << 6 | (bytes[i] & 0x3f);
	}
	if (point < lowest[length] || point > 0x10ffff || (point >= 0xd800 && point < 0xe000))
		return 0;
	return length;
}

const char *mg_printable(struct mg_pool *pool, const char *text)
{
	struct mg_buffer safe = { .pool = pool };

	while (*text) {
		size_t length = mg_printable_length(text);

		if (length > 0)
			mg_append_bytes(&safe, text, length);
		else
			mg_append(&safe, "\\x%02x", (unsigned char)*text);
		text += length > 0 ? length : 1;
	}
	return mg_buffer_text(&safe);
}

const char *mg_shell_word(struct mg_pool *pool, const char *text)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
	struct mg_buffer word = { .pool = pool };

	if (*text && !text[strspn(text, plain)])
		return text;
	mg_append(&word, "'");
	for (; *text; text++)
		mg_append_bytes(&word, *text == '\'' ? "'\\''" : text, *text == '\'' ? 4 : 1);
	mg_append(&word, "'");
	return mg_buffer_text(&word);
}

long mg_number(const char *text)
{
	size_t digits = text ? strspn(text, "0123456789") : 0;

	return digits > 0 && digits <= 9 && !text[digits] ? strtol(text, NULL, 10) : -1;
}

uint64_t mg_hash(uint64_t hash, const char *text)
{
	const unsigned char *byte = (const unsigned char *)mg_or(text, "");

	hash ^= 0xcbf29ce484222325U;
	do
		hash = (hash ^ *byte) * 0x100000001b3U;
	while (*byte++);
	return hash;
}
