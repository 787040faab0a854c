#include "base/search.h"
#include "report/read/profile.h"
#include "report/stats/sections.h"

struct group {
	const char *value; /* NULL for the recordings that have none */
	const struct recording *last_counted;
	uint64_t recordings;
	uint64_t own_faults; /* of a workload; its files' faults would put every common one first */
	uint64_t failures;
	uint64_t statuses[STATUS_COUNT];
	struct mean shares[SHARE_COUNT];
	struct rate cells[]; /* for each check that any recording failed */
};

struct grouping {
	struct fleet *fleet;
	const char *by; /* pooled */
	GArray *checks; /* uint32_t, in the order of the report's "checks" */
	GHashTable *by_value;
	GPtrArray *groups;
};

static void add_to_group(struct grouping *grouping, const struct recording *recording,
			 const char *value, const struct profile *profile)
{
	struct group *group = g_hash_table_lookup(grouping->by_value, value);

	if (!group) {
		group = g_malloc0(sizeof(*group) + grouping->checks->len * sizeof(struct rate));
		group->value = value;
		g_hash_table_insert(grouping->by_value, (void *)value, group);
		g_ptr_array_add(grouping->groups, group);
	}
	if (group->last_counted == recording)
		return;

	group->last_counted = recording;
	group->recordings++;
	group->own_faults +=
		grouping->by == grouping->fleet->workload_attribute && profile->is_at_fault;
	group->failures += profile->failed->count + (profile->status == STATUS_FAILED);
	group->statuses[profile->status]++;
	for (enum share share = 0; share < SHARE_COUNT; share++)
		mean_add_share(&group->shares[share], profile->shares[share]);
	for (size_t i = 0; i < grouping->checks->len; i++) {
		const uint32_t check = g_array_index(grouping->checks, uint32_t, i);

		rate_add(&group->cells[i], (struct rate){ list_has(profile->failed, check),
							  list_has(profile->examined, check) });
	}
}

static bool is_missing(const struct fleet *fleet, const struct recording *recording,
		       const char *image)
{
	for (size_t i = 0; i < recording->build_count; i++)
		if (!recording->builds[i].is_density &&
		    pairs_at(&fleet->images, recording->builds[i].image)->value == image)
			return true;
	return false;
}

/* The figures of the workloads whose program the image is. No summary has those of a library. */
static struct profile profile_of_program(struct fleet *fleet, const struct recording *recording,
					 const char *image)
{
	g_autoptr(GArray) own = g_array_new(false, false, sizeof(struct profile));
	struct profile library = recording->whole;

	for (size_t i = 0; i < recording->profile_count; i++)
		if (recording->profiles[i].program == image)
			g_array_append_val(own, recording->profiles[i]);
	if (own->len > 0)
		return profiles_join(fleet, (const void *)own->data, own->len);

	library.shares[SHARE_ROOTED] = library.shares[SHARE_NAMED] = SHARE_UNKNOWN;
	if (recording_is_split(recording))
		library.failed = fleet_end_list(fleet);
	/* Only its own findings make a library suspect, if all of them are known. */
	if (recording->lists_workloads && recording->awaited_findings == 0 &&
	    library.status != STATUS_UNVERIFIED)
		library.status =
			recording->reasons->count > 0 || is_missing(fleet, recording, image)
				? STATUS_UNVERIFIED
				: STATUS_CLEAN;
	return library;
}

/* What is wrong with one image or workload does not count against the others of its recording. */
static void add_to_image(struct grouping *grouping, const struct recording *recording,
			 const char *image)
{
	struct profile profile = profile_of_program(grouping->fleet, recording, image);
	bool has_finding[FLEET_MOST_CHECKS] = { false };

	for (const struct fleet_finding *finding = recording->findings; finding;
	     finding = finding->next) {
		if (finding->severity == PV_NOTE)
			continue;
		has_finding[finding->check] = true;
		if (finding->image ? finding->image != image
				   : finding->workload && !list_has(profile.failed, finding->check))
			continue;
		fleet_add_item(grouping->fleet, finding->check);
		if (finding->image || !finding->workload)
			profile.status =
				(uint8_t)MAX(profile.status, status_of_severity(finding->severity));
	}
	for (size_t i = 0; i < profile.failed->count; i++)
		if (!has_finding[profile.failed->items[i]])
			fleet_add_item(grouping->fleet, profile.failed->items[i]);
	profile.failed = fleet_end_list(grouping->fleet);
	add_to_group(grouping, recording, image, &profile);
}

