/*
 * The samples of each event and image. They are counted apart and added at the end, because other
 * threads read those structures all the time, and each write would take them from their caches.
 */
#ifndef PERFVET_ENGINE_SAMPLE_COUNTS_H
#define PERFVET_ENGINE_SAMPLE_COUNTS_H

#include "engine/examination.h"
#include "engine/sample_resolver.h"

struct event_counts {
	_Alignas(CACHE_LINE_BYTES) struct pv_totals totals;
	double weight;
};

struct image_counts {
	_Alignas(CACHE_LINE_BYTES) uint64_t samples;
	uint64_t ips; /* the walk through the branches counts those of a branch stream */
	uint64_t named;
	uint64_t unnamed;
};

struct sample_counts {
	struct event_counts *by_event;
	struct image_counts *by_image;
	uint64_t unmapped_addresses;
	uint64_t first_time; /* UINT64_MAX until a sample has a usable time */
	uint64_t last_time;
};

void sample_counts_init(struct sample_counts *counts, const struct examination *examination);

/* Adds them to the events, the images and the recording, and frees them. */
void sample_counts_finish(struct sample_counts *counts, struct examination *examination);

/* The sample's naming must have been judged. */
static inline void sample_counts_add(struct sample_counts *counts,
				     const struct resolved_sample *resolved)
{
	const struct pv_sample *view = &resolved->sample.view;
	struct event_counts *event = &counts->by_event[view->event->index];

	event->totals.samples++;
	event->weight += pv_sample_weight(view);
	event->totals.callchains += view->frame_count > 0;
	event->totals.kernel_samples += resolved->in_kernel;
	counts->unmapped_addresses += resolved->unmapped_addresses;
	if (view->mapping) {
		struct image_counts *image = &counts->by_image[view->mapping->image->index];

		image->samples++;
		image->ips += !view->event->branch_stream;
		image->named += view->naming == PV_NAMED;
		image->unnamed += view->naming > PV_NAMED;
	}
	if (!sample_has_time(view))
		return;

	event->totals.timed_samples++;
	if (view->traits & (PV_HAS_ZERO_TIME | PV_HAS_NEGATIVE_TIME))
		return;
	counts->first_time = MIN(counts->first_time, view->time);
	counts->last_time = MAX(counts->last_time, view->time);
}

#endif
