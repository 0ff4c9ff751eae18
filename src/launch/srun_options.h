// SPDX-License-Identifier: GPL-2.0-or-later
/* srun's own options, and which of them take a value. */
#pragma once

#include <stddef.h>

enum srun_argument {
	ARGUMENT_NONE,
	ARGUMENT_OPTIONAL,
	ARGUMENT_REQUIRED
};

struct srun_option {
	const char *name; /* not terminated; NULL if there is no such option */
	size_t length;
	enum srun_argument argument;
};

/* By letter, or else by a name or its only completion. */
struct srun_option mg_srun_option(char letter, const char *name, size_t length);
