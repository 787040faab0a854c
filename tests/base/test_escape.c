#include <glib.h>

#include "base/escape.h"
#include "support/test.h"

TEST(what_would_act_on_a_display_is_spelled_out)
{
	/* The text, as a terminal gets it, and as JSON does once json-c has had its turn. */
	static const char *const rows[][3] = {
		{ "café 日本 %s", "café 日本 %s", "café 日本 %s" },
		{ "\x7f", "\\x7f", "\\u007f" },
		{ "\xc2\x9b", "\\u009b", "\\u009b" },
		{ "\u2028", "\\u2028", "\\u2028" },
		{ "\u200f", "\\u200f", "\\u200f" },
		{ "\U000e0001", "\\U000e0001", "\\udb40\\udc01" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		g_autofree char *text = escape_text(rows[i][0]);
		g_autofree char *json = escape_json(rows[i][0]);

		assert_string_equal(text, rows[i][1]);
		assert_string_equal(json, rows[i][2]);
	}
}

TEST(a_byte_that_is_not_utf8_is_spelled_out)
{
	static const char *const rows[][2] = {
		{ "caf\xe9", "caf\\xe9" },
		{ "\xc0\x80", "\\xc0\\x80" },
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80" },
		{ "\xe2\x82", "\\xe2\\x82" },
		{ "a\n\033", "a\n\033" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		g_autofree char *valid = escape_utf8(rows[i][0]);

		assert_string_equal(valid, rows[i][1]);
	}
}
