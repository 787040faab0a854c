/* Groups the reasons for skips and failures that differ only in a path, a number or a build-id. */
#include <string.h>

#include "base/escape.h"
#include "report/read/summary.h"

/* Puts "..." for each word that is particular or, given `known`, that is not the same there. */
static char *blur(const char *text, const char *known)
{
	GString *words = g_string_sized_new(strlen(text));

	for (;; text++) {
		const size_t length = strcspn(text, " ");
		const size_t known_length = known ? strcspn(known, " ") : 0;
		const bool stays = known ? known_length == length && !memcmp(known, text, length)
					 : strcspn(text, " /[0123456789") == length;

		g_string_append_len(words, stays ? text : "...", stays ? (gssize)length : -1);
		text += length;
		if (!*text)
			return g_string_free(words, false);
		if (known)
			known += known_length + (known[known_length] != '\0');
		g_string_append_c(words, ' ');
	}
}

uint32_t reason_number(struct fleet *fleet, const char *check, const char *text)
{
	g_autofree char *safe = escape_text(text);
	g_autofree char *shape = blur(safe, NULL);
	const uint32_t number = pairs_number(&fleet->reasons, pool_text(fleet->pool, check),
					     pool_text(fleet->pool, shape));

	if (number == fleet->reason_texts->len)
		g_ptr_array_add(fleet->reason_texts, g_strdup(safe));

	g_autofree char *known = fleet->reason_texts->pdata[number];

	fleet->reason_texts->pdata[number] = blur(safe, known);
	return number;
}
