#include "engine/totals.h"

#include "base/each.h"
#include "base/search.h"

uint64_t totals_named_by_kallsyms(const struct image *image)
{
	return image_is_kernel_code(image) && !image->has_code
		       ? MIN(image->view.named_samples, image->counts.sampled_ips)
		       : 0;
}

/* A bare ip says nothing of its code, so it counts if something else vouches for the file. */
static uint64_t verified_in(const struct image *image)
{
	const uint64_t compared =
		image->counts.compared_branch_ends + image->followed_trace_branches;

	if (image->view.state == PV_IMAGE_OTHER_BUILD)
		return image->view.addresses;
	if (compared || image->counts.compared_operations || image->samples_compared ||
	    (image->has_code && (image->view.identity_confirmed || image->view.from_kcore)))
		return compared + image->counts.sampled_ips;
	return totals_named_by_kallsyms(image);
}

/* Code made at run time, and a vDSO that has no build-id to look for. */
static bool is_unverifiable(const struct pv_image *image)
{
	return image->kind == PV_IMAGE_ANONYMOUS || image->kind == PV_IMAGE_SPECIAL ||
	       (image->kind == PV_IMAGE_VDSO && !image->build_id && image->state != PV_IMAGE_FOUND);
}

static void show_images(struct pv_recording *recording, const struct counts *counts)
{
	recording->all_addresses = counts->unmapped_addresses;
	recording->addresses = recording->has_targets ? 0 : counts->unmapped_addresses;
	recording->verified_addresses = 0;
	for (size_t i = 0; i < recording->image_count; i++) {
		struct image *image = (struct image *)recording->images[i];

		counts_show_image(counts, image);
		image->view.verified_addresses = verified_in(image);
		image->view.unverifiable = is_unverifiable(&image->view);
		recording->all_addresses += image->view.addresses;
		if (image->view.target && !image->view.unverifiable) {
			recording->addresses += image->view.addresses;
			recording->verified_addresses += image->view.verified_addresses;
		}
	}
}

static void show(struct examination *examination, const struct counts *counts,
		 const GPtrArray *images)
{
	struct pv_recording *recording = &examination->recording;

	recording->totals = (struct pv_totals){ 0 };
	for (size_t i = 0; i < recording->event_count; i++) {
		struct pv_event *event = &events_at(&examination->perfdata->events, i)->view;

		event->totals = counts->by_event[i].totals;
		event->weight = counts->by_event[i].weight;
		totals_add(&recording->totals, &event->totals);
	}
	recording->first_sample_time = counts->last_time ? counts->first_time : 0;
	recording->last_sample_time = counts->last_time;
	recording->image_count = images->len;
	recording->images = (const struct pv_image *const *)images->pdata;
	show_images(recording, counts);
}

void totals_show_all_images(struct examination *examination, const struct counts *counts)
{
	show(examination, counts, examination->images.list);
}

static int compare_indexes(const void *left, const void *right)
{
	const struct pv_image *a = *(const struct pv_image *const *)left;
	const struct pv_image *b = *(const struct pv_image *const *)right;

	return COMPARE(a->index, b->index);
}

void totals_show_workload(struct examination *examination, const struct workload *workload)
{
	const struct counts *counts = &workload->scope.counts;
	void *image;

	if (!examination->workloads.several) {
		totals_show_all_images(examination, counts);
		return;
	}

	/* The images that were listed last must not keep their counts. */
	show_images(&examination->recording, counts);
	g_ptr_array_set_size(examination->shown_images, 0);
	FOR_EACH_IN_TABLE (counts->by_image, &image, NULL)
		g_ptr_array_add(examination->shown_images, image);
	g_ptr_array_sort(examination->shown_images, compare_indexes);
	show(examination, counts, examination->shown_images);
}
