/* Accesses a finding or a summary. A key that is absent or of another type gives NULL or 0. */
#ifndef PERFVET_VERDICT_ENTRY_H
#define PERFVET_VERDICT_ENTRY_H

#include <json.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/each.h"
#include "base/json_file.h"

json_object *entry_member(json_object *entry, const char *key, json_type type);
const char *entry_text(json_object *entry, const char *key);
uint64_t entry_count(json_object *entry, const char *key);
bool entry_flag(json_object *entry, const char *key);

/* A number that may have a fraction; negative if it is absent. */
double entry_figure(json_object *entry, const char *key);

/* Anything but an array has no elements. */
static inline size_t element_count(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

#define FOR_EACH_ELEMENT(element, array)                           \
	FOR_EACH_UNDER(element_count(array), json_object, element, \
		       json_object_array_get_idx(array, element##_at))

static inline bool entry_is_summary(json_object *entry)
{
	return g_strcmp0(entry_text(entry, "type"), "summary") == 0;
}

static inline json_object *summary_of(json_object *entries)
{
	return json_object_array_get_idx(entries, json_object_array_length(entries) - 1);
}

/* Sets its `file`, also where the remedy's commands name that. */
void entry_set_file(json_object *entry, const char *path);

#endif
