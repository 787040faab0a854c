#include "common/check.h"

struct state {
	struct pv_tally hardware;
	struct pv_tally decoded;
};

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	struct state *seen = state;

	tally_joins(run, sample->event->decoded ? &seen->decoded : &seen->hardware, sample,
		    PV_JOIN_BACKWARDS);
}

static void on_contradiction(struct pv_run *run, void *state, const struct pv_contradiction *found)
{
	if (!found->backwards)
		return;

	report(FINDING(run, "trace", .severity = error_if(found->image->target),
		       .tally = found->backwards, .total = found->compared, .image = found->image,
		       .remedy.text = "This follows from the wrong-image finding for the same "
				      "file. Fix that first."),
	       "trace followed through %s steps back to a lower address [time|times]",
	       found->image->path);
}

static enum pv_severity hardware_severity(const struct pv_run *run, uint64_t count, uint64_t joins)
{
	if (!are_many(run, count, joins))
		return PV_NOTE;
	return reaches(run, pv_percent(count, joins), "error_percent") ? PV_ERROR : PV_WARNING;
}

static const char *remedy_for_hardware(const struct pv_recording *recording)
{
	if (recording->cpu_model && strstr(recording->cpu_model, "AMD") &&
	    pv_release_before(recording->kernel, 6, 9))
		return "Update the kernel: some AMD processors log bad entries, which Linux 6.9 "
		       "and later drop.";
	return NULL;
}

static void state_coverage(struct pv_run *run)
{
	const struct pv_recording *recording = pv_recording(run);

	if (recording->totals.joins || (recording->trace_branches && recording->instructions))
		pv_examined(run);
	FOR_EACH_EVENT (event, recording)
		if (event->filter_unknown)
			pv_skip(run,
				"the samples of %s may be only calls or returns, which takes the "
				"code to tell; supply it with --symfs or --buildid-dir",
				event->name);
	if (recording->trace_branches && !recording->instructions)
		pv_skip(run, "trace cannot be followed without its images; see wrong-image");
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct state *seen = state;
	uint64_t decoded_joins = 0;
	uint64_t hardware_joins;

	FOR_EACH_EVENT (event, recording)
		if (event->decoded)
			decoded_joins += event->totals.joins;
	hardware_joins = recording->totals.joins - decoded_joins;

	state_coverage(run);
	report(FINDING(run, "hardware",
		       .severity = hardware_severity(run, seen->hardware.count, hardware_joins),
		       .tally = &seen->hardware, .total = hardware_joins,
		       .remedy.text = remedy_for_hardware(recording)),
	       "<range|ranges> between recorded branches {runs|run} backwards");
	report(FINDING(run, "decoded", .tally = &seen->decoded, .total = decoded_joins,
		       .remedy.text = decode_again_remedy(run)),
	       "<range|ranges> between decoded branches {runs|run} backwards");
}

static const struct pv_option options[] = {
	{ "warning_percent", PV_OPTION_PERCENT, "1",
	  "The share of ranges in hardware stacks from which it is a warning. Healthy public "
	  "recordings reach 0.8%." },
	{ "error_percent", PV_OPTION_PERCENT, "5", "The share from which it is an error." },
	{ "min_count", PV_OPTION_COUNT, "10",
	  "If hardware stacks have fewer backwards ranges than this, it is a note whatever their "
	  "share." },
	{ 0 },
};

const struct pv_check pv_check_backwards_address = {
	.size = sizeof(struct pv_check),
	.id = "backwards-address",
	.message_id = "aa439d4a35224d0a8baa4eb723d274ba",
	.severity = PV_ERROR,
	.summary = "straight-line code that ends below its start",
	.explanation =
		"Between two taken branches the processor runs upwards through memory. So each "
		"branch's source must be at or above the target of the branch before it. "
		"Converters drop the ranges that break this rule, but the same fault also makes "
		"wrong forward ranges, which they keep.\n\n"
		"Trace, raw or decoded, should have no backwards ranges. If it has, the cause is a "
		"wrong image, or a perf older than 6.13 that repeats a stale target. Healthy "
		"hardware branch stacks have a few, so they are judged by rate. Two neighbouring "
		"entries are not compared if the stack is filtered, the privilege level changes "
		"between them, or either is an abort, is on a wrong path or has a zero address. "
		"Nor are decoded samples that hold only calls or returns (perf inject --itrace=c "
		"or =r), which is told from the samples and the code.",
	.remedy = "The processor logged these, and converters drop them, so a few do no harm. If "
		  "they are common, record on another model, and report them with the CPU model "
		  "and kernel version.",
	.options = options,
	.sample_traits = PV_HAS_BROKEN_JOIN,
	.state_size = sizeof(struct state),
	.sample = on_sample,
	.contradiction = on_contradiction,
	.finish = finish,
};
