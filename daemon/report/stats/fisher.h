/* Exact significance tests. They return natural logarithms, since a fleet's p-values underflow. */
#ifndef PERFVET_REPORT_STATS_FISHER_H
#define PERFVET_REPORT_STATS_FISHER_H

#include <stdbool.h>
#include <stdint.h>

struct rate {
	uint64_t failed;
	uint64_t examined;
};

/* Fisher's exact test: the chance that `high` gets at least so many of the failures of both. */
double fisher_log_p(struct rate high, struct rate low);

/* Fisher's method: one p-value from `count` independent ones, given the sum of their logarithms. */
double fisher_combine(double log_p_sum, unsigned count);

/* The chance of a failure among `draws` recordings that are picked without putting any back. */
double rate_chance_of_any(struct rate rate, unsigned draws);

/* Whether the odds of failing in `high` are at least `factor` times those in `low`. */
static inline bool rate_exceeds(struct rate high, struct rate low, double factor)
{
	return (double)high.failed * (double)(low.examined - low.failed) >=
	       factor * (double)low.failed * (double)(high.examined - high.failed);
}

static inline void rate_add(struct rate *sum, struct rate more)
{
	sum->failed += more.failed;
	sum->examined += more.examined;
}

static inline struct rate rate_less(struct rate whole, struct rate part)
{
	return (struct rate){ whole.failed - part.failed, whole.examined - part.examined };
}

/* From 0 to 1, and 0 if nothing was examined. */
static inline double rate_share(struct rate rate)
{
	return rate.examined ? (double)rate.failed / (double)rate.examined : 0;
}

#endif
