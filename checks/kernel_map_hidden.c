#include <perfvet/check.h>

struct state {
	struct pv_weights in_kernel;
	struct pv_tally traced;
	uint64_t sources;
};

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	struct state *seen = state;

	if (!pv_recording(run)->kernel_mapped && !sample->event->exclude_kernel &&
	    (sample->mode == PV_MODE_KERNEL || pv_is_kernel_address(run, sample->ip)))
		pv_weigh(run, &seen->in_kernel, sample);
}

static void on_trace(struct pv_run *run, void *state, const struct pv_trace_event *event)
{
	struct state *seen = state;

	(void)run;
	if (event->kind != PV_TRACE_SOURCE_END)
		return;

	seen->sources++;
	if (event->source->in_kernel)
		pv_tally_add(&seen->traced, 1, NULL);
}

static enum pv_severity severity(const struct pv_recording *recording)
{
	/* Android's recorders put the kernel's symbols into the file instead. */
	if (recording->android)
		return PV_NOTE;

	for (size_t i = 0; i < recording->image_count; i++)
		if (recording->images[i]->kind == PV_IMAGE_KERNEL && recording->images[i]->target)
			return PV_WARNING;
	return recording->has_targets ? PV_NOTE : PV_WARNING;
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const uint64_t total = recording->totals.samples;
	const struct state *seen = state;
	const struct pv_share share = pv_largest_share(run, &seen->in_kernel);
	uint64_t in_kernel = 0;

	for (size_t i = 0; i < recording->event_count; i++)
		if (!recording->events[i]->exclude_kernel)
			in_kernel += recording->events[i]->totals.kernel_samples;
	if (in_kernel || seen->traced.count)
		pv_examined(run);
	if (recording->kernel_mapped)
		return;

	if (share.event && share.percent >= pv_option_number(run, "min_percent"))
		pv_report(run,
			  PV_FINDING(.cause = "samples", .severity = severity(recording),
				     .tally = PV_COUNT(in_kernel), .total = total),
			  "%s %s in the kernel%s, whose address the recording lacks",
			  pv_ratio(run, in_kernel, total, "sample", "samples"),
			  pv_plural(in_kernel, "is", "are"),
			  pv_share_text(run, share, in_kernel, total));
	pv_report(run,
		  PV_FINDING(.cause = "trace", .severity = severity(recording),
			     .tally = &seen->traced, .total = seen->sources),
		  "the trace runs through the kernel, whose address the recording lacks");
}

static const struct pv_option options[] = {
	{ "min_percent", PV_OPTION_PERCENT, "5",
	  "The share of an event's profile that must be in the kernel, as for unmapped-samples." },
	{ 0 },
};

const struct pv_check pv_check_kernel_map_hidden = {
	.size = sizeof(struct pv_check),
	.id = "kernel-map-hidden",
	.message_id = "33da9909631f4409819709ad7afdd916",
	.severity = PV_WARNING,
	.summary = "kernel samples, but no address for the kernel",
	.explanation =
		"perf could not read where the kernel is loaded, because of kernel.kptr_restrict "
		"or missing privileges. Kernel samples then have no names, and llvm-profgen stops. "
		"A few samples that reach the kernel through a late interrupt (skid) are not "
		"reported. This is only a note when --target leaves the kernel out.",
	.remedy = "Record as root with kernel.kptr_restrict at 0 or 1. Any other user needs "
		  "kernel.kptr_restrict=0 and kernel.perf_event_paranoid at 1 or less.",
	.options = options,
	.sample_traits = PV_HAS_KERNEL_ADDRESS,
	.state_size = sizeof(struct state),
	.sample = on_sample,
	.trace = on_trace,
	.finish = finish,
};
