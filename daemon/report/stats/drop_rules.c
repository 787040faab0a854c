#include "report/stats/drop_rules.h"

#include <math.h>

#include "base/each.h"
#include "base/table_memory.h"

#define LEAST_FALL_POINTS 3

/* Fewer do not show how a share moves anyway, so they have to do only if the fleet has no more. */
#define LEAST_STEPS 5

/* The chance that a report on shares that vary at random names any drop. */
#define FALSE_ALARM_CHANCE 0.01

/* See is_one_of_many(). */
#define LEAST_WINDOW_FALL_POINTS 15
#define SWING_OF_FALL (1.0 / 6)
#define POINTS_PER_SWING 12

/* A change of mix explains a fall if it alone would have made this much of it. */
#define MIX_EXPLAINS (2.0 / 3)
#define LEAST_GROWTH 1.25
#define GROWTH_DEVIATIONS 3

/* In these rates, a recording "fails" if its share is low. */
struct low_rates {
	struct rate before;
	struct rate after;
};

/*
 * The workloads of one recording share its luck, so they count as one observation, with their mean.
 * Those of one host stay together.
 */
static GArray *recordings_of(const struct slices *slices, const GArray *members)
{
	GArray *recordings = g_array_new(false, false, sizeof(struct observation));

	for (size_t i = 0; i < members->len;) {
		struct observation joined = *member_at(slices, members, i);
		struct mean mean = { 0 };

		do
			mean_add(&mean, observation_mean(member_at(slices, members, i++)));
		while (i < members->len && member_at(slices, members, i)->usec == joined.usec &&
		       member_at(slices, members, i)->host == joined.host);
		joined.hundredths = (uint16_t)(mean.hundredths / mean.count);
		g_array_append_val(recordings, joined);
	}
	return recordings;
}

static struct low_rates count_low(const struct observation *from, const struct observation *to,
				  struct split split, double threshold_percent)
{
	struct low_rates low = { 0 };

	for (; from < to; from++)
		if (split_covers(split, from->step))
			rate_add(from->step < split.step ? &low.before : &low.after,
				 (struct rate){ from->hundredths < threshold_percent * 100, 1 });
	return low;
}

/*
 * Shares are far from normally distributed, so recordings are only sorted into low and high. As in
 * association.h, those of one host are not independent. One test therefore counts each host once on
 * each side, and the other compares each host only with itself. The first works when hosts come and
 * go, and the second when they are few.
 */
static double log_p_of(const GArray *recordings, struct split split)
{
	const struct observation *from = (const void *)recordings->data,
				 *limit = from + recordings->len;
	const double midpoint = (mean_percent(split.before) + mean_percent(split.after)) / 2;
	double low_before = 0, low_after = 0, within_log_p = 0;
	struct low_rates hosts = { 0 };
	unsigned on_both_sides = 0;

	for (const struct observation *to = from; from < limit; from = to) {
		struct mean own = { 0 };

		for (; to < limit && to->host == from->host; to++)
			if (split_covers(split, to->step))
				mean_add(&own, observation_mean(to));

		struct low_rates low = count_low(from, to, split, midpoint);

		low_before += rate_share(low.before);
		low_after += rate_share(low.after);
		hosts.before.examined += low.before.examined > 0;
		hosts.after.examined += low.after.examined > 0;
		if (low.before.examined == 0 || low.after.examined == 0)
			continue;
		low = count_low(from, to, split, mean_percent(own));
		within_log_p += fisher_log_p(low.after, low.before);
		on_both_sides++;
	}
	/* Without the epsilon, the order of summation would decide which way a half rounds. */
	hosts.before.failed = (uint64_t)lround(low_before + 1e-6);
	hosts.after.failed = (uint64_t)lround(low_after + 1e-6);
	return log(2) + fmin(fisher_log_p(hosts.after, hosts.before),
			     fisher_combine(within_log_p, on_both_sides));
}

/*
 * The share that a facet's recordings had before the step, in the whole fleet; or NAN if that says
 * nothing about those that came after, because the facet is new or is spreading like a release.
 */
static double baseline_of(const struct slices *slices, const struct slice *slice, struct split at)
{
	const struct timeline *timeline = slices->timeline;
	const uint64_t cut_usec = timeline_usec(timeline, at.step);
	const uint64_t first_usec = MAX(timeline->first_usec, timeline_usec(timeline, at.first));
	const uint64_t end_usec =
		MIN(timeline->last_usec + timeline->step_usec, timeline_usec(timeline, at.end));
	const struct split split = split_like(&slice->series, at);
	const double expected = (double)split.before.count * (double)(end_usec - cut_usec) /
				(double)(cut_usec - first_usec);

	if (split.before.count == 0 ||
	    (double)split.after.count >
		    LEAST_GROWTH * expected + GROWTH_DEVIATIONS * sqrt(expected))
		return NAN;
	return mean_percent(split.before);
}

