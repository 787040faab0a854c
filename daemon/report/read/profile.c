#include "report/read/profile.h"

static const struct list *list_with(struct fleet *fleet, const struct list *list, uint32_t item)
{
	if (list_has(list, item))
		return list;
	g_array_append_vals(fleet->items, list->items, list->count);
	fleet_add_item(fleet, item);
	return fleet_end_list(fleet);
}

static const struct list *list_union(struct fleet *fleet, const struct list *a,
				     const struct list *b)
{
	for (size_t i = 0; a != b && i < b->count; i++)
		a = list_with(fleet, a, b->items[i]);
	return a;
}

struct profile *profile_add(struct fleet *fleet, struct recording *recording, const char *workload,
			    const char *program)
{
	const struct list *none = fleet_end_list(fleet), *facets = recording->whole.facets;

	/* A summary does not say which workload ran a library, so only the program is its image. */
	for (size_t i = 0; i < facets->count; i++) {
		const struct pair *facet = pairs_at(&fleet->facets, facets->items[i]);

		if (facet->name != fleet->image_attribute || facet->value == program)
			fleet_add_item(fleet, facet->number);
	}
	fleet_add_item(fleet, pairs_number(&fleet->facets, fleet->workload_attribute, workload));
	if (!recording_is_split(recording)) {
		recording->profiles = NULL;
		recording->profile_count = 0;
	}
	recording->profiles =
		g_renew(struct profile, recording->profiles, recording->profile_count + 1);
	recording->profiles[recording->profile_count] = (struct profile){
		.workload = workload,
		.program = program,
		.facets = fleet_end_list(fleet),
		.examined = none,
		.failed = none,
		.noted = none,
		.shares = { SHARE_UNKNOWN, SHARE_UNKNOWN },
		.verified = SHARE_UNKNOWN,
	};
	return &recording->profiles[recording->profile_count++];
}

static void charge(struct fleet *fleet, struct profile *profile,
		   const struct fleet_finding *finding)
{
	if (finding->severity == PV_NOTE) {
		profile->noted = list_with(fleet, profile->noted, finding->check);
		return;
	}
	/* The summary calls a check skipped even where --require made that an error. */
	profile->examined = list_with(fleet, profile->examined, finding->check);
	profile->failed = list_with(fleet, profile->failed, finding->check);
}

void profiles_charge(struct fleet *fleet, struct recording *recording,
		     const struct fleet_finding *finding)
{
	struct profile *own = NULL;

	charge(fleet, &recording->whole, finding);
	if (!recording_is_split(recording)) {
		recording->whole.is_at_fault |= finding->severity > PV_NOTE;
		return;
	}
	for (size_t i = 0; i < recording->profile_count; i++) {
		if (!finding->workload)
			charge(fleet, &recording->profiles[i], finding);
		else if (finding->workload == recording->profiles[i].workload)
			own = &recording->profiles[i];
	}
	if (!finding->workload)
		return;
	/* A summary lists only the busiest workloads. */
	own = own ?: profile_add(fleet, recording, finding->workload, NULL);
	own->status = (uint8_t)MAX(own->status, status_of_severity(finding->severity));
	own->is_at_fault |= finding->severity > PV_NOTE;
	charge(fleet, own, finding);
}

static uint16_t share_of(struct mean mean)
{
	return (uint16_t)(mean.count ? mean.hundredths / mean.count : SHARE_UNKNOWN);
}

struct profile profiles_join(struct fleet *fleet, const struct profile *profiles, size_t count)
{
	struct mean shares[SHARE_COUNT] = { 0 }, verified = { 0 };
	struct profile joined = profiles[0];

	for (const struct profile *profile = profiles; profile < profiles + count; profile++) {
		joined.status = MAX(joined.status, profile->status);
		joined.examined = list_union(fleet, joined.examined, profile->examined);
		joined.failed = list_union(fleet, joined.failed, profile->failed);
		joined.noted = list_union(fleet, joined.noted, profile->noted);
		mean_add_share(&verified, profile->verified);
		for (enum share share = 0; share < SHARE_COUNT; share++)
			mean_add_share(&shares[share], profile->shares[share]);
	}
	joined.verified = share_of(verified);
	for (enum share share = 0; share < SHARE_COUNT; share++)
		joined.shares[share] = share_of(shares[share]);
	return joined;
}
