#include "base/shell_word.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#include "base/escape.h"

char *shell_quote(const char *text)
{
	g_autofree char *shown = escape_text(text);

	if (g_str_equal(shown, text))
		return g_shell_quote(text);

	/* With its quotes in octal too, this is one harmless word to a shell that lacks $'...'. */
	GString *word = g_string_new("$'");

	for (; *text; text++) {
		if (g_ascii_isprint(*text) && !strchr("'\\", *text))
			g_string_append_c(word, *text);
		else
			g_string_append_printf(word, "\\%03o", (unsigned char)*text);
	}
	return g_string_free(g_string_append_c(word, '\''), false);
}

char *shell_path(const char *path)
{
	g_autofree char *word = g_strconcat(*path == '-' ? "./" : "", path, NULL);

	if (*word && !word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/._+-")])
		return g_steal_pointer(&word);
	return shell_quote(word);
}
