/* Reads a small JSON file that is not to be trusted, so only workers call it. */
#ifndef PERFVET_BASE_JSON_FILE_H
#define PERFVET_BASE_JSON_FILE_H

#include <glib.h>
#include <json.h>

#define JSON_FILE_MOST_BYTES (4 << 20)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

/* NULL if `fd` is negative, or the file is not JSON or is past the limit. */
json_object *json_file_read(int fd);

/* NULL unless it is a string. Unlike json-c's own, these take a value of any type. */
const char *json_text(json_object *value);

/* NULL unless it is an array with that element. */
json_object *json_element(json_object *array, size_t index);

#endif
