#include "verdict/entry.h"

json_object *entry_member(json_object *entry, const char *key, json_type type)
{
	json_object *member = NULL;

	json_object_object_get_ex(entry, key, &member);
	return json_object_is_type(member, type) ? member : NULL;
}

const char *entry_text(json_object *entry, const char *key)
{
	return json_object_get_string(entry_member(entry, key, json_type_string));
}

uint64_t entry_count(json_object *entry, const char *key)
{
	return json_object_get_uint64(entry_member(entry, key, json_type_int));
}

bool entry_flag(json_object *entry, const char *key)
{
	return json_object_get_boolean(entry_member(entry, key, json_type_boolean));
}
