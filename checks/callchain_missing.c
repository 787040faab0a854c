#include <linux/perf_event.h>
#include <perfvet/check.h>
#include <perfvet/origin.h>

#define NEEDS_NEW_PERF "For CoreSight that takes a recent perf: 7.3 does it, and 6.1 does not."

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

static const char *how_to_get_call_stacks(const struct pv_recording *recording)
{
	if (pv_tracer(recording) == PV_FORMAT_ARM_SPE)
		return "Arm SPE records no callers. Sample with a counter instead: perf record -g "
		       "-e cycles.";
	if (recording->android)
		return "Record with call stacks: simpleperf record -g, or hiperf record -s dwarf.";
	for (size_t i = 0; i < recording->event_count; i++)
		if (recording->events[i]->decoded)
			return pv_tracer(recording) == PV_FORMAT_CORESIGHT
				       ? "Decode the raw trace again, with g added to the value of "
					 "--itrace. " NEEDS_NEW_PERF
				       : "Decode the raw trace again, with g added to the value of "
					 "--itrace.";
	return NULL;
}

static const char *how_to_decode_call_stacks(const struct pv_recording *recording)
{
	if (recording->android)
		return "Record samples with call stacks instead of trace: simpleperf record -g.";
	if (recording->trace_format == PV_FORMAT_CORESIGHT)
		return "Have perf make samples with call stacks: perf script "
		       "--itrace=i10000ig. " NEEDS_NEW_PERF;
	return "Have perf make samples with call stacks: perf script --itrace=i10000ig.";
}

static void report_none(struct pv_run *run, uint64_t count)
{
	const uint64_t total = pv_recording(run)->totals.samples;

	pv_report(run,
		  PV_FINDING(.cause = "not-recorded",
			     .severity = count > total / 2 ? PV_WARNING : PV_NOTE,
			     .tally = PV_COUNT(count), .total = total,
			     .remedy = how_to_get_call_stacks(pv_recording(run))),
		  "%s %s no call stack, so the flame graph is flat",
		  pv_ratio(run, count, total, "sample", "samples"),
		  pv_plural(count, "has", "have"));
}

static void report_kernel_only(struct pv_run *run, uint64_t count)
{
	const uint64_t total = pv_recording(run)->totals.samples;

	pv_report(run,
		  PV_FINDING(.cause = "kernel-only",
			     .severity = count > total / 2 ? PV_WARNING : PV_NOTE,
			     .tally = PV_COUNT(count), .total = total,
			     .remedy = "Record with -g, and without --kernel-callchains."),
		  "%s %s in user code, but only the kernel's call stacks were recorded",
		  pv_ratio(run, count, total, "sample", "samples"), pv_plural(count, "is", "are"));
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	uint64_t not_recorded = 0;
	uint64_t in_user_code = 0;

	(void)state;
	for (size_t i = 0; i < recording->event_count; i++) {
		const struct pv_event *event = recording->events[i];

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
		pv_report(run,
			  PV_FINDING(.cause = "not-decoded", .severity = PV_NOTE,
				     .tally = PV_COUNT(1), .total = 1,
				     .remedy = how_to_decode_call_stacks(recording)),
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
	.explanation = "perf records callers only when it is asked to. Without them, a flame graph "
		       "is one row of functions that says nothing of who called them. Callchains, "
		       "DWARF stack dumps and LBR call stacks all count.\n\nIt is a note if most "
		       "samples belong to another event that has call stacks.",
	.remedy = "Record with call stacks: perf record -g, or --call-graph dwarf for code without "
		  "frame pointers.",
	.consumers = PV_FOR_FLAMEGRAPH,
	.finish = finish,
};
