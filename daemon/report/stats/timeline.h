/* Cuts the time that a report covers into equal steps, and finds where a rate changed. */
#ifndef PERFVET_REPORT_STATS_TIMELINE_H
#define PERFVET_REPORT_STATS_TIMELINE_H

#include "report/stats/tree.h"

#define TIMELINE_MOST_STEPS 64

struct timeline {
	uint64_t first_usec; /* of any recording; 0 if there is none */
	uint64_t last_usec;
	uint64_t start_usec; /* of the first step */
	uint64_t step_usec;
	size_t step_count;
};

struct timeline timeline_of(const struct fleet *fleet);

static inline size_t timeline_step(const struct timeline *timeline, uint64_t usec)
{
	return (size_t)((usec - timeline->start_usec) / timeline->step_usec);
}

static inline uint64_t timeline_usec(const struct timeline *timeline, size_t step)
{
	return timeline->start_usec + step * timeline->step_usec;
}

/* Adds "verdicts", "statuses", "step_seconds" and "timeline". */
void timeline_describe(const struct timeline *timeline, const struct fleet *fleet,
		       json_object *report);

/* `series` has a rate for each step. `check_count` is how many trends the report looks for. */
void timeline_describe_trend(const struct timeline *timeline, const struct rate *series,
			     size_t check_count, json_object *trend);

#endif
