// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/base.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#define MOST_DIGITS 9

struct name {
	const char *text;
	int stem;   /* the length before the final number */
	int digits; /* 0 if there is no final number */
	long number;
};

static struct name take_apart(const char *text)
{
	struct name name = { .text = text, .stem = (int)strlen(text) };

	/* A dotted number is an address, and is clearer in full. */
	while (name.stem > 0 && name.digits < MOST_DIGITS && !strpbrk(text, ".:") &&
	       text[name.stem - 1] >= '0' && text[name.stem - 1] <= '9') {
		name.stem--;
		name.digits++;
	}
	name.number = mg_number(text + name.stem);
	return name;
}

static int compare_stems(const struct name *a, const struct name *b)
{
	int order = memcmp(a->text, b->text, (size_t)(a->stem < b->stem ? a->stem : b->stem));

	if (order == 0)
		order = a->stem - b->stem;
	return order != 0 ? order : (a->digits > 0) - (b->digits > 0);
}

static int compare(const void *left, const void *right)
{
	const struct name *a = left;
	const struct name *b = right;
	int order = compare_stems(a, b);

	if (order == 0)
		order = a->digits - b->digits;
	return order != 0 ? order : (a->number > b->number) - (a->number < b->number);
}

static bool follows(const struct name *a, const struct name *b)
{
	return b->number == a->number + 1 &&
	       (a->digits == b->digits || (a->text[a->stem] != '0' && b->text[b->stem] != '0'));
}

static void fold_stem(struct mg_buffer *out, const struct name *names, size_t count)
{
	if (count == 1) {
		mg_append(out, "%s", names[0].text);
		return;
	}
	mg_append(out, "%.*s[", names[0].stem, names[0].text);
	for (size_t first = 0, last = 0; first < count; first = ++last) {
		while (last + 1 < count && follows(&names[last], &names[last + 1]))
			last++;
		mg_append(out, "%s%s", first > 0 ? "," : "", names[first].text + names[first].stem);
		if (last > first)
			mg_append(out, "-%s", names[last].text + names[last].stem);
	}
	mg_append(out, "]");
}

const char *mg_hostlist_fold(struct mg_pool *pool, const struct mg_list *names)
{
	struct name *sorted = mg_alloc(pool, names->count, sizeof(*sorted));
	struct mg_buffer out = { .pool = pool };
	size_t count = 0;

	if (!sorted)
		return "";
	for (size_t i = 0; i < names->count; i++)
		sorted[i] = take_apart(names->items[i]);
	qsort(sorted, names->count, sizeof(*sorted), compare);
	for (size_t i = 0; i < names->count; i++)
		if (count == 0 || compare(&sorted[count - 1], &sorted[i]) != 0)
			sorted[count++] = sorted[i];
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && compare_stems(&sorted[first], &sorted[end]) == 0)
			end++;
		if (first > 0)
			mg_append(&out, ",");
		fold_stem(&out, sorted + first, end - first);
	}
	return mg_buffer_text(&out);
}

/* Appends each number of "1,03-05" to each of the stems. */
static bool multiply(struct mg_list *stems, const char *ranges)
{
	struct mg_pool *pool = stems->pool;
	struct mg_list parts = mg_split(pool, ranges, ",");
	struct mg_list names = { .pool = pool };

	for (size_t s = 0; s < stems->count; s++) {
		MG_EACH_TEXT (part, parts) {
			const char *low = mg_before(pool, part, "-");
			long first = mg_number(low);
			long last = mg_number(mg_or(mg_after(part, "-"), low));

			if (first < 0 || last < first ||
			    names.count + (size_t)(last - first) >= MG_HOST_LIMIT)
				return false;
			for (long n = first; n <= last; n++)
				mg_list_add(&names, mg_format(pool, "%s%0*ld", stems->items[s],
							      (int)strlen(low), n));
		}
	}
	*stems = names;
	return names.count > 0;
}

/* Adds the names up to the next comma outside brackets. Returns where it stopped, or NULL. */
static const char *expand_one(struct mg_list *names, const char *text)
{
	struct mg_pool *pool = names->pool;
	struct mg_list stems = { .pool = pool };

	mg_list_add(&stems, "");
	while (*text && *text != ',') {
		const char *part =
			mg_before(pool, text + (*text == '['), *text == '[' ? "]" : ",[");

		if (pool->failed)
			return NULL;
		if (*text == '[' && (!text[strlen(part) + 1] || !multiply(&stems, part)))
			return NULL;
		for (size_t i = 0; *text != '[' && i < stems.count; i++)
			stems.items[i] = mg_format(pool, "%s%s", stems.items[i], part);
		text += strlen(part) + (*text == '[' ? 2 : 0);
	}
	mg_list_extend(names, mg_items(stems));
	return names->count > MG_HOST_LIMIT ? NULL : text;
}

struct mg_list mg_hostlist_expand(struct mg_pool *pool, const char *text)
{
	struct mg_list names = { .pool = pool };

	while (text && *(text += strspn(text, ","))) {
		text = expand_one(&names, text);
		if (!text)
			return (struct mg_list){ .pool = pool };
	}
	return names;
}

bool mg_in_subnet(struct mg_pool *pool, const char *address, const char *subnet)
{
	long bits = mg_number(mg_after(subnet, "/"));
	struct in_addr own, wanted;

	return bits > 0 && bits <= 32 && inet_pton(AF_INET, address, &own) == 1 &&
	       inet_pton(AF_INET, mg_before(pool, subnet, "/"), &wanted) == 1 &&
	       ntohl(own.s_addr ^ wanted.s_addr) >> (32 - bits) == 0;
}

const char *mg_short_host_name(struct mg_pool *pool)
{
	struct utsname system;

	return uname(&system) == 0 ? mg_before(pool, system.nodename, ".") : "localhost";
}

int64_t mg_id(const char *text)
{
	int64_t id =
		mg_is_set(text) && !text[strspn(text, "0123456789")] ? strtoll(text, NULL, 10) : -1;

	return id < UINT32_MAX ? id : -1;
}
