#include "report/stats/sections.h"

#include <stdlib.h>
#include <string.h>

#include "base/each.h"
#include "base/search.h"
#include "report/stats/outliers.h"

struct check_tally {
	const struct pair *check;
	struct rate rate;
	struct rate series[TIMELINE_MOST_STEPS];
	enum pv_severity severity;
	bool by_workload; /* some finding of it names one */
};

struct cause_tally {
	const struct pair *cause;
	uint64_t recordings;
	enum pv_severity severity;
	const struct recording *last_counted;
	const struct fleet_finding *example;
};

/* The faults of every check, or the notes. In the rates of notes, "failed" means "has a note". */
struct tallies {
	bool of_notes;
	struct check_tally *checks; /* the most frequent first, once they are sorted */
	struct cause_tally *causes;
	size_t check_count; /* of those that have any */
	size_t cause_count;
};

static void tallies_done(struct tallies *tallies)
{
	g_free(tallies->checks);
	g_free(tallies->causes);
}

static const struct list *checks_that_found(const struct profile *profile, bool notes)
{
	return notes ? profile->noted : profile->failed;
}

static void count_findings(const struct recording *recording, struct tallies *tallies)
{
	for (const struct fleet_finding *finding = recording->findings; finding;
	     finding = finding->next) {
		struct check_tally *check = &tallies->checks[finding->check];
		struct cause_tally *cause = &tallies->causes[finding->cause];
		const struct fleet_finding *known = cause->example;

		if ((finding->severity == PV_NOTE) != tallies->of_notes)
			continue;
		check->severity = MAX(check->severity, finding->severity);
		check->by_workload |= finding->workload != NULL;
		cause->severity = MAX(cause->severity, finding->severity);
		cause->recordings += cause->last_counted != recording;
		cause->last_counted = recording;
		if (finding->message && (!known || finding->key < known->key))
			cause->example = finding;
	}
}

static void count_outcomes(const struct profile *whole, size_t step, struct tallies *tallies)
{
	const struct list *found = checks_that_found(whole, tallies->of_notes);

	for (size_t i = 0; i < whole->examined->count; i++)
		tallies->checks[whole->examined->items[i]].series[step].examined++;
	/* A check that was skipped can still have made a note. */
	for (size_t i = 0; i < found->count; i++)
		rate_add(&tallies->checks[found->items[i]].series[step],
			 (struct rate){ 1, !list_has(whole->examined, found->items[i]) });
}

/* `places` leads from the facets of each of the current host's cohorts to its index, plus one. */
static void add_to_cohort(GArray *cohorts, GHashTable *places, const struct cohort *more)
{
	size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(places, more->facets));

	if (place > 0) {
		rate_add(&g_array_index(cohorts, struct cohort, place - 1).rate, more->rate);
		return;
	}
	if (cohorts->len > 0 && cohort_at(cohorts, cohorts->len - 1)->host != more->host)
		g_hash_table_remove_all(places);
	g_array_append_vals(cohorts, more, 1);
	g_hash_table_insert(places, (void *)more->facets, GSIZE_TO_POINTER(cohorts->len));
}

static GArray *cohorts_of(const struct fleet *fleet, const struct check_tally *tally, bool of_notes)
{
	GArray *cohorts = g_array_new(false, false, sizeof(struct cohort));
	g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
	const uint32_t check = tally->check->number;

	FOR_EACH_POINTER (const struct recording, recording, fleet->recordings) {
		for (size_t j = 0; j < (tally->by_workload ? recording->profile_count : 1); j++) {
			const struct profile *profile =
				tally->by_workload ? &recording->profiles[j] : &recording->whole;
			const bool found = list_has(checks_that_found(profile, of_notes), check);
			const struct cohort cohort = { recording->host,
						       profile->facets,
						       { found, 1 } };

			if (found || list_has(profile->examined, check))
				add_to_cohort(cohorts, places, &cohort);
		}
	}
	return cohorts;
}

/*
 * The search goes over the cohorts dozens of times, and would spend most of that on cache misses in
 * the pool. This copies their lists side by side, and returns the memory to free.
 */
static void *pack_facets(GArray *cohorts)
{
	struct cohort *all = (void *)cohorts->data;
	size_t size = 0;

	for (size_t i = 0; i < cohorts->len; i++)
		size += list_size(all[i].facets);

	char *const packed = g_malloc(size), *next = packed;

	for (size_t i = 0; i < cohorts->len; i++) {
		all[i].facets = memcpy(next, all[i].facets, list_size(all[i].facets));
		next += list_size(all[i].facets);
	}
	return packed;
}

static void put_side(json_object *object, struct side side)
{
	tree_put_rate(object, side.recordings);
	tree_put_rate(encode_object(object, "hosts"), side.hosts);
}

static void put_alike(json_object *culprit, const struct pairs *facets, const uint32_t *alike,
		      size_t count)
{
	json_object *array = encode_array(culprit, "alike");

	for (size_t i = 0; i < count; i++)
		tree_put_facet(encode_append_object(array), pairs_at(facets, alike[i]));
}

static json_object *append_culprit(json_object *culprits, const char *attribute,
				   const char *const *values, size_t count, struct side side)
{
	json_object *culprit = encode_append_object(culprits);

	encode_text(culprit, "attribute", attribute);

	json_object *array = encode_array(culprit, "values");

	for (size_t i = 0; i < count; i++)
		encode_append_text(array, values[i]);
	put_side(culprit, side);
	return culprit;
}

