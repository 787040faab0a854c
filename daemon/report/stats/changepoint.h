/* Finds where a series of means, one for each step of the timeline, fell to a lower level. */
#ifndef PERFVET_REPORT_STATS_CHANGEPOINT_H
#define PERFVET_REPORT_STATS_CHANGEPOINT_H

#include "report/stats/timeline.h"

struct mean_series {
	struct mean steps[TIMELINE_MOST_STEPS];
};

/* How many of its steps have values. */
size_t mean_series_length(const struct mean_series *series);

/* A window of steps, cut in two. */
struct split {
	size_t first;
	size_t step; /* the first one after the cut */
	size_t end; /* the first one after the window */
	struct mean before;
	struct mean after;
};

static inline bool split_covers(struct split split, size_t step)
{
	return step >= split.first && step < split.end;
}

/* The window and the cut of `at`, with the means of this series. */
struct split split_like(const struct mean_series *series, struct split at);

/* The window is the whole series. */
struct split split_at(const struct mean_series *series, size_t step);

/* By how many percentage points the mean fell; 0 if a side has no values. */
double split_fall(struct split split);

/* The sum of squares that the split explains. It grows with the fall and with the values. */
double split_weight(struct split split);

/*
 * The fall with the most weight; its `step` is 0 if there is none. A window leaves out a rise that
 * came before the fall or after it.
 */
struct split changepoint_split(const struct mean_series *series, bool in_any_window);

/* How often the series turns to rise or to fall by `points` more than its noise explains. */
unsigned changepoint_swings(const struct mean_series *series, double points, double noise_variance);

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
