#include "report/stats/groups.h"

#include "report/stats/quality.h"

#define NO_COLUMN UINT32_MAX

struct group {
	const char *value; /* NULL for the recordings that have none */
	const struct recording *last_counted;
	uint64_t recordings;
	uint64_t statuses[STATUS_COUNT];
	struct mean shares[SHARE_COUNT];
	struct rate cells[]; /* for each of the report's checks */
};

struct grouping {
	const struct fleet *fleet;
	const char *by; /* pooled */
	bool by_image;
	bool by_check;
	uint32_t *columns; /* for each of the fleet's checks, its place in the report */
	size_t column_count;
	GHashTable *by_value;
	GPtrArray *groups;
};

/* What is wrong with one image does not count against the others of its recording. */
static bool blames_other_images(const struct recording *recording, uint32_t check,
				const char *image)
{
	bool blames_another = false;

	for (const struct fleet_finding *finding = recording->findings; finding;
	     finding = finding->next) {
		if (finding->check != check)
			continue;
		if (!finding->image || finding->image == image)
			return false;
		blames_another = true;
	}
	return blames_another;
}

static void add_to_group(struct grouping *grouping, const struct recording *recording,
			 const char *value)
{
	struct group *group = g_hash_table_lookup(grouping->by_value, value);

	if (!group) {
		group = g_malloc0(sizeof(*group) + grouping->column_count * sizeof(struct rate));
		group->value = value;
		g_hash_table_insert(grouping->by_value, (void *)value, group);
		g_ptr_array_add(grouping->groups, group);
	}
	if (group->last_counted == recording)
		return;

	group->last_counted = recording;
	group->recordings++;
	group->statuses[recording->status]++;
	for (enum share share = 0; share < SHARE_COUNT; share++)
		if (recording->shares[share] != SHARE_UNKNOWN)
			mean_add(&group->shares[share],
				 (struct mean){ recording->shares[share], 1 });
	for (size_t i = 0; i < recording->examined->count; i++)
		if (grouping->columns[recording->examined->items[i]] != NO_COLUMN)
			group->cells[grouping->columns[recording->examined->items[i]]].examined++;
	for (size_t i = 0; i < recording->failed->count; i++) {
		const uint32_t check = recording->failed->items[i];

		if (!grouping->by_image || !blames_other_images(recording, check, value))
			group->cells[grouping->columns[check]].failed++;
	}
}

static void add_to_groups(struct grouping *grouping, const struct recording *recording)
{
	const struct fleet *fleet = grouping->fleet;
	bool grouped = false;

	if (grouping->by_check) {
		for (size_t i = 0; i < recording->failed->count; i++)
			add_to_group(grouping, recording,
				     pairs_at(&fleet->checks, recording->failed->items[i])->name);
		return;
	}
	for (size_t i = 0; i < recording->traits->count; i++) {
		const struct pair *trait = pairs_at(&fleet->traits, recording->traits->items[i]);

		if (trait->name == grouping->by) {
			add_to_group(grouping, recording, trait->value);
			grouped = true;
		}
	}
	/* A summary lists only the busiest images, and a finding may be about another. */
	for (const struct fleet_finding *finding = recording->findings;
	     finding && grouping->by_image; finding = finding->next) {
		if (finding->image) {
			add_to_group(grouping, recording, finding->image);
			grouped = true;
		}
	}
	if (!grouped)
		add_to_group(grouping, recording, NULL);
}

static uint64_t failures_in(const struct grouping *grouping, const struct group *group)
{
	uint64_t failures = group->statuses[STATUS_FAILED];

	for (size_t i = 0; i < grouping->column_count; i++)
		failures += group->cells[i].failed;
	return failures;
}

static int compare_groups(const void *left, const void *right, void *grouping)
{
	const struct group *a = *(void *const *)left, *b = *(void *const *)right;
	const uint64_t a_failures = failures_in(grouping, a), b_failures = failures_in(grouping, b);

	return ORDER(b_failures, a_failures)
		       ?: ORDER(b->recordings, a->recordings) ?: g_strcmp0(a->value, b->value);
}

static uint32_t *columns_of(const struct fleet *fleet, json_object *report)
{
	uint32_t *columns = g_new(uint32_t, pairs_count(&fleet->checks) + 1);

	for (uint32_t check = 0; check < pairs_count(&fleet->checks); check++) {
		columns[check] = NO_COLUMN;
		for (uint32_t i = 0; i < tree_length(report, "checks"); i++)
			if (g_str_equal(entry_text(tree_at(report, "checks", i), "check"),
					pairs_at(&fleet->checks, check)->name))
				columns[check] = i;
	}
	return columns;
}

static void describe_group(const struct group *group, json_object *report, json_object *object)
{
	encode_text(object, "value", group->value);
	encode_count(object, "recordings", group->recordings);
	tree_put_verdicts(tree_add_object(object, "verdicts"), group->statuses);
	tree_put_statuses(tree_add_object(object, "statuses"), group->statuses);

	json_object *quality = tree_add_object(object, "quality");
	json_object *checks = tree_add_object(object, "checks");

	for (enum share share = 0; share < SHARE_COUNT; share++)
		if (group->shares[share].count > 0)
			quality_put_mean(tree_add_object(quality, share_key(share)),
					 group->shares[share]);
	for (size_t i = 0; i < tree_length(report, "checks"); i++)
		if (group->cells[i].examined > 0)
			tree_put_rate(
				tree_add_object(checks,
						entry_text(tree_at(report, "checks", i), "check")),
				group->cells[i]);
}

void groups_describe(const struct fleet *fleet, const char *by, size_t most, json_object *report)
{
	g_autofree uint32_t *columns = columns_of(fleet, report);
	g_autoptr(GHashTable) by_value = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(g_free);
	struct grouping grouping = {
		.fleet = fleet,
		.by = pool_text(fleet->pool, by),
		.by_image = g_str_equal(by, "image"),
		.by_check = g_str_equal(by, "check"),
		.columns = columns,
		.column_count = tree_length(report, "checks"),
		.by_value = by_value,
		.groups = groups,
	};

	for (size_t i = 0; i < fleet->recordings->len; i++)
		add_to_groups(&grouping, fleet->recordings->pdata[i]);
	g_ptr_array_sort_with_data(groups, compare_groups, &grouping);

	encode_text(report, "by", grouping.by);
	encode_count(report, "group_count", groups->len);

	json_object *array = tree_add_array(report, "groups");

	for (size_t i = 0; i < MIN(groups->len, most); i++)
		describe_group(groups->pdata[i], report, tree_append_object(array));
}
