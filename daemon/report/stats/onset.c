#include "report/stats/onset.h"

#include <math.h>

#include "base/search.h"

/* See find_new_facet(). */
#define EARLY_LOSS 0.1
#define LEAST_EARLY_RECORDINGS 10
#define LEAST_LOSS_HELD (2.0 / 3)
#define SAME_LOSS 0.05
#define RARE_ONE_IN 4
#define MOST_HEALTHY_BEFORE 2

struct timed_share {
	const struct observation *observation;
	double loss; /* in percentage points, against its host's mean before the drop */
};

struct facet_history {
	struct mean before;
	double early_loss;
};

static double percent_of(const struct observation *observation)
{
	return mean_percent(observation_mean(observation));
}

static int compare_times(const void *left, const void *right)
{
	const struct observation *a = ((const struct timed_share *)left)->observation;
	const struct observation *b = ((const struct timed_share *)right)->observation;

	if (a->usec != b->usec)
		return COMPARE(a->usec, b->usec);
	return g_strcmp0(a->host, b->host) ?: COMPARE(a->hundredths, b->hundredths);
}

/*
 * Page's estimate of a change point. The running sum of each recording's shortfall from `level`,
 * which is between the old share and the new, falls until the drop begins, and rises from then on.
 */
static uint64_t find_start(const struct slices *slices, const GArray *members, double level)
{
	g_autoptr(GArray) in_time = g_array_new(false, false, sizeof(struct timed_share));

	FOR_EACH_MEMBER (observation, slices, members)
		g_array_append_vals(in_time, &(struct timed_share){ observation, 0 }, 1);
	g_array_sort(in_time, compare_times);

	const struct timed_share *all = (const void *)in_time->data;
	double sum = 0, lowest = INFINITY;
	uint64_t usec = 0;

	for (size_t i = 1; i < in_time->len; i++) {
		sum += level - percent_of(all[i - 1].observation);
		if (all[i].observation->usec > all[i - 1].observation->usec && sum <= lowest) {
			lowest = sum;
			usec = all[i].observation->usec;
		}
	}
	return usec;
}

/* Returns the members from the start on, in order of time, and counts their hosts. */
static GArray *measure_losses(const struct slices *slices, const GArray *members,
			      struct onset *onset)
{
	GArray *losses = g_array_new(false, false, sizeof(struct timed_share));

	for (size_t start = 0, end; start < members->len; start = end) {
		struct mean before = { 0 }, after = { 0 };

		end = members_host_end(slices, members, start);
		for (size_t i = start; i < end; i++) {
			const struct observation *observation = member_at(slices, members, i);

			mean_add(observation->usec < onset->usec ? &before : &after,
				 observation_mean(observation));
		}
		onset->hosts += after.count > 0 && member_at(slices, members, start)->host;

		const double level = mean_percent(before.count > 0 ? before : onset->before);

		for (size_t i = start; i < end; i++) {
			const struct observation *observation = member_at(slices, members, i);
			const struct timed_share timed = { observation,
							   level - percent_of(observation) };

			if (observation->usec >= onset->usec)
				g_array_append_val(losses, timed);
		}
	}
	g_array_sort(losses, compare_times);
	return losses;
}

/* Adds the first recordings' losses to their facets, and returns the sum. */
static double charge_early_losses(const GArray *losses, struct facet_history *histories)
{
	const struct timed_share *all = (const void *)losses->data;
	double total = 0, early = 0;

	for (size_t i = 0; i < losses->len; i++)
		total += all[i].loss;
	for (size_t i = 0;
	     i < losses->len && (i < LEAST_EARLY_RECORDINGS || early < EARLY_LOSS * total); i++) {
		const struct list *facets = all[i].observation->facets;

		early += all[i].loss;
		for (size_t j = 0; j < facets->count; j++)
			histories[facets->items[j]].early_loss += all[i].loss;
	}
	return early;
}

/* A facet is new if the slice hardly had it before, or only on canaries that were already low. */
static bool is_new(const struct facet_history *history, const struct onset *onset)
{
	const double midpoint = (mean_percent(onset->before) + mean_percent(onset->after)) / 2;

	return history->before.count * RARE_ONE_IN <= onset->before.count &&
	       (history->before.count <= MOST_HEALTHY_BEFORE ||
		mean_percent(history->before) < midpoint);
}

/* Only the early loss counts, since the releases after the guilty one inherit its fault. */
static const struct pair *find_new_facet(const struct slices *slices, const GArray *members,
					 const GArray *losses, const struct onset *onset)
{
	const uint32_t count = pairs_count(slices->facets);
	g_autofree struct facet_history *histories = g_new0(struct facet_history, count + 1);
	const double early = charge_early_losses(losses, histories);
	const struct pair *best = NULL;
	double most = 0;

	FOR_EACH_MEMBER (observation, slices, members) {
		for (size_t j = 0;
		     observation->usec < onset->usec && j < observation->facets->count; j++)
			mean_add(&histories[observation->facets->items[j]].before,
				 observation_mean(observation));
	}
	for (uint32_t facet = 0; facet < count; facet++)
		if (is_new(&histories[facet], onset))
			most = fmax(most, histories[facet].early_loss);
	if (early <= 0 || most < LEAST_LOSS_HELD * early)
		return NULL;
	for (uint32_t facet = 0; facet < count; facet++) {
		const struct pair *pair = pairs_at(slices->facets, facet);

		if (is_new(&histories[facet], onset) &&
		    histories[facet].early_loss >= (1 - SAME_LOSS) * most &&
		    (!best || facet_compare_preference(pair, best) < 0))
			best = pair;
	}
	return best;
}

bool onset_find(const struct slices *slices, const GArray *members, struct onset *ret)
{
	const struct mean_series series = members_series(slices, members);

	if (changepoint_split(&series, false).step == 0)
		return false;

	const struct ramp ramp = changepoint_ramp(&series);
	const double old_level = mean_percent(split_at(&series, ramp.start).before);
	const double fall = old_level - mean_percent(split_at(&series, ramp.end).after);
	/* Halfway down suits a sudden fall. A rollout takes long to get there, so it gets less. */
	const double margin = fall / (double)(2 + ramp.end - ramp.start);
	struct onset onset = { .usec = find_start(slices, members, old_level - margin) };

	FOR_EACH_MEMBER (observation, slices, members) {
		if (observation->usec < onset.usec)
			mean_add(&onset.before, observation_mean(observation));
		else if (observation->step >= ramp.end)
			mean_add(&onset.after, observation_mean(observation));
	}

	g_autoptr(GArray) losses = measure_losses(slices, members, &onset);

	onset.since = find_new_facet(slices, members, losses, &onset);
	*ret = onset;
	return true;
}
