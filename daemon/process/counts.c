#include "process/counts.h"

void counts_init(struct counts *counts, const struct perfdata *perfdata)
{
	*counts = (struct counts){
		.event_count = perfdata->events.list->len,
		.by_event = g_new0(struct event_counts, perfdata->events.list->len),
		.by_image = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.by_pid = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.first_time = UINT64_MAX,
	};
}

void counts_done(struct counts *counts)
{
	g_hash_table_unref(counts->by_pid);
	g_hash_table_unref(counts->by_image);
	g_free(counts->by_event);
}

static void add_image(void *image, void *counted, void *counts)
{
	struct image_counts *sum = counts_of_image(counts, image);
	const struct image_counts *part = counted;

	sum->samples += part->samples;
	sum->sampled_ips += part->sampled_ips;
	sum->named += part->named;
	sum->unnamed += part->unnamed;
	sum->compared_operations += part->compared_operations;
	sum->branch_ends += part->branch_ends;
	sum->compared_branch_ends += part->compared_branch_ends;
}

static void add_pid(void *pid, void *samples, void *counts)
{
	*counts_of_pid(counts, GPOINTER_TO_UINT(pid)) += *(const uint64_t *)samples;
}

void counts_add(struct counts *sum, const struct counts *part)
{
	for (size_t i = 0; i < sum->event_count; i++) {
		totals_add(&sum->by_event[i].totals, &part->by_event[i].totals);
		sum->by_event[i].weight += part->by_event[i].weight;
	}
	g_hash_table_foreach(part->by_image, add_image, sum);
	g_hash_table_foreach(part->by_pid, add_pid, sum);
	sum->unmapped_addresses += part->unmapped_addresses;
	sum->first_time = MIN(sum->first_time, part->first_time);
	sum->last_time = MAX(sum->last_time, part->last_time);
}

uint64_t counts_samples(const struct counts *counts)
{
	uint64_t samples = 0;

	for (size_t i = 0; i < counts->event_count; i++)
		samples += counts->by_event[i].totals.samples;
	return samples;
}

void counts_show_image(const struct counts *counts, struct image *image)
{
	const struct image_counts *counted = g_hash_table_lookup(counts->by_image, image);

	image->counts = counted ? *counted : (struct image_counts){ 0 };
	image->view.samples = image->counts.samples;
	image->view.addresses =
		image->counts.sampled_ips + image->counts.branch_ends + image->trace_branches;
	image->view.named_samples = image->counts.named;
	image->view.unnamed_samples = image->counts.unnamed;
}
