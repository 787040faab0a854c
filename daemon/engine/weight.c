/* The host's side of <perfvet/weight.h>. */
#include <math.h>

#include "engine/run.h"

/* A share that is this close to the plain count's tells the reader nothing more. */
#define SAME_PERCENT 2

struct pv_event_weight {
	uint64_t samples;
	double weight;
};

void pv_weigh(struct pv_run *run, struct pv_weights *weights, const struct pv_sample *sample)
{
	if (!weights->by_event) {
		weights->by_event = g_new0(struct pv_event_weight, pv_recording(run)->event_count);
		g_ptr_array_add(run->allocations, weights->by_event);
	}
	weights->by_event[sample->event->index].samples++;
	weights->by_event[sample->event->index].weight += pv_sample_weight(sample);
}

/* Two samples of a rare event would otherwise make half of a profile. */
static uint64_t samples_needed(const struct pv_recording *recording)
{
	uint64_t most = 0;

	for (size_t i = 0; i < recording->event_count; i++)
		most = MAX(most, recording->events[i]->totals.samples);
	return MIN(most, PV_MIN_EVENT_SAMPLES);
}

struct pv_share pv_largest_share(const struct pv_run *run, const struct pv_weights *weights)
{
	const struct pv_recording *recording = pv_recording(run);
	const uint64_t needed = samples_needed(recording);
	struct pv_share largest = { 0 };

	for (size_t i = 0; weights->by_event && i < recording->event_count; i++) {
		const struct pv_event *event = recording->events[i];
		const struct pv_event_weight *picked = &weights->by_event[i];

		if (!picked->samples || event->totals.samples < needed)
			continue;

		const double percent = 100 * picked->weight / event->weight;

		if (percent > largest.percent)
			largest = (struct pv_share){ event, picked->samples, percent };
	}
	return largest;
}

const char *pv_share_text(struct pv_run *run, struct pv_share share, uint64_t count, uint64_t total)
{
	if (!share.event || fabs(share.percent - pv_percent(count, total)) < SAME_PERCENT)
		return "";
	return pv_text(run, " (%s of the profile of %s)", pv_percentage(run, share.percent),
		       share.event->name);
}
