#include "worker/wire.h"

#include <glib.h>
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

static json_object *encode_member(const struct wire_field *field, const void *member)
{
	switch (field->type) {
	case WIRE_TEXT:
	case WIRE_NEEDED_TEXT:
		return *(char *const *)member ? encode_text(*(char *const *)member, field->most)
					      : NULL;
	case WIRE_U32:
		return json_object_new_uint64(*(const uint32_t *)member);
	case WIRE_U64:
		return json_object_new_uint64(*(const uint64_t *)member);
	case WIRE_PERCENT:
		return json_object_new_double(
			*(const double *)member > 0 ? MIN(*(const double *)member, 100) : 0);
	case WIRE_OPTIONAL_PERCENT:
		return *(const double *)member >= 0
			       ? json_object_new_double(MIN(*(const double *)member, 100))
			       : NULL;
	case WIRE_BOOL:
		break;
	}
	return json_object_new_boolean(*(const bool *)member);
}

json_object *wire_encode(const struct wire_field *fields, const void *structure)
{
	json_object *object = json_object_new_object();

	for (const struct wire_field *field = fields; field->key; field++) {
		json_object *value = encode_member(field, (const char *)structure + field->offset);

		if (value)
			json_object_object_add(object, field->key, value);
	}
	return object;
}

static bool decode_text(const struct wire_field *field, json_object *value, char **text)
{
	if (!value)
		return field->type == WIRE_TEXT;
	if (!json_object_is_type(value, json_type_string) ||
	    (uint32_t)json_object_get_string_len(value) > field->most)
		return false;

	*text = g_strdup(json_object_get_string(value));
	return true;
}

static bool decode_percent(json_object *value, double *percent)
{
	*percent = json_object_get_double(value);
	return json_object_is_type(value, json_type_double) && *percent >= 0 && *percent <= 100;
}

static bool decode_member(const struct wire_field *field, json_object *value, void *member)
{
	const bool natural =
		json_object_is_type(value, json_type_int) && json_object_get_int64(value) >= 0;

	switch (field->type) {
	case WIRE_TEXT:
	case WIRE_NEEDED_TEXT:
		return decode_text(field, value, member);
	case WIRE_U32:
		if (!natural || json_object_get_uint64(value) > field->most)
			return false;
		*(uint32_t *)member = (uint32_t)json_object_get_uint64(value);
		return true;
	case WIRE_U64:
		if (natural)
			*(uint64_t *)member = json_object_get_uint64(value);
		return natural;
	case WIRE_PERCENT:
		return decode_percent(value, member);
	case WIRE_OPTIONAL_PERCENT:
		*(double *)member = -1;
		return !value || decode_percent(value, member);
	case WIRE_BOOL:
		break;
	}
	*(bool *)member = json_object_get_boolean(value);
	return json_object_is_type(value, json_type_boolean);
}

const char *wire_decode(const struct wire_field *fields, json_object *object, void *structure)
{
	for (const struct wire_field *field = fields; field->key; field++) {
		json_object *value = NULL;

		json_object_object_get_ex(object, field->key, &value);
		if (!decode_member(field, value, (char *)structure + field->offset))
			return field->key;
	}
	return NULL;
}

void wire_release(const struct wire_field *fields, void *structure)
{
	for (const struct wire_field *field = fields; field->key; field++)
		if (field->type == WIRE_TEXT || field->type == WIRE_NEEDED_TEXT)
			g_free(*(char **)((char *)structure + field->offset));
}

json_object *wire_array(json_object *object, const char *key, size_t most)
{
	json_object *array = NULL;

	json_object_object_get_ex(object, key, &array);
	if (!json_object_is_type(array, json_type_array) || json_object_array_length(array) > most)
		return NULL;
	return array;
}
