#include "engine/summary.h"

#include "base/search.h"
#include "branches/density.h"
#include "engine/overview.h"
#include "engine/totals.h"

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
		by_build_id += image_cache_id(image)->size ? verified - held : 0;
	}
	result->compared_percent = pv_percent(compared, examination->recording.addresses);
	result->build_id_only_percent = pv_percent(by_build_id, examination->recording.addresses);
}

static int compare_by_addresses(const void *left, const void *right)
{
	const struct pv_image *a = *(const struct pv_image *const *)left;
	const struct pv_image *b = *(const struct pv_image *const *)right;

	return COMPARE(b->addresses, a->addresses);
}

/* Cuts the sorted list down to what a result holds. No target gives way to a busier image. */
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
			totals_named_by_kallsyms((const struct image *)image) == image->addresses;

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

/* A share is left out when over a tenth of the stacks could count either way. */
static double rooted_percent(const struct pv_call_stacks *stacks)
{
	const uint64_t *count = stacks->by_state;

	if (!stacks->count || 10 * count[PV_STACK_UNKNOWN] > stacks->count)
		return RESULT_NO_PERCENT;
	return pv_percent(count[PV_STACK_GAPPED] + count[PV_STACK_ROOTED] + count[PV_STACK_WHOLE],
			  stacks->count);
}

static double whole_percent(const struct pv_call_stacks *stacks)
{
	const uint64_t *count = stacks->by_state;

	if (!stacks->count ||
	    10 * (count[PV_STACK_UNKNOWN] + count[PV_STACK_ROOTED]) > stacks->count)
		return RESULT_NO_PERCENT;
	return pv_percent(count[PV_STACK_WHOLE], stacks->count);
}

struct naming_shares {
	double named_percent; /* of the samples that were looked up */
	double looked_up_percent;
};

static struct naming_shares naming_shares(const struct pv_recording *recording)
{
	uint64_t samples = recording->totals.samples;
	uint64_t looked_up = 0;
	uint64_t named = 0;

	for (size_t i = 0; i < recording->image_count; i++) {
		const struct pv_image *image = recording->images[i];

		if (!image->target)
			samples -= MIN(samples, image->samples);
		/* The names in a file that is not the one that ran are false. */
		if (!image->target || image->sample_fit == PV_SAMPLES_CONTRADICT)
			continue;
		named += image->named_samples;
		looked_up += image->named_samples + image->unnamed_samples;
	}
	if (!looked_up)
		return (struct naming_shares){ RESULT_NO_PERCENT, RESULT_NO_PERCENT };
	return (struct naming_shares){ pv_percent(named, looked_up),
				       pv_percent(looked_up, MAX(samples, looked_up)) };
}

void summary_describe_file(const struct examination *examination)
{
	const struct pv_recording *recording = &examination->recording;
	const struct pv_tally *damage = examination->perfdata->problems.damage;
	struct result *result = examination->result;

	result->several_workloads = examination->workloads.several;
	result->spe_records = recording->spe->records;
	/* The checks' total includes the sound SPE records, and leaves out what is damaged. */
	result->samples = recording->totals.samples + damage[PV_DAMAGE_SAMPLE].count -
			  (recording->spe->records - recording->spe->damaged);
	result->branch_entries = recording->totals.branch_entries;
	result->trace_bytes = recording->trace_bytes;
	result->instructions = recording->instructions;
	result->duration_nsec = recording->last_sample_time - recording->first_sample_time;
	if (recording->totals.samples &&
	    examination->workloads.owners.idle->workload->index == WORKLOAD_IDLE)
		result->idle_percent =
			pv_percent(workloads_samples_at(&examination->workloads, WORKLOAD_IDLE),
				   recording->totals.samples);
	overview_list_events(recording, result);
}

bool summary_describe_workload(const struct examination *examination,
			       const struct workload *workload)
{
	const struct pv_recording *recording = &examination->recording;
	const struct pv_call_stacks *stacks = &workload->scope.stacks.view;
	const struct owner *owner = workload->owner;

	if (!workload->name || !recording->totals.samples ||
	    examination->result->workloads->len == RESULT_MAX_WORKLOADS)
		return false;

	*result_add_workload(examination->result) = (struct result_workload){
		.name = g_strdup(workload->name),
		.cgroup = owner ? g_strdup(owner->cgroup) : NULL,
		.program = !owner ? NULL
				  : g_strdup(owner->is_program ? owner->name
							       : overview_busiest_program(
									 &examination->processes,
									 &workload->scope.counts)),
		.samples = recording->totals.samples,
		.percent = pv_percent(
			recording->totals.samples,
			counts_samples(&examination->file.counts) -
				workloads_samples_at(&examination->workloads, WORKLOAD_IDLE)),
		.stacks = stacks->count,
		.rooted_percent = rooted_percent(stacks),
		.whole_percent = whole_percent(stacks),
		.named_percent = naming_shares(recording).named_percent,
		.verified_percent = recording->addresses ? pv_percent(recording->verified_addresses,
								      recording->addresses)
							 : RESULT_NO_PERCENT,
	};
	return true;
}

void summary_describe_judged(struct examination *examination)
{
	const struct pv_recording *recording = &examination->recording;
	const struct workloads *workloads = &examination->workloads;
	struct result *result = examination->result;
	struct pv_call_stacks stacks = { 0 };
	struct counts counts;

	counts_init(&counts, examination->perfdata);
	for (size_t i = WORKLOAD_FIRST_JUDGED; i < workloads->list->len; i++) {
		const struct scope *scope = &workloads_at(workloads, i)->scope;

		counts_add(&counts, &scope->counts);
		stacks.count += scope->stacks.view.count;
		for (size_t state = 0; state < G_N_ELEMENTS(stacks.by_state); state++)
			stacks.by_state[state] += scope->stacks.view.by_state[state];
	}
	totals_show_all_images(examination, &counts);

	const struct naming_shares naming = naming_shares(recording);

	result->verified_percent = pv_percent(recording->verified_addresses, recording->addresses);
	result->named_percent = naming.named_percent;
	result->looked_up_percent = naming.looked_up_percent;
	result->stacks = stacks.count;
	result->rooted_percent = rooted_percent(&stacks);
	result->whole_percent = whole_percent(&stacks);
	describe_proof(examination, result);
	list_images(examination);
	overview_list_processes(&examination->processes, &counts, result);
	counts_done(&counts);
}

void summary_describe_origin(const struct perfdata *perfdata, struct result *result)
{
	for (size_t i = 0; i < ORIGIN_FIELD_COUNT; i++)
		g_clear_pointer(&result->origin[i], g_free);
	result->recorded_at_usec = perfdata->recorded_at_usec;
	result->origin[ORIGIN_HOST] = g_strdup(perfdata->host);
	result->origin[ORIGIN_KERNEL] = g_strdup(perfdata->kernel);
	result->origin[ORIGIN_ARCH] = g_strdup(perfdata->arch);
	result->origin[ORIGIN_CPU_MODEL] = g_strdup(perfdata_cpu_model(perfdata));
	result->origin[ORIGIN_RECORDER] = g_strdup(perfdata->recorder);
}
