#include "base/wrap.h"

#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>

size_t wrap_columns(FILE *stream)
{
	struct winsize size;

	return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

static size_t word_length(const char *text)
{
	bool in_code = false;
	size_t length = 0;

	for (; text[length] && (in_code || text[length] != ' '); length++)
		in_code ^= text[length] == '`';
	return length;
}

static size_t width_of(const char *text, size_t length)
{
	bool in_colour = false;
	size_t width = 0;

	for (const char *next = text; next < text + length; next = g_utf8_next_char(next)) {
		if (in_colour || *next == '\033')
			in_colour = *next != 'm';
		else
			width += g_unichar_iswide(g_utf8_get_char(next)) ? 2 : 1;
	}
	return width;
}

void wrap_line(GString *page, const char *line, size_t indent, size_t columns)
{
	const char *newline = strrchr(page->str, '\n');
	const char *begun = newline ? newline + 1 : page->str;
	size_t column = width_of(begun, strlen(begun));

	while (*line) {
		size_t gap = strspn(line, " ");
		const char *word = line + gap;
		const size_t length = word_length(word);
		const size_t width = width_of(word, length);

		if (columns > 0 && gap > 0 && column > indent && column + gap + width > columns) {
			g_string_append_c(page, '\n');
			column = 0;
			gap = indent;
		}
		g_string_append_printf(page, "%*s%.*s", (int)gap, "", (int)length, word);
		column += gap + width;
		line = word + length;
	}
	g_string_append_c(page, '\n');
}