static void describe_culprits(const struct fleet *fleet, const struct check_tally *tally,
			      bool of_notes, size_t check_count, json_object *object)
{
	const struct pairs *facets = &fleet->facets;
	g_autoptr(GArray) cohorts = cohorts_of(fleet, tally, of_notes);
	G_GNUC_UNUSED g_autofree void *packed = pack_facets(cohorts);
	const struct culprits found = culprits_choose(cohorts, facets, check_count);
	AUTO(outliers) outliers = outliers_find(cohorts, facets, &found.selection, check_count);
	json_object *culprits = encode_array(object, "culprits");

	for (size_t i = 0; i < found.selection.count; i++) {
		const struct culprit_facet *named = &found.named[i];
		const struct pair *facet = pairs_at(facets, named->association.facet);

		put_alike(append_culprit(culprits, facet->name, &facet->value, 1, named->side),
			  facets, named->alike, named->alike_count);
	}
	if (outliers->hosts->len > 0)
		put_alike(append_culprit(culprits, "host", (const void *)outliers->hosts->pdata,
					 outliers->hosts->len, outliers->side),
			  facets, (const void *)outliers->alike->data, outliers->alike->len);
	put_side(encode_object(object, "others"),
		 (struct side){ rate_less(found.rest.recordings, outliers->side.recordings),
				rate_less(found.rest.hosts, outliers->side.hosts) });
	encode_flag(object, "by_workload", tally->by_workload);
	encode_count(object, "candidates", found.candidates);
}

static void describe_causes(const struct cause_tally *causes, size_t count, const char *check,
			    json_object *array)
{
	for (size_t i = 0; i < count && causes[i].recordings > 0; i++) {
		if (causes[i].cause->name != check)
			continue;

		json_object *object = encode_append_object(array);
		const struct fleet_finding *example = causes[i].example;

		encode_text(object, "cause", causes[i].cause->value);
		encode_text(object, "severity", name_of(severity_names, (int)causes[i].severity));
		encode_count(object, "recordings", causes[i].recordings);
		if (!example)
			continue;
		encode_text(object, "file", example->file);
		encode_text(object, "workload", example->workload);
		encode_text(object, "message", example->message);
		encode_text(object, "remedy", example->remedy);
	}
}

static int compare_checks(const void *left, const void *right)
{
	const struct check_tally *a = left, *b = right;

	return COMPARE(b->rate.failed, a->rate.failed)
		       ?: COMPARE(b->severity, a->severity) ?: pair_compare(a->check, b->check);
}

static int compare_causes(const void *left, const void *right)
{
	const struct cause_tally *a = left, *b = right;

	return COMPARE(b->recordings, a->recordings) ?: pair_compare(a->cause, b->cause);
}

static struct tallies count_all(const struct fleet *fleet, const struct timeline *timeline,
				bool of_notes)
{
	const uint32_t check_count = pairs_count(&fleet->checks);
	struct tallies tallies = {
		.of_notes = of_notes,
		.checks = g_new0(struct check_tally, check_count + 1),
		.causes = g_new0(struct cause_tally, pairs_count(&fleet->causes) + 1),
		.cause_count = pairs_count(&fleet->causes),
	};

	for (uint32_t i = 0; i < tallies.cause_count; i++)
		tallies.causes[i].cause = pairs_at(&fleet->causes, i);
	FOR_EACH_POINTER (const struct recording, recording, fleet->recordings) {
		count_outcomes(&recording->whole,
			       timeline_step(timeline, recording_usec(fleet, recording)), &tallies);
		count_findings(recording, &tallies);
	}
	for (uint32_t i = 0; i < check_count; i++) {
		struct check_tally *tally = &tallies.checks[i];

		tally->check = pairs_at(&fleet->checks, i);
		for (size_t step = 0; step < timeline->step_count; step++)
			rate_add(&tally->rate, tally->series[step]);
		tallies.check_count += tally->rate.failed > 0;
	}
	qsort(tallies.checks, check_count, sizeof(tallies.checks[0]), compare_checks);
	qsort(tallies.causes, tallies.cause_count, sizeof(tallies.causes[0]), compare_causes);
	return tallies;
}

/* `tested` is how many checks the whole report looks for culprits and trends in. */
static void describe_tallies(const struct fleet *fleet, const struct timeline *timeline,
			     const struct tallies *tallies, size_t tested, json_object *array)
{
	for (size_t i = 0; i < tallies->check_count; i++) {
		const struct check_tally *tally = &tallies->checks[i];
		json_object *object = encode_append_object(array);

		encode_text(object, "check", tally->check->name);
		encode_text(object, "severity", name_of(severity_names, (int)tally->severity));
		tree_put_rate(object, tally->rate);
		describe_culprits(fleet, tally, tallies->of_notes, tested, object);
		describe_causes(tallies->causes, tallies->cause_count, tally->check->name,
				encode_array(object, "causes"));
		timeline_describe_trend(timeline, tally->series, tested,
					encode_object(object, "trend"));
	}
}

void failing_checks_describe(const struct fleet *fleet, const struct timeline *timeline,
			     json_object *report)
{
	struct tallies faults = count_all(fleet, timeline, false);
	struct tallies notes = count_all(fleet, timeline, true);
	const size_t tested = faults.check_count + notes.check_count;

	describe_tallies(fleet, timeline, &faults, tested, encode_array(report, "checks"));
	describe_tallies(fleet, timeline, &notes, tested, encode_array(report, "notes"));
	tallies_done(&faults);
	tallies_done(&notes);
}
