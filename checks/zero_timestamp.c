#include "common/check.h"

#define DECODE_AGAIN "Check the raw recording, and decode it again with a current perf."
#define GO_BACK "The kernel does not write such times. " BAD_SAMPLE_TIMES

struct state {
	struct pv_tally samples;
	struct pv_tally operations;
	struct pv_tally always_zero;
	struct pv_tally sometimes_zero;
	struct pv_tally stuck;
	struct pv_tally silent;
	uint64_t timestamps;
	bool samples_decoded;
	uint64_t sources;
};

struct clock {
	struct pv_tally zeros;
	uint64_t first_time;
	bool has_moved;
};

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	struct state *seen = state;

	seen->samples_decoded |= sample->event->decoded;
	pv_tally_sample(run, sample->operation ? &seen->operations : &seen->samples, sample,
			sample->ip);
}

static void judge_source(struct pv_run *run, struct state *seen, struct clock *clock,
			 const struct pv_trace_event *end)
{
	const struct pv_trace_source *source = end->source;
	const bool long_enough = reaches(run, (double)source->syncs, "min_syncs");

	seen->sources++;
	seen->timestamps += source->timestamps;
	pv_tally_add(clock->first_time ? &seen->sometimes_zero : &seen->always_zero,
		     clock->zeros.count, clock->zeros.count ? clock->zeros.examples : NULL);
	if (long_enough && source->timestamps == 0)
		pv_tally_add(&seen->silent, 1, &end->where);
	if (long_enough && source->timestamps >= source->syncs && clock->first_time &&
	    !clock->has_moved)
		pv_tally_add(&seen->stuck, 1, &end->where);
	/* The sources of threads have no CPU to tell them apart, and come one after the other. */
	*clock = (struct clock){ 0 };
}

static void on_trace(struct pv_run *run, void *state, const struct pv_trace_event *event)
{
	struct clock *clock;

	if (!event->source || !event->source->timestamps_on)
		return;

	clock = pv_keyed_state(run, event->source->cpu, sizeof(*clock));
	if (event->kind == PV_TRACE_SOURCE_END)
		judge_source(run, state, clock, event);
	else if (event->kind != PV_TRACE_TIMESTAMP)
		return;
	else if (event->time == 0)
		pv_tally_add(&clock->zeros, 1, &event->where);
	else if (clock->first_time == 0)
		clock->first_time = event->time;
	else
		clock->has_moved |= event->time != clock->first_time;
}

static const char *remedy_for_trace(const struct pv_run *run)
{
	if (pv_recording(run)->trace_format == PV_FORMAT_INTEL_PT)
		return "Record with --per-thread, which needs no times. perf can crash on per-CPU "
		       "Intel PT whose times are all 0.";
	return recorder_of(run)->trace_clock;
}

static void report_trace(struct pv_run *run, const struct state *seen)
{
	const char *remedy = remedy_for_trace(run);

	report(FINDING(run, "trace", .tally = &seen->always_zero, .total = seen->timestamps,
		       .remedy.text = remedy),
	       "<trace timestamp|trace timestamps> {is|are} 0, from tracers that never give "
	       "another");
	report(FINDING(run, "trace-intermittent", .tally = &seen->sometimes_zero,
		       .total = seen->timestamps, .remedy.text = remedy),
	       "<trace timestamp|trace timestamps> {is|are} 0, among others that are not");
	report(FINDING(run, "stuck", .severity = PV_WARNING, .tally = &seen->stuck,
		       .total = seen->sources, .remedy.text = remedy),
	       "the clock of <tracer|tracers> never moves");
	report(FINDING(run, "absent", .severity = PV_NOTE, .tally = &seen->silent,
		       .total = seen->sources, .remedy.text = remedy),
	       "<tracer|tracers> wrote no timestamp, though timestamps are on");
	if (seen->silent.count && !seen->timestamps)
		pv_skip(run, "timestamps are switched on, but the trace has none");
}

/* perf does not use the times of a thread's own buffer. */
static void report_operations(struct pv_run *run, const struct pv_tally *zeros)
{
	const struct pv_spe_totals *spe = pv_recording(run)->spe;
	const char *meanwhile = " Until then, record with --per-thread, which needs no times.";

	report(FINDING(run, "spe", .severity = spe->per_thread ? PV_NOTE : PV_WARNING,
		       .tally = zeros, .total = spe->records,
		       .remedy.text = pv_text(
			       run, "Have the platform's firmware start the generic timer.%s",
			       spe->per_thread ? "" : meanwhile)),
	       "<SPE record|SPE records> {has|have} the timestamp 0");
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct state *seen = state;

	FOR_EACH_EVENT (event, recording)
		if (event->totals.timed_samples && !event->decoded)
			pv_examined(run);
	if (seen->timestamps)
		pv_examined(run);

	report_trace(run, seen);
	report_operations(run, &seen->operations);
	report(FINDING(run, "samples", .severity = PV_WARNING, .tally = &seen->samples,
		       .total = recording->totals.timed_samples,
		       .remedy.text = seen->samples_decoded ? DECODE_AGAIN : GO_BACK),
	       "<sample|samples> {has|have} the time 0");
}

static const struct pv_option options[] = {
	{ "min_syncs", PV_OPTION_COUNT, "4",
	  "How many sync points a tracer must have written before a stuck or absent clock is "
	  "reported. Tracers write a timestamp after each." },
	{ 0 },
};

const struct pv_check pv_check_zero_timestamp = {
	.size = sizeof(struct pv_check),
	.id = "zero-timestamp",
	.message_id = "054dcd63c184476ba8c560a256c04cfc",
	.severity = PV_ERROR,
	.summary = "timestamps that are 0 although they were asked for",
	.explanation =
		"perf orders trace by its timestamps, and takes 0 to mean that there has been none "
		"yet. It therefore throws away whatever a tracer wrote before its first non-zero "
		"timestamp. If the clock never runs, the decoded profile is empty. A timestamp "
		"packet carries only the bits that changed, so the check tests the accumulated "
		"value. It needs no image.\n\n"
		"A sample whose time is 0 cannot be matched to the mappings that existed when it "
		"was taken. Non-zero times in decoded samples prove nothing about the clock, "
		"because perf makes them up.",
	.remedy = BAD_TRACE_CLOCK,
	.options = options,
	.sample_traits = PV_HAS_ZERO_TIME,
	.state_size = sizeof(struct state),
	.sample = on_sample,
	.trace = on_trace,
	.finish = finish,
};
