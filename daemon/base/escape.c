#include "base/escape.h"

#include <glib.h>
#include <stdbool.h>

static bool acts_on_display(gunichar character)
{
	switch (g_unichar_type(character)) {
	case G_UNICODE_CONTROL:
	case G_UNICODE_FORMAT:
	case G_UNICODE_LINE_SEPARATOR:
	case G_UNICODE_PARAGRAPH_SEPARATOR:
		return true;
	default:
		/* Noncharacters make journalctl show the whole field as a blob. */
		return (character >= 0xfdd0 && character <= 0xfdef) ||
		       (character & 0xfffe) == 0xfffe;
	}
}

/* Nearly all text is printable ASCII, which needs no look-up. Returns what follows a run of it. */
static const char *append_plain(GString *escaped, const char *text)
{
	const char *end = text;

	while (g_ascii_isprint(*end))
		end++;
	g_string_append_len(escaped, text, end - text);
	return end;
}

static char *escape(const char *text, bool for_display)
{
	GString *escaped = g_string_new(NULL);

	while (*(text = append_plain(escaped, text))) {
		const gunichar character = g_utf8_get_char_validated(text, -1);

		if (!g_unichar_validate(character)) {
			g_string_append_printf(escaped, "\\x%02x", (unsigned char)*text++);
			continue;
		}
		if (!for_display || !acts_on_display(character))
			g_string_append_unichar(escaped, character);
		else if (character < 0x80)
			g_string_append_printf(escaped, "\\x%02x", character);
		else
			g_string_append_printf(escaped, character > 0xffff ? "\\U%08x" : "\\u%04x",
					       character);
		text = g_utf8_next_char(text);
	}
	return g_string_free(escaped, false);
}

char *escape_json(const char *json)
{
	GString *escaped = g_string_new(NULL);

	for (; *(json = append_plain(escaped, json)); json = g_utf8_next_char(json)) {
		const gunichar character = g_utf8_get_char(json);

		if (!acts_on_display(character)) {
			g_string_append_unichar(escaped, character);
			continue;
		}

		g_autofree gunichar2 *units = g_ucs4_to_utf16(&character, 1, NULL, NULL, NULL);

		for (size_t i = 0; units[i]; i++)
			g_string_append_printf(escaped, "\\u%04x", units[i]);
	}
	return g_string_free(escaped, false);
}

char *escape_utf8(const char *text)
{
	return escape(text, false);
}

char *escape_text(const char *text)
{
	return escape(text, true);
}