/* The baselines of the members' values of one attribute, summed on each side of a split. */
struct attribute_mix {
	double before;
	double after;
	uint64_t before_count;
	uint64_t after_count;
};

static void add_to_mixes(GHashTable *mixes, const struct slices *slices, const struct slice *slice,
			 const uint32_t counts[2], struct split at)
{
	const double baseline = baseline_of(slices, slice, at);

	/* A recording has many images, so they do not divide a slice as other attributes do. */
	if (isnan(baseline) || g_str_equal(slice->facet->name, "image"))
		return;

	struct attribute_mix *mix = table_entry(mixes, slice->facet->name, sizeof(*mix));

	mix->before += baseline * counts[false];
	mix->before_count += counts[false];
	mix->after += baseline * counts[true];
	mix->after_count += counts[true];
}

/*
 * When a service whose stacks were always poor moves to another kernel, that kernel's mean falls
 * although nothing got worse. For each attribute, this works out the fall that there would have
 * been if every value had kept its old share.
 */
static bool is_change_of_mix(const struct slices *slices, const GArray *members, struct split split)
{
	g_autoptr(GHashTable) mixes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autofree uint32_t *counts = g_new0(uint32_t, 2 * (size_t)pairs_count(slices->facets) + 1);
	const struct attribute_mix *mix;

	FOR_EACH_MEMBER (observation, slices, members) {
		for (size_t j = 0;
		     split_covers(split, observation->step) && j < observation->facets->count; j++)
			counts[2 * observation->facets->items[j] +
			       (observation->step >= split.step)]++;
	}
	for (size_t i = 1; i < slices->all->len; i++) {
		const struct slice *slice = slices->all->pdata[i];
		const uint32_t *own = &counts[2 * (size_t)slice->facet->number];

		if (own[false] + own[true] > 0)
			add_to_mixes(mixes, slices, slice, own, split);
	}

	FOR_EACH_IN_TABLE (mixes, NULL, (void **)&mix) {
		if (mix->before_count == 0)
			continue;

		/* A recording with no baseline is expected to be like those before it. */
		const double level = mix->before / (double)mix->before_count;
		const double fall =
			(level * (double)mix->after_count - mix->after) / (double)split.after.count;

		if (fall >= MIX_EXPLAINS * split_fall(split))
			return true;
	}
	return false;
}

/* Of single recordings within a step; 0 if no step has two. */
static double noise_variance(const GArray *recordings, const struct mean_series *series)
{
	const size_t freedom = recordings->len - mean_series_length(series);
	double squares = 0;

	FOR_EACH_IN_ARRAY (const struct observation, recording, recordings) {
		const double deviation = recording->hundredths / 100.0 -
					 mean_percent(series->steps[recording->step]);

		squares += deviation * deviation;
	}
	return freedom > 0 ? squares / (double)freedom : 0;
}

/*
 * A share that follows the time of day falls within some window. One fall and one rise make an
 * event. The more swings there are besides, the further a share has to fall to stand out.
 */
static bool is_one_of_many(const struct mean_series *series, double fall, double noise)
{
	return fall < LEAST_WINDOW_FALL_POINTS ||
	       changepoint_swings(series, SWING_OF_FALL * fall, noise) >
		       fmax(2, fall / POINTS_PER_SWING);
}

bool drop_is_real(const struct slices *slices, const GArray *members,
		  const struct mean_series *series, double log_tests, struct split *ret)
{
	const struct slice *whole = slices->all->pdata[0];
	const struct split splits[] = { changepoint_split(series, true),
					changepoint_split(series, false) };

	if (split_fall(splits[0]) < LEAST_WINDOW_FALL_POINTS &&
	    split_fall(splits[1]) < LEAST_FALL_POINTS)
		return false;

	g_autoptr(GArray) recordings = recordings_of(slices, members);
	/* The series counts members, of which a recording can have several. */
	const double noise = noise_variance(recordings, series) * members->len / recordings->len;
	const double log_windows = 2 * log((double)mean_series_length(series) / 2);

	for (size_t i = 0; i < G_N_ELEMENTS(splits); i++) {
		const struct split split = *ret = splits[i];
		const bool is_part = split.first > 0 || split.end < TIMELINE_MOST_STEPS;
		struct mean_series within = { 0 };

		for (size_t step = split.first; step < split.end; step++)
			within.steps[step] = series->steps[step];
		if (split_fall(split) >= LEAST_FALL_POINTS &&
		    mean_series_length(&within) >=
			    MIN(LEAST_STEPS, mean_series_length(&whole->series)) &&
		    !(is_part && is_one_of_many(series, split_fall(split), noise)) &&
		    log_p_of(recordings, split) + log_tests + is_part * log_windows <
			    log(FALSE_ALARM_CHANCE) &&
		    changepoint_stands_out(&within, noise) &&
		    !is_change_of_mix(slices, members, split))
			return true;
		if (!is_part)
			break;
	}
	return false;
}
