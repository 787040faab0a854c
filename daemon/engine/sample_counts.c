#include "engine/sample_counts.h"

void sample_counts_init(struct sample_counts *counts, const struct examination *examination)
{
	*counts = (struct sample_counts){
		.by_event = g_aligned_alloc0(examination->recording.event_count,
					     sizeof(struct event_counts), CACHE_LINE_BYTES),
		.by_image = g_aligned_alloc0(examination->images.list->len,
					     sizeof(struct image_counts), CACHE_LINE_BYTES),
		.first_time = UINT64_MAX,
	};
}

void sample_counts_finish(struct sample_counts *counts, struct examination *examination)
{
	for (size_t i = 0; i < examination->recording.event_count; i++) {
		struct pv_event *event = &events_at(&examination->perfdata->events, i)->view;

		totals_add(&event->totals, &counts->by_event[i].totals);
		event->weight += counts->by_event[i].weight;
	}
	for (size_t i = 0; i < examination->images.list->len; i++) {
		struct image *image = g_ptr_array_index(examination->images.list, i);
		const struct image_counts *counted = &counts->by_image[i];

		image->view.samples += counted->samples;
		image->view.addresses += counted->ips;
		image->sampled_ips += counted->ips;
		image->view.named_samples += counted->named;
		image->view.unnamed_samples += counted->unnamed;
	}
	examination->unmapped_addresses += counts->unmapped_addresses;
	if (counts->last_time) {
		examination->recording.first_sample_time = counts->first_time;
		examination->recording.last_sample_time = counts->last_time;
	}
	g_aligned_free(counts->by_event);
	g_aligned_free(counts->by_image);
}
