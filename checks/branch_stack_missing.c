#include <linux/perf_event.h>
#include <perfvet/binary.h>
#include <perfvet/check.h>
#include <perfvet/command.h>
#include <string.h>

#define DECODE_AS(input)                                                                       \
	"on a host that has its binaries at their recorded paths or in ~/.debug: perf inject " \
	"--itrace=i1000il64 --strip -i " input " -o decoded.data."

static const char *decoding_remedy(struct pv_run *run)
{
	const struct pv_recording *recording = pv_recording(run);

	/* perf inject fails on these, or silently writes no samples. */
	if (!recording->android &&
	    (recording->compressed_records || recording->packed || recording->pipe_mode))
		return pv_text(
			run,
			"Make it a plain file: %s. Then decode that, " DECODE_AS("repaired.data"),
			pv_repair_command(run));
	if (!recording->android)
		return pv_text(run, "Decode it first, " DECODE_AS("%s"),
			       pv_recording_argument(run));
	if (recording->consumer == PV_FOR_BOLT)
		return pv_text(
			run,
			"Decode it with the recorder itself (simpleperf inject -i %s --output "
			"bolt -o OUT), remove the lines that start with //, and give the rest "
			"to perf2bolt --pa.",
			pv_recording_argument(run));
	return pv_text(run, "Decode it with the recorder itself: simpleperf inject -i %s -o OUT.",
		       pv_recording_argument(run));
}

static void report_spe(struct pv_run *run, const char *cause, enum pv_severity severity,
		       const char *message, const char *remedy)
{
	pv_report(run,
		  PV_FINDING(.cause = cause, .severity = severity, .tally = PV_COUNT(1), .total = 1,
			     .remedy = remedy),
		  "%s", message);
}

static void judge_spe(struct pv_run *run)
{
	const struct pv_recording *recording = pv_recording(run);
	bool filtered = false;

	for (size_t i = 0; i < recording->event_count; i++)
		filtered |= pv_spe_branch_filtering(recording->events[i]) != NULL;

	/* What a filter has dropped is branch-filter-unsuitable's to report. */
	if (recording->consumer == PV_FOR_LLVM_PROFGEN)
		report_spe(run, "spe-unsupported", PV_WARNING,
			   "Arm SPE samples single branches, and llvm-profgen needs stacks of them",
			   "Convert with perf2bolt --spe or create_llvm_prof --profiler=perf_spe, "
			   "or record BRBE stacks or CoreSight trace instead.");
	else if (!recording->spe->retired_branches && !filtered)
		report_spe(run, "spe-no-branches", PV_WARNING, "no SPE record is a retired branch",
			   "Record for longer, or with a shorter period (-c).");
	else if (recording->spe->retired_branches)
		report_spe(run, "spe", PV_NOTE,
			   "the recording is Arm SPE, which the converter reads only when told to",
			   recording->consumer == PV_FOR_BOLT
				   ? "Convert with perf2bolt --spe. BOLT 19 lacks that flag, and "
				     "with a perf as old as 6.1 the profile is silently empty."
				   : "Convert with create_llvm_prof --profiler=perf_spe.");
}

static const char *recording_remedy(const struct pv_recording *recording)
{
	if (recording->arch && strncmp(recording->arch, "s390", strlen("s390")) == 0)
		return "This processor records no branch stacks. Use the compiler's instrumented "
		       "profiling (-fprofile-generate) instead.";
	if (recording->android)
		return "Record again with the recorder's option for branch stacks or for ETM "
		       "trace, on a device that has either.";
	return NULL;
}

static void report_none(struct pv_run *run)
{
	const struct pv_recording *recording = pv_recording(run);
	const bool decodes_itself = recording->consumer == PV_FOR_BOLT || recording->android;
	const uint64_t samples = recording->totals.samples;

	if (recording->trace_bytes)
		pv_report(run,
			  PV_FINDING(.cause = "not-decoded",
				     .severity = decodes_itself ? PV_NOTE : PV_WARNING,
				     .tally = PV_COUNT(1), .total = 1,
				     .remedy = decoding_remedy(run)),
			  "the recording is raw trace, which has no branch stacks yet%s",
			  decodes_itself && !recording->android
				  ? "; without --itrace, perf2bolt writes an empty profile"
				  : "");
	else
		pv_report(run,
			  PV_FINDING(.cause = "not-recorded", .tally = PV_COUNT(samples),
				     .total = samples, .remedy = recording_remedy(recording)),
			  "no sample has a branch stack");
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	uint64_t asked = 0;
	uint64_t empty;

	(void)state;
	for (size_t i = 0; i < recording->event_count; i++)
		if (recording->events[i]->sample_type & PERF_SAMPLE_BRANCH_STACK)
			asked += recording->events[i]->totals.samples;
	if (asked == 0 && recording->trace_format == PV_FORMAT_ARM_SPE && recording->trace_bytes) {
		if (recording->spe->records)
			judge_spe(run);
		return;
	}
	if (asked == 0) {
		report_none(run);
		return;
	}

	pv_examined(run);
	empty = asked - recording->totals.stacks;
	if (pv_percent(empty, asked) > pv_option_number(run, "note_percent"))
		pv_report(run,
			  PV_FINDING(.cause = "empty",
				     .severity = pv_percent(empty, asked) >=
								 pv_option_number(run,
										  "warning_percent")
							 ? PV_WARNING
							 : PV_NOTE,
				     .tally = PV_COUNT(empty), .total = asked,
				     .remedy = "Branch stacks were asked for, but the processor "
					       "gave none. Record on a machine that has branch "
					       "recording, outside a virtual machine, and while "
					       "nothing else uses it."),
			  "%s %s empty",
			  pv_ratio(run, empty, asked, "branch stack", "branch stacks"),
			  pv_plural(empty, "is", "are"));
}

static const struct pv_option options[] = {
	{ "note_percent", PV_OPTION_PERCENT, "2",
	  "The share of empty stacks above which it is a note. perf's own test allows this "
	  "share." },
	{ "warning_percent", PV_OPTION_PERCENT, "50", "The share from which it is a warning." },
	{ 0 },
};

const struct pv_check pv_check_branch_stack_missing = {
	.size = sizeof(struct pv_check),
	.id = "branch-stack-missing",
	.message_id = "d0b44e402a504e4ab2d4ab404e6afca2",
	.severity = PV_WARNING,
	.summary = "the converter needs branch stacks, and the recording has none",
	.explanation =
		"AutoFDO, BOLT and llvm-profgen build their profiles from branch stacks. Without "
		"them they write an empty profile or fall back to a much weaker mode. Either -b "
		"was not given, or the processor or virtual machine records no branches and every "
		"stack is empty.\n\nRaw trace must be decoded into branch stacks first. That is "
		"only a note for BOLT, which can do so with --itrace, and on Android, where the "
		"recorder does. A few empty stacks are normal.",
	.remedy = "Record with branch stacks: perf record -b -e cycles:u -- COMMAND.",
	.options = options,
	.consumers = PV_FOR_CONVERTERS,
	.finish = finish,
};
