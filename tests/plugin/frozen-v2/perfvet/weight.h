/*
 * Shares of a profile as `perf report` shows them: for each event by itself, and with each sample
 * weighted by its period.
 */
#ifndef PERFVET_WEIGHT_H
#define PERFVET_WEIGHT_H

#include <perfvet/sample.h>

struct pv_run;

/* An event with fewer samples is judged by itself only if no event has more. */
#define PV_MIN_EVENT_SAMPLES 30

/* Samples that a check has picked out. Zeroed, it is empty. This structure never grows. */
struct pv_weights {
	struct pv_event_weight *by_event; /* the host's own */
};

/* How much of one event's profile some samples are. This structure never grows. */
struct pv_share {
	const struct pv_event *event; /* NULL if no event that can be judged has such a sample */
	uint64_t samples;
	double percent;
};

/* The sample's period. Every sample weighs something, so a period of 0 counts as 1. */
static inline double pv_sample_weight(const struct pv_sample *sample)
{
	return sample->period ? (double)sample->period : 1;
}

PV_EXPORT void pv_weigh(struct pv_run *run, struct pv_weights *weights,
			const struct pv_sample *sample);

/* The share in the event where it is largest. Call it from finish(). */
PV_EXPORT struct pv_share pv_largest_share(const struct pv_run *run,
					   const struct pv_weights *weights);

/*
 * Words to end a message that gives a plain count, such as " (75% of the profile of cache-misses)".
 * They are empty if `count` of `total` says as much. They live as long as the run.
 */
PV_EXPORT const char *pv_share_text(struct pv_run *run, struct pv_share share, uint64_t count,
				    uint64_t total);

#endif
