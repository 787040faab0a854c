#include <glib.h>

#include "report/read/timestamp.h"
#include "support/test.h"

#define MIDNIGHT 1740787200 /* 2025-03-01, UTC */
#define HOUR 3600
#define NOW (MIDNIGHT + 12 * HOUR)

static int parse(const char *text, uint64_t *ret_usec)
{
	g_autofree char *error = NULL;

	return timestamp_parse(text, (uint64_t)NOW * G_USEC_PER_SEC, ret_usec, &error);
}

static int set_time_zone(G_GNUC_UNUSED void **state)
{
	return !g_setenv("TZ", "XXX-2", true);
}

TEST_WITH(times_are_read_as_journalctl_reads_them, set_time_zone, NULL)
{
	static const struct {
		const char *text;
		uint64_t seconds;
	} cases[] = {
		{ "now", NOW },
		{ "today", MIDNIGHT - 2 * HOUR },
		{ "yesterday UTC", MIDNIGHT - 24 * HOUR },
		{ "09:30", MIDNIGHT + 7 * HOUR + 1800 },
		{ "2025-03-01", MIDNIGHT - 2 * HOUR },
		{ "Sat 2025-03-01 02:00:05", MIDNIGHT + 5 },
		{ "2025-03-01T00:00:00Z", MIDNIGHT },
		{ "2025-03-01T00:00:00-05:00", MIDNIGHT + 5 * HOUR },
		{ "-1h 30min", NOW - HOUR - 1800 },
		{ "3 days ago", NOW - 72 * HOUR },
		{ "2H", NOW - 2 * HOUR },
		{ "-1M", NOW - 2629800 },
		{ "7d", NOW - 168 * HOUR },
		{ "@1000", 1000 },
		{ "-100y", 0 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		uint64_t usec = 1;

		if (parse(cases[i].text, &usec) < 0 || usec != cases[i].seconds * G_USEC_PER_SEC)
			fail_msg("'%s' gave %" G_GUINT64_FORMAT, cases[i].text, usec);
	}
}

TEST(other_words_are_refused)
{
	static const char *const texts[] = { "",	   "2025", "2025-02-30",     "25:00", "-",
					     "-2 parsecs", "UTC",  "today Atlantis", "\xff" };
	uint64_t usec;

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		if (parse(texts[i], &usec) == 0)
			fail_msg("'%s' was accepted", texts[i]);
}
