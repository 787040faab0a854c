#include "report/stats/sections.h"

#include <stdlib.h>

#include "base/each.h"
#include "base/search.h"

struct reason_tally {
	const struct pair *reason;
	uint64_t recordings;
	const char *file;
};

static int compare_reasons(const void *left, const void *right)
{
	const struct reason_tally *a = left, *b = right;

	return COMPARE(b->recordings, a->recordings) ?: pair_compare(a->reason, b->reason);
}

static void describe_reasons(const struct fleet *fleet, json_object *array)
{
	const uint32_t count = pairs_count(&fleet->reasons);
	g_autofree struct reason_tally *tallies = g_new0(struct reason_tally, count + 1);

	for (uint32_t i = 0; i < count; i++)
		tallies[i].reason = pairs_at(&fleet->reasons, i);
	FOR_EACH_POINTER (const struct recording, recording, fleet->recordings) {
		for (size_t j = 0; j < recording->reasons->count; j++) {
			struct reason_tally *tally = &tallies[recording->reasons->items[j]];

			tally->recordings++;
			if (g_strcmp0(recording->file, tally->file) > 0)
				tally->file = recording->file;
		}
	}
	qsort(tallies, count, sizeof(tallies[0]), compare_reasons);
	for (const struct reason_tally *tally = tallies; tally->recordings > 0; tally++) {
		json_object *object = encode_append_object(array);

		encode_text(object, "check", tally->reason->name);
		encode_text(object, "reason", fleet->reason_texts->pdata[tally->reason->number]);
		encode_count(object, "recordings", tally->recordings);
		encode_text(object, "file", tally->file);
	}
}

void unchecked_describe(const struct fleet *fleet, json_object *report)
{
	json_object *object = encode_object(report, "unchecked");
	uint64_t incomplete = 0, clean = 0;
	struct mean verified = { 0 };

	FOR_EACH_POINTER (const struct recording, recording, fleet->recordings) {
		incomplete += recording->reasons->count > 0 ||
			      recording->whole.status == STATUS_UNVERIFIED;
		clean += recording->whole.status == STATUS_UNVERIFIED;
		mean_add_share(&verified, recording->whole.verified);
	}
	encode_count(object, "recordings", incomplete);
	encode_count(object, "clean", clean);
	if (verified.count > 0)
		tree_put_hundredths(object, "mean_verified_percent",
				    verified.hundredths / verified.count);
	describe_reasons(fleet, encode_array(object, "reasons"));
}
