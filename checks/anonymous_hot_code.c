#include <perfvet/check.h>

struct state {
	struct pv_tally samples;
};

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	struct state *seen = state;

	pv_tally_sample(run, &seen->samples, sample, sample->ip);
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const uint64_t total = recording->totals.samples;
	const struct state *seen = state;

	if (total)
		pv_examined(run);
	if (pv_percent(seen->samples.count, total) >= pv_option_number(run, "min_percent"))
		pv_report(run,
			  PV_FINDING(.cause = "anonymous",
				     .severity = recording->consumer & PV_FOR_CONVERTERS
							 ? PV_WARNING
							 : PV_NOTE,
				     .tally = &seen->samples, .total = total),
			  "%s %s in anonymous executable memory",
			  pv_ratio(run, seen->samples.count, total, "sample", "samples"),
			  pv_plural(seen->samples.count, "is", "are"));
}

static const struct pv_option options[] = {
	{ "min_percent", PV_OPTION_PERCENT, "20",
	  "The share of samples from which it is reported: where perf2bolt starts to mark "
	  "samples outside the program." },
	{ 0 },
};

const struct pv_check pv_check_anonymous_hot_code = {
	.size = sizeof(struct pv_check),
	.id = "anonymous-hot-code",
	.message_id = "1714f47613a04e5789a8def7cbeca374",
	.severity = PV_WARNING,
	.summary = "many samples in code that no file backs",
	.explanation =
		"The code was made by a just-in-time compiler, or copied onto huge pages. Either "
		"way it has no name in the recording, and BOLT and llvm-profgen ignore it. This "
		"is a warning when --for names a converter, and otherwise a note, since a runtime"
		" can supply names in a map or dump file.",
	.remedy = "Turn off the remapping of code onto huge pages on profiled hosts. For a JIT, "
		  "have it write a perf map, or use perf inject --jit.",
	.options = options,
	.sample_traits = PV_HAS_ANONYMOUS_IP,
	.state_size = sizeof(struct state),
	.sample = on_sample,
	.finish = finish,
};
