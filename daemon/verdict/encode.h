/* The JSON form of the parts of a result. Unknown values are left out. */
#ifndef PERFVET_VERDICT_ENCODE_H
#define PERFVET_VERDICT_ENCODE_H

#include <json.h>

#include "result/result.h"

struct member;

void encode_text(json_object *object, const char *key, const char *text);
void encode_count(json_object *object, const char *key, uint64_t count);
void encode_flag(json_object *object, const char *key, bool flag);
void encode_time(json_object *object, const char *key, uint64_t usec);

/* `format` is as for printf(). */
void encode_decimal(json_object *object, const char *key, double value, const char *format);

/* These return a new, empty value that the parent owns. */
json_object *encode_object(json_object *parent, const char *key);
json_object *encode_array(json_object *parent, const char *key);
json_object *encode_append_object(json_object *array);

void encode_append_text(json_object *array, const char *text);

/* These add keys to an entry. */
void encode_members(json_object *object, const struct member *table, const void *structure);
void encode_measures(json_object *entry, const struct result *result);
void encode_origin(json_object *entry, const struct result *result, GHashTable *labels);

#endif
