#include "output/jsonl.h"

#include <errno.h>
#include <glib.h>

#include "base/escape.h"
#include "verdict/entry.h"

char *jsonl_text(json_object *value)
{
	const int style = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;

	return escape_json(json_object_to_json_string_ext(value, style));
}

int jsonl_write(FILE *stream, json_object *entries)
{
	FOR_EACH_ELEMENT (entry, entries) {
		g_autofree char *line = jsonl_text(entry);

		if (fprintf(stream, "%s\n", line) < 0)
			return -errno;
	}
	return fflush(stream) == 0 ? 0 : -errno;
}
