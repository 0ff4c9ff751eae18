// SPDX-License-Identifier: GPL-2.0-or-later
#include "log.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ._-" DIGITS
#define LONGEST_NAME 64
#define MOST_DIGITS 9
#define MOST_BRACKETS 4

static long take_number(const char **at)
{
	size_t digits = strspn(*at, DIGITS);

	*at += digits;
	return digits > 0 && digits <= MOST_DIGITS ? strtol(*at - digits, NULL, 10) : -1;
}

/* Steps over "[1,3-5]". Gives how many numbers that is, or 0. */
static size_t take_brackets(const char **at)
{
	size_t count = 0;

	do {
		long first, last;

		++*at;
		first = last = take_number(at);
		if (**at == '-') {
			++*at;
			last = take_number(at);
		}
		if (first < 0 || last < first)
			return 0;
		count += (size_t)(last - first) + 1;
	} while (**at == ',' && count <= LOG_MOST_NODES);
	return *(*at)++ == ']' && count <= LOG_MOST_NODES ? count : 0;
}

/* Steps over "rack[1-2]n[1-4]". Gives how many nodes that is, or 0. */
static size_t take_name(const char **at)
{
	size_t length = strspn(*at, NAME_LETTERS);
	size_t count = 1;

	/* To scontrol, ALL in any case is the whole cluster. */
	if (length == 0 || **at == '-' || (length == 3 && strncasecmp(*at, "ALL", 3) == 0))
		return 0;
	*at += length;
	for (int brackets = 1; **at == '['; brackets++) {
		count *= take_brackets(at);
		if (count == 0 || count > LOG_MOST_NODES || brackets > MOST_BRACKETS)
			return 0;
		length += strspn(*at, NAME_LETTERS);
		*at += strspn(*at, NAME_LETTERS);
	}
	return length <= LONGEST_NAME ? count : 0;
}

size_t log_count_nodes(const char *range)
{
	for (size_t total = 0;; range++) {
		size_t count = take_name(&range);

		total += count;
		if (count == 0 || total > LOG_MOST_NODES)
			return 0;
		if (*range != ',')
			return *range ? 0 : total;
	}
}

static char *next_word(char *text)
{
	text = strchrnul(text, ' ');
	return text + (*text == ' ');
}

/* `text` is "TIME HOST APP PID ID DATA MESSAGE". */
static char *rfc5424_message(char *text)
{
	text = next_word(next_word(text));
	if (!mg_starts(text, "mpiguard "))
		return NULL;
	text = next_word(next_word(next_word(text)));
	if (*text == '[')
		text = strstr(text, "] ");
	if (!text)
		return NULL;
	text = next_word(text);
	text += mg_bom_length(text);
	return text + (*text == ' ');
}

/* Only the first tag counts, since other programs log text that strangers choose. */
static char *tagged_message(char *text)
{
	char *end = strstr(text, ": ");
	char *tag = end;

	if (!end)
		return NULL;
	while (tag > text && tag[-1] != ' ')
		tag--;
	return mg_starts(tag, "mpiguard[") || mg_starts(tag, "mpiguard:") ? end + 2 : NULL;
}

static char *find_message(char *text, const char **stamp)
{
	*stamp = "";
	if (mg_starts(text, "event="))
		return text;
	if (*text == '<') {
		text += 1 + strspn(text + 1, DIGITS);
		text += *text == '>';
	}
	*stamp = mg_starts(text, "1 ") ? text + 2 : text;
	return mg_starts(text, "1 ") ? rfc5424_message(text + 2) : tagged_message(text);
}

/* \x00 stays as it is written, so that it cannot hide the rest of a value. */
static void unescape(char *text)
{
	char *to = text = strchrnul(text, '\\');

	while (*text) {
		long byte = 0;

		if (text[0] == '\\' && text[1] == 'x' && isxdigit((unsigned char)text[2]) &&
		    isxdigit((unsigned char)text[3]))
			byte = strtol((char[]){ text[2], text[3], '\0' }, NULL, 16);
		*to++ = (char)(byte ? byte : *text);
		text += byte ? 4 : 1;
	}
	*to = '\0';
}

/* Steps over a value. NULL if the line was cut inside its quotes. */
static const char *take_value(char **at)
{
	bool quoted = **at == '"';
	char *value = *at + quoted;
	char *end = strchrnul(value, quoted ? '"' : ' ');

	if (quoted && !*end)
		return NULL;
	*at = end + (*end != '\0');
	*end = '\0';
	if (quoted)
		unescape(value);
	return value;
}

static struct log_finding *add_finding(struct log_line *line, const char *name)
{
	for (size_t i = 0; i < MG_FINDING_KINDS && line->finding_count < LOG_MOST_FINDINGS; i++) {
		if (*name == *mg_finding_names[i] && strcmp(name, mg_finding_names[i]) == 0) {
			line->findings[line->finding_count] =
				(struct log_finding){ (enum mg_finding_kind)i, .file = "" };
			return &line->findings[line->finding_count++];
		}
	}
	line->doubtful = true;
	return NULL;
}

static void set_value(struct log_line *line, const char *key, const char *value)
{
	static const char *const keys[] = { "event", "action",	"job",	  "step",
					    "user",  "program", "change", "enforce" };
	const char **places[] = { &line->event, &line->action,	&line->job,    &line->step,
				  &line->user,	&line->program, &line->change, &line->enforce };

	for (size_t i = 0; i < MG_COUNT(keys); i++)
		if (*key == *keys[i] && strcmp(key, keys[i]) == 0)
			*places[i] = value;
}

static void read_words(char *at, struct log_line *line)
{
	struct log_finding *finding = NULL;

	while (*at) {
		const char *key = at;
		const char *value;

		while (*at && *at != '=' && *at != ' ')
			at++;
		if (*at != '=') {
			at = next_word(at);
			continue;
		}
		*at++ = '\0';
		value = take_value(&at);
		if (!value)
			return;
		if (strcmp(key, "finding") == 0)
			finding = add_finding(line, value);
		else if (finding && strcmp(key, "file") == 0)
			finding->file = value;
		else if (strcmp(key, "broken") != 0 && strcmp(key, "suspect") != 0)
			set_value(line, key, value);
		else if (finding && log_count_nodes(value) > 0)
			*finding = (struct log_finding){ finding->kind, value, *key == 'b',
							 finding->file };
		else
			line->doubtful = true;
	}
}

bool log_parse(char *text, struct log_line *line)
{
	char *message = find_message(text + mg_bom_length(text), &line->stamp);

	if (!mg_starts(message, "event="))
		return false;
	line->event = line->action = line->enforce = line->job = line->step = "";
	line->user = line->program = line->change = "";
	line->finding_count = 0;
	line->doubtful = false;
	read_words(message, line);
	return mg_among(line->event, "launch node") &&
	       mg_among(line->action, "changed warned refused ended failed requeued would-change "
				      "would-warn would-refuse");
}
