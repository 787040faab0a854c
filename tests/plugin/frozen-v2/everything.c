/* Uses each function that the manual of 0.2.0 names, and puts the answers into its finding. */
#include <perfvet/binary.h>
#include <perfvet/callstack.h>
#include <perfvet/origin.h>
#include <perfvet/runtime.h>

struct state {
	struct pv_tally tally;
	struct pv_weights weights;
};

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	struct state *seen = state;

	if (pv_is_kernel_address(run, sample->ip) || !pv_mapping_at(run, sample, sample->ip))
		return;
	pv_tally_sample(run, &seen->tally, sample, sample->ip);
	pv_weigh(run, &seen->weights, sample);
	pv_tally_add(pv_image_state(run, sample->mapping->image), 1, NULL);
	++*(uint64_t *)pv_keyed_state(run, 0, sizeof(uint64_t));
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct state *seen = state;
	const struct pv_location *first = &seen->tally.examples[0];
	const struct pv_share share = pv_largest_share(run, &seen->weights);
	const uint64_t count = *(uint64_t *)pv_keyed_state(run, 0, sizeof(uint64_t));

	if (!count) {
		pv_skip(run, "it has no sample in user code");
		return;
	}

	const struct pv_image *image = first->mapping->image;

	pv_examined(run);
	pv_report(
		run,
		PV_FINDING(.cause = "answers", .tally = PV_COUNT(count), .total = count,
			   .remedy = pv_mapping_runtime(run, first->mapping)->frame_pointer_remedy),
		"%s%s; %s; %s; %s; %s; %s %g; %d %d %d %d %d %d %d; %s",
		pv_ratio(run, count, recording->totals.samples, "sample", "samples"),
		pv_share_text(run, share, count, count), pv_percentage(run, share.percent),
		pv_quantity(run, pv_call_stacks(run)->count, "stack", "stacks"),
		pv_image_runtime(run, image)->name, pv_number(run, seen->tally.example_count),
		pv_option_text(run, "limit"), pv_option_number(run, "limit"),
		pv_naming_at(run, first->mapping, first->address) == PV_NAMED,
		!!pv_function_name(run, first->mapping, first->address), !!pv_binary_at(run, 0),
		!!pv_file_facts(run, image), !!pv_executed_code(run, image),
		pv_tracer(recording) != PV_FORMAT_NONE, pv_release_before("6.1.0", 6, 2),
		pv_text(run, "%.14s", pv_repair_command(run)));
}

static const struct pv_option options[] = {
	{ "limit", PV_OPTION_COUNT, "7", "A number." },
	{ 0 },
};

static const struct pv_check everything = {
	.size = sizeof(struct pv_check),
	.id = "everything",
	.message_id = "5b0c1de0f2a94c6d8e3b7a41c9d2f6e8",
	.severity = PV_WARNING,
	.summary = "what the host answers",
	.explanation = "It asks the host everything.",
	.remedy = "None.",
	.options = options,
	.state_size = sizeof(struct state),
	.image_state_size = sizeof(struct pv_tally),
	.sample = on_sample,
	.finish = finish,
};

PV_PLUGIN(&everything);
