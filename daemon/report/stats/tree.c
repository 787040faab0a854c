#include "report/stats/tree.h"

static json_object *add(json_object *parent, const char *key, json_object *child)
{
	json_object_object_add(parent, key, child);
	return child;
}

json_object *tree_add_object(json_object *parent, const char *key)
{
	return add(parent, key, json_object_new_object());
}

json_object *tree_add_array(json_object *parent, const char *key)
{
	return add(parent, key, json_object_new_array());
}

json_object *tree_append_object(json_object *array)
{
	json_object *child = json_object_new_object();

	json_object_array_add(array, child);
	return child;
}

void tree_put_rate(json_object *object, struct rate rate)
{
	encode_count(object, "failed", rate.failed);
	encode_count(object, "examined", rate.examined);
}

void tree_put_verdicts(json_object *object, const uint64_t counts[VERDICT_KINDS])
{
	for (const struct name *verdict = verdict_names; verdict->name; verdict++)
		encode_count(object, verdict->name, counts[verdict->value]);
}

json_object *tree_get(json_object *parent, const char *key)
{
	return json_object_object_get(parent, key);
}

size_t tree_length(json_object *parent, const char *key)
{
	json_object *array = entry_member(parent, key, json_type_array);

	return array ? json_object_array_length(array) : 0;
}

json_object *tree_at(json_object *parent, const char *key, size_t index)
{
	return index < tree_length(parent, key)
		       ? json_object_array_get_idx(tree_get(parent, key), index)
		       : NULL;
}

struct rate tree_rate(json_object *object)
{
	return (struct rate){ entry_count(object, "failed"), entry_count(object, "examined") };
}

uint64_t tree_verdict(json_object *object, enum verdict_kind verdict)
{
	return entry_count(object, name_of(verdict_names, (int)verdict));
}
