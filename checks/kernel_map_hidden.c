#include "common/check.h"

struct state {
	struct tracers tracers;
	struct pv_weights in_kernel;
};

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	struct state *seen = state;

	if (!pv_recording(run)->kernel_mapped && !sample->event->exclude_kernel &&
	    (sample->mode == PV_MODE_KERNEL || pv_is_kernel_address(run, sample->ip)))
		pv_weigh(run, &seen->in_kernel, sample);
}

static enum pv_severity severity(const struct pv_run *run)
{
	bool kernel_matters = !pv_recording(run)->has_targets;

	FOR_EACH_IMAGE (image, pv_recording(run))
		kernel_matters |= image->kind == PV_IMAGE_KERNEL && image->target;
	return warning_if(kernel_matters && !recorder_of(run)->stores_symbols);
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const uint64_t total = recording->totals.samples;
	const struct state *seen = state;
	const struct pv_share share = pv_largest_share(run, &seen->in_kernel);
	uint64_t in_kernel = 0;

	FOR_EACH_EVENT (event, recording)
		if (!event->exclude_kernel)
			in_kernel += event->totals.kernel_samples;
	if (in_kernel || seen->tracers.in_kernel)
		pv_examined(run);
	if (recording->kernel_mapped)
		return;

	if (share.event && reaches(run, share.percent, "min_percent"))
		report(FINDING(run, "samples", .severity = severity(run),
			       .tally = PV_COUNT(in_kernel), .total = total,
			       .remedy.change.again = true),
		       "<sample|samples> {is|are} in the kernel%s, whose address the recording "
		       "lacks",
		       pv_share_text(run, share, in_kernel, total));
	report(FINDING(run, "trace", .severity = severity(run),
		       .tally = PV_COUNT(seen->tracers.in_kernel), .total = seen->tracers.count),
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
	.start = pv_run_on_judged_samples,
	.sample = on_sample,
	.trace = count_tracers,
	.finish = finish,
};
