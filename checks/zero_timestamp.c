#include <perfvet/check.h>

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

static void add_zeros(struct pv_tally *tally, const struct pv_tally *zeros)
{
	pv_tally_add(tally, zeros->count, zeros->count ? zeros->examples : NULL);
}

static void judge_source(struct pv_run *run, struct state *seen, struct clock *clock,
			 const struct pv_trace_event *end)
{
	const struct pv_trace_source *source = end->source;
	const bool long_enough = (double)source->syncs >= pv_option_number(run, "min_syncs");

	seen->sources++;
	seen->timestamps += source->timestamps;
	add_zeros(clock->first_time ? &seen->sometimes_zero : &seen->always_zero, &clock->zeros);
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

static const char *remedy_for_trace(const struct pv_recording *recording)
{
	if (recording->trace_format == PV_FORMAT_INTEL_PT)
		return "Record with --per-thread, which needs no times. perf can crash on per-CPU "
		       "Intel PT whose times are all 0.";
	/* Android's recorders have decoders of their own, which take no --itrace. */
	return recording->android
		       ? "Check that the platform's trace timestamp counter runs from boot."
		       : NULL;
}

static void report_trace(struct pv_run *run, const struct state *seen)
{
	const char *remedy = remedy_for_trace(pv_recording(run));

	pv_report(run,
		  PV_FINDING(.cause = "trace", .tally = &seen->always_zero,
			     .total = seen->timestamps, .remedy = remedy),
		  "%s %s 0, from tracers that never give another",
		  pv_ratio(run, seen->always_zero.count, seen->timestamps, "trace timestamp",
			   "trace timestamps"),
		  pv_plural(seen->always_zero.count, "is", "are"));
	pv_report(run,
		  PV_FINDING(.cause = "trace-intermittent", .tally = &seen->sometimes_zero,
			     .total = seen->timestamps, .remedy = remedy),
		  "%s %s 0, among others that are not",
		  pv_ratio(run, seen->sometimes_zero.count, seen->timestamps, "trace timestamp",
			   "trace timestamps"),
		  pv_plural(seen->sometimes_zero.count, "is", "are"));
	pv_report(run,
		  PV_FINDING(.cause = "stuck", .severity = PV_WARNING, .tally = &seen->stuck,
			     .total = seen->sources, .remedy = remedy),
		  "the clock of %s never moves",
		  pv_ratio(run, seen->stuck.count, seen->sources, "tracer", "tracers"));
	pv_report(run,
		  PV_FINDING(.cause = "absent", .severity = PV_NOTE, .tally = &seen->silent,
			     .total = seen->sources, .remedy = remedy),
		  "%s wrote no timestamp, though timestamps are on",
		  pv_ratio(run, seen->silent.count, seen->sources, "tracer", "tracers"));
	if (seen->silent.count && !seen->timestamps)
		pv_skip(run, "timestamps are switched on, but the trace has none");
}

/* perf does not use the times of a thread's own buffer. */
static void report_operations(struct pv_run *run, const struct pv_tally *zeros)
{
	const struct pv_spe_totals *spe = pv_recording(run)->spe;

	pv_report(run,
		  PV_FINDING(.cause = "spe", .severity = spe->per_thread ? PV_NOTE : PV_WARNING,
			     .tally = zeros, .total = spe->records,
			     .remedy = pv_text(
				     run, "Have the platform's firmware start the generic timer.%s",
				     spe->per_thread ? ""
						     : " Until then, record with --per-thread, "
						       "which needs no times.")),
		  "%s %s the timestamp 0",
		  pv_ratio(run, zeros->count, spe->records, "SPE record", "SPE records"),
		  pv_plural(zeros->count, "has", "have"));
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct state *seen = state;

	for (size_t i = 0; i < recording->event_count; i++)
		if (recording->events[i]->totals.timed_samples && !recording->events[i]->decoded)
			pv_examined(run);
	if (seen->timestamps)
		pv_examined(run);

	report_trace(run, seen);
	report_operations(run, &seen->operations);
	pv_report(run,
		  PV_FINDING(.cause = "samples", .severity = PV_WARNING, .tally = &seen->samples,
			     .total = recording->totals.timed_samples,
			     .remedy = seen->samples_decoded
					       ? "Check the raw recording, and decode it again "
						 "with a current perf."
					       : "The kernel does not write such times. Go back to "
						 "the original if a tool rewrote the file; "
						 "otherwise check the host's clock source."),
		  "%s %s the time 0",
		  pv_ratio(run, seen->samples.count, recording->totals.timed_samples, "sample",
			   "samples"),
		  pv_plural(seen->samples.count, "has", "have"));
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
	.explanation = "perf orders trace by its timestamps, and takes 0 to mean that there has "
		       "been none yet. It therefore throws away whatever a tracer wrote before its "
		       "first non-zero timestamp. If the clock never runs, the decoded profile is "
		       "empty. A timestamp packet carries only the bits that changed, so the check "
		       "tests the accumulated value. It needs no image.\n\n"
		       "A sample whose time is 0 cannot be matched to the mappings that existed "
		       "when it was taken. Non-zero times in decoded samples prove nothing about "
		       "the clock, because perf makes them up.",
	.remedy = "Check that the platform's trace timestamp counter runs from boot. CoreSight "
		  "trace can still be decoded with Z at the front of the --itrace value.",
	.options = options,
	.sample_traits = PV_HAS_ZERO_TIME,
	.state_size = sizeof(struct state),
	.sample = on_sample,
	.trace = on_trace,
	.finish = finish,
};
