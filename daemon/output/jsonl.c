#include "output/jsonl.h"

#include <errno.h>
#include <glib.h>

#include "base/escape.h"

int jsonl_write(FILE *stream, json_object *entries)
{
	const int style = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;

	for (size_t i = 0; i < json_object_array_length(entries); i++) {
		json_object *entry = json_object_array_get_idx(entries, i);
		g_autofree char *line = escape_json(json_object_to_json_string_ext(entry, style));

		if (fprintf(stream, "%s\n", line) < 0)
			return -errno;
	}
	return fflush(stream) == 0 ? 0 : -errno;
}
