#include "report/stats/tree.h"

#include <math.h>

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

void tree_put_statuses(json_object *parent, json_object *verdicts,
		       const uint64_t counts[STATUS_COUNT])
{
	json_object *statuses = tree_add_object(parent, "statuses");

	for (const struct name *status = status_names; status->name; status++)
		encode_count(statuses, status->name, counts[status->value]);
	for (const struct name *verdict = verdict_names; verdict->name; verdict++) {
		uint64_t count = 0;

		for (enum status status = 0; status < STATUS_COUNT; status++)
			if ((int)status_verdict(status) == verdict->value)
				count += counts[status];
		encode_count(verdicts, verdict->name, count);
	}
}

void tree_put_mean(json_object *object, struct mean mean)
{
	encode_count(object, "recordings", mean.count);
	/* Rounded down, so that 100 means all. */
	if (mean.count > 0)
		tree_put_decimal(object, "percent", mean.hundredths / mean.count);
}

void tree_put_facet(json_object *object, const struct pair *facet)
{
	encode_text(object, "attribute", facet->name);
	encode_text(object, "value", facet->value);
}

void tree_put_decimal(json_object *object, const char *key, uint64_t hundredths)
{
	g_autofree char *digits = g_strdup_printf("%" G_GUINT64_FORMAT ".%02u", hundredths / 100,
						  (unsigned)(hundredths % 100));

	json_object_object_add(object, key,
			       json_object_new_double_s((double)hundredths / 100, digits));
}

json_object *tree_get(json_object *parent, const char *key)
{
	return json_object_object_get(parent, key);
}

size_t tree_length(json_object *parent, const char *key)
{
	return element_count(tree_get(parent, key));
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

uint64_t tree_hundredths(json_object *object, const char *key)
{
	return (uint64_t)llround(json_object_get_double(tree_get(object, key)) * 100);
}

const char *share_key(enum share share)
{
	return field_name(share == SHARE_ROOTED ? FIELD_ROOTED_PERCENT : FIELD_NAMED_PERCENT);
}

json_object *tree_quality(json_object *parent, enum share share)
{
	return tree_get(tree_get(parent, "quality"), share_key(share));
}

uint64_t tree_status(json_object *parent, int status)
{
	return entry_count(tree_get(parent, "statuses"), name_of(status_names, status));
}
