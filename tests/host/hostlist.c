// SPDX-License-Identifier: GPL-2.0-or-later
/* Slurm's host lists, for names without ranges. Their type differs by release, so it is our own. */
#include <stdlib.h>
#include <string.h>

#define MOST_NAMES 16

struct names {
	char *items[MOST_NAMES];
	int count;
};

struct names *slurm_hostlist_create(const char *text);
int slurm_hostlist_push(struct names *names, const char *text);
int slurm_hostlist_count(struct names *names);
int slurm_hostlist_find(struct names *names, const char *name);
char *slurm_hostlist_shift(struct names *names);
void slurm_hostlist_destroy(struct names *names);

struct names *slurm_hostlist_create(const char *text)
{
	struct names *names = calloc(1, sizeof(*names));

	if (!names)
		abort();
	slurm_hostlist_push(names, text);
	return names;
}

int slurm_hostlist_push(struct names *names, const char *text)
{
	for (; text && *text && names->count < MOST_NAMES; text += *text == ',') {
		names->items[names->count++] = strndup(text, strcspn(text, ","));
		text += strcspn(text, ",");
	}
	return names->count;
}

int slurm_hostlist_count(struct names *names)
{
	return names->count;
}

int slurm_hostlist_find(struct names *names, const char *name)
{
	for (int i = 0; name && i < names->count; i++)
		if (strcmp(names->items[i], name) == 0)
			return i;
	return -1;
}

char *slurm_hostlist_shift(struct names *names)
{
	char *first = names->count > 0 ? names->items[0] : NULL;

	for (int i = 1; i < names->count; i++)
		names->items[i - 1] = names->items[i];
	names->count -= names->count > 0;
	return first;
}

void slurm_hostlist_destroy(struct names *names)
{
	for (int i = 0; i < names->count; i++)
		free(names->items[i]);
	free(names);
}
