#include "base/each.h"
#include "base/search.h"
#include "config/registry.h"
#include "report/stats/sections.h"

struct build_sum {
	const struct pair *image; /* its build-id, and the first of its paths */
	const struct recording *last_counted;
	uint64_t recordings;
	uint64_t amount; /* an integer, so that the sum ignores the order */
	bool for_bolt;
};

static int compare_sums(const void *left, const void *right, void *of_density)
{
	const struct build_sum *a = *(void *const *)left, *b = *(void *const *)right;

	return (*(bool *)of_density ? 0 : COMPARE(b->amount, a->amount))
		       ?: COMPARE(b->recordings, a->recordings) ?: pair_compare(a->image, b->image);
}

/* One build can run under many paths. */
static GPtrArray *sum_by_build(const struct fleet *fleet, bool of_density)
{
	g_autoptr(GHashTable) by_build_id = g_hash_table_new(NULL, NULL);
	GPtrArray *sums = g_ptr_array_new_with_free_func(g_free);

	FOR_EACH_POINTER (const struct recording, recording, fleet->recordings) {
		for (size_t j = 0; j < recording->build_count; j++) {
			if (recording->builds[j].is_density != of_density)
				continue;

			const struct pair *image =
				pairs_at(&fleet->images, recording->builds[j].image);
			struct build_sum *sum = g_hash_table_lookup(by_build_id, image->name);

			if (!sum) {
				sum = g_new0(struct build_sum, 1);
				g_hash_table_insert(by_build_id, (void *)image->name, sum);
				g_ptr_array_add(sums, sum);
			}
			if (!sum->image || pair_compare(image, sum->image) < 0)
				sum->image = image;
			sum->recordings += sum->last_counted != recording;
			sum->last_counted = recording;
			sum->amount += recording->builds[j].amount;
			sum->for_bolt |= recording->for_bolt;
		}
	}
	g_ptr_array_sort_with_data(sums, compare_sums, &of_density);
	return sums;
}

static json_object *append_build(json_object *array, const struct build_sum *sum)
{
	json_object *object = encode_append_object(array);

	encode_text(object, "build_id", sum->image->name);
	encode_text(object, "path", sum->image->value);
	encode_count(object, "recordings", sum->recordings);
	return object;
}

void builds_describe_missing(const struct fleet *fleet, size_t most, json_object *report)
{
	g_autoptr(GPtrArray) sums = sum_by_build(fleet, false);
	json_object *array = encode_array(report, "missing_images");

	encode_count(report, "missing_image_count", sums->len);
	for (size_t i = 0; i < MIN(sums->len, most); i++) {
		const struct build_sum *sum = sums->pdata[i];

		tree_put_hundredths(append_build(array, sum), "share",
				    sum->amount / fleet->recordings->len);
	}
}

/* Entries do not say what density their judge asked for, so this is the check's default. */
static uint64_t wanted_density(const struct registry *registry, bool for_bolt)
{
	const struct pv_option *option = registry_find(registry, "too-few-samples")->check->options;

	while (!g_str_equal(option->name, for_bolt ? "bolt_min_density" : "min_density"))
		option++;
	return g_ascii_strtoull(option->default_value, NULL, 10);
}

void builds_describe_densities(const struct fleet *fleet, size_t most, json_object *report)
{
	g_autoptr(GPtrArray) sums = sum_by_build(fleet, true);
	AUTO(registry) registry = registry_new();
	json_object *array = encode_array(report, "densities");

	encode_count(report, "density_count", sums->len);
	for (size_t i = 0; i < MIN(sums->len, most); i++) {
		const struct build_sum *sum = sums->pdata[i];
		json_object *object = append_build(array, sum);

		encode_decimal(object, "density", (double)sum->amount / 1000, "%.3f");
		encode_count(object, "wanted", wanted_density(registry, sum->for_bolt));
	}
}
