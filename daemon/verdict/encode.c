#include "verdict/encode.h"

#include <inttypes.h>
#include <math.h>

#include "base/each.h"
#include "base/escape.h"
#include "config/labels.h"
#include "config/names.h"
#include "result/tables.h"

static json_object *new_text(const char *text)
{
	g_autofree char *valid = escape_utf8(text);

	return json_object_new_string(valid);
}

static json_object *add(json_object *parent, const char *key, json_object *child)
{
	json_object_object_add(parent, key, child);
	return child;
}

json_object *encode_object(json_object *parent, const char *key)
{
	return add(parent, key, json_object_new_object());
}

json_object *encode_array(json_object *parent, const char *key)
{
	return add(parent, key, json_object_new_array());
}

json_object *encode_append_object(json_object *array)
{
	json_object *child = json_object_new_object();

	json_object_array_add(array, child);
	return child;
}

void encode_append_text(json_object *array, const char *text)
{
	json_object_array_add(array, new_text(text));
}

void encode_text(json_object *object, const char *key, const char *text)
{
	if (text)
		add(object, key, new_text(text));
}

void encode_flag(json_object *object, const char *key, bool flag)
{
	add(object, key, json_object_new_boolean(flag));
}

void encode_count(json_object *object, const char *key, uint64_t count)
{
	add(object, key, json_object_new_uint64(count));
}

void encode_time(json_object *object, const char *key, uint64_t usec)
{
	/* A recording can claim a year past 9999, which GLib and RFC 3339 refuse. */
	const uint64_t year_10000_seconds = 253402300800;

	if (usec == 0 || usec / G_USEC_PER_SEC >= year_10000_seconds)
		return;

	g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc((gint64)(usec / G_USEC_PER_SEC));
	g_autofree char *seconds = g_date_time_format(time, "%FT%T");
	g_autofree char *text =
		g_strdup_printf("%s.%06" PRIu64 "Z", seconds, usec % G_USEC_PER_SEC);

	encode_text(object, key, text);
}

void encode_decimal(json_object *object, const char *key, double value, const char *format)
{
	char digits[G_ASCII_DTOSTR_BUF_SIZE];

	g_ascii_formatd(digits, sizeof(digits), format, value);
	add(object, key, json_object_new_double_s(value, digits));
}

static void encode_number(json_object *object, const struct member *member, uint64_t number)
{
	const char *key = member_key(member);
	char text[32];

	if (number == 0 && (member->unless_zero || member->type == MEMBER_FIXED_POINT))
		return;
	if (member->type == MEMBER_ADDRESS) {
		g_snprintf(text, sizeof(text), "0x%" PRIx64, number);
		encode_text(object, key, text);
	} else if (member->type == MEMBER_FIXED_POINT) {
		/* Times in JSON stop at microseconds. */
		g_snprintf(text, sizeof(text), "%%.%df", MIN(member->decimals, 6));
		encode_decimal(object, key, (double)number / pow(10, member->decimals), text);
	} else {
		encode_count(object, key, number);
	}
}

static void encode_elements(json_object *array, const struct member *member, const void *structure)
{
	for (size_t i = 0; i < member_length(member, structure); i++)
		encode_members(encode_append_object(array), member->element,
			       member_element(member, structure, i));
}

static void encode_member(json_object *object, const struct member *member, const void *structure)
{
	const void *place = member_in(member, structure);
	const char *key = member_key(member);

	switch (member->type) {
	case MEMBER_TEXT:
	case MEMBER_NEEDED_TEXT:
		encode_text(object, key, *(char *const *)place);
		break;
	case MEMBER_SEVERITY:
		encode_text(object, key, name_of(severity_names, *(const int *)place));
		break;
	case MEMBER_U32:
		encode_number(object, member, *(const uint32_t *)place);
		break;
	case MEMBER_U64:
	case MEMBER_ADDRESS:
	case MEMBER_FIXED_POINT:
		encode_number(object, member, *(const uint64_t *)place);
		break;
	case MEMBER_PERCENT:
	case MEMBER_OPTIONAL_PERCENT:
		/* Rounded down, so that 100 means all. */
		if (*(const double *)place >= 0)
			encode_decimal(object, key,
				       floor(*(const double *)place * 100 + 1e-9) / 100, "%g");
		break;
	case MEMBER_BOOL:
		if (*(const bool *)place || !member->unless_zero)
			encode_flag(object, key, *(const bool *)place);
		break;
	case MEMBER_LIST:
	case MEMBER_ARRAY:
		encode_elements(encode_array(object, key), member, structure);
	}
}

void encode_members(json_object *object, const struct member *table, const void *structure)
{
	for (const struct member *member = table; member->name; member++)
		if (!member->internal &&
		    (!member->if_known || *(const uint32_t *)structure & member->if_known))
			encode_member(object, member, structure);
}

void encode_measures(json_object *entry, const struct result *result)
{
	encode_members(entry, result_members, result);
	if (result->side_maps->len == 0)
		return;

	json_object *names = encode_array(entry, "perf_maps");

	FOR_EACH_POINTER (const struct side_map, map, result->side_maps) {
		g_autofree char *name = g_strdup_printf("perf-%u.map", map->pid);

		encode_append_text(names, name);
	}
}

void encode_origin(json_object *entry, const struct result *result, GHashTable *labels)
{
	g_autoptr(GList) names = labels_names(labels);

	encode_text(entry, "recording_id", result->recording_id);
	encode_time(entry, "recorded_at", result->recorded_at_usec);
	for (enum origin_field field = 0; field < ORIGIN_FIELD_COUNT; field++)
		encode_text(entry, origin_key(field), result->origin[field]);
	if (!names)
		return;

	json_object *object = encode_object(entry, "labels");

	for (const GList *name = names; name; name = name->next)
		encode_text(object, name->data, g_hash_table_lookup(labels, name->data));
}
