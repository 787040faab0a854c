#include "base/wrap.h"
#include "support/test.h"

TEST(a_line_breaks_between_words_and_outside_code)
{
	/* What the line already has, what is added, and both in 12 columns. */
	static const char *const rows[][3] = {
		{ "", "", "\n" },
		{ "", "fits exactly", "fits exactly\n" },
		{ "", "one too  many", "one too\n  many\n" },
		{ "above\nlabel: ", "one two three", "above\nlabel: one\n  two three\n" },
		{ "", "run `perf record -g`, then", "run\n  `perf record -g`,\n  then\n" },
		{ "", "/a/very/long/path a", "/a/very/long/path\n  a\n" },
		{ "", "\033[1mfits\033[0m éxäctly", "\033[1mfits\033[0m éxäctly\n" },
		{ "", "日本語 日本語", "日本語\n  日本語\n" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		g_autoptr(GString) page = g_string_new(rows[i][0]);

		wrap_line(page, rows[i][1], 2, 12);
		assert_string_equal(page->str, rows[i][2]);
	}
}

TEST(with_no_limit_a_line_stays_as_it_is)
{
	g_autoptr(GString) page = g_string_new(NULL);

	wrap_line(page, " one  two ` three ", 2, 0);
	assert_string_equal(page->str, " one  two ` three \n");
}
