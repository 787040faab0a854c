#include <glib.h>

#include "base/duration.h"
#include "base/number.h"
#include "base/path.h"
#include "support/test.h"

TEST(durations_are_read_in_every_spelling)
{
	static const struct {
		const char *text;
		uint64_t msec;
	} rows[] = {
		{ "0", 0 },
		{ "30", 30000 },
		{ "200ms", 200 },
		{ "1500 usec 500us", 2 },
		{ "1.5H", 5400000 },
		{ "5 Mins", 300000 },
		{ "+1e3 secs", 1000000 },
		{ " 1h 30min ", 5400000 },
		{ "1h30m", 5400000 },
		{ "2 weeks", 1209600000 },
		{ "1 month", 2629800000 },
		{ "1y", 31557600000 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		for (enum capital_m m = CAPITAL_M_IS_MINUTES; m <= CAPITAL_M_IS_MONTHS; m++) {
			uint64_t usec = 1;

			if (!duration_parse(rows[i].text, m, &usec) || usec != rows[i].msec * 1000)
				fail_msg("'%s' gave %" G_GUINT64_FORMAT, rows[i].text, usec);
		}
	}
}

TEST(the_caller_says_what_a_capital_m_means)
{
	uint64_t usec;

	assert_true(duration_parse("1M", CAPITAL_M_IS_MINUTES, &usec));
	assert_int_equal(usec, G_TIME_SPAN_MINUTE);
	assert_true(duration_parse("1M", CAPITAL_M_IS_MONTHS, &usec));
	assert_int_equal(usec, 2629800 * G_TIME_SPAN_SECOND);
}

TEST(other_words_are_no_duration)
{
	static const char *const texts[] = {
		"",    " ",   "h",     "-1s",	    "1h -5m", "1.2.3",
		"nan", "inf", "1e30y", "2 parsecs", "09:30",  "1\xff"
	};
	uint64_t usec;

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		if (duration_parse(texts[i], CAPITAL_M_IS_MINUTES, &usec))
			fail_msg("'%s' was accepted", texts[i]);
}

TEST(a_duration_is_written_in_its_largest_exact_unit)
{
	static const char *const rows[][2] = {
		{ "0s", "0" }, { "1.5h", "90min" }, { "2w", "14d" }, { "1.0005s", "1000500us" }
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		uint64_t usec;

		assert_true(duration_parse(rows[i][0], CAPITAL_M_IS_MINUTES, &usec));

		g_autofree char *text = duration_format(usec);

		assert_string_equal(text, rows[i][1]);
	}
}

TEST(thousands_are_separated)
{
	assert_string_equal(number_format(0).text, "0");
	assert_string_equal(number_format(999).text, "999");
	assert_string_equal(number_format(1000).text, "1,000");
	assert_string_equal(number_format(120556).text, "120,556");
	assert_string_equal(number_format(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

TEST(a_percentage_is_never_rounded_to_none_or_all)
{
	assert_string_equal(percent_format(0).text, "0%");
	assert_string_equal(percent_format(0.04).text, "<0.1%");
	assert_string_equal(percent_format(0.0778).text, "0.1%");
	assert_string_equal(percent_format(2.54).text, "2.5%");
	assert_string_equal(percent_format(73.96).text, "74%");
	assert_string_equal(percent_format(99.96).text, ">99.9%");
	assert_string_equal(percent_format(100).text, "100%");
}

TEST(a_path_is_within_a_folder_only_by_whole_names)
{
	assert_string_equal(path_within("/spool/a/b", "/spool"), "a/b");
	assert_string_equal(path_within("/spool/a", "/spool/"), "a");
	assert_string_equal(path_within("/spool", "/spool"), "");
	assert_string_equal(path_within("/spool", "/"), "spool");
	assert_string_equal(path_within("bad/a", "bad"), "a");
	assert_null(path_within("/spool2/a", "/spool"));
	assert_null(path_within("/sp", "/spool"));
}
