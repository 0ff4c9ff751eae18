// SPDX-License-Identifier: GPL-2.0-or-later
/* Splits a log into lines, in constant memory. */
#include "summary.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define LONGEST_LINE 65536

struct line {
	char text[LONGEST_LINE];
	size_t length; /* it stays at LONGEST_LINE once the line is too long */
	bool after_nul;
};

static void end_line(struct summary *summary, struct line *line)
{
	struct log_line parsed;
	size_t length = line->length < LONGEST_LINE ? line->length : 0;

	while (length > 0 && line->text[length - 1] == '\r')
		length--;
	line->text[length] = '\0';
	if (log_parse(line->text, &parsed))
		summary_add(summary, &parsed);
	summary->overlong += line->length == LONGEST_LINE;
	line->length = 0;
}

/* A crash leaves NUL bytes after a line that was cut short, so text after them starts a line. */
static void add_byte(struct line *line, char byte)
{
	if (line->length == LONGEST_LINE || (line->after_nul && byte == '\r'))
		return;
	if (line->after_nul && byte)
		line->length = 0;
	line->after_nul = !byte;
	if (byte)
		line->text[line->length++] = byte;
}

static const char *why_not_text(const char *start)
{
	static const char *const formats[][2] = {
		{ "\x1f\x8b", "it is compressed with gzip; pipe it through zcat" },
		{ "\3757zXZ", "it is compressed with xz; pipe it through xzcat" },
		{ "\x28\xb5\x2f\xfd", "it is compressed with zstd; pipe it through zstdcat" },
		{ "BZh", "it is compressed with bzip2; pipe it through bzcat" },
		{ "LPKSHHRH", "it is a binary journal; pipe it through journalctl --file" },
	};

	for (size_t i = 0; i < MG_COUNT(formats); i++)
		if (mg_starts(start, formats[i][0]))
			return formats[i][1];
	if (!strchr(start, '\n') && mg_is_set(mg_after(start, "\r")))
		return "its lines end with CR alone; pipe it through tr '\\r' '\\n'";
	return NULL;
}

/* Gives the reason if it fails. */
static const char *read_stream(struct summary *summary, FILE *file)
{
	char block[LONGEST_LINE + 1];
	struct line line = { 0 };
	size_t length;

	for (bool first = true; (length = fread(block, 1, LONGEST_LINE, file)) > 0; first = false) {
		block[length] = '\0';
		if (first && why_not_text(block))
			return why_not_text(block);
		for (size_t i = 0; i < length; i++)
			if (block[i] == '\n')
				end_line(summary, &line);
			else
				add_byte(&line, block[i]);
	}
	end_line(summary, &line);
	return ferror(file) ? strerror(errno) : NULL;
}

const char *summary_read(struct summary *summary, const char *path)
{
	bool named = !mg_equal(path, "-");
	FILE *file = named ? fopen(path, "re") : stdin;
	const char *problem = file ? read_stream(summary, file) : strerror(errno);

	if (named && file)
		(void)fclose(file);
	return problem;
}
