#include "common/unnamed.h"

struct unnamed_state {
	struct picked_samples all;
	struct picked_samples unreadable;
	struct unnamed_code *list;
	const struct pv_mapping *python_trampolines;
};

static void count_runtime(struct unnamed_code *code, const struct pv_runtime *runtime)
{
	struct runtime_count *entry = code->runtimes;

	while (entry->runtime && entry->runtime != runtime &&
	       entry < code->runtimes + MOST_RUNTIMES - 1)
		entry++;
	entry->runtime = runtime;
	entry->samples++;
}

/* Nothing can be done about the vDSO, and pid-namespace-hidden has the samples with no process. */
static bool is_judged(const struct pv_sample *sample, const struct pv_image *image)
{
	return image->target && image->kind != PV_IMAGE_VDSO &&
	       !(sample->traits & PV_HAS_HIDDEN_PID);
}

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	const bool own =
		(sample->traits & PV_HAS_UNNAMED_IP) && is_judged(sample, sample->mapping->image);
	struct unnamed_state *seen = state;

	if (!own && !(sample->traits & PV_HAS_UNNAMED_CALLERS))
		return;

	const uint64_t address = own ? sample->ip : unnamed_caller(run);
	const struct pv_mapping *mapping =
		own ? sample->mapping : pv_mapping_at(run, sample, address);
	const enum pv_naming naming = own ? sample->naming : pv_naming_at(run, mapping, address);
	const struct pv_image *image =
		mapping->image->kind == PV_IMAGE_ANONYMOUS ? NULL : mapping->image;

	if (!is_judged(sample, mapping->image))
		return;
	if (naming == PV_NAMING_MAP_UNREADABLE) {
		pick_sample(run, &seen->unreadable, sample);
		return;
	}

	struct unnamed_code *code = pv_keyed_state(
		run, (uint64_t)(image ? image->index : 0) << 8 | naming, sizeof(*code));

	if (!code->naming) {
		*code = (struct unnamed_code){ .naming = naming,
					       .image = image,
					       .next = seen->list };
		seen->list = code;
	}
	pick_sample(run, &seen->all, sample);
	pv_tally_sample(run, &code->samples.tally, sample, address);
	pv_weigh(run, &code->samples.weights, sample);
	code->by_callers += !own;
	if (!image)
		count_runtime(code, pv_mapping_runtime(run, mapping));
}

static double percent_of(const struct pv_run *run, const struct picked_samples *unnamed)
{
	return pv_largest_share(run, &unnamed->weights).percent;
}

/* Where a file would cure it, the recording itself may be sound, and only cannot be judged yet. */
static void report_unnamed(struct pv_run *run, const struct unnamed_code *code, bool harmful)
{
	const struct diagnosis diagnosis = diagnose_unnamed(run, code);
	const struct picked_samples *unnamed = &code->samples;
	const uint64_t samples = unnamed->tally.count;
	const uint64_t total = pv_recording(run)->totals.samples;
	const bool cured_by_a_file = code->image || code->naming == PV_UNNAMED_NO_MAP ||
				     code->naming == PV_UNNAMED_CONTAINER_MAP;
	const bool skip = harmful && !is_for(run, PV_FOR_FLAMEGRAPH) && cured_by_a_file;

	report(FINDING(run, diagnosis.cause, .severity = warning_if(harmful && !skip),
		       .tally = &unnamed->tally, .total = total, .image = code->image,
		       .remedy = diagnosis.remedy),
	       "<sample|samples>%s {gets|get} no function name%s, because %s",
	       pv_share_text(run, pv_largest_share(run, &unnamed->weights), samples, total),
	       !code->by_callers	     ? ""
	       : code->by_callers == samples ? " for half or more of the callers"
					     : " for the sampled code or its callers",
	       diagnosis.reason);
	if (skip)
		pv_skip(run, "over half of the samples get no function name: %s", diagnosis.reason);
}

/* Without --for flamegraph, anonymous-hot-code has the code with no sign of a JIT compiler. */
static double reported_percent(const struct pv_run *run, const struct unnamed_code *code)
{
	if (code->image ? code->image->sample_fit == PV_SAMPLES_CONTRADICT
			: code->naming == PV_UNNAMED_ANONYMOUS && !is_for(run, PV_FOR_FLAMEGRAPH))
		return 0;
	return percent_of(run, &code->samples);
}

/* Small causes can add up to a large loss, so the largest is reported however small it is. */
static void report_causes(struct pv_run *run, const struct unnamed_state *seen, double min_percent,
			  bool harmful)
{
	double largest = 0;
	double sum = 0;

	for (const struct unnamed_code *code = seen->list; code; code = code->next) {
		sum += reported_percent(run, code);
		largest = MAX(largest, reported_percent(run, code));
	}
	if (largest == 0 || sum < min_percent)
		return;

	for (const struct unnamed_code *code = seen->list; code; code = code->next) {
		const double percent = reported_percent(run, code);

		if (percent > 0 && percent >= MIN(largest, min_percent / 2))
			report_unnamed(run, code, harmful);
	}
}

/* A file that perf inject --jit made of a trampoline says more than anonymous memory does. */
static void on_record(struct pv_run *run, void *state, const struct pv_record *record)
{
	const struct pv_mapping *mapping =
		record->kind == PV_RECORD_MAPPING ? record->mapping : NULL;
	struct unnamed_state *seen = state;

	if (mapping && is_for(run, PV_FOR_FLAMEGRAPH) &&
	    (mapping->image->kind == PV_IMAGE_ANONYMOUS
		     ? !seen->python_trampolines
		     : strstr(mapping->image->path, "/jitted-") != NULL) &&
	    pv_mapping_runtime(run, mapping)->kind == PV_RUNTIME_CPYTHON)
		seen->python_trampolines = mapping;
}

