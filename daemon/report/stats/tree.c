#include "report/stats/tree.h"

#include <math.h>

void tree_put_rate(json_object *object, struct rate rate)
{
	encode_count(object, "failed", rate.failed);
	encode_count(object, "examined", rate.examined);
}

static void put_counts(json_object *object, const struct name *names, const uint64_t *counts)
{
	for (; names->name; names++)
		encode_count(object, names->name, counts[names->value]);
}

void tree_put_statuses(json_object *parent, json_object *verdicts,
		       const uint64_t counts[STATUS_COUNT])
{
	uint64_t by_verdict[STATUS_COUNT] = { 0 };

	for (enum status status = 0; status < STATUS_COUNT; status++)
		by_verdict[status_verdict(status)] += counts[status];
	put_counts(encode_object(parent, "statuses"), status_names, counts);
	put_counts(verdicts, verdict_names, by_verdict);
}

void tree_put_mean(json_object *object, struct mean mean)
{
	encode_count(object, "recordings", mean.count);
	/* Rounded down, so that 100 means all. */
	if (mean.count > 0)
		tree_put_hundredths(object, "percent", mean.hundredths / mean.count);
}

void tree_put_facet(json_object *object, const struct pair *facet)
{
	encode_text(object, "attribute", facet->name);
	encode_text(object, "value", facet->value);
}

void tree_put_hundredths(json_object *object, const char *key, uint64_t hundredths)
{
	encode_decimal(object, key, (double)hundredths / 100, "%.2f");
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
	return json_element(tree_get(parent, key), index);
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
