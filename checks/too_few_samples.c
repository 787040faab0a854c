#include "common/check.h"

static const char *times(struct pv_run *run, double factor)
{
	return factor < 10 ? pv_text(run, "%.1f", factor)
			   : pv_number(run, (uint64_t)(factor + 0.5));
}

/* Returns false if no target has a density. */
static bool judge_density(struct pv_run *run)
{
	const struct pv_recording *recording = pv_recording(run);
	const double wanted = pv_option_number(
		run, recording->consumer == PV_FOR_BOLT ? "bolt_min_density" : "min_density");
	bool judged = false;

	FOR_EACH_IMAGE (image, recording) {
		const struct pv_executed_code *executed = pv_executed_code(run, image);
		const uint64_t samples = image->samples ?: 1;

		if (!executed || executed->density <= 0 ||
		    (!recording->has_targets &&
		     pv_percent(image->addresses, recording->addresses) < CONVERTIBLE_PERCENT))
			continue;

		const double factor = wanted / executed->density;

		judged = true;
		if (factor > 1)
			report(FINDING(run, "density", .tally = PV_COUNT(samples),
				       .total = (uint64_t)((double)samples * factor),
				       .image = image),
			       "the profile of %s has a density of about %.*f; reaching %.0f takes "
			       "about %s times as many samples",
			       image->path, executed->density < 1 ? 2 : 1, executed->density,
			       wanted, times(run, factor));
	}
	return judged;
}

static const char *count_option(enum pv_consumer consumer)
{
	if (consumer == PV_FOR_NONE)
		return "min_samples";
	return consumer == PV_FOR_FLAMEGRAPH ? "flamegraph_samples" : "converter_samples";
}

static void judge_count(struct pv_run *run, uint64_t samples)
{
	const struct pv_recording *recording = pv_recording(run);
	const double wanted = pv_option_number(run, count_option(recording->consumer));
	const char *meaning = "that is too few to show where the time goes";

	if ((double)samples >= wanted)
		return;

	if (recording->consumer == PV_FOR_FLAMEGRAPH)
		meaning = pv_text(run, "a stable graph takes about %s",
				  pv_number(run, (uint64_t)wanted));
	else if (recording->consumer != PV_FOR_NONE && recording->spe->records)
		meaning = "that may be too few, since each SPE record has at most one branch";
	else if (recording->consumer != PV_FOR_NONE)
		meaning = "that may be too few, but telling needs branch stacks and a --binary "
			  "that the converter can use";
	report(FINDING(run, "count", .tally = PV_COUNT(samples), .total = (uint64_t)wanted),
	       "%s has [sample|samples]; %s",
	       recording->has_targets ? "the target" : "the recording", meaning);
}

/* Tracepoints and trace are not a statistical profile, so a few samples of them are no fault. */
static bool is_profile(const struct pv_recording *recording)
{
	FOR_EACH_EVENT (event, recording)
		if (event->type == PERF_TYPE_TRACEPOINT || event->decoded)
			return false;
	return !recording->trace_bytes;
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	uint64_t samples = recording->has_targets ? 0 : recording->totals.samples;

	FOR_EACH_IMAGE (image, recording)
		if (recording->has_targets && image->target)
			samples += image->samples;
	if (recording->consumer == PV_FOR_NONE && !is_profile(recording))
		return;

	const bool has_density = judge_density(run);

	if (has_density || samples)
		pv_examined(run);
	if (!has_density && samples)
		judge_count(run, samples);
}

static const struct pv_option options[] = {
	{ "min_density", PV_OPTION_COUNT, "50",
	  "The density that a target should reach for llvm-profgen and AutoFDO. llvm-profgen warns "
	  "below the same figure." },
	{ "bolt_min_density", PV_OPTION_COUNT, "60",
	  "The density that a target should reach for BOLT. BOLT 22 warns below the same figure." },
	{ "converter_samples", PV_OPTION_COUNT, "10000",
	  "The samples that the targets should have for a converter, when their density cannot be "
	  "estimated." },
	{ "flamegraph_samples", PV_OPTION_COUNT, "1000",
	  "The samples that a flame graph should have." },
	{ "min_samples", PV_OPTION_COUNT, "20",
	  "The samples that a profile should have when there is no --for." },
	{ 0 },
};

const struct pv_check pv_check_too_few_samples = {
	.size = sizeof(struct pv_check),
	.id = "too-few-samples",
	.message_id = "2499b3f2f1e849fd80c49c1f22d20227",
	.severity = PV_NOTE,
	.summary = "too few samples for a stable profile",
	.explanation =
		"With few samples, chance decides which code looks hot. This is only a note, "
		"because fleets merge many short recordings and it is their total that counts.\n\n"
		"How many samples a converter needs depends on how much hot code there is, so it "
		"is judged by density. A function's density is how often its average source line "
		"(for BOLT, its average byte) was seen to run. The profile's density is the lowest "
		"among the densest functions that make up 99% of what ran. This estimates the "
		"figure of llvm-profgen --show-density, and perfvet report adds it up for each "
		"build.\n\n"
		"Other profiles are judged by their number of samples. Code that takes 1% of the "
		"time needs 10 samples to show reliably in a flame graph.",
	.remedy = "Record for longer, or merge the profiles of more recordings.",
	.options = options,
	.start = pv_run_on_judged_samples,
	.finish = finish,
};
