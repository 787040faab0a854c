#include "common/check.h"

#define DECODE_AS(input)                                                                       \
	"on a host that has its binaries at their recorded paths or in ~/.debug: perf inject " \
	"--itrace=i1000il64 --strip -i " input " -o decoded.data."

#define SPE_FOR_AUTOFDO "Convert with create_llvm_prof --profiler=perf_spe."
#define SPE_FOR_BOLT                                                                            \
	"Convert with perf2bolt --spe. BOLT 19 lacks that flag, and with a perf as old as 6.1 " \
	"the profile is silently empty."

static const char *decoding_remedy(struct pv_run *run)
{
	const struct pv_recording *recording = pv_recording(run);
	const char *input = pv_recording_argument(run);

	if (recorder_of(run)->converts && is_for(run, PV_FOR_BOLT))
		return pv_text(
			run,
			"Decode it with the recorder itself (simpleperf inject -i %s --output bolt "
			"-o OUT), remove the lines that start with //, and give the rest to "
			"perf2bolt --pa.",
			input);
	if (recorder_of(run)->converts)
		return pv_text(
			run, "Decode it with the recorder itself: simpleperf inject -i %s -o OUT.",
			input);
	/* perf inject fails on these, or silently writes no samples. */
	if (recording->compressed_records || recording->packed || recording->pipe_mode)
		return pv_text(
			run,
			"Make it a plain file: %s. Then decode that, " DECODE_AS("repaired.data"),
			pv_repair_command(run));
	return pv_text(run, "Decode it first, " DECODE_AS("%s"), input);
}

static void judge_spe(struct pv_run *run)
{
	const struct pv_recording *recording = pv_recording(run);
	bool filtered = false;

	FOR_EACH_EVENT (event, recording)
		filtered |= pv_spe_branch_filtering(event) != NULL;

	/* What a filter has dropped is branch-filter-unsuitable's to report. */
	if (is_for(run, PV_FOR_LLVM_PROFGEN))
		report(FINDING(run, "spe-unsupported",
			       .remedy.text =
				       "Convert with perf2bolt --spe or create_llvm_prof "
				       "--profiler=perf_spe, or record BRBE stacks or CoreSight "
				       "trace instead."),
		       "Arm SPE samples single branches, and llvm-profgen needs stacks of them");
	else if (recording->spe->retired_branches)
		report(FINDING(run, "spe", .severity = PV_NOTE,
			       .remedy.text =
				       is_for(run, PV_FOR_BOLT) ? SPE_FOR_BOLT : SPE_FOR_AUTOFDO),
		       "the recording is Arm SPE, which the converter reads only when told to");
	else if (!filtered)
		report(FINDING(run, "spe-no-branches",
			       .remedy.text = "Record for longer, or with a shorter period (-c)."),
		       "no SPE record is a retired branch");
}

static struct remedy recording_remedy(const struct pv_run *run)
{
	const char *arch = pv_recording(run)->arch;

	if (arch && strncmp(arch, "s390", strlen("s390")) == 0)
		return BY_HAND("This processor records no branch stacks. Use the compiler's "
			       "instrumented profiling (-fprofile-generate) instead.");

	struct remedy remedy = { recorder_of(run)->branch_stacks, .change.every_branch = true };

	FOR_EACH_EVENT (event, pv_recording(run))
		if (is_timer(event))
			remedy.change.event = "cycles:u";
	return remedy;
}

static void report_none(struct pv_run *run)
{
	const struct pv_recording *recording = pv_recording(run);
	const bool needs_itrace = !recorder_of(run)->converts;
	const bool decodes = consumer_of(run)->decodes_trace;
	const uint64_t samples = recording->totals.samples;

	if (recording->trace_bytes)
		report(FINDING(run, "not-decoded", .severity = warning_if(needs_itrace && !decodes),
			       .remedy.text = decoding_remedy(run)),
		       "the recording is raw trace, which has no branch stacks yet%s",
		       needs_itrace && decodes
			       ? "; without --itrace, perf2bolt writes an empty profile"
			       : "");
	else
		report(FINDING(run, "not-recorded", .tally = PV_COUNT(samples), .total = samples,
			       .remedy = recording_remedy(run)),
		       "no sample has a branch stack");
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const uint64_t asked = samples_with(run, PERF_SAMPLE_BRANCH_STACK);
	const uint64_t empty = asked - recording->totals.stacks;
	const double percent = pv_percent(empty, asked);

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
	if (percent > pv_option_number(run, "note_percent"))
		report(FINDING(run, "empty",
			       .severity = warning_if(reaches(run, percent, "warning_percent")),
			       .tally = PV_COUNT(empty), .total = asked,
			       .remedy.text = "Branch stacks were asked for, but the processor "
					      "gave none. Record on a machine that has branch "
					      "recording, outside a virtual machine, and while "
					      "nothing else uses it."),
		       "<branch stack|branch stacks> {is|are} empty");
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
		"stack is empty.\n\n"
		"Raw trace must be decoded into branch stacks first. That is only a note for BOLT, "
		"which can do so with --itrace, and on Android, where the recorder does. A few "
		"empty stacks are normal.",
	.remedy = "Record with branch stacks: perf record -b -e cycles:u -- COMMAND.",
	.options = options,
	.consumers = PV_FOR_CONVERTERS,
	.finish = finish,
};
