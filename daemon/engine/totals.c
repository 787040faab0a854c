#include "engine/totals.h"

#include "branches/density.h"

#include "engine/naming.h"
#include "engine/overview.h"

/* All that a plain kernel sample needs is a name, which kallsyms of the right build gives it. */
static uint64_t named_by_kallsyms(const struct image *image)
{
	return image_is_kernel_code(image) && !image->has_code
		       ? MIN(image->view.named_samples, image->counts.sampled_ips)
		       : 0;
}

/*
 * A bare ip says nothing about the code under it, so it counts if something else vouches for the
 * file.
 */
static uint64_t verified_in(const struct image *image)
{
	const uint64_t compared =
		image->counts.compared_branch_ends + image->followed_trace_branches;

	if (image->view.state == PV_IMAGE_OTHER_BUILD)
		return image->view.addresses;
	if (compared || image->counts.compared_operations || image->samples_compared ||
	    (image->has_code && (image->view.identity_confirmed || image->view.from_kcore)))
		return compared + image->counts.sampled_ips;
	return named_by_kallsyms(image);
}

/* Code made at run time, and a vDSO that has no build-id to look for. */
static bool is_unverifiable(const struct pv_image *image)
{
	return image->kind == PV_IMAGE_ANONYMOUS || image->kind == PV_IMAGE_SPECIAL ||
	       (image->kind == PV_IMAGE_VDSO && !image->build_id && image->state != PV_IMAGE_FOUND);
}

/* Splits what was verified into what was held against the code, and what only has its build-id. */
static void describe_proof(const struct examination *examination, struct result *result)
{
	uint64_t compared = 0;
	uint64_t by_build_id = 0;

	for (size_t i = 0; i < examination->images.list->len; i++) {
		const struct image *image = g_ptr_array_index(examination->images.list, i);
		const uint64_t verified = image->view.verified_addresses;
		/* Branches that were held against the code vouch for the samples among them. */
		const uint64_t held =
			image->counts.compared_branch_ends || image->followed_trace_branches ||
					image->counts.compared_operations
				? verified
				: MIN(verified,
				      image->samples_compared ? image->counts.sampled_ips : 0);

		if (!image->view.target || image->view.state == PV_IMAGE_OTHER_BUILD)
			continue;
		compared += held;
		by_build_id += image->view.build_id ? verified - held : 0;
	}
	result->compared_percent = pv_percent(compared, examination->recording.addresses);
	result->build_id_only_percent = pv_percent(by_build_id, examination->recording.addresses);
}

static int compare_by_addresses(const void *left, const void *right)
{
	const struct pv_image *a = *(const struct pv_image *const *)left;
	const struct pv_image *b = *(const struct pv_image *const *)right;

	return (a->addresses < b->addresses) - (a->addresses > b->addresses);
}

/*
 * Cuts the sorted list down to what a result holds, without dropping a target for a busier image.
 */
static void keep_targets(GPtrArray *used)
{
	for (unsigned i = used->len; i-- > 0 && used->len > RESULT_MAX_IMAGES;)
		if (!((const struct pv_image *)used->pdata[i])->target)
			g_ptr_array_remove_index(used, i);
}

static void list_busiest(GPtrArray *used, uint64_t all_addresses, const char *kallsyms_path,
			 struct result *result)
{
	g_ptr_array_sort(used, compare_by_addresses);
	keep_targets(used);
	for (size_t i = 0; i < MIN(used->len, RESULT_MAX_IMAGES); i++) {
		const struct pv_image *image = g_ptr_array_index(used, i);
		const bool by_kallsyms =
			named_by_kallsyms((const struct image *)image) == image->addresses;

		*result_add_image(result) = (struct image_share){
			.path = g_strdup(image->path),
			.build_id = g_strdup(image->build_id),
			.file = g_strdup(by_kallsyms ? kallsyms_path : image->found_path),
			.percent = pv_percent(image->addresses, all_addresses),
			.found = image->state == PV_IMAGE_FOUND || by_kallsyms,
		};
	}
}

static void describe_targets(const struct examination *examination, const GPtrArray *listed)
{
	for (size_t i = 0; i < examination->result->images->len; i++) {
		struct image_share *share = examination->result->images->pdata[i];
		const struct pv_image *image = listed->pdata[i];
		const struct pv_executed_code *executed =
			density_conclude(examination->density, image);

		share->target = examination->recording.has_targets && image->target;
		share->density_thousandths = executed ? (uint64_t)(executed->density * 1000) : 0;
		if (share->density_thousandths && !image->build_id)
			share->file_build_id = g_strdup(image->found_build_id);
	}
}

static void list_images(const struct examination *examination)
{
	const struct pv_recording *recording = &examination->recording;
	g_autoptr(GPtrArray) used = g_ptr_array_new();

	for (size_t i = 0; i < recording->image_count; i++)
		if (recording->images[i]->addresses)
			g_ptr_array_add(used, (void *)recording->images[i]);
	list_busiest(used, recording->all_addresses, examination->images.kallsyms.path,
		     examination->result);
	describe_targets(examination, used);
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

void totals_show(struct examination *examination, const struct counts *counts)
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
	show_images(recording, counts);
}

/* A share is left out when over a tenth of the stacks could count either way. */
static void describe_stacks(const struct pv_call_stacks *stacks, struct result *result)
{
	const uint64_t *count = stacks->by_state;

	result->stacks = stacks->count;
	if (stacks->count && 10 * count[PV_STACK_UNKNOWN] <= stacks->count)
		result->rooted_percent = pv_percent(
			count[PV_STACK_GAPPED] + count[PV_STACK_ROOTED] + count[PV_STACK_WHOLE],
			stacks->count);
	if (stacks->count &&
	    10 * (count[PV_STACK_UNKNOWN] + count[PV_STACK_ROOTED]) <= stacks->count)
		result->whole_percent = pv_percent(count[PV_STACK_WHOLE], stacks->count);
}

void totals_add_up(struct examination *examination)
{
	struct pv_recording *recording = &examination->recording;
	struct result *result = examination->result;
	const struct pv_tally *damage = examination->perfdata->problems.damage;

	totals_show(examination, &examination->file.counts);
	list_images(examination);
	naming_finish(examination);

	result->spe_records = recording->spe->records;
	/* The checks' total includes the sound SPE records, and leaves out what is damaged. */
	result->samples = recording->totals.samples + damage[PV_DAMAGE_SAMPLE].count -
			  (recording->spe->records - recording->spe->damaged);
	result->branch_entries = recording->totals.branch_entries;
	result->trace_bytes = recording->trace_bytes;
	result->instructions = recording->instructions;
	result->verified_percent = pv_percent(recording->verified_addresses, recording->addresses);
	describe_proof(examination, result);
	describe_stacks(&examination->file.stacks.view, result);
	overview_describe(examination);
}

void totals_describe_origin(const struct perfdata *perfdata, struct result *result)
{
	result->recorded_at_usec = perfdata->recorded_at_usec;
	result->origin[ORIGIN_HOST] = g_strdup(perfdata->host);
	result->origin[ORIGIN_KERNEL] = g_strdup(perfdata->kernel);
	result->origin[ORIGIN_ARCH] = g_strdup(perfdata->arch);
	result->origin[ORIGIN_CPU_MODEL] = g_strdup(perfdata_cpu_model(perfdata));
	result->origin[ORIGIN_RECORDER] = g_strdup(perfdata->recorder);
}
