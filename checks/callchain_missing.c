#include "common/check.h"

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
	return (struct remedy){ recorder_of(run)->call_stacks,
				.change.call_graph = CALL_GRAPH_THAT_FITS };
}

static void report_none(struct pv_run *run, uint64_t count)
{
	const uint64_t total = pv_recording(run)->totals.samples;

	report(FINDING(run, "not-recorded", .severity = warning_if(count > total / 2),
		       .tally = PV_COUNT(count), .total = total,
		       .remedy = how_to_get_call_stacks(run)),
	       "<sample|samples> {has|have} no call stack, so the flame graph is flat");
}

static void report_kernel_only(struct pv_run *run, uint64_t count)
{
	const uint64_t total = pv_recording(run)->totals.samples;

	report(FINDING(run, "kernel-only", .severity = warning_if(count > total / 2),
		       .tally = PV_COUNT(count), .total = total,
		       .remedy = { "Record with -g, and without --kernel-callchains.",
				   .change.call_graph = CALL_GRAPH_THAT_FITS }),
	       "<sample|samples> {is|are} in user code, but only the kernel's call stacks were "
	       "recorded");
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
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
	if (recording->totals.samples)
		pv_examined(run);
	else if (recording->trace_bytes && recording->trace_format != PV_FORMAT_ARM_SPE)
		report(FINDING(run, "not-decoded", .severity = PV_NOTE, .tally = PV_COUNT(1),
			       .total = 1,
			       .remedy.text = recorder_of(run)->call_stacks_for_trace
						      ?: with_perf_needed(run, DECODE)),
		       "the recording is raw trace, which has no call stacks yet");
	report_none(run, not_recorded);
	report_kernel_only(run, in_user_code);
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
	.finish = finish,
};
