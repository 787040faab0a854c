#include "common/check.h"

#define INSTRUCTIONS_PER_TICK 10
#define NO_TIME UINT64_MAX

#define DECODE_AGAIN \
	"Decode the raw trace again with perf 5.14 or later, and check it for zero timestamps."

struct state {
	struct pv_tally samples;
	struct pv_tally operations;
	struct pv_tally underflows;
	struct pv_tally old_perf_underflows;
	struct pv_tally falls;
	struct pv_tally wraps;
	uint64_t timestamps;
	bool samples_decoded;
};

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	const struct pv_event *event = sample->event;
	struct state *seen = state;
	struct pv_location *example;

	if (is_off_cpu(event) || sample->time == NO_TIME)
		return;

	seen->samples_decoded |= event->decoded;
	example = pv_tally_sample(run, sample->operation ? &seen->operations : &seen->samples,
				  sample, sample->ip);
	if (example)
		example->detail = pv_text(run, "its time is %#" PRIx64, sample->time);
}

static bool passed_top(const struct pv_trace_event *event)
{
	const uint64_t top = UINT64_MAX >> (64 - event->source->timestamp_bits);
	const uint64_t margin = top / 16;

	return event->previous_time <= top && event->previous_time > top - margin &&
	       event->time < margin;
}

static void on_trace(struct pv_run *run, void *state, const struct pv_trace_event *event)
{
	struct state *seen = state;
	struct pv_location *example;

	/* A zero is zero-timestamp's. */
	if (event->kind != PV_TRACE_TIMESTAMP || event->time == 0)
		return;

	seen->timestamps++;
	if (event->time < event->previous_time) {
		example = pv_tally_add(passed_top(event) ? &seen->wraps : &seen->falls, 1,
				       &event->where);
		if (example)
			example->detail = pv_text(run, "time goes from %" PRIu64 " to %" PRIu64,
						  event->previous_time, event->time);
	} else if (event->source->format == PV_FORMAT_CORESIGHT && event->first &&
		   event->time < event->instructions_before) {
		const bool any_perf =
			event->time < event->instructions_before / INSTRUCTIONS_PER_TICK;

		example = pv_tally_add(any_perf ? &seen->underflows : &seen->old_perf_underflows, 1,
				       &event->where);
		if (example)
			example->detail =
				pv_text(run, "time %" PRIu64 " comes after %s instructions",
					event->time, pv_number(run, event->instructions_before));
	}
}

static void report_operations(struct pv_run *run, const struct pv_tally *wrapped)
{
	const struct pv_spe_totals *spe = pv_recording(run)->spe;

	/* Damage that leaves a record parseable often lands in its timestamp. */
	if (wrapped->count <= 2 * spe->damaged)
		return;

	report(FINDING(run, "spe", .severity = warning_if(!spe->per_thread && wrapped->count > 1),
		       .tally = wrapped, .total = spe->records,
		       .remedy.text = "SPE's counter differs from the one that the kernel reads. "
				      "Check that pct_enable is off, and that nothing resets or "
				      "offsets the generic timer."),
	       "<SPE record|SPE records> {has|have} a timestamp that wraps to a time far from the "
	       "recording");
}

static const char *remedy_for_trace(const struct pv_run *run)
{
	/* With Z in --itrace, perf makes no samples at all from per-CPU Intel PT. */
	if (pv_recording(run)->trace_format == PV_FORMAT_INTEL_PT)
		return "If virtual machines were traced, correct their times with perf inject "
		       "--vm-time-correlation. Otherwise the CPUs' counters are not in step: "
		       "record with --per-thread.";
	return recorder_of(run)->trace_clock;
}

static void finish(struct pv_run *run, void *state)
{
	const uint64_t timed_samples = pv_recording(run)->totals.timed_samples;
	const struct state *seen = state;
	const char *remedy = remedy_for_trace(run);

	if (timed_samples || seen->timestamps)
		pv_examined(run);
	report_operations(run, &seen->operations);
	report(FINDING(run, "underflow", .tally = &seen->underflows, .total = seen->timestamps,
		       .remedy.text = remedy),
	       "<trace timestamp|trace timestamps> {is|are} too small for the preceding "
	       "instructions");
	report(FINDING(run, "underflow-in-old-perf", .severity = PV_NOTE,
		       .tally = &seen->old_perf_underflows, .total = seen->timestamps,
		       .remedy.text = "Decode with perf 6.3 or later."),
	       "<trace timestamp|trace timestamps> {is|are} too small for a perf before 6.3");
	report(FINDING(run, "backwards", .tally = &seen->falls, .total = seen->timestamps,
		       .remedy.text = remedy),
	       "<trace timestamp|trace timestamps> {is|are} lower than the one before");
	report(FINDING(run, "counter-wrap", .severity = PV_NOTE, .tally = &seen->wraps,
		       .total = seen->timestamps,
		       .remedy.text =
			       "Nothing is broken. If the order of CPUs matters, record again."),
	       "the trace clock passes its top and starts again from 0");
	report(FINDING(run, "samples", .tally = &seen->samples, .total = timed_samples,
		       .remedy.text = seen->samples_decoded ? DECODE_AGAIN : BAD_SAMPLE_TIMES),
	       "<sample|samples> {has|have} a time that wrapped below zero");
}

const struct pv_check pv_check_timestamp_overflow = {
	.size = sizeof(struct pv_check),
	.id = "timestamp-overflow",
	.message_id = "fb536b3f8d334579ad2fd74c0ea5f458",
	.severity = PV_WARNING,
	.summary = "time that wraps below zero or runs backwards",
	.explanation =
		"perf works out when CoreSight trace began by counting back from its first "
		"timestamp, at ten instructions a tick (one instruction before perf 6.3). If that "
		"timestamp is too small, the subtraction goes below zero. perf 5.14 and later then "
		"print an error and use 0, and older versions wrap to a time just under 2^64. "
		"Without the image, the check counts branches instead of instructions. That misses "
		"some cases, but raises no false alarm.\n\n"
		"Time in trace must also never decrease within one run of a tracer, except where a "
		"48-bit counter wraps around. Samples that are out of order in the file are "
		"normal, and so are the times that perf makes up for off-CPU samples. In Intel PT, "
		"a counter that falls by 65,536 ticks or more is reported. In Arm SPE, a time that "
		"is over a day away from its buffer's is.",
	.remedy = BAD_TRACE_CLOCK,
	.sample_traits = PV_HAS_NEGATIVE_TIME,
	.state_size = sizeof(struct state),
	.sample = on_sample,
	.trace = on_trace,
	.finish = finish,
};