/*
 * The interpreter's samples have the names of its C functions. Python's own functions appear only
 * as callers, through the trampolines that -X perf makes and lists in a map.
 */
static void report_python(struct pv_run *run, const struct unnamed_state *seen, double min_percent)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct pv_mapping *trampolines = seen->python_trampolines;
	const enum pv_naming naming = trampolines
					      ? pv_naming_at(run, trampolines, trampolines->start)
					      : PV_UNNAMED_NO_MAP;

	if (naming != PV_UNNAMED_NO_MAP && naming != PV_UNNAMED_JITDUMP)
		return;

	FOR_EACH_IMAGE (image, recording) {
		if (!image->target || image->samples < FEWEST_SAMPLES ||
		    pv_percent(image->samples, recording->totals.samples) < min_percent ||
		    pv_image_runtime(run, image)->kind != PV_RUNTIME_CPYTHON)
			continue;

		const char *map_remedy = pv_text(run, "%s " KEEP_THE_MAP,
						 pv_image_runtime(run, image)->perf_map_remedy);

		report(FINDING(run, "interpreter", .severity = PV_NOTE, .image = image,
			       .tally = PV_COUNT(image->samples),
			       .total = recording->totals.samples,
			       .remedy = naming == PV_UNNAMED_JITDUMP
						 ? diagnose_jitdump(run).remedy
						 : BY_HAND_AND_AGAIN(map_remedy)),
		       "<sample|samples> are in the Python interpreter, and nothing names the "
		       "Python functions that it ran");
	}
}

static uint64_t not_looked_up(const struct pv_image *image)
{
	return image && image->target && !image->unverifiable
		       ? image->samples - image->named_samples - image->unnamed_samples
		       : 0;
}

static uint64_t count_missed(const struct pv_run *run)
{
	uint64_t missed = 0;

	FOR_EACH_IMAGE (image, pv_recording(run))
		missed += not_looked_up(image);
	return missed;
}

/* Without --for flamegraph, missing binaries are left to wrong-image. */
static void state_coverage(struct pv_run *run)
{
	const struct pv_image *largest_gap = NULL;
	uint64_t looked_up = 0;

	FOR_EACH_IMAGE (image, pv_recording(run)) {
		looked_up += image->target ? image->named_samples + image->unnamed_samples : 0;
		if (not_looked_up(image) > not_looked_up(largest_gap))
			largest_gap = image;
	}
	if (looked_up > 0 && looked_up >= count_missed(run))
		pv_examined(run);
	else if (largest_gap && largest_gap->missing_reason && is_for(run, PV_FOR_FLAMEGRAPH) &&
		 !recorder_of(run)->stores_symbols)
		pv_skip(run, "names were not looked up in %s; %s", largest_gap->path,
			largest_gap->missing_reason);
}

static void finish(struct pv_run *run, void *state)
{
	const double min_percent = pv_option_number(run, "min_percent");
	const struct unnamed_state *seen = state;
	const double unnamed = percent_of(run, &seen->all);
	const double missed = pv_percent(count_missed(run), pv_recording(run)->totals.samples);

	if (seen->all.tally.count >= FEWEST_SAMPLES && unnamed >= min_percent)
		report_causes(run, seen, min_percent,
			      is_for(run, PV_FOR_FLAMEGRAPH) || unnamed + missed > 50);
	if (is_for(run, PV_FOR_FLAMEGRAPH))
		report_python(run, pv_file_state(run), min_percent);
	if (seen->unreadable.tally.count && percent_of(run, &seen->unreadable) >= min_percent)
		pv_skip(run, "%s",
			pv_perf_map_problem(run, seen->unreadable.tally.examples[0].mapping));
	state_coverage(run);
}

static const struct pv_option options[] = {
	{ "min_percent", PV_OPTION_PERCENT, "10",
	  "The share of an event's profile that must be unnamed, over all causes together." },
	{ 0 },
};

const struct pv_check pv_check_unnamed_samples = {
	.size = sizeof(struct pv_check),
	.id = "unnamed-samples",
	.message_id = "c2816304be6d4cc8a095a1aa647dc082",
	.severity = PV_WARNING,
	.summary = "many samples get no function name",
	.explanation =
		"perf shows these samples as bare addresses or as [unknown]. perfvet looks for "
		"names where perf does: in the binary, in its debug file, in kallsyms, and in the "
		"perf-PID.map that a just-in-time compiler writes. A map counts if it lies in "
		"NAME.maps or beside the recording, in tmp/ under --symfs, or in /tmp on the host "
		"that made the recording.\n\n"
		"With --for flamegraph this is a warning, and a sample also counts if half of its "
		"callers have no name. Otherwise it is a note until over half of the samples get "
		"no name. Then the check is skipped if a file would cure that, and warns if not. "
		"Samples in a binary that was not found are not judged. With --for flamegraph, a "
		"Python profile that names only the interpreter's C functions gets a note. The "
		"check does not apply when --for names a converter.",
	.remedy = "Supply the debug file or the perf-PID.map that has the names.",
	.options = options,
	.sample_traits = PV_HAS_UNNAMED_IP | PV_HAS_UNNAMED_CALLERS,
	.state_size = sizeof(struct unnamed_state),
	.start = pv_run_per_workload,
	.record = on_record,
	.sample = on_sample,
	.finish = finish,
};
