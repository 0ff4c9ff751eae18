// SPDX-License-Identifier: GPL-2.0-or-later
/* Splits a log into lines, in constant memory. */
#include "summary.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define LONGEST_LINE 65536

/* A crash leaves NUL bytes between a line that was cut short and the next whole one. */
static char *after_nuls(char *start, const char *end)
{
	char *last = memrchr(start, '\0', (size_t)(end - start));

	return last ? last + 1 : start;
}

static void read_line(struct summary *summary, char *start, char *end)
{
	struct log_line line;

	while (end > start && (end[-1] == '\r' || end[-1] == '\0'))
		end--;
	*end = '\0';
	if (log_parse(after_nuls(start, end), &line))
		summary_add(summary, &line);
}

/* `length` bytes are in the buffer already. */
static void read_lines(struct summary *summary, FILE *file, char *buffer, size_t length)
{
	bool skipping = false;

	for (;;) {
		char *start = buffer;
		char *end = buffer + length;

		for (char *stop; (stop = memchr(start, '\n', (size_t)(end - start)));
		     start = stop + 1) {
			if (!skipping)
				read_line(summary, start, stop);
			skipping = false;
		}
		if (length < LONGEST_LINE) {
			read_line(summary, skipping ? end : start, end);
			return;
		}
		if (start == buffer)
			start = after_nuls(start, end);
		if (start == buffer) {
			summary->overlong += !skipping;
			skipping = true;
			start = end;
		}
		length = (size_t)(end - start);
		memmove(buffer, start, length);
		if (!feof(file) && !ferror(file))
			length += fread(buffer + length, 1, LONGEST_LINE - length, file);
	}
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
	char buffer[LONGEST_LINE + 1];
	size_t length = fread(buffer, 1, LONGEST_LINE, file);
	const char *problem;

	buffer[length] = '\0';
	problem = why_not_text(buffer);
	if (!problem && !ferror(file))
		read_lines(summary, file, buffer, length);
	return ferror(file) ? strerror(errno) : problem;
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
