#include "base/json_file.h"

#include <unistd.h>

json_object *json_file_read(int fd)
{
	g_autofree char *text = fd < 0 ? NULL : g_malloc(JSON_FILE_MOST_BYTES + 1);
	const ssize_t size = text ? pread(fd, text, JSON_FILE_MOST_BYTES, 0) : -1;

	if (size < 0)
		return NULL;
	text[size] = '\0';
	return json_tokener_parse(text);
}

const char *json_text(json_object *value)
{
	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

json_object *json_element(json_object *array, size_t index)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_get_idx(array, index)
							   : NULL;
}
