#include <perfvet/check.h>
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

static bool was_given_vmlinux(const char *command_line)
{
	return command_line && strstr(command_line, " inject ") &&
	       (strstr(command_line, " --vmlinux") || strstr(command_line, " -k "));
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct state *seen = state;
	uint64_t decoded_in_kernel = 0;
	bool pt_in_kernel = false;

	for (size_t i = 0; i < recording->event_count; i++) {
		const struct pv_event *event = recording->events[i];
		const bool raw_pt =
			event->trace_format == PV_FORMAT_INTEL_PT && recording->trace_bytes;

		if (raw_pt || (event->decoded && event->producer != PV_PRODUCER_SPE) ||
		    seen->sources)
			pv_examined(run);
		pt_in_kernel |= raw_pt && !event->exclude_kernel;
		if (event->decoded && event->producer != PV_PRODUCER_SPE)
			decoded_in_kernel += event->totals.kernel_samples;
	}
	if (recording->has_kcore)
		return;

	pv_report(run,
		  PV_FINDING(.cause = "raw", .severity = severity(recording),
			     .tally = pt_in_kernel ? PV_COUNT(1) : &seen->in_kernel,
			     .total = pt_in_kernel ? 1 : seen->sources),
		  "the recording traces the kernel, but has no copy of the kernel's running code");
	if (was_given_vmlinux(recording->command_line))
		pv_report(run,
			  PV_FINDING(.cause = "decoded", .severity = severity(recording),
				     .tally = PV_COUNT(decoded_in_kernel),
				     .total = recording->totals.samples),
			  "%s %s kernel code that was decoded against vmlinux",
			  pv_ratio(run, decoded_in_kernel, recording->totals.samples, "sample",
				   "samples"),
			  pv_plural(decoded_in_kernel, "is", "are"));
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
		"trace, and to samples that perf inject decoded with --vmlinux.\n\nCoreSight trace "
		"that never enters the kernel is not reported. This is only a note if --target "
		"leaves the kernel out, and on Android, whose recorder cannot save the code.",
	.remedy = "Record with perf record --kcore and keep the whole directory, or trace user code"
		  " only (-e cs_etm//u).",
	.state_size = sizeof(struct state),
	.trace = on_trace,
	.finish = finish,
};
