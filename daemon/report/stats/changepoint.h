/* Finds where a series of means, one for each step of the timeline, fell to a lower level. */
#ifndef PERFVET_REPORT_STATS_CHANGEPOINT_H
#define PERFVET_REPORT_STATS_CHANGEPOINT_H

#include "report/stats/timeline.h"

/* Sums are whole numbers, so that a report does not depend on the order of its input. */
struct mean {
	uint64_t hundredths; /* of a percent */
	uint64_t count;
};

static inline void mean_add(struct mean *sum, struct mean more)
{
	sum->hundredths += more.hundredths;
	sum->count += more.count;
}

/* 0 if there are no values. */
static inline double mean_percent(struct mean mean)
{
	return mean.count ? (double)mean.hundredths / 100 / (double)mean.count : 0;
}

struct mean_series {
	struct mean steps[TIMELINE_MOST_STEPS];
};

/* How many of its steps have values. */
size_t mean_series_length(const struct mean_series *series);

struct split {
	size_t step; /* the first one after it */
	struct mean before;
	struct mean after;
};

struct split split_at(const struct mean_series *series, size_t step);

/* By how many percentage points the mean fell; 0 if a side has no values. */
double split_fall(struct split split);

/* The sum of squares that the split explains. It grows with the fall and with the values. */
double split_weight(struct split split);

/* The fall with the most weight. Its `step` is 0 if the series never falls. */
struct split changepoint_split(const struct mean_series *series);

/* One level, a straight fall as during a rollout, and a lower level. */
struct ramp {
	size_t start; /* the first step that is below the old level */
	size_t end; /* the first step at the new level; `start` if the fall is sudden */
};

/* A least-squares fit. The series must have a split. */
struct ramp changepoint_ramp(const struct mean_series *series);

/*
 * Whether that ramp is large beside the way the series moves anyway, as with the time of day.
 * `noise_variance` is that of single values within a step.
 */
bool changepoint_stands_out(const struct mean_series *series, double noise_variance);

#endif
