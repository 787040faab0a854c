#include "base/each.h"
#include "report/stats/drops.h"
#include "report/stats/onset.h"
#include "report/stats/sections.h"

static void put_series(const struct slices *slices, const struct mean_series *series,
		       json_object *object)
{
	json_object *steps = encode_array(object, "series");

	for (size_t i = 0; i < slices->timeline->step_count; i++)
		tree_put_mean(encode_append_object(steps), series->steps[i]);
}

static void describe_drop(const struct slices *slices, const struct drop *drop,
			  const struct onset *onset, json_object *object)
{
	json_object *values = encode_array(object, "values");
	json_object *alike = encode_array(object, "alike");

	for (size_t i = 0; drop_facet(drop) && i < drop->facets->len; i++) {
		const struct pair *facet = drop->facets->pdata[i];

		encode_text(object, "attribute", facet->name);
		encode_append_text(values, facet->value);
	}
	for (size_t i = 0; i < drop->alike->len; i++)
		tree_put_facet(encode_append_object(alike), drop->alike->pdata[i]);
	if (onset->since)
		tree_put_facet(encode_object(object, "since"), onset->since);
	encode_time(object, "changed_at", onset->usec);
	if (drop->split.end < TIMELINE_MOST_STEPS)
		encode_time(object, "rose_at", timeline_usec(slices->timeline, drop->split.end));
	tree_put_mean(encode_object(object, "before"), onset->before);
	tree_put_mean(encode_object(object, "after"), onset->after);
	encode_count(object, "hosts", onset->hosts);
	put_series(slices, &drop->series, object);
}

static void describe_share(const struct slices *slices, json_object *object)
{
	const struct slice *whole = slices->all->pdata[0];
	g_autoptr(GPtrArray) drops = drops_find(slices);
	struct mean others = split_at(&whole->series, 0).after;

	tree_put_mean(object, others);
	put_series(slices, &whole->series, object);

	json_object *array = encode_array(object, "drops");

	FOR_EACH_POINTER (const struct drop, drop, drops) {
		struct onset onset;

		if (!onset_find(slices, drop->members, &onset))
			continue;
		describe_drop(slices, drop, &onset, encode_append_object(array));
		for (size_t j = 0; j < drop->members->len; j++)
			others.hundredths -= member_at(slices, drop->members, j)->hundredths;
		others.count -= drop->members->len;
	}
	tree_put_mean(encode_object(object, "others"), others);
}

void quality_describe(const struct fleet *fleet, const struct timeline *timeline,
		      json_object *report)
{
	json_object *quality = encode_object(report, "quality");
	const bool has_workloads = tree_has_workloads(report);

	for (enum share share = 0; share < SHARE_COUNT; share++) {
		AUTO(slices) slices = slices_new(timeline, &fleet->facets);

		FOR_EACH_POINTER (const struct recording, recording, fleet->recordings) {
			struct observation observation = {
				.host = recording->host,
				.usec = recording_usec(fleet, recording),
				.predates_workloads = has_workloads && !recording->lists_workloads,
			};

			for (size_t j = 0; j < recording->profile_count; j++) {
				observation.facets = recording->profiles[j].facets;
				observation.hundredths = recording->profiles[j].shares[share];
				if (observation.hundredths != SHARE_UNKNOWN)
					slices_observe(slices, observation);
			}
		}
		if (slices->observations->len == 0)
			continue;
		slices_cut(slices);
		describe_share(slices, encode_object(quality, share_key(share)));
	}
}
