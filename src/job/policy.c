// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/policy.h"

#include <stdlib.h>
#include <string.h>

double mg_parse_seconds(const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || text[strspn(text, "0123456789.")] || seconds <= 0 ||
	    seconds > MG_LONGEST_TIMEOUT)
		return -1;
	return seconds;
}
