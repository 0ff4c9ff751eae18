// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/base.h"

#include <string.h>
#include <sys/utsname.h>

/* Appends each number of "1,03-05" to each of the stems. */
static bool multiply(struct mg_list *stems, const char *ranges)
{
	struct mg_pool *pool = stems->pool;
	struct mg_list parts = mg_split(pool, ranges, ",");
	struct mg_list names = { .pool = pool };

	for (size_t s = 0; s < stems->count; s++) {
		for (size_t p = 0; p < parts.count; p++) {
			const char *low = mg_before(pool, parts.items[p], "-");
			long first = mg_number(low);
			long last = mg_number(mg_or(mg_after(parts.items[p], "-"), low));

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

		if (mg_pool_failed(pool))
			return NULL;
		if (*text == '[' && (!text[strlen(part) + 1] || !multiply(&stems, part)))
			return NULL;
		for (size_t i = 0; *text != '[' && i < stems.count; i++)
			stems.items[i] = mg_format(pool, "%s%s", stems.items[i], part);
		text += strlen(part) + (*text == '[' ? 2 : 0);
	}
	mg_list_extend(names, mg_list_array(&stems));
	return names->count > MG_HOST_LIMIT ? NULL : text;
}

const char *mg_short_host_name(struct mg_pool *pool)
{
	struct utsname system;

	return uname(&system) == 0 ? mg_before(pool, system.nodename, ".") : "localhost";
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
