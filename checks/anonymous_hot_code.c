#include "common/check.h"

/* A converter cannot use such code whatever its name. Other tools need only the name. */
static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	if (!is_for(run, PV_FOR_FLAMEGRAPH) &&
	    (sample->naming == PV_UNNAMED_ANONYMOUS || sample->naming == PV_NAMING_UNKNOWN))
		pick_sample(run, state, sample);
}

static const char *remedy_for(struct pv_run *run, const struct pv_location *where)
{
	const struct pv_runtime *runtime = pv_mapping_runtime(run, where->mapping);

	if (runtime->makes_code &&
	    pv_naming_at(run, where->mapping, where->address) != PV_UNNAMED_ANONYMOUS)
		return pv_text(
			run,
			"This is code that %s compiles at run time, which no converter can "
			"optimise. Record a workload that spends its time in the native code.",
			runtime->name);
	if (consumer_of(run)->converts)
		return "Turn off the remapping of code onto huge pages on profiled hosts. If a "
		       "just-in-time compiler made the code, no converter can use it.";
	return NULL;
}

static void finish(struct pv_run *run, void *state)
{
	const uint64_t total = pv_recording(run)->totals.samples;
	const struct picked_samples *seen = state;
	const uint64_t count = seen->tally.count;
	const struct pv_share share = pv_largest_share(run, &seen->weights);
	const bool mostly_nameless = share.percent > 50 && !recorder_of(run)->stores_symbols;
	const bool harmful = consumer_of(run)->converts || mostly_nameless;

	if (total && !is_for(run, PV_FOR_FLAMEGRAPH))
		pv_examined(run);
	if (count && reaches(run, share.percent, "min_percent"))
		report(FINDING(run, "anonymous", .severity = warning_if(harmful),
			       .tally = &seen->tally, .total = total,
			       .remedy.text = remedy_for(run, &seen->tally.examples[0])),
		       "<sample|samples> {is|are} in anonymous executable memory%s",
		       pv_share_text(run, share, count, total));
}

static const struct pv_option options[] = {
	{ "min_percent", PV_OPTION_PERCENT, "20",
	  "Report it when at least this share of the samples is affected. perf2bolt starts to flag "
	  "samples outside the program at the same share." },
	{ 0 },
};

const struct pv_check pv_check_anonymous_hot_code = {
	.size = sizeof(struct pv_check),
	.id = "anonymous-hot-code",
	.message_id = "1714f47613a04e5789a8def7cbeca374",
	.severity = PV_WARNING,
	.summary = "many samples in code that is not mapped from a file",
	.explanation =
		"The code was made by a just-in-time compiler, or copied onto huge pages. A "
		"converter cannot attribute it to a binary, so this is a warning when --for names "
		"one. The exception is a target's code that was copied onto huge pages at its own "
		"address, which perf2bolt and llvm-profgen do convert.\n\n"
		"Other tools need only a name for the code. Without --for, this is a note about "
		"code that shows no sign of a just-in-time compiler, and a warning if it has over "
		"half of the samples. A known runtime's code, and all such code with --for "
		"flamegraph, is left to unnamed-samples.",
	.remedy = "Turn off the remapping of code onto huge pages on profiled hosts. If a "
		  "just-in-time compiler made the code, have it write /tmp/perf-PID.map.",
	.options = options,
	.sample_traits = PV_HAS_ANONYMOUS_IP,
	.state_size = sizeof(struct picked_samples),
	.start = pv_run_per_workload,
	.sample = on_sample,
	.finish = finish,
};
