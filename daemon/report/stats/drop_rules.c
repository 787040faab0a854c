#include "report/stats/drop_rules.h"

#include <math.h>

#define LEAST_FALL_POINTS 3

/* Fewer do not show how a share moves anyway, so they have to do only if the fleet has no more. */
#define LEAST_STEPS 5

/* The chance that a report on shares that vary at random names any drop. */
#define FALSE_ALARM_CHANCE 0.01

/* A change of mix explains a fall if it alone would have made this much of it. */
#define MIX_EXPLAINS (2.0 / 3)
#define LEAST_GROWTH 1.25
#define GROWTH_DEVIATIONS 3

/* In these rates, a recording "fails" if its share is low. */
struct low_rates {
	struct rate before;
	struct rate after;
};

static struct low_rates count_low(const struct slices *slices, const GArray *members, size_t start,
				  size_t end, size_t step, double threshold_percent)
{
	struct low_rates low = { 0 };

	for (size_t i = start; i < end; i++) {
		const struct observation *observation = member_at(slices, members, i);

		rate_add(observation->step < step ? &low.before : &low.after,
			 (struct rate){ observation->hundredths < threshold_percent * 100, 1 });
	}
	return low;
}

/*
 * Shares are far from normally distributed, so recordings are only sorted into low and high. As in
 * association.h, those of one host are not independent. One test therefore counts each host once on
 * each side, and the other compares each host only with itself. The first works when hosts come and
 * go, and the second when they are few.
 */
static double log_p_of(const struct slices *slices, const GArray *members, struct split split)
{
	const double midpoint = (mean_percent(split.before) + mean_percent(split.after)) / 2;
	double low_before = 0, low_after = 0, within_log_p = 0;
	struct low_rates hosts = { 0 };
	unsigned on_both_sides = 0;

	for (size_t start = 0, end; start < members->len; start = end) {
		struct mean own = { 0 };

		end = members_host_end(slices, members, start);
		for (size_t i = start; i < end; i++)
			mean_add(&own, observation_mean(member_at(slices, members, i)));

		struct low_rates low = count_low(slices, members, start, end, split.step, midpoint);

		low_before += rate_share(low.before);
		low_after += rate_share(low.after);
		hosts.before.examined += low.before.examined > 0;
		hosts.after.examined += low.after.examined > 0;
		if (low.before.examined == 0 || low.after.examined == 0)
			continue;
		low = count_low(slices, members, start, end, split.step, mean_percent(own));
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
 * The share that a trait's recordings had before the step, in the whole fleet; or NAN if that says
 * nothing about those that came after, because the trait is new or is spreading like a release.
 */
static double baseline_of(const struct slices *slices, const struct slice *slice, size_t step)
{
	const struct timeline *timeline = slices->timeline;
	const uint64_t split_usec = timeline->start_usec + step * timeline->step_usec;
	const struct split split = split_at(&slice->series, step);
	const double expected = (double)split.before.count *
				(double)(timeline->last_usec - split_usec + timeline->step_usec) /
				(double)(split_usec - timeline->first_usec);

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
			 const uint32_t counts[2], size_t step)
{
	const double baseline = baseline_of(slices, slice, step);
	struct attribute_mix *mix = g_hash_table_lookup(mixes, slice->trait->name);

	/* A recording has many images, so they do not divide a slice as other attributes do. */
	if (isnan(baseline) || g_str_equal(slice->trait->name, "image"))
		return;
	if (!mix) {
		mix = g_new0(struct attribute_mix, 1);
		g_hash_table_insert(mixes, (void *)slice->trait->name, mix);
	}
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
	g_autofree uint32_t *counts = g_new0(uint32_t, 2 * (size_t)pairs_count(slices->traits) + 1);
	const struct attribute_mix *mix;
	GHashTableIter iterator;

	for (size_t i = 0; i < members->len; i++) {
		const struct observation *observation = member_at(slices, members, i);

		for (size_t j = 0; j < observation->traits->count; j++)
			counts[2 * observation->traits->items[j] +
			       (observation->step >= split.step)]++;
	}
	for (size_t i = 1; i < slices->all->len; i++) {
		const struct slice *slice = slices->all->pdata[i];
		const uint32_t *own = &counts[2 * (size_t)slice->trait->number];

		if (own[false] + own[true] > 0)
			add_to_mixes(mixes, slices, slice, own, split.step);
	}

	g_hash_table_iter_init(&iterator, mixes);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&mix)) {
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

/* 0 if no step has two members. */
static double noise_variance(const struct slices *slices, const GArray *members,
			     const struct mean_series *series)
{
	const size_t freedom = members->len - mean_series_length(series);
	double squares = 0;

	for (size_t i = 0; i < members->len; i++) {
		const struct observation *observation = member_at(slices, members, i);

		squares += pow(mean_percent(observation_mean(observation)) -
				       mean_percent(series->steps[observation->step]),
			       2);
	}
	return freedom > 0 ? squares / (double)freedom : 0;
}

bool drop_is_real(const struct slices *slices, const GArray *members,
		  const struct mean_series *series, double log_tests, struct split *ret)
{
	const struct slice *whole = slices->all->pdata[0];
	const struct split split = changepoint_split(series);

	if (split_fall(split) < LEAST_FALL_POINTS ||
	    mean_series_length(series) < MIN(LEAST_STEPS, mean_series_length(&whole->series)) ||
	    log_p_of(slices, members, split) + log_tests >= log(FALSE_ALARM_CHANCE) ||
	    !changepoint_stands_out(series, noise_variance(slices, members, series)) ||
	    is_change_of_mix(slices, members, split))
		return false;
	*ret = split;
	return true;
}
