#include "report/stats/unchecked.h"

#include <math.h>
#include <stdlib.h>

struct reason_tally {
	const struct pair *reason;
	uint64_t recordings;
	const char *file;
};

struct image_tally {
	const struct pair *image; /* its build-id, and the first of its paths */
	uint64_t recordings;
	uint64_t hundredths; /* of a percent; an integer, so that the sum ignores the order */
	const struct recording *last_counted;
};

static uint64_t hundredths_of(float percent)
{
	return (uint64_t)lroundf(percent * 100);
}

static int compare_reasons(const void *left, const void *right)
{
	const struct reason_tally *a = left, *b = right;

	return ORDER(b->recordings, a->recordings) ?: pair_compare(a->reason, b->reason);
}

static void describe_reasons(const struct fleet *fleet, json_object *array)
{
	const uint32_t count = pairs_count(&fleet->reasons);
	g_autofree struct reason_tally *tallies = g_new0(struct reason_tally, count + 1);

	for (uint32_t i = 0; i < count; i++)
		tallies[i].reason = pairs_at(&fleet->reasons, i);
	for (size_t i = 0; i < fleet->recordings->len; i++) {
		const struct recording *recording = fleet->recordings->pdata[i];

		for (size_t j = 0; j < recording->reasons->count; j++) {
			struct reason_tally *tally = &tallies[recording->reasons->items[j]];

			tally->recordings++;
			if (g_strcmp0(recording->file, tally->file) > 0)
				tally->file = recording->file;
		}
	}
	qsort(tallies, count, sizeof(tallies[0]), compare_reasons);
	for (const struct reason_tally *tally = tallies; tally->recordings > 0; tally++) {
		json_object *object = tree_append_object(array);

		encode_text(object, "check", tally->reason->name);
		encode_text(object, "reason", fleet->reason_texts->pdata[tally->reason->number]);
		encode_count(object, "recordings", tally->recordings);
		encode_text(object, "file", tally->file);
	}
}

void unchecked_describe(const struct fleet *fleet, json_object *report)
{
	json_object *object = tree_add_object(report, "unchecked");
	uint64_t incomplete = 0, clean = 0, with_code = 0, verified = 0;

	for (size_t i = 0; i < fleet->recordings->len; i++) {
		const struct recording *recording = fleet->recordings->pdata[i];

		incomplete +=
			recording->reasons->count > 0 || recording->status == STATUS_UNVERIFIED;
		clean += recording->status == STATUS_UNVERIFIED;
		if (recording->verified_percent >= 0) {
			with_code++;
			verified += hundredths_of(recording->verified_percent);
		}
	}
	encode_count(object, "recordings", incomplete);
	encode_count(object, "clean", clean);
	if (with_code > 0)
		tree_put_decimal(object, "mean_verified_percent", verified / with_code);
	describe_reasons(fleet, tree_add_array(object, "reasons"));
}

static int compare_images(const void *left, const void *right)
{
	const struct image_tally *a = *(void *const *)left, *b = *(void *const *)right;

	return ORDER(b->hundredths, a->hundredths)
		       ?: ORDER(b->recordings, a->recordings) ?: pair_compare(a->image, b->image);
}

/* One build can run under many paths, and is fetched once. */
static GPtrArray *tally_images(const struct fleet *fleet)
{
	g_autoptr(GHashTable) by_build_id = g_hash_table_new(NULL, NULL);
	GPtrArray *tallies = g_ptr_array_new_with_free_func(g_free);

	for (size_t i = 0; i < fleet->recordings->len; i++) {
		const struct recording *recording = fleet->recordings->pdata[i];

		for (size_t j = 0; j < recording->missing_count; j++) {
			const struct pair *image =
				pairs_at(&fleet->images, recording->missing[j].image);
			struct image_tally *tally = g_hash_table_lookup(by_build_id, image->name);

			if (!tally) {
				tally = g_new0(struct image_tally, 1);
				g_hash_table_insert(by_build_id, (void *)image->name, tally);
				g_ptr_array_add(tallies, tally);
			}
			if (!tally->image || pair_compare(image, tally->image) < 0)
				tally->image = image;
			tally->recordings += tally->last_counted != recording;
			tally->last_counted = recording;
			tally->hundredths += hundredths_of(recording->missing[j].percent);
		}
	}
	g_ptr_array_sort(tallies, compare_images);
	return tallies;
}

void unchecked_describe_images(const struct fleet *fleet, size_t most, json_object *report)
{
	g_autoptr(GPtrArray) tallies = tally_images(fleet);
	json_object *array = tree_add_array(report, "missing_images");

	encode_count(report, "missing_image_count", tallies->len);
	for (size_t i = 0; i < MIN(tallies->len, most); i++) {
		const struct image_tally *tally = tallies->pdata[i];
		json_object *object = tree_append_object(array);

		encode_text(object, "build_id", tally->image->name);
		encode_text(object, "path", tally->image->value);
		encode_count(object, "recordings", tally->recordings);
		tree_put_decimal(object, "share", tally->hundredths / fleet->recordings->len);
	}
}
