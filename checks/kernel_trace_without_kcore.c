#include "common/check.h"

static enum pv_severity severity(const struct pv_run *run)
{
	bool kernel_matters = !pv_recording(run)->has_targets;

	FOR_EACH_IMAGE (image, pv_recording(run))
		kernel_matters |= is_kernel_code(image) && image->target;
	return warning_if(kernel_matters && recorder_of(run)->saves_kernel_code);
}

/* Older versions of perf store their arguments, which can turn a doubt into a certainty. */
static bool was_given_vmlinux(const char *command_line)
{
	return command_line && strstr(command_line, " inject ") &&
	       (strstr(command_line, " --vmlinux") || strstr(command_line, " -k "));
}

static struct remedy remedy_for(struct pv_run *run)
{
	static const char *const user_only[PV_FORMAT_OTHER + 1] = {
		[PV_FORMAT_CORESIGHT] = " (-e cs_etm//u)",
		[PV_FORMAT_INTEL_PT] = " (-e intel_pt//u)",
	};
	const char *text =
		pv_text(run,
			"Record with perf record --kcore and keep the whole directory, or trace "
			"user code only%s.",
			user_only[pv_tracer(pv_recording(run))] ?: "");

	return (struct remedy){ recorder_of(run)->user_trace_only ?: text, .change.kcore = true };
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct tracers *seen = state;
	const bool certain = was_given_vmlinux(recording->command_line);
	uint64_t decoded_in_kernel = 0;

	FOR_EACH_EVENT (event, recording) {
		const bool of_flow = event->decoded && event->producer != PV_PRODUCER_SPE;

		if (of_flow || seen->count)
			pv_examined(run);
		decoded_in_kernel += of_flow ? event->totals.kernel_samples : 0;
	}
	if (recording->has_kcore)
		return;

	report(FINDING(run, "raw", .severity = severity(run), .tally = PV_COUNT(seen->in_kernel),
		       .total = seen->count, .remedy = remedy_for(run)),
	       "the recording traces the kernel, but has no copy of the kernel's running code");
	report(FINDING(run, "decoded", .severity = certain ? severity(run) : PV_NOTE,
		       .tally = PV_COUNT(decoded_in_kernel), .total = recording->totals.samples,
		       .remedy = remedy_for(run)),
	       "<sample|samples> {is|are} kernel code that %s decoded against vmlinux",
	       certain ? "was" : "may have been");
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
		"copy of the code are a note.\n\n"
		"Trace that never enters the kernel is not reported. This is only a note if "
		"--target leaves the kernel out, and on Android, whose recorder cannot save the "
		"code.",
	.remedy = "Record with perf record --kcore and keep the whole directory, or trace user "
		  "code only.",
	.state_size = sizeof(struct tracers),
	.trace = count_tracers,
	.finish = finish,
};
