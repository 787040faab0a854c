#include <perfvet/check.h>
#include <perfvet/origin.h>
#include <string.h>

struct state {
	struct pv_tally in_kernel;
	uint64_t sources;
};

static void on_trace(struct pv_run *run, void *state, const struct pv_trace_event *event)
{
	struct state *seen = state;

	(void)run;
	if (event->kind != PV_TRACE_SOURCE_END)
		return;

	seen->sources++;
	if (event->source->in_kernel)
		pv_tally_add(&seen->in_kernel, 1, NULL);
}

static enum pv_severity severity(const struct pv_recording *recording)
{
	bool kernel_matters = !recording->has_targets;

	for (size_t i = 0; i < recording->image_count; i++) {
		const struct pv_image *image = recording->images[i];

		kernel_matters |= image->target && (image->kind == PV_IMAGE_KERNEL ||
						    image->kind == PV_IMAGE_MODULE);
	}
	return kernel_matters && !recording->android ? PV_WARNING : PV_NOTE;
}

/* Older versions of perf store their arguments, which can turn a doubt into a certainty. */
static bool was_given_vmlinux(const char *command_line)
{
	return command_line && strstr(command_line, " inject ") &&
	       (strstr(command_line, " --vmlinux") || strstr(command_line, " -k "));
}

static const char *remedy_for(struct pv_run *run)
{
	const struct pv_recording *recording = pv_recording(run);
	const enum pv_trace_format tracer = pv_tracer(recording);

	if (recording->android)
		return "Trace user code only (simpleperf record -e cs-etm:u), or expect errors "
		       "where the kernel patched itself.";
	return pv_text(run,
		       "Record with perf record --kcore and keep the whole directory, or trace "
		       "user code only%s.",
		       tracer == PV_FORMAT_CORESIGHT  ? " (-e cs_etm//u)"
		       : tracer == PV_FORMAT_INTEL_PT ? " (-e intel_pt//u)"
						      : "");
}

static void report_decoded(struct pv_run *run, uint64_t in_kernel)
{
	const struct pv_recording *recording = pv_recording(run);
	const bool certain = was_given_vmlinux(recording->command_line);

	pv_report(run,
		  PV_FINDING(.cause = "decoded",
			     .severity = certain ? severity(recording) : PV_NOTE,
			     .tally = PV_COUNT(in_kernel), .total = recording->totals.samples,
			     .remedy = remedy_for(run)),
		  "%s %s kernel code that %s decoded against vmlinux",
		  pv_ratio(run, in_kernel, recording->totals.samples, "sample", "samples"),
		  pv_plural(in_kernel, "is", "are"), certain ? "was" : "may have been");
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct state *seen = state;
	uint64_t decoded_in_kernel = 0;

	for (size_t i = 0; i < recording->event_count; i++) {
		const struct pv_event *event = recording->events[i];

		if ((event->decoded && event->producer != PV_PRODUCER_SPE) || seen->sources)
			pv_examined(run);
		if (event->decoded && event->producer != PV_PRODUCER_SPE)
			decoded_in_kernel += event->totals.kernel_samples;
	}
	if (recording->has_kcore)
		return;

	pv_report(run,
		  PV_FINDING(.cause = "raw", .severity = severity(recording),
			     .tally = &seen->in_kernel, .total = seen->sources,
			     .remedy = remedy_for(run)),
		  "the recording traces the kernel, but has no copy of the kernel's running code");
	report_decoded(run, decoded_in_kernel);
}

const struct pv_check pv_check_kernel_trace_without_kcore = {
	.size = sizeof(struct pv_check),
	.id = "kernel-trace-without-kcore",
	.message_id = "5d3369d651b346efbe5a2eb6dfe93015",
	.severity = PV_WARNING,
	.summary = "the kernel was traced, but its running code was not saved",
	.explanation =
		"A running kernel rewrites its own code, so vmlinux is the wrong image for "
		"decoding trace even when its build-id matches. The decoder goes astray at every "
		"branch that was patched in or out. This applies to raw CoreSight and Intel PT "
		"trace, and to samples that perf inject decoded with --vmlinux. Newer versions of "
		"perf do not store their arguments, so decoded kernel samples that come without a "
		"copy of the code are a note.\n\nTrace that never enters the kernel is not "
		"reported. This is only a note if --target leaves the kernel out, and on Android, "
		"whose recorder cannot save the code.",
	.remedy = "Record with perf record --kcore and keep the whole directory, or trace user "
		  "code only.",
	.state_size = sizeof(struct state),
	.trace = on_trace,
	.finish = finish,
};
