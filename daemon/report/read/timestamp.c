#include "report/read/timestamp.h"

#include <errno.h>
#include <glib.h>
#include <string.h>

#include "base/duration.h"
#include "base/format.h"

/* The start of 9999, which leaves room to round up and to change zones within GLib's range. */
#define LATEST_USEC (253370764800.0 * G_USEC_PER_SEC)

static const char calendar_pattern[] =
	"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +(?=\\d))?"
	"(?:(?<word>yesterday|today|tomorrow)|"
	"(?<year>\\d{4}|\\d\\d)-(?<month>\\d\\d?)-(?<day>\\d\\d?))?"
	"(?:(?:^|T| +)(?<hour>\\d\\d?):(?<minute>\\d\\d)(?::(?<second>\\d\\d(?:\\.\\d+)?))?)?"
	"(?<!^)(?<zone>Z| *[+-]\\d\\d(?::?\\d\\d)?| +[a-z][\\w/+-]*)?$";

static bool parse_span(const char *text, double *ret_usec)
{
	uint64_t usec;

	if (!duration_parse(text, CAPITAL_M_IS_MONTHS, &usec))
		return false;
	*ret_usec = (double)usec;
	return *ret_usec < LATEST_USEC;
}

static bool parse_relative(const char *text, double now_usec, double *ret_usec)
{
	const bool ago = g_str_has_suffix(text, " ago"), left = g_str_has_suffix(text, " left");
	const bool has_sign = !ago && !left && *text && strchr("+-@", *text);
	const size_t suffix = ago ? strlen(" ago") : left ? strlen(" left") : 0;
	g_autofree char *span = g_strndup(text + has_sign, strlen(text + has_sign) - suffix);
	double usec;

	/* "2h" can only mean two hours ago, but "2026" is no number of seconds. */
	if (!parse_span(span, &usec) ||
	    (!has_sign && !ago && !left && !strpbrk(span, "smhdwySMHDWY")))
		return false;
	if (*text == '@')
		*ret_usec = usec;
	else
		*ret_usec = left || *text == '+' ? now_usec + usec : now_usec - usec;
	return true;
}

static double number_in(const GMatchInfo *match, const char *group, double otherwise)
{
	g_autofree char *text = g_match_info_fetch_named(match, group);

	return text && *text ? g_ascii_strtod(text, NULL) : otherwise;
}

static GTimeZone *zone_in(const GMatchInfo *match)
{
	g_autofree char *name = g_match_info_fetch_named(match, "zone");

	if (!name || !*g_strstrip(name))
		return g_time_zone_new_local();
	if (g_ascii_strcasecmp(name, "utc") == 0 || g_ascii_strcasecmp(name, "z") == 0)
		return g_time_zone_new_utc();

	/* journalctl prints the local zone's abbreviation, and people paste it. */
	tzset();
	if (g_str_equal(name, tzname[0]) || g_str_equal(name, tzname[1]))
		return g_time_zone_new_local();
	return g_time_zone_new_identifier(name);
}

static bool parse_calendar(const char *text, uint64_t now_usec, double *ret_usec)
{
	g_autoptr(GRegex) regex =
		g_regex_new(calendar_pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	g_autoptr(GTimeZone) zone = g_regex_match(regex, text, 0, &match) ? zone_in(match) : NULL;

	if (!zone)
		return false;

	g_autofree char *word = g_match_info_fetch_named(match, "word");
	const int days = (g_ascii_strcasecmp(word, "tomorrow") == 0) -
			 (g_ascii_strcasecmp(word, "yesterday") == 0);
	g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc((gint64)now_usec / G_USEC_PER_SEC);
	g_autoptr(GDateTime) now = g_date_time_to_timezone(utc, zone);
	g_autoptr(GDateTime) day = g_date_time_add_days(now, days);
	const int year = (int)number_in(match, "year", g_date_time_get_year(day));
	const int century = year < 69 ? 2000 : year < 100 ? 1900 : 0;
	g_autoptr(GDateTime) time = g_date_time_new(
		zone, century + year, (int)number_in(match, "month", g_date_time_get_month(day)),
		(int)number_in(match, "day", g_date_time_get_day_of_month(day)),
		(int)number_in(match, "hour", 0), (int)number_in(match, "minute", 0),
		number_in(match, "second", 0));

	if (!time)
		return false;
	*ret_usec = (double)g_date_time_to_unix(time) * G_USEC_PER_SEC +
		    g_date_time_get_microsecond(time);
	return true;
}

int timestamp_parse(const char *text, uint64_t now_usec, uint64_t *ret_usec, char **ret_error)
{
	g_autofree char *bare = g_strstrip(g_strdup(text));
	double usec = (double)now_usec;

	if (g_ascii_strcasecmp(bare, "now") != 0 &&
	    !parse_relative(bare, (double)now_usec, &usec) &&
	    !parse_calendar(bare, now_usec, &usec))
		return FAIL(ret_error, -EINVAL,
			    "'%.80s' is not a time such as \"2026-03-01 09:30\", "
			    "yesterday, -2h or \"3 days ago\"",
			    text);
	*ret_usec = (uint64_t)(CLAMP(usec, 0, LATEST_USEC) + 0.5);
	return 0;
}

int timestamp_parse_duration(const char *text, uint64_t *ret_usec, char **ret_error)
{
	double usec;

	if (!parse_span(text, &usec) || usec < 1)
		return FAIL(ret_error, -EINVAL, "'%.80s' is not a duration such as 90min or 2d",
			    text);
	*ret_usec = (uint64_t)usec;
	return 0;
}

bool timestamp_from_json(const char *text, uint64_t *ret_usec)
{
	g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);
	const int64_t seconds = time ? g_date_time_to_unix(time) : 0;

	if (seconds <= 0 || (double)seconds * G_USEC_PER_SEC > LATEST_USEC)
		return false;
	*ret_usec = (uint64_t)(seconds * G_USEC_PER_SEC + g_date_time_get_microsecond(time));
	return true;
}
