/* The host's side of <perfvet/weight.h>. */
#include "engine/weight.h"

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

/* The samples of one event, on however many PMUs it was opened. */
struct event_profile {
	const struct pv_event *heaviest;
	struct pv_event_weight all;
	struct pv_event_weight picked;
};

/*
 * perf opens an event once for each kind of core. A generic one then has the PMU in the high half
 * of its config, and any other is named PMU/EVENT/.
 */
bool is_same_on_other_pmu(const struct pv_event *one, const struct pv_event *other)
{
	if (one->exclude_user != other->exclude_user ||
	    one->exclude_kernel != other->exclude_kernel)
		return false;
	if (one->type == other->type)
		return (one->type == PERF_TYPE_HARDWARE || one->type == PERF_TYPE_HW_CACHE) &&
		       (uint32_t)one->config == (uint32_t)other->config &&
		       one->config != other->config;

	const char *terms = strchr(one->name, '/');

	return terms && terms[1] != '/' && g_strcmp0(terms, strchr(other->name, '/')) == 0;
}

static struct event_profile profile_of(const struct pv_recording *recording,
				       const struct pv_event *event,
				       const struct pv_weights *weights)
{
	struct event_profile profile = { .heaviest = event };

	for (size_t i = 0; i < recording->event_count; i++) {
		const struct pv_event *part = recording->events[i];

		if (part != event && !is_same_on_other_pmu(event, part))
			continue;
		if (part->weight > profile.heaviest->weight)
			profile.heaviest = part;
		profile.all.samples += part->totals.samples;
		profile.all.weight += part->weight;
		profile.picked.samples += weights->by_event[i].samples;
		profile.picked.weight += weights->by_event[i].weight;
	}
	return profile;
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
		if (!weights->by_event[i].samples)
			continue;

		const struct event_profile profile =
			profile_of(recording, recording->events[i], weights);
		const double percent = 100 * profile.picked.weight / profile.all.weight;

		if (profile.all.samples >= needed && percent > largest.percent)
			largest = (struct pv_share){ profile.heaviest, profile.picked.samples,
						     percent };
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
