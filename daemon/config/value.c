#include "config/value.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <string.h>

#include "base/duration.h"
#include "base/format.h"

/* Doubles hold every whole number up to here. */
#define LARGEST_EXACT (UINT64_C(1) << 53)

/* Tables go from the largest unit down, and end with a factor of 0. */
struct unit {
	uint64_t factor;
	const char *spellings[6]; /* the first is the one printed */
};

static const struct unit size_units[] = {
	{ UINT64_C(1) << 40, { "TiB", "T", "TB", "Ti" } },
	{ UINT64_C(1) << 30, { "GiB", "G", "GB", "Gi" } },
	{ UINT64_C(1) << 20, { "MiB", "M", "MB", "Mi" } },
	{ UINT64_C(1) << 10, { "KiB", "K", "KB", "Ki" } },
	{ 1, { "B", "" } },
	{ 0, { NULL } },
};

static const struct unit percent_units[] = { { 1, { "%", "" } }, { 0, { NULL } } };

static int refuse(const char *text, const char *expected, char **ret_error)
{
	return FAIL(ret_error, -EINVAL, "'%.80s' is not %s", text, expected);
}

int value_flag(const char *text, bool *ret, char **ret_error)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off",
					     "on",    "n",    "y",  "0",   "1" };

	for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
		if (g_ascii_strcasecmp(text, words[i]) == 0) {
			*ret = i % 2;
			return 0;
		}
	}
	return refuse(text, "true or false", ret_error);
}

int value_count(const char *text, uint64_t least, uint64_t most, uint64_t *ret, char **ret_error)
{
	guint64 number;

	if (!g_ascii_string_to_unsigned(text + (*text == '+'), 10, least, most, &number, NULL)) {
		g_autofree char *expected = g_strdup_printf("a whole number from %" PRIu64
							    " to %" PRIu64 ", in plain digits",
							    least, most);

		return refuse(text, expected, ret_error);
	}
	*ret = number;
	return 0;
}

static bool parse_quantity(const char *text, const struct unit *units, double *ret)
{
	char *suffix;
	const double number = g_ascii_strtod(text, &suffix);

	if (suffix == text || !(number >= 0))
		return false;

	suffix += strspn(suffix, " ");
	for (const struct unit *unit = units; unit->factor; unit++) {
		for (size_t i = 0; i < G_N_ELEMENTS(unit->spellings) && unit->spellings[i]; i++) {
			if (g_ascii_strcasecmp(suffix, unit->spellings[i]) == 0) {
				*ret = number * (double)unit->factor;
				return *ret <= (double)LARGEST_EXACT;
			}
		}
	}
	return false;
}

int value_duration(const char *text, uint64_t *ret_usec, char **ret_error)
{
	uint64_t usec;

	if (!duration_parse(text, CAPITAL_M_IS_MINUTES, &usec) || usec > LARGEST_EXACT)
		return refuse(text, "a duration such as 200ms, 30s, 5min or 2h", ret_error);
	*ret_usec = usec;
	return 0;
}

int value_size(const char *text, uint64_t *ret_bytes, char **ret_error)
{
	double bytes;

	if (!parse_quantity(text, size_units, &bytes))
		return refuse(text, "a size such as 512M or 2G", ret_error);
	*ret_bytes = (uint64_t)bytes;
	return 0;
}

char *value_format_size(uint64_t bytes)
{
	const struct unit *unit = size_units;

	if (bytes == 0)
		return g_strdup("0");

	while (bytes % unit->factor)
		unit++;
	return g_strdup_printf("%" PRIu64 "%s", bytes / unit->factor, unit->spellings[0]);
}

int value_option(enum pv_option_type type, const char *text, char **ret, char **ret_error)
{
	char digits[G_ASCII_DTOSTR_BUF_SIZE];
	uint64_t count;
	double percent;
	bool flag;

	switch (type) {
	case PV_OPTION_COUNT:
		if (value_count(text, 0, LARGEST_EXACT, &count, ret_error) < 0)
			return -EINVAL;
		*ret = g_strdup_printf("%" PRIu64, count);
		return 0;
	case PV_OPTION_PERCENT:
		if (!parse_quantity(text, percent_units, &percent) || percent > 100)
			return refuse(text, "a percentage from 0 to 100, such as 2.5", ret_error);
		*ret = g_strdup(g_ascii_formatd(digits, sizeof(digits), "%.15g", percent));
		return 0;
	case PV_OPTION_FLAG:
		if (value_flag(text, &flag, ret_error) < 0)
			return -EINVAL;
		*ret = g_strdup(flag ? "true" : "false");
		return 0;
	case PV_OPTION_TEXT:
		break;
	}
	*ret = g_strdup(text);
	return 0;
}
