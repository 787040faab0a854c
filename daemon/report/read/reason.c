#include "report/read/reason.h"

#include <string.h>

#include "base/escape.h"

#define VARIES "..."

static bool is_particular(const char *word, size_t length)
{
	return strcspn(word, " /[0123456789") < length;
}

static char *shape_of(const char *text)
{
	GString *shape = g_string_sized_new(strlen(text));

	for (;; text++) {
		const size_t length = strcspn(text, " ");

		if (is_particular(text, length))
			g_string_append(shape, VARIES);
		else
			g_string_append_len(shape, text, (gssize)length);
		text += length;
		if (!*text)
			return g_string_free(shape, false);
		g_string_append_c(shape, ' ');
	}
}

static bool is_plain(const char *word, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (!g_ascii_isprint(word[i]))
			return false;
	return true;
}

/* Texts of one shape have as many words. */
static char *shared_words(const char *known, const char *text)
{
	GString *shared = g_string_sized_new(strlen(known));

	for (;; known++, text++) {
		const size_t known_length = strcspn(known, " "), length = strcspn(text, " ");

		if (known_length == length && memcmp(known, text, length) == 0)
			g_string_append_len(shared, text, (gssize)length);
		else
			g_string_append(shared, VARIES);
		known += known_length;
		text += length;
		if (!*known || !*text)
			return g_string_free(shared, false);
		g_string_append_c(shared, ' ');
	}
}

uint32_t reason_number(struct fleet *fleet, const char *check, const char *text)
{
	g_autofree char *escaped = is_plain(text, strlen(text)) ? NULL : escape_text(text);
	const char *safe = escaped ?: text;
	g_autofree char *shape = shape_of(safe);
	const uint32_t number = pairs_number(&fleet->reasons, pool_text(fleet->pool, check),
					     pool_text(fleet->pool, shape));

	if (number == fleet->reason_texts->len) {
		g_ptr_array_add(fleet->reason_texts, g_strdup(safe));
		return number;
	}

	g_autofree char *known = fleet->reason_texts->pdata[number];

	fleet->reason_texts->pdata[number] = shared_words(known, safe);
	return number;
}
