#include <perfvet/check.h>

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const double wanted = pv_option_number(run, recording->consumer == PV_FOR_FLAMEGRAPH
							    ? "flamegraph_samples"
							    : "converter_samples");
	uint64_t samples = recording->has_targets ? 0 : recording->totals.samples;

	(void)state;
	for (size_t i = 0; recording->has_targets && i < recording->image_count; i++)
		if (recording->images[i]->target)
			samples += recording->images[i]->samples;
	if (samples == 0)
		return;

	pv_examined(run);
	if ((double)samples < wanted)
		pv_report(run,
			  PV_FINDING(.cause = "count", .tally = PV_COUNT(samples),
				     .total = (uint64_t)wanted),
			  "%s %s; a stable profile takes about %.*f times as many",
			  recording->has_targets ? "the target has" : "the recording has",
			  pv_quantity(run, samples, "sample", "samples"),
			  wanted < 10 * (double)samples ? 1 : 0, wanted / (double)samples);
}

static const struct pv_option options[] = {
	{ "converter_samples", PV_OPTION_COUNT, "10000",
	  "The samples in the targets that AutoFDO, BOLT and llvm-profgen should have." },
	{ "flamegraph_samples", PV_OPTION_COUNT, "1000", "The same for a flame graph." },
	{ 0 },
};

const struct pv_check pv_check_too_few_samples = {
	.size = sizeof(struct pv_check),
	.id = "too-few-samples",
	.message_id = "2499b3f2f1e849fd80c49c1f22d20227",
	.severity = PV_NOTE,
	.summary = "too few samples for a stable profile",
	.explanation = "With few samples, chance decides which code looks hot. Code that takes 1% "
		       "of the time needs 100 samples to be measured to within 10%, and 10 samples "
		       "to show reliably in a graph. This is only a note, because fleets merge "
		       "many short recordings and it is their total that counts.",
	.remedy = "Merge more recordings, or record for longer or at a higher rate: perf record -F "
		  "4999.",
	.options = options,
	.consumers = PV_FOR_CONVERTERS | PV_FOR_FLAMEGRAPH,
	.finish = finish,
};
