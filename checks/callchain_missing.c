#include "common/stacks.h"

/* Below this share of samples in a function's own frame, -g would lose too many callers. */
#define MIN_FRAMED_PERCENT 80
#define MIN_IMAGE_PERCENT 1

#define DECODE "Have perf make samples with call stacks: perf script --itrace=i10000ig."

static const char *with_perf_needed(struct pv_run *run, const char *remedy)
{
	if (pv_tracer(pv_recording(run)) != PV_FORMAT_CORESIGHT)
		return remedy;
	return pv_text(run,
		       "%s For CoreSight that takes a recent perf: 7.3 does it, and 6.1 does not.",
		       remedy);
}

/* perf lets an SPE event ask for them, but the hardware has none to give. */
static bool has_callchains(const struct pv_event *event)
{
	return event->sample_type & PERF_SAMPLE_CALLCHAIN &&
	       event->trace_format != PV_FORMAT_ARM_SPE;
}

/* A stack dump and Intel's call-stack mode of the LBR both give perf the user's callers. */
static bool has_user_callers(const struct pv_event *event)
{
	return (has_callchains(event) && !event->exclude_callchain_user) ||
	       event->sample_type & PERF_SAMPLE_STACK_USER ||
	       (event->totals.stacks && event->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

struct image_state {
	const struct pv_mapping *mapping;
	uint64_t samples;
	uint64_t framed_samples;
};

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	if (!sample->mapping || sample->mode != PV_MODE_USER ||
	    sample->stack_state != PV_STACK_NONE)
		return;

	struct image_state *image = pv_image_state(run, sample->mapping->image);

	image->mapping = sample->mapping;
	image->samples++;
	image->framed_samples += chain_would_start_well(run, sample);
}

/* Looks ahead from the binaries, so that the next recording is the last. */
static struct remedy call_graph_that_fits(struct pv_run *run, const char *text)
{
	const struct pv_recording *recording = pv_recording(run);
	struct remedy chains = { text, .change.call_graph = CALL_GRAPH_FP };
	struct remedy dumps = { text, .change.call_graph = CALL_GRAPH_DWARF };
	uint64_t samples = 0;
	uint64_t framed = 0;
	uint64_t undumpable = 0;

	FOR_EACH_IMAGE (image, recording) {
		const struct image_state *seen = pv_image_state(run, image);

		if (pv_percent(seen->samples, recording->totals.samples) < MIN_IMAGE_PERCENT)
			continue;

		const struct pv_runtime *runtime = process_runtime(run, seen->mapping);
		const struct stack_outlook outlook = stack_outlook(run, seen->mapping);

		samples += seen->samples;
		framed += outlook.program_keeps_frame_pointers ? seen->framed_samples : 0;
		if (image->kind == PV_IMAGE_ANONYMOUS || !runtime_allows_dumps(runtime))
			undumpable += seen->samples;
		if (runtime->kind == PV_RUNTIME_JVM)
			chains.by_hand = runtime->frame_pointer_remedy;
		if (outlook.tables_elude_perf)
			dumps.by_hand = pv_text(run, "%s: " LINK_AN_INDEX, image->path);
	}
	return 2 * undumpable > samples || pv_percent(framed, samples) >= MIN_FRAMED_PERCENT
		       ? chains
		       : dumps;
}

static struct remedy how_to_get_call_stacks(struct pv_run *run)
{
	const struct pv_recording *recording = pv_recording(run);

	if (pv_tracer(recording) == PV_FORMAT_ARM_SPE)
		return BY_HAND("Arm SPE records no callers. Sample with a counter instead: perf "
			       "record -g -e cycles.");
	FOR_EACH_EVENT (event, recording)
		if (event->decoded && !recorder_of(run)->call_stacks)
			return BY_HAND(with_perf_needed(
				run, "Decode the raw trace again, with g added to the value of "
				     "--itrace."));
	return call_graph_that_fits(run, recorder_of(run)->call_stacks);
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const uint64_t total = recording->totals.samples;
	uint64_t not_recorded = 0;
	uint64_t in_user_code = 0;

	FOR_EACH_EVENT (event, recording) {
		if (has_user_callers(event))
			continue;
		if (has_callchains(event))
			in_user_code += event->totals.samples - event->totals.kernel_samples;
		else
			not_recorded += event->totals.samples;
	}
	if (total)
		pv_examined(run);
	else if (has_flow_trace(recording))
		report(FINDING(run, "not-decoded", .severity = PV_NOTE,
			       .remedy.text = recorder_of(run)->call_stacks_for_trace
						      ?: with_perf_needed(run, DECODE)),
		       "the recording is raw trace, which has no call stacks yet");
	report(FINDING(run, "not-recorded", .severity = warning_if(not_recorded > total / 2),
		       .tally = PV_COUNT(not_recorded), .total = total,
		       .remedy = how_to_get_call_stacks(run)),
	       "<sample|samples> {has|have} no call stack, so the flame graph is flat");
	report(FINDING(run, "kernel-only", .severity = warning_if(in_user_code > total / 2),
		       .tally = PV_COUNT(in_user_code), .total = total,
		       .remedy = call_graph_that_fits(
			       run, "Record with -g, and without --kernel-callchains.")),
	       "<sample|samples> {is|are} in user code, but only the kernel's call stacks were "
	       "recorded");
}

const struct pv_check pv_check_callchain_missing = {
	.size = sizeof(struct pv_check),
	.id = "callchain-missing",
	.message_id = "0a411aafd7e9476d8d2f183d98f89e1e",
	.severity = PV_WARNING,
	.summary = "a flame graph needs call stacks, and none were recorded",
	.explanation =
		"perf records callers only when it is asked to. Without them, a flame graph is one "
		"row of functions that says nothing of who called them. Callchains, DWARF stack "
		"dumps and LBR call stacks all count.\n\n"
		"It is a note if most samples belong to another event that has call stacks.",
	.remedy = "Record with call stacks: perf record -g, or --call-graph dwarf for code without "
		  "frame pointers.",
	.consumers = PV_FOR_FLAMEGRAPH,
	.image_state_size = sizeof(struct image_state),
	.start = pv_run_on_judged_samples,
	.sample = on_sample,
	.finish = finish,
};
