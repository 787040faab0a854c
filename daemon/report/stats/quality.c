#include "report/stats/quality.h"

#include "report/stats/drops.h"
#include "report/stats/onset.h"

const char *share_key(enum share share)
{
	return field_name(share == SHARE_ROOTED ? FIELD_ROOTED_PERCENT : FIELD_NAMED_PERCENT);
}

json_object *quality_in(json_object *parent, enum share share)
{
	return tree_get(tree_get(parent, "quality"), share_key(share));
}

void quality_put_mean(json_object *object, struct mean mean)
{
	encode_count(object, "recordings", mean.count);
	/* Rounded down, so that 100 means all. */
	if (mean.count > 0)
		tree_put_decimal(object, "percent", mean.hundredths / mean.count);
}

static void put_series(const struct slices *slices, const GArray *members, json_object *object)
{
	json_object *steps = tree_add_array(object, "series");
	struct mean_series series;

	members_series(slices, members, &series);
	for (size_t i = 0; i < slices->timeline->step_count; i++)
		quality_put_mean(tree_append_object(steps), series.steps[i]);
}

static void describe_drop(const struct slices *slices, const struct drop *drop,
			  const struct onset *onset, json_object *object)
{
	json_object *values = tree_add_array(object, "values");
	json_object *alike = tree_add_array(object, "alike");

	for (size_t i = 0; i < drop->traits->len; i++) {
		const struct pair *trait = drop->traits->pdata[i];

		encode_text(object, "attribute", trait->name);
		json_object_array_add(values, json_object_new_string(trait->value));
	}
	for (size_t i = 0; i < drop->alike->len; i++)
		tree_put_trait(tree_append_object(alike), drop->alike->pdata[i]);
	if (onset->since)
		tree_put_trait(tree_add_object(object, "since"), onset->since);
	encode_time(object, "changed_at", onset->usec);
	quality_put_mean(tree_add_object(object, "before"), onset->before);
	quality_put_mean(tree_add_object(object, "after"), onset->after);
	encode_count(object, "hosts", onset->hosts);
	put_series(slices, drop->members, object);
}

static void describe_share(const struct slices *slices, json_object *object)
{
	const struct slice *whole = slices->all->pdata[0];
	g_autoptr(GPtrArray) drops = drops_find(slices);
	struct mean others = split_at(&whole->series, 0).after;

	quality_put_mean(object, others);
	put_series(slices, whole->members, object);

	json_object *array = tree_add_array(object, "drops");

	for (size_t i = 0; i < drops->len; i++) {
		const struct drop *drop = drops->pdata[i];
		struct onset onset;

		if (!onset_find(slices, drop->members, &onset))
			continue;
		describe_drop(slices, drop, &onset, tree_append_object(array));
		for (size_t j = 0; j < drop->members->len; j++)
			others.hundredths -= member_at(slices, drop->members, j)->hundredths;
		others.count -= drop->members->len;
	}
	quality_put_mean(tree_add_object(object, "others"), others);
}

void quality_describe(const struct fleet *fleet, const struct timeline *timeline,
		      json_object *report)
{
	json_object *quality = tree_add_object(report, "quality");

	for (enum share share = 0; share < SHARE_COUNT; share++) {
		AUTO(slices) slices = slices_new(timeline, &fleet->traits);

		for (size_t i = 0; i < fleet->recordings->len; i++) {
			const struct recording *recording = fleet->recordings->pdata[i];

			if (recording->shares[share] != SHARE_UNKNOWN)
				slices_observe(slices, recording->host, recording->traits,
					       recording_usec(fleet, recording),
					       recording->shares[share]);
		}
		if (slices->observations->len == 0)
			continue;
		slices_cut(slices);
		describe_share(slices, tree_add_object(quality, share_key(share)));
	}
}