static void add_to_groups(struct grouping *grouping, const struct recording *recording)
{
	const struct fleet *fleet = grouping->fleet;
	const struct profile *whole = &recording->whole;
	const bool by_image = grouping->by == fleet->image_attribute;
	const char *value = NULL;

	if (g_str_equal(grouping->by, "check")) {
		for (size_t i = 0; i < whole->failed->count; i++)
			add_to_group(grouping, recording,
				     pairs_at(&fleet->checks, whole->failed->items[i])->name,
				     whole);
		return;
	}
	if (grouping->by == fleet->workload_attribute) {
		for (size_t i = 0; i < recording->profile_count; i++)
			add_to_group(grouping, recording, recording->profiles[i].workload,
				     &recording->profiles[i]);
		return;
	}
	for (size_t i = 0; i < whole->facets->count; i++) {
		const struct pair *facet = pairs_at(&fleet->facets, whole->facets->items[i]);

		if (facet->name == grouping->by)
			value = facet->value;
		if (facet->name == grouping->by && by_image)
			add_to_image(grouping, recording, value);
	}
	/* A summary lists only the busiest images, and a finding may be about another. */
	for (const struct fleet_finding *finding = recording->findings; finding && by_image;
	     finding = finding->next)
		if (finding->image && finding->severity > PV_NOTE)
			add_to_image(grouping, recording, value = finding->image);
	if (!value || !by_image)
		add_to_group(grouping, recording, value, whole);
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(b->own_faults, a->own_faults) ?: COMPARE(b->failures, a->failures)
		       ?: COMPARE(b->recordings, a->recordings) ?: g_strcmp0(a->value, b->value);
}

static void describe_group(const struct group *group, json_object *report, json_object *object)
{
	encode_text(object, "value", group->value);
	encode_count(object, "recordings", group->recordings);
	tree_put_statuses(object, encode_object(object, "verdicts"), group->statuses);

	json_object *quality = encode_object(object, "quality");
	json_object *checks = encode_object(object, "checks");

	for (enum share share = 0; share < SHARE_COUNT; share++)
		if (group->shares[share].count > 0)
			tree_put_mean(encode_object(quality, share_key(share)),
				      group->shares[share]);
	FOR_EACH_ELEMENT (check, tree_get(report, "checks"))
		if (group->cells[check_at].examined > 0)
			tree_put_rate(encode_object(checks, entry_text(check, "check")),
				      group->cells[check_at]);
}

void groups_describe(struct fleet *fleet, const char *by, size_t most, json_object *report)
{
	g_autoptr(GArray) checks = g_array_new(false, false, sizeof(uint32_t));
	g_autoptr(GHashTable) by_value = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(g_free);
	struct grouping grouping = { fleet, pool_text(fleet->pool, by), checks, by_value, groups };

	FOR_EACH_ELEMENT (entry, tree_get(report, "checks")) {
		const char *id = pool_text(fleet->pool, entry_text(entry, "check"));
		const uint32_t check = pairs_number(&fleet->checks, id, NULL);

		g_array_append_val(checks, check);
	}
	for (size_t i = 0; i < fleet->recordings->len; i++)
		add_to_groups(&grouping, fleet->recordings->pdata[i]);
	g_ptr_array_sort(groups, compare_groups);

	encode_text(report, "by", grouping.by);
	encode_count(report, "group_count", groups->len);

	json_object *array = encode_array(report, "groups");

	for (size_t i = 0; i < MIN(groups->len, most); i++)
		describe_group(groups->pdata[i], report, encode_append_object(array));
}
