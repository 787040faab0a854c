#include "worker/wire.h"

#include <string.h>

static json_object *encode_text(const char *text, size_t most)
{
	static const char ellipsis[] = "...";

	if (strnlen(text, most + 1) <= most)
		return json_object_new_string(text);

	g_autofree char *cut =
		g_strdup_printf("%.*s%s", (int)(most - strlen(ellipsis)), text, ellipsis);

	return json_object_new_string(cut);
}

static json_object *encode_elements(const struct member *member, const void *structure)
{
	json_object *array = json_object_new_array();

	for (size_t i = 0; i < member_length(member, structure); i++)
		json_object_array_add(
			array, wire_encode(member->element, member_element(member, structure, i)));
	return array;
}

static json_object *encode_member(const struct member *member, const void *structure)
{
	const void *place = member_in(member, structure);

	switch (member->type) {
	case MEMBER_TEXT:
	case MEMBER_NEEDED_TEXT:
		return *(char *const *)place ? encode_text(*(char *const *)place, member->most)
					     : NULL;
	case MEMBER_U32:
	case MEMBER_SEVERITY:
		return json_object_new_uint64(*(const uint32_t *)place);
	case MEMBER_U64:
	case MEMBER_ADDRESS:
	case MEMBER_FIXED_POINT:
		return json_object_new_uint64(*(const uint64_t *)place);
	case MEMBER_PERCENT:
		return json_object_new_double(
			*(const double *)place > 0 ? MIN(*(const double *)place, 100) : 0);
	case MEMBER_OPTIONAL_PERCENT:
		return *(const double *)place >= 0
			       ? json_object_new_double(MIN(*(const double *)place, 100))
			       : NULL;
	case MEMBER_LIST:
	case MEMBER_ARRAY:
		return encode_elements(member, structure);
	case MEMBER_BOOL:
		break;
	}
	return json_object_new_boolean(*(const bool *)place);
}

json_object *wire_encode(const struct member *table, const void *structure)
{
	json_object *object = json_object_new_object();

	for (const struct member *member = table; member->name; member++) {
		json_object *value =
			member->supervisor_only ? NULL : encode_member(member, structure);

		if (value)
			json_object_object_add(object, member->name, value);
	}
	return object;
}

static bool decode_text(const struct member *member, json_object *value, char **text)
{
	if (!value)
		return member->type == MEMBER_TEXT;
	if (!json_object_is_type(value, json_type_string) ||
	    (uint32_t)json_object_get_string_len(value) > member->most)
		return false;

	*text = g_strdup(json_object_get_string(value));
	return true;
}

static bool decode_percent(json_object *value, double *percent)
{
	*percent = json_object_get_double(value);
	return json_object_is_type(value, json_type_double) && *percent >= 0 && *percent <= 100;
}

static const char *decode_elements(const struct member *member, json_object *object,
				   void *structure)
{
	json_object *array = wire_array(object, member->name, member->most);
	const char *invalid = array ? NULL : member->name;

	for (size_t i = 0; !invalid && i < json_object_array_length(array); i++)
		invalid = wire_decode(member->element, json_object_array_get_idx(array, i),
				      member_append(member, structure));
	return invalid;
}

static const char *decode_member(const struct member *member, json_object *object, void *structure)
{
	json_object *value = json_object_object_get(object, member->name);
	void *place = member_in(member, structure);
	bool valid = json_object_is_type(value, json_type_int) && json_object_get_int64(value) >= 0;

	switch (member->type) {
	case MEMBER_TEXT:
	case MEMBER_NEEDED_TEXT:
		valid = decode_text(member, value, place);
		break;
	case MEMBER_U32:
	case MEMBER_SEVERITY:
		valid = valid && json_object_get_uint64(value) <= member->most;
		*(uint32_t *)place = valid ? (uint32_t)json_object_get_uint64(value) : 0;
		break;
	case MEMBER_U64:
	case MEMBER_ADDRESS:
	case MEMBER_FIXED_POINT:
		*(uint64_t *)place = json_object_get_uint64(value);
		break;
	case MEMBER_PERCENT:
		valid = decode_percent(value, place);
		break;
	case MEMBER_OPTIONAL_PERCENT:
		valid = !value || decode_percent(value, place);
		break;
	case MEMBER_BOOL:
		valid = json_object_is_type(value, json_type_boolean);
		*(bool *)place = json_object_get_boolean(value);
		break;
	case MEMBER_LIST:
	case MEMBER_ARRAY:
		return decode_elements(member, object, structure);
	}
	return valid ? NULL : member->name;
}

const char *wire_decode(const struct member *table, json_object *object, void *structure)
{
	const char *invalid = NULL;

	for (const struct member *member = table; !invalid && member->name; member++)
		if (!member->supervisor_only)
			invalid = decode_member(member, object, structure);
	return invalid;
}

json_object *wire_array(json_object *object, const char *key, size_t most)
{
	json_object *array = json_object_object_get(object, key);

	if (!json_object_is_type(array, json_type_array) || json_object_array_length(array) > most)
		return NULL;
	return array;
}
