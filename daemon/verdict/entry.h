/* Accesses a finding or a summary. A key that is absent or of another type gives NULL or 0. */
#ifndef PERFVET_VERDICT_ENTRY_H
#define PERFVET_VERDICT_ENTRY_H

#include <json.h>
#include <stdbool.h>
#include <stdint.h>

json_object *entry_member(json_object *entry, const char *key, json_type type);
const char *entry_text(json_object *entry, const char *key);
uint64_t entry_count(json_object *entry, const char *key);
bool entry_flag(json_object *entry, const char *key);

static inline json_object *summary_of(json_object *entries)
{
	return json_object_array_get_idx(entries, json_object_array_length(entries) - 1);
}

/* Sets its `file`, also where the remedy's commands name that. */
void entry_set_file(json_object *entry, const char *path);

#endif
