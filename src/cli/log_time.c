// SPDX-License-Identifier: GPL-2.0-or-later
#include "log.h"

#include <stdlib.h>
#include <string.h>

#define DAY 86400L

/* `rest` follows the seconds. Without a zone there, the time is local. */
static time_t in_its_zone(struct tm *parts, const char *rest)
{
	struct tm zone = { 0 };

	rest += *rest == '.' ? strspn(rest, ".0123456789") : 0;
	parts->tm_isdst = -1;
	return *rest != ' ' && strptime(rest, "%z", &zone) ? timegm(parts) - zone.tm_gmtoff
							   : mktime(parts);
}

/* "Dec  5 10:00:00" has no year, so it is the latest such day. The writer's zone may be ahead. */
static time_t traditional_time(const char *text, time_t now)
{
	/* strptime() would take a third of the report's time to look up the month's name. */
	static const char months[] = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec ";
	const char *month = memmem(months, sizeof(months), text, 4);
	struct tm parts = { 0 };
	struct tm today;

	if (!month || !gmtime_r(&(time_t){ now + 2 * DAY }, &today))
		return 0;
	parts.tm_mon = (int)(month - months) / 4;
	if (!strptime(text + 4, "%d %H:%M:%S", &parts))
		return 0;
	parts.tm_year =
		today.tm_year - (parts.tm_mon > today.tm_mon ||
				 (parts.tm_mon == today.tm_mon && parts.tm_mday > today.tm_mday));
	return in_its_zone(&parts, "");
}

time_t log_time(const char *text, time_t now)
{
	struct tm parts = { 0 };
	const char *rest;

	if (strnlen(text, 4) == 4 && text[3] == ' ')
		return traditional_time(text, now);
	rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &parts);
	return rest ? in_its_zone(&parts, rest) : 0;
}

time_t log_since(const char *text, time_t now)
{
	static const char *const forms[] = { "%F", "%F %R", "%F %T", "%FT%R", "%FT%T" };
	static const char units[] = "mhd";
	static const long seconds[] = { 60, 3600, DAY };
	size_t digits = strspn(text, "0123456789");
	const char *unit = strlen(text) == digits + 1 ? strchr(units, text[digits]) : NULL;

	if (unit && digits > 0 && digits < 5)
		return now - strtol(text, NULL, 10) * seconds[unit - units];
	for (size_t i = 0; i < MG_COUNT(forms); i++) {
		struct tm parts = { 0 };

		if (mg_equal(strptime(text, forms[i], &parts), ""))
			return in_its_zone(&parts, "");
	}
	return 0;
}
