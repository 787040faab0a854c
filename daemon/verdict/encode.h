/* The JSON form of the parts of a result. Unknown values are left out. */
#ifndef PERFVET_VERDICT_ENCODE_H
#define PERFVET_VERDICT_ENCODE_H

#include <json.h>

#include "result/result.h"

struct member;

void encode_text(json_object *object, const char *key, const char *text);
void encode_count(json_object *object, const char *key, uint64_t count);
void encode_time(json_object *object, const char *key, uint64_t usec);

/* `format` is as for printf(). A value of 0 is left out. */
void encode_decimal(json_object *object, const char *key, double value, const char *format);

/* These add keys to an entry. */
void encode_members(json_object *object, const struct member *table, const void *structure);
void encode_measures(json_object *entry, const struct result *result);
void encode_origin(json_object *entry, const struct result *result, GHashTable *labels);

#endif
