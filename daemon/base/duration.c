#include "base/duration.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>

/* A year has 365.25 days and a month is a twelfth of it, as in systemd.time(7). */
#define YEAR_USEC (G_TIME_SPAN_DAY * 1461 / 4)
#define MONTH_USEC (YEAR_USEC / 12)

/* From the largest down. The first spelling is the one printed. */
static const struct time_unit {
	uint64_t usec;
	const char *spellings[7];
} time_units[] = {
	{ YEAR_USEC, { "y", "year", "years" } },
	{ MONTH_USEC, { "month", "months" } },
	{ 7 * G_TIME_SPAN_DAY, { "w", "week", "weeks" } },
	{ G_TIME_SPAN_DAY, { "d", "day", "days" } },
	{ G_TIME_SPAN_HOUR, { "h", "hr", "hour", "hours" } },
	{ G_TIME_SPAN_MINUTE, { "min", "m", "mins", "minute", "minutes" } },
	{ G_TIME_SPAN_SECOND, { "s", "", "sec", "secs", "second", "seconds" } },
	{ G_TIME_SPAN_MILLISECOND, { "ms", "msec" } },
	{ 1, { "us", "usec" } },
};

/* Returns 0 if there is no such unit. */
static uint64_t unit_usec(const char *name, size_t length, enum capital_m capital_m)
{
	g_autofree char *lower_case = g_ascii_strdown(name, (gssize)length);

	if (length == 1 && *name == 'M' && capital_m == CAPITAL_M_IS_MONTHS)
		return MONTH_USEC;
	for (size_t i = 0; i < G_N_ELEMENTS(time_units); i++)
		if (g_strv_contains(time_units[i].spellings, lower_case))
			return time_units[i].usec;
	return 0;
}

bool duration_parse(const char *text, enum capital_m capital_m, uint64_t *ret_usec)
{
	double usec = 0;

	do {
		char *end;
		const double number = g_ascii_strtod(text, &end);
		const char *name = end + strspn(end, " ");
		const size_t length = strcspn(name, " 0123456789.");
		const uint64_t unit = unit_usec(name, length, capital_m);

		/* Without the last test, "1.2.3" would be the sum of 1.2 and .3 seconds. */
		if (end == text || !(number >= 0) || !unit || *end == '.')
			return false;
		usec += number * (double)unit;
		text = name + length + strspn(name + length, " ");
	} while (*text);

	if (usec >= (double)INT64_MAX)
		return false;
	*ret_usec = (uint64_t)(usec + 0.5);
	return true;
}

char *duration_format(uint64_t usec)
{
	const struct time_unit *unit = time_units;

	if (usec == 0)
		return g_strdup("0");

	while (unit->usec > G_TIME_SPAN_DAY || usec % unit->usec)
		unit++;
	return g_strdup_printf("%" PRIu64 "%s", usec / unit->usec, unit->spellings[0]);
}
